"""Standard scaling with scikit-learn's operations in its order, minus its checks and copies.

Trees and neighbours downstream can turn on the last bit, so the output is identical, not close.
"""

import numpy as np
from sklearn.preprocessing import StandardScaler

from nestfold.arrays import Array, Estimator, Floats
from nestfold.shortcuts.base import Answers, DeclinedError, Outlook, Shortcut, transformed

EPSILON = np.finfo(np.float64).eps
WEIGHTED = "sample weights"


class ScalerShortcut(Shortcut):
    name = "standard scaler"
    classes = (StandardScaler,)
    varies = frozenset()
    options = "copy with_mean with_std"
    smallest_group = 1
    only_reads_members = transforms = True

    @classmethod
    def foresees(cls, estimator: Estimator, outlook: Outlook) -> str | None:
        return WEIGHTED if outlook.weighted else outlook.obstacle

    def prepare(self) -> None:
        if self.fold.weight is not None:
            raise DeclinedError(WEIGHTED)
        self.scaled = _standardise(*self.fold.dense(), self.first.with_mean, self.first.with_std)

    def solve(self, y: Array) -> Answers:
        return [transformed(member, *self.scaled) for member in range(len(self.members))]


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
