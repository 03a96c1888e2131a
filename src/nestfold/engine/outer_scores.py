"""Scores the held-out responses of a set of outer splits."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nestfold.arrays import Array, Floats, Positions
from nestfold.data import Dataset
from nestfold.design import Aggregate, Scoring, Split
from nestfold.engine.loop import Refitted
from nestfold.engine.refit_task import response_key
from nestfold.errors import NestfoldError, failure_of


@dataclass(frozen=True)
class OuterScores:
    data: Dataset
    scoring: Scoring
    splits: Sequence[Split]
    responses: Sequence[Array]  # one for each split

    @classmethod
    def of(cls, data: Dataset, scoring: Scoring, refitted: Sequence[Refitted]) -> "OuterScores":
        responses = [one.refit.arrays[response_key(scoring.metric)] for one in refitted]
        return cls(data, scoring, [one.split for one in refitted], responses)

    @cached_property
    def by_split(self) -> Floats:
        """Each split's own score; NaN where it is undefined."""
        return np.array(
            [self.on(s.test, r, s) for s, r in zip(self.splits, self.responses, strict=True)]
        )

    def on(self, rows: Positions, response: Array, split: Split | None = None) -> float:
        with _quietly():
            return float(self.scoring.score(self.data, rows, response[None], split)[0])
        return np.nan

    def combined(self, aggregate: Aggregate | None = None) -> float:
        """Folds combined within each repeat, then the mean of the repeats. NaN if undefined."""
        scoring = replace(self.scoring, aggregate=aggregate or self.scoring.aggregate)
        if scoring.aggregate == "pooled" and not scoring.metric.poolable:
            return np.nan
        stacked = [response[None] for response in self.responses]
        with _quietly():
            return float(
                scoring.by_repeat(self.data, self.splits, self.by_split[:, None], stacked).mean()
            )
        return np.nan

    def estimate(self) -> float:
        """The combined score, which must exist."""
        estimate = self.combined()
        if np.isnan(estimate):
            raise NestfoldError(
                f"{self.scoring.metric.label} could not be computed on the held-out rows. "
                f"{self._cause()}",
                "Choose a metric that is defined for every fold. An estimate from the other "
                "folds alone would be biased.",
            )
        return estimate

    def _cause(self) -> str:
        first = int(np.argmax(np.isnan(self.by_split)))
        split = self.splits[first]
        try:
            self.scoring.score(self.data, split.test, self.responses[first][None], split)
        except Exception as error:
            return failure_of(error)
        return f"It is not finite in outer split {first}."


@contextmanager
def _quietly() -> Iterator[None]:
    """A foreign metric may warn, or reject the predictions. The score is then undefined."""
    with warnings.catch_warnings(action="ignore"), suppress(ArithmeticError, ValueError):
        yield
