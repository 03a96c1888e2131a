"""Splits, as positions in the whole data set."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from nestfold.arrays import Positions

Scheme = Literal["shuffled", "leave-one-out", "forward", "given"]


def has_copies(rows: Positions) -> bool:
    return bool(np.bincount(rows).max() > 1)


@dataclass(frozen=True, eq=False)
class Split:
    repeat: int
    fold: int
    test: Positions
    # The training rows in order. Held-out rows among them are dropped, which lets the many
    # splits of leave-one-out share one array.
    pool: Positions
    pool_holds_test: bool = False

    @property
    def train(self) -> Positions:
        if not self.pool_holds_test:
            return self.pool
        single = len(self.test) == 1
        return self.pool[self.pool != self.test[0] if single else ~np.isin(self.pool, self.test)]

    @property
    def n_train(self) -> int:
        return len(self.pool) - len(self.test) * self.pool_holds_test


@dataclass(frozen=True, eq=False)
class Folds:
    splits: tuple[Split, ...]
    scheme: Scheme
    description: str  # such as "5 stratified folds"
    stratified: bool = False

    @property
    def n_repeats(self) -> int:
        return self.splits[-1].repeat + 1

    @property
    def per_repeat(self) -> int:
        return len(self.splits) // self.n_repeats

    @cached_property
    def digest(self) -> str:
        running = hashlib.sha256()
        for split in self.splits:
            running.update(repr((split.repeat, split.n_train, len(split.test))).encode())
            running.update(np.concatenate([split.train, split.test]).astype("<i8").tobytes())
        return running.hexdigest()[:16]

    def name(self, split: Split) -> str:
        """A split in words, numbered as in the tables."""
        return f"fold {split.fold}" + (f" of repeat {split.repeat}" if self.n_repeats > 1 else "")
