"""What a preset is made of."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from sklearn.compose import TransformedTargetRegressor
from sklearn.preprocessing import StandardScaler

from nestfold.arrays import Estimator

Way = Literal["low", "high"]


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
