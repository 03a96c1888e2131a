"""Steps that treat each column alone, with scikit-learn's operations minus its checks and loops.

Trees and neighbours downstream can turn on the last bit, so the output is identical, not close.
One real fit confirms that in each process, for each setting and precision.
"""

from abc import abstractmethod
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from nestfold.arrays import Array, Estimator, Matrix
from nestfold.shortcuts.base import Answers, DeclinedError, Fold, Shortcut, transformed


class ColumnwiseShortcut(Shortcut):
    varies = frozenset()
    smallest_group = 1
    only_reads_members = transforms = True

    @staticmethod
    def samples(X: Array) -> list[Array]:
        """The tables on which a real fit confirms it, given one of numbers."""
        return [X]

    @staticmethod
    @abstractmethod
    def outputs(step: Estimator, fold: Fold) -> tuple[Matrix, Matrix]:
        """What `fit_transform` makes of the training rows, and `transform` of the others."""

    def prepare(self) -> None:
        self.made = self.outputs(self.first, self.fold)
        names = self.options.split()
        settings = tuple((k, v) for k, v in vars(self.first).items() if k in names)
        if not _confirmed(type(self), settings, self.fold.single):
            raise DeclinedError("a real fit did not confirm it")

    def solve(self, y: Array) -> Answers:
        return [transformed(member, *self.made) for member in range(len(self.members))]


@lru_cache(64)
def _confirmed(
    shortcut: type[ColumnwiseShortcut], settings: tuple[tuple[str, Any], ...], single: bool
) -> bool:
    numbers = np.random.default_rng(0).normal(1, [1, 30, 0.1, 1e9], size=(21, 4))
    step = shortcut.classes[0](**dict(settings)).set_output(transform="default")
    agreed: list[bool] = []
    for X in shortcut.samples(numbers.astype(np.float32 if single else np.float64)):
        try:
            found = shortcut.outputs(step, Fold(X[:14], X[14:]))
        except DeclinedError:  # these settings are for the other kind of table
            continue
        real = step.fit_transform(X[:14].copy()), step.transform(X[14:].copy())
        agreed += map(_identical, found, real)
    return bool(agreed) and all(agreed)


def _identical(found: Matrix, real: Matrix) -> bool:
    if (type(found), found.dtype) != (type(real), real.dtype):
        return False
    return np.array_equal(*(X.toarray() if sparse.issparse(X) else X for X in (found, real)))
