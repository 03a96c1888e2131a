"""What each column adds to a linear predictor, which can be carried backwards through steps."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nestfold.arrays import Array, Estimator, Floats, Positions


class NoEquationError(Exception):
    def __init__(self, step: Estimator, why: str = "is not linear in its columns") -> None:
        super().__init__(f"{type(step).__name__} {why}")


class Levels(NamedTuple):
    adds: Mapping[Any, float]  # the reference level comes first
    other: float  # what any other adds; NaN where the model refuses it

    def of(self, level: Any) -> float:
        return self.adds.get(level, self.other)


@dataclass(frozen=True)
class Terms:
    constant: float
    slope: Floats
    gap: Floats  # what a missing value adds; NaN where the model takes none, or it varies
    filled: Array  # the value that is imputed, or None
    levels: Mapping[int, Levels] = field(default_factory=dict)  # by column

    @classmethod
    def of(cls, constant: float, slope: Floats) -> "Terms":
        return cls(constant, slope, np.where(slope == 0, 0, np.nan), np.full(len(slope), None))

    def __len__(self) -> int:
        return len(self.slope)

    @property
    def is_constant(self) -> bool:
        return not (self.slope.any() or self.gap.any() or self.levels)

    def added_by(self, column: int, value: Any) -> float:
        if pd.isna(value):
            return float(self.gap[column])
        as_level = self.levels[column].of(value) if column in self.levels else 0.0
        return float(as_level + (self.slope[column] and self.slope[column] * value))

    def part(self, columns: slice) -> "Terms":
        """Without the constant."""
        start, stop, _ = columns.indices(len(self))
        levels = {at - start: own for at, own in self.levels.items() if start <= at < stop}
        return Terms(0.0, self.slope[columns], self.gap[columns], self.filled[columns], levels)

    def placed(self, sources: Positions, width: int) -> "Terms":
        """Among `width` columns, where column i of these was column sources[i]."""
        slope, gap, filled = np.zeros(width), np.zeros(width), np.full(width, None)
        np.add.at(slope, sources, self.slope)
        np.add.at(gap, sources, self.gap)
        filled[sources] = self.filled
        levels: dict[int, Levels] = {}
        for column, own in self.levels.items():
            levels = _joined(levels, {int(sources[column]): own})
        return Terms(self.constant, slope, gap, filled, levels)

    def __add__(self, other: "Terms") -> "Terms":
        return Terms(
            self.constant + other.constant,
            self.slope + other.slope,
            self.gap + other.gap,
            np.where(pd.isna(self.filled), other.filled, self.filled),
            _joined(self.levels, other.levels),
        )

    def scaled(self, factor: float, shift: float = 0) -> "Terms":
        """For the sum times a factor, plus a shift."""
        levels = {
            column: Levels({k: factor * v for k, v in own.adds.items()}, factor * own.other)
            for column, own in self.levels.items()
        }
        constant = factor * self.constant + shift
        return Terms(constant, factor * self.slope, factor * self.gap, self.filled, levels)

    def before_scaling(self, step: Estimator, factor: Any, shift: Any) -> "Terms":
        """For x, where these columns are factor * x + shift."""
        if self.levels:
            raise NoEquationError(step, "changes the values that are then read as categories")
        moved, filled = self.slope * shift, self.filled.copy()
        known = pd.notna(filled) & (np.asarray(factor) != 0)
        factor, shift = (np.broadcast_to(one, len(self)) for one in (factor, shift))
        filled[known] = (filled[known] - shift[known]) / factor[known]
        constant = self.constant + float(moved.sum())
        return replace(
            self, constant=constant, slope=self.slope * factor, gap=self.gap - moved, filled=filled
        )


def _joined(ours: Mapping[int, Levels], theirs: Mapping[int, Levels]) -> dict[int, Levels]:
    joined = {**ours, **theirs}
    for column in ours.keys() & theirs.keys():
        one, other = ours[column], theirs[column]
        adds = {level: one.of(level) + other.of(level) for level in {**one.adds, **other.adds}}
        joined[column] = Levels(adds, one.other + other.other)
    return joined
