"""What a procedure's steps and metrics show before any fit."""

from collections.abc import Iterator

from sklearn.frozen import FrozenEstimator

from nestfold.data import WEIGHT, Dataset
from nestfold.design.candidates import Candidate
from nestfold.design.notes import Note
from nestfold.design.own_folds import beyond_reach
from nestfold.design.procedure import CheckedProcedure
from nestfold.design.steps import flatten, tunes_itself

OWN_FOLDS = "own-folds-ignore-structure"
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
