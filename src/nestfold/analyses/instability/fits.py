"""The whole procedure on bootstrap samples, predicting the original rows (Riley and Collins)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
import pandas as pd

from nestfold.analyses.base import Extra, count_option, refuse_time
from nestfold.arrays import Array, Floats, Positions
from nestfold.data import OutcomeType
from nestfold.design import Candidate, Design, NestedSplit, Response, Split, count_fits
from nestfold.design.horizon import HORIZON
from nestfold.design.nesting import nest
from nestfold.design.procedure import check_response
from nestfold.engine import REFIT, Fitter, Job, Refitted, Runner, choose_final, in_order
from nestfold.engine.inner_scores import NoEligibleCandidateError
from nestfold.engine.model import fit_model
from nestfold.engine.work import InPlace
from nestfold.errors import NestfoldError, failure_of, spell
from nestfold.execution.task import Task
from nestfold.results import Schema, Tables
from nestfold.store.task_result import TaskResult
from nestfold.wording import one_line

INSTABILITY = Schema(
    "instability",
    "row class prediction low high mean_absolute_difference threshold share_crossing",
    optional="class threshold share_crossing",
)
SAMPLES = Schema("instability_samples", "sample selected mean_absolute_difference failure")
MOST_CELLS = 50_000_000
_RESPONSES: dict[OutcomeType, Response] = {"regression": "prediction", "survival": "risk"}
_ATTEMPTS = 100
_NAME = "The extra 'instability'"


def _predicted(job: Job, candidate: Candidate, train: Positions) -> TaskResult:
    """For every row of the data, from the candidate as fitted on these."""
    data, fitter = job.data, Fitter(job.data, job.procedure, REFIT)
    try:
        with job.timed():
            model = fit_model(fitter, candidate, train)
            rows = fitter.rows(np.arange(data.n_rows), model.train, candidate)
            response = model.held_out(data, rows, _RESPONSES.get(data.outcome.type, "proba"))
    except Exception as error:
        return TaskResult(failures=[(0, f"{candidate.label} failed. {failure_of(error)}")])
    if not np.isfinite(response).all():
        return TaskResult(
            failures=[(0, f"{candidate.label} gave predictions that are not finite.")]
        )
    return TaskResult({"response": response, "selected": np.asarray(candidate.label)})


class _Fallible(Task[Job]):
    def crashed(self, job: Job, reason: str) -> TaskResult:
        return TaskResult(failures=[(0, f"It {reason}.")])


@dataclass(eq=False)
class _FinalPredictions(_Fallible):
    candidate: Candidate

    def compute(self, job: Job) -> TaskResult:
        return _predicted(job, self.candidate, np.arange(job.data.n_rows))


@dataclass(eq=False)
class _Bootstrap(_Fallible):
    seed: tuple[int, int]

    def compute(self, job: Job) -> TaskResult:
        try:
            sample = draw_sample(job, self.seed)
            choice = choose_final(InPlace(replace(job, most_tasks=1)), sample)
        except NestfoldError as error:
            return TaskResult(failures=[(0, one_line(spell(error.cause)))])
        return _predicted(job, choice.candidate, sample.outer.train)


def draw_sample(of: Job | Design, seed: tuple[int, int]) -> NestedSplit:
    """Of rows or whole groups, on which the procedure can run. Copies share an inner fold."""
    data, random = of.data, np.random.default_rng([*seed, 1])
    rows, count = np.arange(data.n_rows), int(data.units.max()) + 1
    for attempt in range(1, _ATTEMPTS + 1):
        copies = np.bincount(random.integers(count, size=count), minlength=count)[data.units]
        split = Split(0, 0, rows[:0], np.repeat(rows, copies))
        try:
            horizon = data.outcome.horizon
            if horizon and data.outcome.values["time"][split.train].max() < horizon:
                raise NestfoldError("No row of the sample is followed to the horizon.")
            return nest(data, of.procedure, "bootstrap", split, "a bootstrap sample")
        except NestfoldError:
            if attempt == _ATTEMPTS:
                raise
    raise AssertionError


@dataclass(frozen=True)
class Instability(Extra):
    name = "instability"
    title = "Instability"

    samples: int = count_option(200, least=10, most=10_000)
    threshold: float | None = None  # of the prediction, from which one would act

    def __post_init__(self) -> None:
        super().__post_init__()
        given = self.threshold
        if given is not None and not (isinstance(given, Real) and np.isfinite(given)):
            raise NestfoldError(
                f"The threshold of the extra 'instability' is {given!r}, which is no number.",
                "Give the prediction from which one would act, such as 0.2 for a risk of 20%.",
            )

    def fits(self, design: Design) -> int:
        data, outcome = design.data, design.data.outcome
        refuse_time(design, f"{_NAME} resamples the rows")
        if outcome.type == "survival" and outcome.horizon is None:
            raise NestfoldError(f"{_NAME} needs risks by a time.", ("Give a ", HORIZON, "."))
        is_risk = outcome.type != "multiclass" and 0 < (self.threshold or 0) < 1
        if self.threshold is not None and outcome.type != "regression" and not is_risk:
            raise NestfoldError(
                f"{_NAME} has a threshold that is no risk of one class or event.",
                "Give one between 0 and 1, and none for more than two classes.",
            )
        if (cells := self.samples * data.n_rows * max(1, len(outcome.classes))) > MOST_CELLS:
            raise NestfoldError(
                f"{_NAME} would hold {cells:,} predictions, past the limit of {MOST_CELLS:,}.",
                "Ask for fewer samples.",
            )
        response = _RESPONSES.get(outcome.type, "proba")
        for candidate in {one.steps[-1]: one for one in design.procedure.examples}.values():
            check_response(candidate, response, _NAME, "Choose another model.")
        first = draw_sample(design, (design.spec.seed, 0))
        return (1 + self.samples) * count_fits(design.procedure, [first])

    def run(self, design: Design, runner: Runner, refitted: Sequence[Refitted]) -> Tables:
        try:
            winner = choose_final(runner, design.all_rows).candidate
        except NoEligibleCandidateError as error:
            return _failed(one_line(spell(error.cause)))
        cost = self.fits(design) // (1 + self.samples)
        tasks: list[Task[Job]] = [_FinalPredictions("instability-final", 1, winner)]
        tasks += [
            _Bootstrap(f"instability-{number}", cost, (design.spec.seed, number))
            for number in range(self.samples)
        ]
        final, *done = in_order(runner, tasks)
        if final.failures or all(one.failures for one in done):
            return _failed((final.failures or done[0].failures)[0][1])
        reruns = np.stack([one.arrays["response"] for one in done if not one.failures])
        table, differences = self._compared(design, winner, final.arrays["response"], reruns)
        fitted = [not one.failures for one in done]
        samples = SAMPLES.of(
            range(self.samples),
            [str(one.arrays.get("selected", "")) for one in done],
            pd.Series(differences, np.flatnonzero(fitted)).reindex(range(self.samples)),
            [one.failures[0][1] if one.failures else "" for one in done],
        )
        return {INSTABILITY: table, SAMPLES: samples}

    def _compared(
        self, design: Design, winner: Candidate, final: Array, reruns: Array
    ) -> tuple[pd.DataFrame, Floats]:
        """The table, and each sample's mean absolute difference."""
        outcome, rows = design.data.outcome, np.arange(design.data.n_rows)
        columns: dict[str, Array | float] = {"row": rows}
        threshold, crossed = self.threshold, None
        if outcome.type == "multiclass":  # each row goes by the class that the final model gives it
            place = final.argmax(axis=1)
            columns["class"], crossed = outcome.classes[place], reruns.argmax(axis=2) != place
            final, reruns = final[rows, place], reruns[:, rows, place]
        elif outcome.classifies:
            place = design.procedure.scoring.positive
            final, reruns = final[:, place], reruns[:, :, place]
        if threshold is None and outcome.type in ("binary", "survival"):
            threshold = winner.threshold or 0.5
        low, high = np.percentile(reruns, [2.5, 97.5], axis=0)
        distances = np.abs(reruns - final)
        columns |= {"prediction": final, "low": low, "high": high}
        columns["mean_absolute_difference"] = distances.mean(axis=0)
        if threshold is not None:
            columns["threshold"], crossed = threshold, (reruns >= threshold) != (final >= threshold)
        if crossed is not None:
            columns["share_crossing"] = crossed.mean(axis=0)
        return pd.DataFrame(columns), np.average(distances, axis=1, weights=design.data.weight)


def _failed(cause: str) -> Tables:
    """It must not cost the estimate."""
    empty = pd.DataFrame(columns=INSTABILITY.columns.split())
    return {INSTABILITY: empty, SAMPLES: SAMPLES.of([0], [""], [np.nan], [cause])}
