"""What a preset may know of the data, and what it makes of that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.preprocessing import StandardScaler

from nestfold.arrays import Array, Estimator
from nestfold.data import OutcomeType
from nestfold.presets.preprocessing import encoded_width, text_columns

Way = Literal["low", "high"]


@dataclass(frozen=True)
class Shape:
    """No outcome is among these facts."""

    task: OutcomeType
    rows: int  # in the smallest training part
    columns: int  # encoding never gives fewer
    width: int  # the columns after encoding, at most
    text: tuple[str, ...] = ()
    weight: float = 1  # the power of ten nearest the mean weight, for losses that are summed
    forced: int = 0  # the first columns, which a penalty is to spare

    @classmethod
    def of(
        cls, X: pd.DataFrame, task: OutcomeType, rows: int, weights: Array | None = None
    ) -> "Shape":
        weight = 1 if weights is None else 10 ** round(math.log10(weights.mean()))
        return cls(task, rows, X.shape[1], encoded_width(X), text_columns(X), weight)

    @property
    def classifies(self) -> bool:
        return self.task in ("binary", "multiclass")

    @property
    def penalty_factor(self) -> dict[int, int] | None:
        return dict.fromkeys(range(self.forced), 0) or None

    @property
    def wide(self) -> bool:
        return self.width > self.rows


class Recipe(NamedTuple):
    model: Estimator
    # By parameter, weightiest first: which way is simpler, and the values to try.
    tuned: dict[str, tuple[Way, Sequence[Any]]]

    def with_scaled_target(self) -> "Recipe":
        """Penalties then count in the training rows' standard deviations of the target."""
        model = TransformedTargetRegressor(
            self.model, transformer=StandardScaler(), check_inverse=False
        )
        return Recipe(model, {f"regressor__{name}": one for name, one in self.tuned.items()})


def ladder(low: float, high: float, rungs: Sequence[int] = (1, 3)) -> list[float]:
    """Round numbers from `low` to `high`, evenly spread on a log scale."""
    decades = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    values = (float(f"{rung}e{decade}") for decade in decades for rung in rungs)
    return [value for value in values if low <= value <= high]


def rescaled(values: Sequence[float], factor: float) -> list[float]:
    """The products, to one significant digit so that they read well in a label."""
    return [float(f"{value * factor:.1g}") for value in values]


def up_to(most: int, counts: Sequence[int]) -> list[int]:
    """The counts that fit, and always the smallest."""
    return [count for count in counts if count <= most] or [min(counts)]
