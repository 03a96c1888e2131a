"""Scalers."""

import numpy as np
from sklearn.preprocessing import StandardScaler

from nestfold.arrays import Array, Estimator
from nestfold.shortcuts.base import DeclinedError, Fold, Outlook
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
