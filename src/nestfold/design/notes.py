"""Things that the reader of a result should know, and those that show before any fit."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

from nestfold.arrays import Positions
from nestfold.data import WEIGHT, Dataset
from nestfold.design.candidates import Candidate
from nestfold.design.folds import Folds
from nestfold.design.metrics import Trait
from nestfold.design.procedure import CheckedProcedure
from nestfold.design.steps import cross_validates, flatten, takes_folds, tunes_itself
from nestfold.errors import listing


@dataclass(frozen=True)
class Note:
    code: str  # stable, for programs
    message: str
    level: Literal["warning", "note"] = "note"  # a warning bears on whether to trust the estimate
    count: int = 1


def notes_table(notes: Iterable[Note]) -> pd.DataFrame:
    ordered = sorted(dict.fromkeys(notes), key=lambda note: note.level != "warning")
    rows = [(note.code, note.level, note.message, note.count) for note in ordered]
    return pd.DataFrame(rows, columns=["code", "level", "message", "count"])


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
    buried = any(cross_validates(part) for part in step.parts)
    resampled = hasattr(estimator, "cv") and any(before.resamples for before in earlier)
    beyond_reach = hasattr(estimator, "cv") and not takes_folds(estimator, data)
    if (buried or resampled or beyond_reach) and (data.groups is not None or data.time is not None):
        yield Note(
            "own-folds-ignore-structure",
            f"{place} draws folds of its own that cannot follow groups or time, so it may choose "
            "badly. The outer estimate stays valid.",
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


def _missing_class_notes(data: Dataset, outer: Folds, inner: Sequence[Folds]) -> Iterator[Note]:
    if data.outcome.type != "multiclass":
        return
    classes, labels = data.outcome.classes, data.outcome.coded

    def lacking(rows: Positions) -> str:
        return listing(classes[np.bincount(labels[rows], minlength=len(classes)) == 0])

    places = [(f"outer {outer.name(split)}", split) for split in outer.splits]
    for around, folds in zip(outer.splits, inner, strict=False):
        places += [
            (f"inner {folds.name(s)} in outer {outer.name(around)}", s) for s in folds.splits
        ]
    untrained = [f"{name} lacks {gone}" for name, s in places if (gone := lacking(s.train))]
    if untrained:
        yield Note(
            "class-missing-in-training",
            f"Some training rows lack a class, which then gets probability 0: "
            f"{'; '.join(untrained[:3])}{'; and others' if len(untrained) > 3 else ''}.",
            "warning",
            len(untrained),
        )
    untested = [
        f"outer {outer.name(s)} lacks {gone}" for s in outer.splits if (gone := lacking(s.test))
    ]
    if untested and outer.scheme != "leave-one-out":
        message = f"Some test folds lack a class, so their scores cover the others: {untested[0]}."
        yield Note("class-missing-in-test", message, count=len(untested))


def fold_notes(
    data: Dataset, procedure: CheckedProcedure, outer: Folds, inner: Sequence[Folds]
) -> Iterator[Note]:
    yield from _missing_class_notes(data, outer, inner)
    ignores_time = inner and inner[0].scheme != "forward" and len(inner[0].splits) > 1
    if outer.scheme == "forward" and ignores_time:
        yield Note(
            "inner-folds-ignore-time",
            "The outer folds run forward through the rows, but the inner splitter trains on later "
            "rows, so it may choose badly. Pass time, and give inner as a count.",
            "warning",
        )
    for scoring in (procedure.scoring, *procedure.also):
        if scoring.pools_responses and Trait.RANKS in scoring.metric.traits:
            yield Note(
                "pooled-ranking",
                f"Pooled {scoring.metric.label} ranks scores from different models together. It is "
                "biased downward, most of all with leave-one-out or unstratified folds.",
                "warning" if scoring is procedure.scoring else "note",
            )
    tested = np.unique(np.concatenate([split.test for split in outer.splits]))
    if len(tested) < data.n_rows:
        why = ": early rows only train" if outer.scheme == "forward" else ""
        message = f"{len(tested):,} of the {data.n_rows:,} rows are tested{why}."
        yield Note("rows-never-tested", message)
