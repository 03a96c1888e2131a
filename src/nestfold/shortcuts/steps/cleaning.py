"""Filling the gaps in columns, and dropping the columns that hardly vary."""

import numpy as np
import pandas as pd
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.utils import check_array

from nestfold.arrays import Array, Estimator, Matrix
from nestfold.data import is_frame
from nestfold.shortcuts.base import NOT_FINITE, NOT_NUMBERS, DeclinedError, Fold, Outlook, floats_of
from nestfold.shortcuts.steps.columnwise import ColumnwiseShortcut

AVERAGES = ("mean", "median")


class ImputerShortcut(ColumnwiseShortcut):
    name = "simple imputer"
    classes = (SimpleImputer,)
    options = "add_indicator copy fill_value keep_empty_features missing_values strategy"
    allowed = {"strategy": (*AVERAGES, "most_frequent", "constant")}

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        if not _is_nan(estimator.missing_values):
            return f"missing_values={estimator.missing_values!r}"
        if type(fill := estimator.fill_value) not in (type(None), int, float, str) or _is_nan(fill):
            return f"fill_value={fill!r}"
        return super().declines(estimator)

    @classmethod
    def foresees(cls, estimator: Estimator, outlook: Outlook) -> str | None:
        text = outlook.obstacle == NOT_NUMBERS and estimator.strategy not in AVERAGES
        return None if text or outlook.obstacle == NOT_FINITE else outlook.obstacle

    @staticmethod
    def samples(X: Array) -> list[Array]:
        words = np.array(list("bcad"), object)[X.argsort(axis=0) % 4]
        for table in (X, words):
            table[[0, 1, 2, 20], [0, 0, 1, 1]] = np.nan
        return [X, words]

    @staticmethod
    def outputs(step: Estimator, fold: Fold) -> tuple[Array, Array]:
        train, test = (_cells(X, step) for X in (fold.X_train, fold.X_test))
        if train.dtype != test.dtype:
            raise DeclinedError(NOT_NUMBERS)
        gaps = train != train
        counts = len(train) - gaps.sum(axis=0)
        if not (counts.all() or (step.keep_empty_features and step.strategy in AVERAGES)):
            raise DeclinedError("an empty column")
        fill, made = _fill(step, train, gaps, counts), []
        for X in (train, test):
            missing = X != X
            made.append(_filled(X, missing, fill))
            if step.add_indicator:
                made[-1] = np.hstack((made[-1], missing[:, counts < len(train)]))
        return made[0], made[1]


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and value != value


def _cells(X: Matrix, step: Estimator) -> Array:
    """Floats, or text with NaN in its gaps."""
    if step.strategy not in AVERAGES:  # these strategies keep the type of the input
        values = np.asarray(X)
        if values.dtype == object and values.ndim == 2 and values.size:
            if not all(isinstance(one, str) or _is_nan(one) for one in set(values.flat)):
                raise DeclinedError(NOT_NUMBERS)
            return values
        if values.ndim and (values.dtype.kind != "f" or isinstance(step.fill_value, str)):
            raise DeclinedError("input is neither text nor floats that the value fits")
    values = floats_of(X)
    if np.isinf(values).any():
        raise DeclinedError("infinite values")
    return values


def _fill(step: Estimator, X: Array, gaps: Array, counts: Array) -> Array:
    if step.strategy == "constant":
        default = "missing_value" if X.dtype == object else 0
        return np.array(default if step.fill_value is None else step.fill_value, X.dtype)
    if step.strategy == "most_frequent":  # the least of those that tie
        found = (pd.factorize(one[~own], sort=True) for one, own in zip(X.T, gaps.T, strict=True))
        return np.array([levels[np.bincount(codes).argmax()] for codes, levels in found], X.dtype)
    if step.strategy == "mean":
        fill = _filled(X, gaps, 0).sum(axis=0) / np.maximum(counts, 1)
    else:
        middle = np.stack([(counts - 1) // 2, counts // 2])
        fill = np.take_along_axis(np.sort(X, axis=0), middle, axis=0).sum(axis=0) / 2
    return np.where(counts, fill, 0)


def _filled(X: Array, gaps: Array, values: Array | float) -> Array:
    made = X.copy(order="K")
    np.copyto(made, values, where=gaps)
    return made


class VarianceShortcut(ColumnwiseShortcut):
    name = "variance threshold"
    classes = (VarianceThreshold,)
    options = "threshold"

    @staticmethod
    def outputs(step: Estimator, fold: Fold) -> tuple[Array, Array]:
        X, _ = fold.dense()
        kept = X.var(axis=0) > step.threshold
        if step.threshold == 0:  # rounding can give a constant column some variance
            kept &= np.ptp(X, axis=0) > 0
        if not kept.any():
            raise DeclinedError("keeps no features")
        train, test = (
            check_array(one, dtype=None) if is_frame(one) else one
            for one in (fold.X_train, fold.X_test)
        )
        return train[:, kept], test[:, kept]
