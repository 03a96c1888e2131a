"""What the drawn folds show before any fit."""

from collections.abc import Iterator, Sequence

import numpy as np

from nestfold.data import Dataset
from nestfold.design.fold_checks import unscored_folds
from nestfold.design.folds import Folds, Split
from nestfold.design.folds.split import training_counts
from nestfold.design.nesting import NestedSplit
from nestfold.design.notes import Note, pooling_notes
from nestfold.design.procedure import CheckedProcedure
from nestfold.errors import listing
from nestfold.wording import counted

_NAMED = 8


def _missing_class_notes(
    data: Dataset, outer: Folds, nested: Sequence[NestedSplit]
) -> Iterator[Note]:
    if data.outcome.type != "multiclass":
        return
    classes, labels = data.outcome.classes, data.outcome.coded

    def lacks(folds: Folds, level: str, within: str = "") -> Iterator[str]:
        gone = training_counts(folds.splits, labels) == 0
        for place in np.flatnonzero(gone.any(axis=1)):
            name = folds.name(folds.splits[place])
            yield f"{level} {name}{within} lacks {listing(classes[gone[place]])}"

    untrained = list(lacks(outer, "outer"))
    for one in nested:
        untrained += lacks(one.inner, "inner", f" in {one.place}") if one.inner else ()
    if untrained:
        yield Note(
            "class-missing-in-training",
            f"Some training rows lack a class, which then gets probability 0: "
            f"{'; '.join(untrained[:3])}{'; and others' if len(untrained) > 3 else ''}.",
            "warning",
            len(untrained),
        )
    untested = [
        split for split in outer.splits if len(np.unique(labels[split.test])) < len(classes)
    ]
    if untested and outer.scheme != "leave-one-out":
        gone = listing(np.delete(classes, labels[untested[0].test]))
        first = f"outer {outer.name(untested[0])} lacks {gone}"
        message = f"Some test folds lack a class, so their scores cover the others: {first}."
        yield Note("class-missing-in-test", message, count=len(untested))


def _unscored_notes(data: Dataset, procedure: CheckedProcedure, outer: Folds) -> Iterator[Note]:
    for scoring in (procedure.scoring, *procedure.also):
        skips = scoring.skips and scoring.aggregate != "pooled"
        if skips and (unscored := list(unscored_folds(data, scoring, outer.splits))):
            places = [_with_its_groups(data, outer, split) for split, _ in unscored]
            rest = f"; and {len(places) - _NAMED} more" * (len(places) > _NAMED)
            yield Note(
                "folds-unscored",
                f"{scoring.metric.label} leaves out {len(places)} of {len(outer.splits)} outer "
                f"folds, and describes only the others: {'; '.join(places[:_NAMED])}{rest}. The "
                f"first {unscored[0][1]}. Their rows still train, and are predicted.",
                "warning",
                len(places),
            )


def _with_its_groups(data: Dataset, outer: Folds, split: Split) -> str:
    groups = "" if data.groups is None else f"{listing(np.unique(data.groups[split.test]), 4)}, "
    return f"{outer.name(split)} ({groups}{counted(split.n_test, 'row')})"


def fold_notes(
    data: Dataset, procedure: CheckedProcedure, outer: Folds, nested: Sequence[NestedSplit]
) -> Iterator[Note]:
    yield from _missing_class_notes(data, outer, nested)
    yield from _unscored_notes(data, procedure, outer)
    inner = nested[0].inner
    ignores_time = inner and inner.scheme != "forward" and len(inner.splits) > 1
    if outer.scheme == "forward" and ignores_time:
        yield Note(
            "inner-folds-ignore-time",
            "The outer folds run forward through the rows, but the inner splitter trains on later "
            "rows, so it may choose badly. Pass time, and give inner as a count.",
            "warning",
        )
    yield from pooling_notes(procedure)
    tested = np.zeros(data.n_rows, bool)
    for split in outer.splits:
        tested[split.test] = True
    if not tested.all():
        why = ": early rows only train" if outer.scheme == "forward" else ""
        message = f"{tested.sum():,} of the {data.n_rows:,} rows are tested{why}."
        yield Note("rows-never-tested", message)
