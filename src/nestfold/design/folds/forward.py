"""Folds that only ever predict later rows from earlier ones."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from nestfold.arrays import Array, Positions
from nestfold.data.metadata import as_times
from nestfold.errors import Given, InPython, NestfoldError, Option

Span = float | str | timedelta | np.timedelta64


@dataclass(frozen=True)
class ForwardFolds:
    """Train on the past and test on the next block of time. Equal times stay together.

    The distinct times are cut into ``n_splits + 1`` blocks, and each block but the first is
    tested once. With groups, every tested group is also new to its training rows.

    Parameters
    ----------
    n_splits : int
    embargo : number, str or timedelta
        Training rows lie more than this before the first tested time. A number is in the units of
        `time`, days for dates, and rows where no time is given. Text such as "36h" suits dates.
    window : number, str or timedelta, optional
        Train on only this much of the most recent time before the embargo.

    Examples
    --------
    >>> [(a.tolist(), b.tolist()) for a, b in ForwardFolds(2, embargo=1).split(np.zeros(6))]
    [([0], [2, 3]), ([0, 1, 2], [4, 5])]
    """

    n_splits: int = 5
    embargo: Span = 0
    window: Span | None = None

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: Any = None, *, time: Any = None
    ) -> Iterator[tuple[Positions, Positions]]:
        """Yield training and test positions. Without `time`, rows are taken to be in order."""
        times = np.arange(np.shape(X)[0]) if time is None else as_times(time)
        if times.dtype.kind == "u":
            times = times.astype(np.int64)
        embargo = _span(self.embargo, times, "embargo")
        window = None if self.window is None else _span(self.window, times, "window")
        for fold, (may_train, tested) in enumerate(self._blocks(times, groups)):
            if not tested.any():
                give = InPython("pass ", "give "), Option("time"), " without ", Option("groups")
                remedy = "Use fewer folds, or ", give, " to predict known groups."
                raise NestfoldError(f"Forward fold {fold} has no new group to test.", remedy)
            cut = times[tested].min() - embargo
            trained = may_train & (times < cut)
            if window is not None:
                trained &= times >= cut - window
            if not trained.any():
                raise NestfoldError(
                    f"Forward fold {fold} has no earlier rows to train on.",
                    "Use fewer folds, a shorter embargo or a longer window.",
                )
            yield np.flatnonzero(trained), np.flatnonzero(tested)

    def _blocks(self, times: Array, groups: Any) -> Iterator[tuple[Array, Array]]:
        """For each fold: the rows that may train it if they are early enough, and those tested."""
        folds = range(1, self.n_splits + 1)
        block = self._block_of(times)
        if groups is None:
            return ((block < fold, block == fold) for fold in folds)
        codes = np.unique(np.asarray(groups), return_inverse=True)[1]
        entry = pd.Series(times).groupby(codes).transform("min").to_numpy()
        if len(np.unique(entry)) > self.n_splits:
            cohort = self._block_of(entry)
            # Cohorts by first appearance suit staggered entry. Where all groups start at about
            # the same time, they would leave next to nothing to train on.
            if (times < entry[cohort == self.n_splits].min()).mean() >= 1 / 3:
                return ((cohort < fold, cohort == fold) for fold in folds)
        share = codes % min(self.n_splits, codes.max() + 1)
        turns = ((fold, share == (fold - 1) % (share.max() + 1)) for fold in folds)
        return ((~held, held & (block == fold)) for fold, held in turns)

    def _block_of(self, times: Array) -> Array:
        distinct, rank = np.unique(times, return_inverse=True)
        if not 1 <= self.n_splits < len(distinct):
            raise NestfoldError(
                f"{self.n_splits} forward folds need {self.n_splits + 1} distinct times, "
                f"but these rows have {len(distinct)}.",
                "Use fewer folds, and at least one.",
            )
        size = len(distinct) // (self.n_splits + 1)
        return np.asarray(np.maximum(self.n_splits - (len(distinct) - 1 - rank) // size, 0))


def _span(span: Any, times: Array, name: str) -> Any:
    with suppress(TypeError, ValueError, OverflowError):
        length = _duration(span).to_timedelta64() if times.dtype.kind == "M" else float(span)
        if length >= length * 0:
            return length
    raise NestfoldError(
        (Given(name, span), " is not a length of time that suits these rows."),
        'Give a number of zero or more in the units of time, or for dates text such as "7D".',
    )


def _duration(span: Any) -> pd.Timedelta:
    """A number counts days, even as text. pandas would read nanoseconds."""
    if not isinstance(span, timedelta | np.timedelta64):
        with suppress(TypeError, ValueError):
            return pd.Timedelta(days=float(span))
    return pd.Timedelta(span)
