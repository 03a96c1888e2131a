"""Scalers."""

import numpy as np
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from nestfold.arrays import Array, Estimator
from nestfold.shortcuts.base import DeclinedError, Fold, Outlook
from nestfold.shortcuts.blocks import blocks
from nestfold.shortcuts.steps.columnwise import ColumnwiseShortcut

EPSILON = np.finfo(np.float64).eps
WEIGHTED = "sample weights"


class ScalerShortcut(ColumnwiseShortcut):
    name = "standard scaler"
    classes = (StandardScaler,)
    options = "copy with_mean with_std"

    @classmethod
    def foresees(cls, estimator: Estimator, outlook: Outlook) -> str | None:
        return WEIGHTED if outlook.weighted else outlook.obstacle

    @staticmethod
    def outputs(step: Estimator, fold: Fold) -> tuple[Array, Array]:
        if fold.weight is not None:
            raise DeclinedError(WEIGHTED)
        return _standardise(*fold.floats(), step.with_mean, step.with_std)


class MinMaxShortcut(ColumnwiseShortcut):
    name = "min-max scaler"
    classes = (MinMaxScaler,)
    options = "clip copy feature_range"

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        low, high = estimator.feature_range
        return super().declines(estimator) if low < high else "invalid settings"

    @staticmethod
    def outputs(step: Estimator, fold: Fold) -> tuple[Array, Array]:
        train, test = fold.floats()
        (low, high), least = np.array(step.feature_range, train.dtype), train.min(axis=0)
        scale = (high - low) / _without_zeros(train.max(axis=0) - least)
        made = train * scale, test * scale
        for X in made:
            X += low - least * scale
            if step.clip:
                X.clip(low, high, out=X)
        return made


class MaxAbsShortcut(ColumnwiseShortcut):
    name = "max-abs scaler"
    classes = (MaxAbsScaler,)
    options = "clip copy"

    @staticmethod
    def outputs(step: Estimator, fold: Fold) -> tuple[Array, Array]:
        train, test = fold.floats()
        scale = _without_zeros(abs(train).max(axis=0))
        held_out = test / scale
        return train / scale, held_out.clip(-1, 1) if getattr(step, "clip", False) else held_out


class RobustShortcut(ColumnwiseShortcut):
    name = "robust scaler"
    classes = (RobustScaler,)
    options = "copy quantile_range unit_variance with_centering with_scaling"
    allowed = {"unit_variance": (False,)}

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        low, high = estimator.quantile_range
        return super().declines(estimator) if 0 <= low <= high <= 100 else "invalid settings"

    @staticmethod
    def outputs(step: Estimator, fold: Fold) -> tuple[Array, Array]:
        train, test = fold.floats()
        made = train.copy(order="K"), test.copy(order="K")
        for columns in blocks(train.shape[1], len(train)):
            ranked = np.sort(train[:, columns], axis=0)
            centre = (ranked[(len(train) - 1) // 2] + ranked[len(train) // 2]) / 2
            low, high = np.percentile(ranked, step.quantile_range, axis=0, overwrite_input=True)
            for X in made:
                if step.with_centering:
                    X[:, columns] -= centre
                if step.with_scaling:
                    X[:, columns] /= _without_zeros(high - low)
        return made


def _without_zeros(scale: Array) -> Array:
    return np.where(scale < 10 * np.finfo(scale.dtype).eps, 1, scale)


def _standardise(train: Array, test: Array, centre: bool, scale: bool) -> tuple[Array, Array]:
    n_rows = len(train)
    mean = train.sum(axis=0, dtype=np.float64) / n_rows
    # One buffer holds the deviations, then their squares, then the output.
    output = train - mean
    correction = output.sum(axis=0)
    np.square(output, out=output)
    variance = (output.sum(axis=0) - correction**2 / n_rows) / n_rows
    if not np.isfinite(variance.sum()):
        raise DeclinedError("values overflow")
    constant = variance <= n_rows * EPSILON * variance + (n_rows * mean * EPSILON) ** 2
    variance[constant] = 1
    shift = mean.astype(train.dtype) if centre else 0.0
    output = np.subtract(train, shift, out=output if output.dtype == train.dtype else None)
    held_out = test - shift
    if scale:
        deviation = np.sqrt(variance).astype(train.dtype)
        output /= deviation
        held_out /= deviation
    return output, held_out
