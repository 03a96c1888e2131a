"""One fit, of the largest member, answers for every size."""

from abc import abstractmethod
from collections.abc import Iterable

import numpy as np
from sklearn.base import clone

from nestfold.arrays import Array, Estimator
from nestfold.shortcuts.base import Answers, Shortcut


class EnsembleShortcut(Shortcut):
    varies = frozenset({"n_estimators"})
    needs_dense = first_half_counts = False

    def prepare(self) -> None:
        [size] = self.varies
        self.sizes = [int(getattr(member, size)) for member in self.members]

    def solve(self, y: Array) -> Answers:
        largest = clone(self.members[self.sizes.index(max(self.sizes))])
        self.fold.fit(largest, self.fold.X_train, y)
        return self.answers({name: self.outputs(largest, name) for name in self.fold.methods})

    @abstractmethod
    def outputs(self, largest: Estimator, method: str) -> Array:
        """What each member's method would return, stacked."""

    def at_sizes(self, stages: Iterable[Array]) -> Array:
        """Stack the members' stages, counting from one."""
        kept = {size: np.array(stage) for size, stage in enumerate(stages, 1) if size in self.sizes}
        return np.stack([kept[size] for size in self.sizes])
