"""Outer splits, each with the inner folds that are drawn from its training rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nestfold.data import Dataset
from nestfold.design.fold_checks import check_folds, check_inner
from nestfold.design.folds import Folds, Split, draw_folds
from nestfold.design.procedure import CheckedProcedure
from nestfold.errors import NestfoldError

MOST_FITS = 100_000_000


@dataclass(frozen=True)
class NestedSplit:
    name: str  # of its tasks
    outer: Split
    inner: Folds | None  # None for a black box
    place: str  # where it is, for messages

    @property
    def inner_splits(self) -> tuple[Split, ...]:
        return self.inner.splits if self.inner else ()

    @property
    def sizes(self) -> dict[str, Any]:
        """Rows on each side at both levels. The inner figures are means over the inner folds."""
        inner = self.inner_splits
        return {
            "n_inner_train": np.mean([split.n_train for split in inner]) if inner else np.nan,
            "n_inner_test": np.mean([len(split.test) for split in inner]) if inner else np.nan,
            "n_train": self.outer.n_train,
            "n_test": len(self.outer.test),
        }


def nest(
    data: Dataset, procedure: CheckedProcedure, name: str, outer: Split, place: str
) -> NestedSplit:
    """Draw and check the inner folds of one training set."""
    if procedure.black_box:
        return NestedSplit(name, outer, None, place)
    inner = draw_folds(procedure.inner, data, outer.train)
    check_inner(data, procedure, inner, f" in {place}" if len(outer.test) else "")
    return NestedSplit(name, outer, inner, place)


def nest_all_rows(data: Dataset, procedure: CheckedProcedure) -> NestedSplit:
    """The split that holds nothing out, and gives the final model."""
    rows = np.arange(data.n_rows)
    return nest(data, procedure, "final", Split(0, 0, rows[:0], rows), "the fit on all rows")


def nest_each(data: Dataset, procedure: CheckedProcedure, outer: Folds) -> tuple[NestedSplit, ...]:
    check_folds(data, procedure.scoring, outer, "outer")
    nested: list[NestedSplit] = []
    for index, split in enumerate(outer.splits):
        nested.append(nest(data, procedure, f"outer{index}", split, f"outer {outer.name(split)}"))
        if index == 0:
            check_fit_count(len(outer.splits) * count_fits(procedure, nested))
    return tuple(nested)


def count_fits(procedure: CheckedProcedure, splits: Iterable[NestedSplit]) -> int:
    return sum(procedure.n_candidates * len(split.inner_splits) + 1 for split in splits)


def check_fit_count(fits: int) -> None:
    if fits > MOST_FITS:
        raise NestfoldError(
            f"This design needs at least {fits:,} fits, past the limit of {MOST_FITS:,}.",
            "Use fewer candidates, folds or repeats.",
        )
