"""The runs behind Nadeau and Bengio's conservative z interval."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from nestfold.api.extras.options import check_count
from nestfold.api.extras.reruns import Reruns
from nestfold.api.outer_scores import OuterScores
from nestfold.api.study import Study
from nestfold.arrays import Rows
from nestfold.design.folds import Split
from nestfold.design.layout import Run
from nestfold.errors import NestfoldError

T = TypeVar("T")

_TRAINING_SHARE = 0.9
_SPLIT_ATTEMPTS, _HALVING_ATTEMPTS = 100, 20


@dataclass(frozen=True)
class ConservativeZ(Reruns):
    name = "conservative_z"
    title = "Conservative z interval"

    halvings: int = 10
    splits: int = 15

    def __post_init__(self) -> None:
        check_count(self, "halvings", 2, 50)
        check_count(self, "splits", 1, 30)

    @property
    def n_runs(self) -> int:
        return self.splits * (2 * self.halvings + 1)

    def draw(self, study: Study) -> list[Run]:
        scoring, units = study.method.scoring, _units(study)
        if scoring.pools_responses:
            raise NestfoldError(
                f"The conservative z interval is of single splits' {scoring.metric.label}, "
                "not of the pooled figure.",
                'Use aggregate="mean", or leave out this extra.',
            )
        count = int(units.max()) + 1
        if not 0 < _n_test(count) < count // 2 - 1:
            noun = "rows" if study.data.groups is None else "groups"
            raise NestfoldError(
                f"{count} {noun} are too few to halve and split again.", "Leave out this extra."
            )
        runs = self._within(study, np.arange(count), _random(study, 0))
        for halving in range(1, self.halvings + 1):
            draw = partial(self._halves, study, count, _random(study, halving))
            runs += _first_usable(draw, _HALVING_ATTEMPTS)
        return runs

    def _halves(self, study: Study, count: int, random: np.random.Generator) -> list[Run]:
        halves = random.permutation(count)[: count // 2 * 2].reshape(2, -1)
        return [run for half in halves for run in self._within(study, half, random)]

    def _within(self, study: Study, members: Rows, random: np.random.Generator) -> list[Run]:
        """Random splits of these rows or groups, which test as many as a split of all does."""
        units = _units(study)

        def draw() -> Run:
            parts = np.split(random.permutation(members), [_n_test(int(units.max()) + 1)])
            test, train = (np.flatnonzero(np.isin(units, part)) for part in parts)
            return self.checked_run(study, Split(0, 0, test, train))

        return [_first_usable(draw, _SPLIT_ATTEMPTS) for _ in range(self.splits)]

    def table(self, scores: OuterScores) -> pd.DataFrame:
        """Halving 0 is all the data."""
        block, split = np.divmod(np.arange(self.n_runs), self.splits)
        return pd.DataFrame(
            {
                "halving": (block + 1) // 2,
                "half": np.where(block, (block + 1) % 2, 0),
                "split": split,
                "n_train": [one.n_train for one in scores.splits],
                "n_test": [len(one.test) for one in scores.splits],
                "score": scores.by_split,
            }
        )


def _units(study: Study) -> Rows:
    data = study.data
    return np.arange(data.n_rows) if data.group_codes is None else data.group_codes


def _n_test(count: int) -> int:
    return count - round(_TRAINING_SHARE * count)


def _random(study: Study, halving: int) -> np.random.Generator:
    return np.random.default_rng([study.spec.seed, halving, *b"halves"])


def _first_usable(draw: Callable[[], T], attempts: int) -> T:
    """Draw again where a split lacks a class. That reads outcomes only, and never a score."""
    for _ in range(attempts - 1):
        try:
            return draw()
        except NestfoldError:
            continue
    return draw()
