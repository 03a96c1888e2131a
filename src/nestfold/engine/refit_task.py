"""Refits a winner on all of its training rows, and only then looks at the held-out rows."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from nestfold.arrays import Array
from nestfold.data import OutcomeType, Rows, copy_of
from nestfold.design import Candidate, Metric, NestedSplit, Response, short_digest
from nestfold.design.searches import own_inner_score
from nestfold.engine.diagnosis import diagnose
from nestfold.engine.features import trace
from nestfold.engine.fitting import REFIT, Fitter
from nestfold.engine.job import Job
from nestfold.engine.model import Model, fit_model
from nestfold.engine.schedule import make_branches
from nestfold.engine.walk import Walk
from nestfold.errors import Message, NestfoldError, Option, failure_of
from nestfold.execution.task import Task
from nestfold.store.task_result import TaskResult

MEND_CANDIDATE = "Mend or remove that candidate."
_FOR_FIGURES: dict[OutcomeType, tuple[Response, ...]] = {
    "binary": ("proba", "score"),
    "multiclass": ("proba",),
}


class RefitError(NestfoldError):
    """A winner failed on all of its training rows, or on the held-out ones."""


def response_key(metric: Metric) -> str:
    """The name of the array that a metric is scored from."""
    return f"scorer:{metric.name}" if metric.response == "model" else metric.response


class RefitTask(Task[Job]):
    """Gives each response by name, for the split's held-out rows."""

    cost = 1

    def __init__(self, split: NestedSplit, candidate: Candidate) -> None:
        self.split, self.place, self.candidate = split.outer, split.place, candidate
        self.key = f"{split.name}-refit-{short_digest([self.split.test.tolist(), candidate.key])}"

    def compute(self, job: Job) -> TaskResult:
        fitter, scoring = Fitter(job.data, job.procedure, REFIT), job.procedure.scoring
        if job.scores_only and (response := self._without_a_model(job, fitter)) is not None:
            return TaskResult({response_key(scoring.metric): response})
        try:
            with job.timed():
                model = fit_model(fitter, self.candidate, self.split.train)
                arrays = self.responses(job, model)
        except Exception as error:
            cause = failure_of(error)
            advice = diagnose(job, self.candidate, self.split.train, self.split.test)
            raise self._failure(cause, advice or MEND_CANDIDATE) from error
        return self.finished(job, model, arrays)

    def finished(self, job: Job, model: Model, arrays: dict[str, Array]) -> TaskResult:
        """Its responses, with what else is read from the model."""
        if not job.scores_only:
            arrays |= trace(job, self.candidate.family_name, model)
        if job.procedure.black_box and job.data.weight is None:
            scoring = job.procedure.scoring
            own = own_inner_score(model.estimator, scoring.metric, scoring.aggregate)
            arrays["own_inner_score"] = np.asarray(np.nan if scoring.per_group else own)
        return TaskResult(arrays)

    def _without_a_model(self, job: Job, fitter: Fitter) -> Array | None:
        """The metric's response by exact shortcuts. If that fails, the real refit says why."""
        if job.procedure.shortcuts != "off":
            [branch] = make_branches(replace(job.procedure, shortcuts="exact"), {0: self.candidate})
            walk = Walk(job, branch, self.split, fitter, TaskResult())
            for _, [response] in walk.responses(branch.roots):
                if np.isfinite(response).all():
                    return np.asarray(response)
        return None

    def responses(
        self, job: Job, model: Model, behind: tuple[Model, Rows] | None = None
    ) -> dict[str, Array]:
        """`behind` is the last step with the held-out rows as it gets them, if at hand."""
        fitter, steps = Fitter(job.data, job.procedure, REFIT), self.candidate.steps

        def held_out() -> Rows:
            return fitter.rows(self.split.test, model.train, self.candidate)

        if not behind and all(step.native for step in steps[:-1]) and not fitter.shows_models:
            behind = model.last_step(steps, held_out())  # transformed once for every response

        def respond(wanted: Metric | Response) -> Array:
            if behind is None:
                return model.held_out(job.data, held_out(), wanted)  # a step may write
            last, rows = behind
            own = rows.with_X(copy_of(rows.X)) if steps[-1].may_write else rows
            return last.held_out(job.data, own, wanted)

        arrays = {} if job.scores_only else {"prediction": respond("prediction")}
        for scoring in (job.procedure.scoring, *job.procedure.also):
            if response_key(scoring.metric) not in arrays:
                arrays[response_key(scoring.metric)] = respond(scoring.metric)
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("its predictions for the held-out rows are not all finite")
        for response in () if job.scores_only else _FOR_FIGURES.get(job.data.outcome.type, ()):
            if response not in arrays:
                with suppress(AttributeError, NotImplementedError):  # not every classifier has them
                    arrays[response] = respond(response)
        return arrays

    def crashed(self, job: Job, reason: str) -> TaskResult:
        more = ("Raise ", Option("time_limit")) if job.time_limit else "Give workers more memory"
        raise self._failure(f"It {reason}.", (more, ", or remove that candidate."))

    def _failure(self, cause: str, remedy: Message) -> RefitError:
        return RefitError(
            f"The selected candidate ({self.candidate.label}) failed when refitted in "
            f"{self.place}. {cause}",
            (remedy, " An estimate from the other folds alone would be biased."),
        )
