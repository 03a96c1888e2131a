"""Steps that treat each column alone, with scikit-learn's operations minus its checks and loops.

Trees and neighbours downstream can turn on the last bit, so the output is identical, not close.
One real fit confirms that in each process, for each setting and precision.
"""

from abc import abstractmethod
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from nestfold.arrays import Array, Estimator
from nestfold.shortcuts.base import Answers, DeclinedError, Fold, Shortcut, transformed


class ColumnwiseShortcut(Shortcut):
    varies = frozenset()
    smallest_group = 1
    only_reads_members = transforms = True
    takes_gaps: ClassVar[bool] = False

    @staticmethod
    @abstractmethod
    def outputs(step: Estimator, fold: Fold) -> tuple[Array, Array]:
        """What `fit_transform` makes of the training rows, and `transform` of the others."""

    def prepare(self) -> None:
        self.made = self.outputs(self.first, self.fold)
        settings = tuple((name, getattr(self.first, name)) for name in self.options.split())
        if not _confirmed(type(self), settings, self.fold.single):
            raise DeclinedError("this release of scikit-learn rounds differently")

    def solve(self, y: Array) -> Answers:
        return [transformed(member, *self.made) for member in range(len(self.members))]


@lru_cache(64)
def _confirmed(
    shortcut: type[ColumnwiseShortcut], settings: tuple[tuple[str, Any], ...], single: bool
) -> bool:
    X = np.random.default_rng(0).normal(1, [1, 30, 0.1, 1e9], size=(21, 4))
    X = X.astype(np.float32 if single else np.float64)
    if shortcut.takes_gaps:
        X[[0, 1, 2, 20], [0, 0, 1, 1]] = np.nan
    step = shortcut.classes[0](**dict(settings)).set_output(transform="default")
    found = shortcut.outputs(step, Fold(X[:14], X[14:]))
    real = step.fit_transform(X[:14].copy()), step.transform(X[14:].copy())
    return all(map(np.array_equal, found, real))
