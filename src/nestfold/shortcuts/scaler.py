"""Standard scaling with scikit-learn's operations in its order, minus its checks and copies.

Trees and neighbours downstream can turn on the last bit, so the output is identical, not close.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.preprocessing import StandardScaler

from nestfold.arrays import Estimator, Floats, Matrix
from nestfold.shortcuts.base import DeclinedError, Fold, StepShortcut
from nestfold.shortcuts.guards import unknown_option

EPSILON = np.finfo(np.float64).eps


class ScalerShortcut(StepShortcut):
    name = "standard scaler"
    classes = (StandardScaler,)
    varies = frozenset()
    smallest_group = 1

    def declines(self, estimator: Estimator) -> str | None:
        return unknown_option(estimator, "copy with_mean with_std")

    def transform(
        self, members: Sequence[Estimator], fold: Fold
    ) -> Iterator[tuple[Matrix, Matrix] | str]:
        if fold.weight is not None:
            raise DeclinedError("sample weights")
        train, test = fold.dense()
        for member in members:
            yield _standardise(train, test, member.with_mean, member.with_std)


def _standardise(train: Floats, test: Floats, centre: bool, scale: bool) -> tuple[Floats, Floats]:
    n_rows = len(train)
    mean = train.sum(axis=0) / n_rows
    # One buffer holds the deviations, then their squares, then the output.
    output = train - mean
    correction = output.sum(axis=0)
    np.square(output, out=output)
    variance = (output.sum(axis=0) - correction**2 / n_rows) / n_rows
    if not np.isfinite(variance.sum()):
        raise DeclinedError("values overflow")
    constant = variance <= n_rows * EPSILON * variance + (n_rows * mean * EPSILON) ** 2
    variance[constant] = 1
    shift = mean if centre else 0.0
    np.subtract(train, shift, out=output)
    held_out = test - shift
    if scale:
        deviation = np.sqrt(variance)
        output /= deviation
        held_out /= deviation
    return output, held_out
