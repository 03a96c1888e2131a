"""What a procedure's steps and metrics show before any fit."""

from collections.abc import Iterator
from contextlib import suppress

from sklearn.frozen import FrozenEstimator

from nestfold.data import WEIGHT, Dataset
from nestfold.data.covariates import as_columns, is_outcome, spelling_outcome
from nestfold.design.candidates import Candidate
from nestfold.design.notes import Note
from nestfold.design.own_folds import beyond_reach
from nestfold.design.procedure import CheckedProcedure
from nestfold.design.requests import APPLYING
from nestfold.design.steps import Step, flatten, tunes_itself
from nestfold.errors import NestfoldError

OWN_FOLDS = "own-folds-ignore-structure"
_MOST_COVARIATES = 50
STILL_VALID = "It may choose badly. The outer estimate stays valid."


def procedure_notes(data: Dataset, procedure: CheckedProcedure) -> list[Note]:
    notes = [
        Note("scorer-uses-labels", scoring.metric.caveat, "warning")
        for scoring in (procedure.scoring, *procedure.also)
        if scoring.metric.caveat
    ]
    placed: dict[object, tuple[Candidate, int]] = {}
    for candidate in procedure.examples:
        for position, step in enumerate(candidate.steps):
            placed.setdefault((step, position > 0), (candidate, position))
    notes += [note for where in placed.values() for note in _step_notes(data, *where)]
    return list(dict.fromkeys(notes))


def _holding_outcomes(data: Dataset, step: Step) -> Iterator[str]:
    """The settings, and the values requested to predict, that hold every row's outcome."""
    given = {name: data.metadata.get(name) for name in step.requests.names(APPLYING)}
    given |= {} if step.flat or not step.params else step.estimator.get_params()
    for name, values in given.items():
        shape = getattr(values, "shape", None)
        if isinstance(shape, tuple) and shape[:1] == (data.n_rows,) and len(shape) <= 2:
            with suppress(NestfoldError, TypeError, ValueError):  # it is no table of covariates
                columns = as_columns(values, name).iloc[:, :_MOST_COVARIATES]
                copied = any(is_outcome(column, data.outcome) for _, column in columns.items())
                if copied or spelling_outcome(columns, data.outcome):
                    yield name


def _step_notes(data: Dataset, candidate: Candidate, position: int) -> Iterator[Note]:
    step, earlier = candidate.steps[position], candidate.steps[:position]
    estimator = step.estimator
    place = candidate.place_of(step)
    if any(isinstance(part, FrozenEstimator) for part in (estimator, *step.parts)):
        yield Note(
            "frozen-step",
            f"{place} is frozen: it was fitted beforehand. If that fit saw any of these rows, "
            "the estimate is optimistic.",
            "warning",
        )
    if given_outcome := next(_holding_outcomes(data, step), None):
        yield Note(
            "step-sees-outcome",
            f"{place} gets the outcomes of held-out rows, in {given_outcome!r}. If it uses them, "
            "as ComBat does a covariate, even noise will seem to predict. Take the outcome out.",
            "warning",
        )
    if earlier and tunes_itself(estimator):
        yield Note(
            "search-behind-step",
            f"{place} tunes itself on rows that step {earlier[-1].name!r} has already learned "
            "from, so its own scores leak and it may choose badly. The outer estimate stays "
            "valid. Put its settings in the grid instead.",
            "warning",
        )
    structured = data.groups is not None or data.time is not None
    resampled = any(before.resamples for before in earlier)
    for why in beyond_reach(estimator, data, resampled=resampled) if structured else ():
        yield Note(
            OWN_FOLDS,
            f"{place} has folds that cannot follow groups or time: {why}. {STILL_VALID}",
            "warning",
        )
    if data.weight is not None and position == len(candidate.steps) - 1:
        # A calibrator weights its own fit, and passes weights on only to a bare estimator.
        inside = estimator.estimator if candidate.family.calibrate else None
        stranded = WEIGHT not in step.requests.names() and len([*flatten(inside)]) > 1
        wants = step.fit_wants(data.metadata)
        if stranded or WEIGHT not in {*wants, *wants.values()}:
            unasked = step.takes_weight and step.requests.relays
            why = "relays weights only on request" if unasked else "cannot take sample weights"
            yield Note(
                "fitted-without-weights",
                f"{place} {why}. It is fitted without them, and scored with them.",
                "warning",
            )
