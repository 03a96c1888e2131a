"""Splits, as positions in the whole data set."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from nestfold.arrays import Array, Positions

Scheme = Literal["shuffled", "leave-one-out", "forward", "given", "external"]

_PACKED_FROM = 500  # rows


def has_copies(rows: Positions) -> bool:
    return bool(np.bincount(rows).max() > 1)


@dataclass(frozen=True, eq=False)
class _Packed:
    """Many rows in little memory: thousands of splits may each hold most of the data."""

    stored: Array
    as_bits: bool  # a bit for each row of the data, where the rows are in order
    count: int

    @classmethod
    def of(cls, rows: Positions) -> "_Packed":
        last = int(rows.max())
        if last > 16 * len(rows) or (rows[1:] <= rows[:-1]).any():
            return cls(rows.astype(np.min_scalar_type(last)), False, len(rows))
        mask = np.zeros(last + 1, bool)
        mask[rows] = True
        return cls(np.packbits(mask), True, len(rows))

    def __len__(self) -> int:
        return self.count


def _unpacked(rows: Positions | _Packed) -> Positions:
    if not isinstance(rows, _Packed):
        return rows
    if rows.as_bits:
        return np.flatnonzero(np.unpackbits(rows.stored).view(bool))
    return rows.stored.astype(np.intp)


@dataclass(frozen=True, eq=False)
class Split:
    repeat: int
    fold: int
    _test: Positions | _Packed
    _pool: Positions | _Packed
    pool_holds_test: bool = False
    by_chance: bool = True  # False where the test rows were chosen, as periods and lists are

    def __post_init__(self) -> None:
        for side in ("_test",) if self.pool_holds_test else ("_test", "_pool"):
            if isinstance(rows := getattr(self, side), np.ndarray) and len(rows) >= _PACKED_FROM:
                object.__setattr__(self, side, _Packed.of(rows))

    @property
    def test(self) -> Positions:
        return _unpacked(self._test)

    @property
    def pool(self) -> Positions:
        """The training rows in order, and with `pool_holds_test` the held-out rows too.

        That lets the many splits of leave-one-out share one array.
        """
        return _unpacked(self._pool)

    @property
    def train(self) -> Positions:
        pool = self.pool
        if not self.pool_holds_test:
            return pool
        return pool[pool != self.test[0] if self.n_test == 1 else ~np.isin(pool, self.test)]

    @property
    def n_test(self) -> int:
        return len(self._test)

    @property
    def n_train(self) -> int:
        return len(self._pool) - self.n_test * self.pool_holds_test


def by_repeat(splits: Sequence[Split]) -> list[list[int]]:
    """The places of each repeat's splits."""
    places: dict[int, list[int]] = {}
    for place, split in enumerate(splits):
        places.setdefault(split.repeat, []).append(place)
    return [places[repeat] for repeat in sorted(places)]


def training_counts(splits: Sequence[Split], codes: Positions) -> Array:
    """For each split, how many training rows have each code. A shared pool is counted once."""
    size, pool = int(codes.max()) + 1, None
    counts = np.empty((len(splits), size), np.intp)
    for own, split in zip(counts, splits, strict=True):
        if (rows := split.pool) is not pool:
            pool, in_pool = rows, np.bincount(codes[rows], minlength=size)
        own[:] = in_pool
        if split.pool_holds_test:
            own -= np.bincount(codes[split.test], minlength=size)
    return counts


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
            running.update(repr((split.repeat, split.n_train, split.n_test)).encode())
            running.update(np.concatenate([split.train, split.test]).astype("<i8", copy=False).data)
        return running.hexdigest()[:16]

    def name(self, split: Split) -> str:
        """A split in words, numbered as in the tables."""
        return f"fold {split.fold}" + (f" of repeat {split.repeat}" if self.n_repeats > 1 else "")
