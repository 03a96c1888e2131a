"""The further splits behind Nadeau and Bengio's conservative z interval."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from nestfold.analyses.base import count_option
from nestfold.analyses.intervals.fits.reruns import Reruns
from nestfold.arrays import Positions
from nestfold.design import Design, NestedSplit, Split
from nestfold.engine import OuterScores
from nestfold.errors import NestfoldError, Option
from nestfold.results import Schema

T = TypeVar("T")

_TRAINING_SHARE = 0.9
_SPLIT_ATTEMPTS, _HALVING_ATTEMPTS = 100, 20


@dataclass(frozen=True)
class ConservativeZ(Reruns):
    name = "conservative_z"
    title = "Conservative z interval"
    schema = Schema(name, "halving half split n_train n_test score")

    halvings: int = count_option(10, least=2, most=50)
    splits: int = count_option(15, least=1, most=30)

    @property
    def n_splits(self) -> int:
        return self.splits * (2 * self.halvings + 1)

    def draw(self, design: Design) -> list[NestedSplit]:
        scoring, units = design.procedure.scoring, design.data.units
        if scoring.pools_responses:
            raise NestfoldError(
                f"The conservative z interval is of single splits' {scoring.metric.label}, "
                "not of the pooled figure.",
                ("Use ", Option("aggregate", "mean"), ", or leave out this extra."),
            )
        count = int(units.max()) + 1
        if not 0 < _n_test(count) < count // 2 - 1:
            noun = "rows" if design.data.groups is None else "groups"
            raise NestfoldError(
                f"{count} {noun} are too few to halve and split again.", "Leave out this extra."
            )
        nested = self._within(design, np.arange(count), _random(design, 0))
        for halving in range(1, self.halvings + 1):
            draw = partial(self._halves, design, count, _random(design, halving))
            nested += _first_usable(draw, _HALVING_ATTEMPTS)
        return nested

    def _halves(self, design: Design, count: int, random: np.random.Generator) -> list[NestedSplit]:
        halves = random.permutation(count)[: count // 2 * 2].reshape(2, -1)
        return [one for half in halves for one in self._within(design, half, random)]

    def _within(
        self, design: Design, members: Positions, random: np.random.Generator
    ) -> list[NestedSplit]:
        """Random splits of these rows or groups, which test as many as a split of all does."""
        units = design.data.units

        def draw() -> NestedSplit:
            parts = np.split(random.permutation(members), [_n_test(int(units.max()) + 1)])
            test, train = (np.flatnonzero(np.isin(units, part)) for part in parts)
            return self.checked_split(design, Split(0, 0, test, train))

        return [_first_usable(draw, _SPLIT_ATTEMPTS) for _ in range(self.splits)]

    def table(self, scores: OuterScores) -> pd.DataFrame:
        """Halving 0 is all the data."""
        block, split = np.divmod(np.arange(self.n_splits), self.splits)
        halving, half = (block + 1) // 2, np.where(block, (block + 1) % 2, 0)
        n_train, n_test = np.array([(one.n_train, len(one.test)) for one in scores.splits]).T
        return self.schema.of(halving, half, split, n_train, n_test, scores.by_split)


def _n_test(count: int) -> int:
    return count - round(_TRAINING_SHARE * count)


def _random(design: Design, halving: int) -> np.random.Generator:
    return np.random.default_rng([design.spec.seed, halving, *b"halves"])


def _first_usable(draw: Callable[[], T], attempts: int) -> T:
    """Draw again where a split lacks a class. That reads outcomes only, and never a score."""
    for _ in range(attempts - 1):
        try:
            return draw()
        except NestfoldError:
            continue
    return draw()
