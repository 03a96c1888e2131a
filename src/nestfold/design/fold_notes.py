"""What the drawn folds show before any fit."""

from collections.abc import Iterator, Sequence

import numpy as np

from nestfold.arrays import Positions
from nestfold.data import Dataset
from nestfold.design.folds import Folds
from nestfold.design.notes import Note, pooling_notes
from nestfold.design.procedure import CheckedProcedure
from nestfold.errors import listing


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
    yield from pooling_notes(procedure)
    tested = np.unique(np.concatenate([split.test for split in outer.splits]))
    if len(tested) < data.n_rows:
        why = ": early rows only train" if outer.scheme == "forward" else ""
        message = f"{len(tested):,} of the {data.n_rows:,} rows are tested{why}."
        yield Note("rows-never-tested", message)
