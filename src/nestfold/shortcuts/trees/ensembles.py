"""Among members that differ only in size, one run, that of the largest, answers for all."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, ClassVar

import numpy as np

from nestfold.arrays import Array, Estimator
from nestfold.shortcuts.base import Answers, Served, Shortcut


class EnsembleShortcut(Shortcut):
    size: ClassVar[str] = "n_estimators"
    varies = frozenset({size})
    needs_dense = first_half_counts = False
    saved_a_tree: ClassVar[float] = 0  # seconds, beside a plain fit

    @classmethod
    def size_of(cls, member: Estimator) -> int:
        return getattr(member, cls.size)  # type: ignore[no-any-return]

    @classmethod
    def runs_of(cls, members: Sequence[Estimator]) -> list[list[int]]:
        """The places of those that differ only in size."""
        runs: dict[object, list[int]] = {}
        for place, member in enumerate(members):
            others = (getattr(member, name) for name in cls.varies - {cls.size})
            runs.setdefault(tuple((type(one), one) for one in others), []).append(place)
        return list(runs.values())

    @classmethod
    def seconds(cls, members: Sequence[Estimator], plain: Sequence[float]) -> float:
        own = [
            max(whole - cls.saved_a_tree * cls.size_of(member), whole / 10)
            for member, whole in zip(members, plain, strict=True)
        ]
        return sum(max(own[place] for place in run) for run in cls.runs_of(members))

    def prepare(self) -> None:
        self.runs = self.runs_of(self.members)

    def solve(self, y: Array) -> Answers:
        for places in self.runs:
            sizes = [self.size_of(self.members[place]) for place in places]
            largest = deepcopy(self.members[places[sizes.index(max(sizes))]])
            yield Served(places, self.outputs(largest, sizes, y))

    @abstractmethod
    def outputs(self, largest: Estimator, sizes: Sequence[int], y: Array) -> Mapping[str, Array]:
        """Fit this copy of a member, and stack what each method would return at each size."""


def at_sizes(stages: Iterable[Array], sizes: Sequence[int]) -> Array:
    """Stack some of the stages, counting from one."""
    kept = {size: np.array(stage) for size, stage in enumerate(stages, 1) if size in sizes}
    return np.stack([kept[size] for size in sizes])


@contextmanager
def overriding(model: Estimator, method: str, replacement: Any) -> Iterator[None]:
    """Replace a method of this one object for a while."""
    setattr(model, method, replacement)
    try:
        yield
    finally:
        delattr(model, method)
