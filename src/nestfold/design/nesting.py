"""Outer splits, each with the inner folds that are drawn from its training rows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nestfold.data import Dataset
from nestfold.design.covariate_checks import check_levels
from nestfold.design.fold_checks import check_inner
from nestfold.design.folds import Folds, Split, draw_folds
from nestfold.design.folds.outline import Outline, foresee
from nestfold.design.folds.shared import other_folds
from nestfold.design.folds.split import training_counts
from nestfold.design.procedure import CheckedProcedure
from nestfold.errors import NestfoldError

MOST_FITS = 100_000_000
# A plan draws all inner folds if that deals no more rows, and makes no more splits, than this.
_PLANNED_ROWS, _PLANNED_SPLITS = 1_000_000, 50_000
_FEW_SPLITS, _SAMPLE = 50, 10


@dataclass(frozen=True, eq=False)
class NestedSplit:
    name: str  # of its tasks
    outer: Split
    place: str  # where it is, for messages
    data: Dataset
    procedure: CheckedProcedure
    shares: Folds | None = None  # the outer folds, where they serve as its inner ones

    @cached_property
    def inner(self) -> Folds | None:
        """Drawn and checked when first asked for. None for a black box."""
        if self.procedure.black_box:
            return None
        if self.shares:
            inner = other_folds(self.shares, self.outer)
        else:
            inner = draw_folds(self.procedure.inner, self.data, self.outer.train)
        within = f" in {self.place}" if self.outer.n_test else ""
        check_inner(self.data, self.procedure, inner, within)
        check_levels(self.data, self.procedure.levels, inner, f"Inner {{}}{within}")
        return inner

    @property
    def inner_splits(self) -> tuple[Split, ...]:
        return self.inner.splits if self.inner else ()

    @property
    def outline(self) -> Outline:
        """Of the inner folds, which are not drawn for it if that can be helped."""
        if "inner" not in vars(self) and not self.procedure.black_box and self._foreseen:
            return self._foreseen
        return Outline.of(self.inner) if self.inner else Outline(0)

    @cached_property
    def _foreseen(self) -> Outline | None:
        if self.shares and self.shares.scheme != "leave-one-out":
            return None
        return foresee(self.procedure.inner, self.data, self.outer)

    @property
    def sizes(self) -> dict[str, Any]:
        """Rows on each side at both levels. The inner figures are means over the inner folds."""
        inner = self.outline
        return {
            "n_inner_train": inner.n_train,
            "n_inner_test": inner.n_test,
            "n_train": self.outer.n_train,
            "n_test": self.outer.n_test,
        }

    def on(self, data: Dataset) -> "NestedSplit":
        """With the same inner folds, for other values in the same rows."""
        other = replace(self, data=data)
        vars(other)["inner"] = self.inner
        return other

    def checked(self) -> "NestedSplit":
        _ = self.inner
        return self


def nest(
    data: Dataset, procedure: CheckedProcedure, name: str, outer: Split, place: str
) -> NestedSplit:
    """Draw and check the inner folds of one training set."""
    return NestedSplit(name, outer, place, data, procedure).checked()


def nest_all_rows(
    data: Dataset, procedure: CheckedProcedure, outer: Folds | None = None
) -> NestedSplit:
    """The split that holds nothing out, and gives the final model."""
    rows = np.arange(data.n_rows)
    split, shares = Split(0, 0, rows[:0], rows), outer if procedure.shares_folds else None
    return NestedSplit("final", split, "the fit on all rows", data, procedure, shares).checked()


def nest_each(data: Dataset, procedure: CheckedProcedure, outer: Folds) -> tuple[NestedSplit, ...]:
    """The loop asks for all their inner folds before its first fit."""
    check_levels(data, procedure.levels, outer, "Outer {}")
    shares = outer if procedure.shares_folds else None
    nested = tuple(
        NestedSplit(f"outer{index}", split, f"outer {outer.name(split)}", data, procedure, shares)
        for index, split in enumerate(outer.splits)
    )
    check_fit_count(len(nested) * count_fits(procedure, [nested[0].checked()]))
    return nested


def sample_places(data: Dataset, outer: Folds, n_inner: int) -> list[int]:
    """The outer splits whose inner folds a plan draws: all, unless there are very many.

    Drawing all would take the square of the rows in leave-one-out. A sample holds the first, those
    that train on the most and the fewest rows, and the poorest in each class. They fail if any do,
    but for chance.
    """
    count, splits = len(outer.splits), outer.splits
    few = count <= _FEW_SPLITS or count * data.n_rows <= _PLANNED_ROWS
    if few and count * n_inner <= _PLANNED_SPLITS:
        return list(range(count))
    sizes = [split.n_train for split in splits]
    places = [
        *np.linspace(0, count - 1, _SAMPLE).astype(int),
        np.argmin(sizes),
        np.argmax(sizes),
    ]
    if data.outcome.strata is not None:
        places += list(training_counts(splits, data.outcome.strata).argmin(axis=0))
    return sorted(set(map(int, places)))


def count_fits(procedure: CheckedProcedure, splits: Iterable[NestedSplit]) -> int:
    halves = [
        one.outline.n_splits * (1 if one.shares and one.outer.n_test else 2) for one in splits
    ]
    return procedure.n_candidates * sum(halves) // 2 + len(halves)


def check_fit_count(fits: int) -> None:
    if fits > MOST_FITS:
        raise NestfoldError(
            f"This design needs at least {fits:,} fits, past the limit of {MOST_FITS:,}.",
            "Use fewer candidates, folds or repeats.",
        )
