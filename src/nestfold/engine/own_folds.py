"""Makes the folds that estimators draw for themselves follow groups and time, at any depth.

Each such setting is swapped for a splitter while the step is fitted. A wrapper may hand its parts
only some of the rows, and says not which. But those are then the training rows of one of its own
splits, which were drawn here, so a splitter knows them again by their outcomes.
"""

import copy
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import reduce
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import check_cv

from nestfold.arrays import Array, Estimator, Positions
from nestfold.data import GROUPS, TIME, Dataset
from nestfold.design import FoldSpec, draw_folds, library_of
from nestfold.design.folds import ForwardFolds
from nestfold.design.folds.given import Pair
from nestfold.design.own_folds import (
    estimators_in,
    fold_settings,
    follows_other_values,
    tests_every_row,
)
from nestfold.errors import NestfoldError, failure_of

T = TypeVar("T")
_FINEST_SHARE = 20


class OwnFoldsWarning(UserWarning):
    """An estimator's own folds ignored groups or time."""


def fit_following(
    fit: Callable[[], T], estimator: Estimator, data: Dataset, rows: Positions, seed: int
) -> T:
    """Call `fit`, which fits this estimator on these rows."""
    known = _KnownRows(data, rows, seed)
    for part in estimators_in(estimator) if data.groups is not None else ():
        if isinstance(part, StackingRegressor) and part.final_estimator is None:
            part.final_estimator = RidgeCV(scoring="neg_mean_squared_error")  # its unseen default
    splitters = [
        _Splitter(known, holder, name, getattr(holder, name), holder is estimator)
        for holder, name in fold_settings(estimator)
        if not follows_other_values(getattr(holder, name), data)
        if data.groups is not None or not tests_every_row(holder)
    ]
    known.nested = len(splitters) > 1
    if not splitters:
        return fit()
    try:
        for one in splitters:
            one.install()
        fitted = fit()
    except Exception as error:
        cause = failure_of(error)
    else:
        for one in splitters:
            # scikit-learn's own may rest in a branch without columns, or be replaced by a grid.
            if not one.drawn and library_of(one.holder) != "sklearn":
                one.warn("it did not use the folds that it was given")
        return fitted
    finally:
        for one in splitters:
            one.withdraw()
    fitted = fit()  # if this fails too, the folds were not the cause
    _warn(estimator, f"it failed on folds that do. {cause}")
    return fitted


def _warn(holder: Estimator, why: str) -> None:
    message = f"The folds of {type(holder).__name__} do not follow groups or time: {why}"
    warnings.warn(f"{message.rstrip('.')}.", OwnFoldsWarning, stacklevel=1)


@dataclass
class _KnownRows:
    """The step's rows, and the training rows of each split that has been drawn within it."""

    data: Dataset
    rows: Positions
    seed: int
    nested: bool = False
    drawn: list[Positions] = field(default_factory=list)

    def find(self, n_rows: int, y: Any) -> Positions | None:
        alike = [one for one in (self.rows, *self.drawn) if len(one) == n_rows]
        found = {one.tobytes(): one for one in alike if y is None or self._has_outcomes(one, y)}
        return found.popitem()[1] if len(found) == 1 else None

    def remember(self, rows: Positions, train: Positions) -> Positions:
        """`train`, in another order if other rows have the same outcomes, as in a sorted table."""
        if self.nested:
            random = np.random.default_rng(self.seed + len(self.drawn))
            self.drawn.append(rows[train])
            if self.find(len(train), self.data.outcome.coded[rows[train]]) is None:
                train = random.permutation(train)
                self.drawn[-1] = rows[train]
        return train

    def _has_outcomes(self, rows: Positions, y: Any) -> bool:
        """Wrappers may recode or merge classes, and rescale numbers."""
        ours, theirs = _plain(self.data.outcome.coded[rows]), _plain(y)
        if self.data.outcome.classifies:
            codes = pd.factorize(theirs)[0]
            return len(np.unique(ours * len(codes) + codes)) == len(np.unique(ours))
        ordered = theirs[np.argsort(ours)]
        return bool((ordered[1:] >= ordered[:-1]).all() or (ordered[1:] <= ordered[:-1]).all())


def _plain(y: Any) -> Array:
    values = np.asarray(y)
    if values.dtype.names:
        return np.asarray(values[values.dtype.names[-1]])
    return values.reshape(len(values), -1)[:, -1]


