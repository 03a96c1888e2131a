"""How many splits some training rows would give, and how large, without drawing them."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from nestfold.data import Dataset
from nestfold.design.folds import kinds
from nestfold.design.folds.draw import FoldSpec, forward_count, shuffled_count
from nestfold.design.folds.forward import ForwardFolds
from nestfold.design.folds.split import Folds, Split


@dataclass(frozen=True)
class Outline:
    """The sizes are means over the splits. They are NaN where only drawing would tell."""

    n_splits: int
    n_train: float = np.nan
    n_test: float = np.nan

    @classmethod
    def of(cls, folds: Folds) -> "Outline":
        n_train, n_test = np.mean([(split.n_train, split.n_test) for split in folds.splits], axis=0)
        return cls(len(folds.splits), n_train, n_test)


def foresee(spec: FoldSpec, data: Dataset, outer: Split) -> Outline | None:
    """The outline of the folds of `outer.train`. None for a splitter that may do anything."""
    given, n_rows = spec.given, outer.n_train

    def tested_once_in(folds: int, repeats: int = 1) -> Outline:
        return Outline(folds * repeats, n_rows * (folds - 1) / folds, n_rows / folds)

    if spec.is_count and data.time is not None:
        return Outline(forward_count(spec, data, outer.train))
    if spec.is_count:
        return tested_once_in(shuffled_count(spec, data, _units_in_training(data, outer)))
    if isinstance(given, str) or kinds.leaves_one_out(given, grouped=data.groups is not None):
        return tested_once_in(_units_in_training(data, outer))
    if kinds.splits_as(given, *kinds.K_FOLDS, *kinds.REPEATED):
        repeats = getattr(given, "n_repeats", 1)
        return tested_once_in(given.get_n_splits() // repeats, repeats)
    if kinds.splits_as(given, ForwardFolds, TimeSeriesSplit, *kinds.SUBSAMPLES):
        return Outline(given.n_splits)
    return None


def _units_in_training(data: Dataset, outer: Split) -> int:
    if outer.pool_holds_test:  # one of all was left out
        return (data.n_groups or data.n_rows) - 1
    return int(np.count_nonzero(np.bincount(data.units[outer.train])))
