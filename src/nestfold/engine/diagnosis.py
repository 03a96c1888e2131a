"""Says which columns a failed candidate cannot take, where the data are the cause."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nestfold.arrays import Array, Matrix, Positions
from nestfold.data import matrix
from nestfold.design import Candidate, NestedSplit, short_digest
from nestfold.engine.fitting import REFIT, Fitter
from nestfold.engine.flaws import Flaw, Flaws, Labels, advise, blame, find_flaws, labels_in
from nestfold.engine.job import Job
from nestfold.engine.model import fit_model
from nestfold.engine.work import Work
from nestfold.execution.task import Task
from nestfold.store.task_result import TaskResult

_MOST_FOLDS_SEARCHED = 10
_REMEDIES = {
    Flaw.MISSING: "Those need an imputer in the pipeline, such as SimpleImputer.",
    Flaw.INFINITE: "Correct them, or leave out their rows or columns.",
    Flaw.UNSEEN: "Merge the rare labels, or set handle_unknown in the step that encodes them.",
    Flaw.TEXT: "Labels need an encoder in the pipeline, such as OneHotEncoder. Convert any "
    "numbers that are held as text.",
    Flaw.DATES: "Convert them to numbers, such as days, or leave them out.",
}


def diagnose(job: Job, candidate: Candidate, train: Positions, test: Positions) -> str:
    """Advice on the values that stop a fit or its predictions. Empty if none is to blame."""

    def attempt(X: Matrix) -> Array:
        fitter = Fitter(replace(job.data, X=X), job.procedure, REFIT)
        with job.timed():
            model = fit_model(fitter, candidate, train)
            held = fitter.rows(test, model.train, candidate)
            return model.held_out(fitter.data, held, "prediction")

    blamed = blame(job.data.X, *_suspects(job, candidate, train, test), attempt)
    return advise(blamed, job.data.feature_names, _REMEDIES)


def _suspects(
    job: Job, candidate: Candidate, train: Positions, test: Positions
) -> tuple[Flaws, Labels]:
    X, columns = job.data.X, job.procedure.columns[candidate.family_name]
    known = labels_in(matrix.take_rows(X, train))
    return find_flaws(matrix.take_rows(X, np.union1d(train, test)), known, columns), known


class DiagnosisTask(Task[Job]):
    """A candidate that failed in some inner fold may be slow or crash, so a worker tries it."""

    cost = 0

    def __init__(self, split: NestedSplit, candidate: Candidate) -> None:
        self.rows, self.candidate = split.outer.train, candidate
        self.folds = split.inner_splits[:_MOST_FOLDS_SEARCHED]
        self.key = f"{split.name}-diagnosis-{short_digest([self.rows.tolist(), candidate.key])}"

    def compute(self, job: Job) -> TaskResult:
        """Any fold meets the gaps and text among these rows, but only some meet a new label."""
        trains = [fold.train for fold in self.folds]
        lacking = (
            t for t in trains if Flaw.UNSEEN in _suspects(job, self.candidate, t, self.rows)[0]
        )
        advice = diagnose(job, self.candidate, next(lacking, trains[0]), self.rows)
        return TaskResult(failures=[(0, advice)] if advice else [])

    def crashed(self, job: Job, reason: str) -> TaskResult:
        return TaskResult()


def commonest_failure(
    job: Job, split: NestedSplit, failures: Sequence[tuple[Candidate, str]]
) -> Work[tuple[str, str]]:
    """That cause, and advice if the data are to blame for it."""
    [(cause, _)] = Counter(cause for _, cause in failures).most_common(1)
    candidate = next(candidate for candidate, own in failures if own == cause)
    if not _suspects(job, candidate, split.outer.train, split.outer.train)[0]:
        return cause, ""
    [result] = yield [DiagnosisTask(split, candidate)]
    return cause, "".join(advice for _, advice in result.failures)