class _Splitter:
    """Stands in for one setting. Clones share it, and a stored model has the setting itself."""

    def __init__(
        self, known: _KnownRows, holder: Estimator, name: str, given: Any, outermost: bool
    ) -> None:
        self.known: _KnownRows | None = known
        self.holder, self.name, self.given, self.outermost = holder, name, given, outermost
        self.drawn: dict[bytes | None, list[Pair] | None] = {}

    def install(self) -> None:
        assert self.known
        self.before = {self.name: self.given}
        if isinstance(self.holder, CalibratedClassifierCV) and self.known.data.time is not None:
            self.before["ensemble"] = self.holder.ensemble
            self.holder.ensemble = True  # a single calibrator needs every row tested once
        setattr(self.holder, self.name, self)

    def withdraw(self) -> None:
        self.known, self.drawn = None, {}
        for name, value in getattr(self, "before", {}).items():
            setattr(self.holder, name, value)

    def split(self, X: Any, y: Any = None, groups: Any = None, **_: Any) -> Iterator[Pair]:
        if pairs := self._pairs(X, y):
            return ((train.copy(), test.copy()) for train, test in pairs)
        return (pair for pair in self._as_given(y).split(X, y, groups))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None, **_: Any) -> int:
        if X is not None:
            return sum(1 for _ in self.split(X, y, groups))
        drawn = self._draw(self.known, self.known.rows) if self.known else []  # maybe fewer
        return len(drawn) or _count(self.given) or self._as_given(y).get_n_splits()

    def warn(self, why: str) -> None:
        _warn(self.holder, why)

    def _as_given(self, y: Any) -> Any:
        return check_cv(self.given, y, classifier=is_classifier(self.holder))

    def _pairs(self, X: Any, y: Any) -> list[Pair] | None:
        if (known := self.known) is None:
            return None
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        whole = self.outermost and n_rows == len(known.rows)
        rows = known.rows if whole else known.find(n_rows, y)
        if rows is None:
            self.drawn[None] = None
            self.warn("it is given rows that were resampled, or picked by a wrapper")
            return None
        if (key := rows.tobytes()) not in self.drawn:
            self.drawn[key] = [
                (known.remember(rows, _places(rows, train)), _places(rows, test))
                for train, test in self._draw(known, rows)
            ]
        return self.drawn[key]

    def _draw(self, known: _KnownRows, rows: Positions) -> list[Pair]:
        data, given = known.data, self.given
        if tests_every_row(self.holder):
            data = replace(data, metadata={GROUPS: data.groups})
        most = len(np.unique(data.units[rows]))
        if data.time is not None:
            most = min(most, len(np.unique(data.time[rows])) - 1)

        def drawn(folds: Any) -> list[Pair]:
            with suppress(NestfoldError):
                spec = FoldSpec(folds, "estimator's own", known.seed)
                return [(one.train, one.test) for one in draw_folds(spec, data, rows).splits]
            return []

        counted = isinstance(given, Real | None)
        if (not counted or _count(given) != 1) and (pairs := drawn(given)):
            return pairs
        count = _count(given) or min(most, self._as_given(None).get_n_splits(rows, rows, rows))
        if count == 1:
            share = given if counted else getattr(given, "test_size", None)
            pairs = _one_split(drawn, share if isinstance(share, float) else 0.2, most, data)
        else:
            pairs = next(filter(None, map(drawn, [min(count, most), None])), [])
        if not pairs:
            self.warn("there are too few of them")
        elif not counted or 1 < count != len(pairs):
            kind = type(self.holder).__name__
            message = f"To follow groups and time, {kind} drew other folds than its {self.name}."
            warnings.warn(message, stacklevel=1)
        return pairs

    def __deepcopy__(self, memo: Any) -> Any:
        return self if self.known else copy.deepcopy(self.given, memo)

    def __reduce__(self) -> Any:
        return copy.copy, (self.given,)

    def __repr__(self) -> str:
        return repr(self.given)


def _count(given: Any) -> int | None:
    """The number of splits that a count or a share stands for."""
    return int(given) if isinstance(given, Integral) else 1 if isinstance(given, Real) else None


def _one_split(
    drawn: Callable[[Any], list[Pair]], share: float, most: int, data: Dataset
) -> list[Pair]:
    """Hold out about this share of the groups or times: the last few of several folds."""
    forward = TIME in data.metadata  # whose first block is no fold
    fraction = Fraction(share).limit_denominator(max(2, min(_FINEST_SHARE, most + forward)))
    blocks = fraction.denominator if 0 < fraction < 1 else max(2, min(_FINEST_SHARE, most))
    held = min(max(1, round(share * blocks)), blocks - 1)
    last = drawn(ForwardFolds(blocks - 1) if forward else blocks)[-held:]
    if not last:
        return []
    trains, tests = zip(*last, strict=True)
    return [(reduce(np.intersect1d, trains), np.concatenate(tests))]


def _places(rows: Positions, chosen: Positions) -> Positions:
    return np.flatnonzero(np.isin(rows, chosen))
