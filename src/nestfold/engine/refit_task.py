"""Refits a winner on all of its training rows, and only then looks at the held-out rows."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from nestfold.arrays import Array
from nestfold.design.candidates import Candidate
from nestfold.design.folds import Split
from nestfold.design.metrics import Metric
from nestfold.design.metrics.base import Response
from nestfold.design.searches import own_inner_score
from nestfold.engine.features import trace
from nestfold.engine.fitting import REFIT, Fitter
from nestfold.engine.job import Job
from nestfold.engine.model import Model, fit_model, held_out
from nestfold.errors import NestfoldError, failure_of
from nestfold.execution.task import Task
from nestfold.store.task_result import TaskResult


def response_key(metric: Metric) -> str:
    """The name of the array that a metric is scored from."""
    return f"scorer:{metric.name}" if metric.response == "model" else metric.response


@dataclass(eq=False)
class RefitTask(Task[Job]):
    """Gives each response by name, for the split's test rows.

    Without `for_tables` it gives only the responses that the metrics are scored from.
    """

    key: str
    split: Split
    candidate: Candidate
    place: str
    for_tables: bool = True
    cost: int = 1

    def compute(self, job: Job) -> TaskResult:
        fitter = Fitter(job.data, job.procedure, REFIT)
        try:
            with job.timed():
                model = fit_model(fitter, self.candidate, self.split.train)
                arrays = self._responses(fitter, model)
        except Exception as error:
            raise refit_failure(self.candidate, self.place, failure_of(error)) from error
        if not self.for_tables:
            return TaskResult(arrays)
        arrays |= trace(job, self.candidate.family_name, model)
        if job.procedure.black_box and job.data.weight is None:
            scoring = job.procedure.scoring
            own = own_inner_score(model.estimator, scoring.metric, scoring.aggregate)
            arrays["own_inner_score"] = np.asarray(np.nan if scoring.per_group else own)
        return TaskResult(arrays)

    def _responses(self, fitter: Fitter, model: Model) -> dict[str, Array]:
        def respond(wanted: Metric | Response) -> Array:
            return held_out(fitter, self.candidate, model, self.split.test, wanted)

        arrays = {"prediction": respond("prediction")} if self.for_tables else {}
        for scoring in (fitter.procedure.scoring, *fitter.procedure.also):
            if response_key(scoring.metric) not in arrays:
                arrays[response_key(scoring.metric)] = respond(scoring.metric)
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("its predictions for the held-out rows are not all finite")
        task = fitter.data.outcome.type
        for_figures: dict[str, tuple[Response, ...]] = {
            "binary": ("proba", "score"),
            "multiclass": ("proba",),
        }
        for response in for_figures.get(task, ()) if self.for_tables else ():
            if response not in arrays:
                with suppress(AttributeError):  # not every classifier has them
                    arrays[response] = respond(response)
        return arrays

    def crashed(self, job: Job, reason: str) -> TaskResult:
        raise refit_failure(self.candidate, self.place, f"It {reason}.")


def refit_failure(candidate: Candidate, place: str, cause: str) -> NestfoldError:
    return NestfoldError(
        f"The selected candidate ({candidate.label}) failed when refitted in {place}. {cause}",
        "Mend or remove that candidate. An estimate from the other folds alone would be biased.",
    )
