"""A share of the penalty for each column, as glmnet's penalty.factor."""

from collections.abc import Mapping
from operator import index
from typing import Any

import numpy as np

from nestfold.arrays import Array, Floats
from nestfold.errors import NestfoldError

BY_NAME = "penalty_factor names its columns"  # which a shortcut sees as bare numbers


def penalty_factors(given: Any, width: int, names: Array | None = None) -> Floats | None:
    """One for each column, scaled to a mean of one. A mapping leaves the other columns at 1."""
    if given is None:
        return None
    factors = np.ones(width)
    places: dict[Any, Any] = {name: at for at, name in enumerate(() if names is None else names)}
    try:
        if isinstance(given, Mapping):
            for column, factor in given.items():
                place: Any = places.get(column, column)
                factors[index(place)] = factor  # a name such as "1100" is no position
        else:
            factors = np.asarray(given, np.float64)
    except (IndexError, TypeError, ValueError):
        factors = np.empty(0)
    if factors.shape != (width,) or not np.isfinite(factors).all() or factors.min() < 0:
        raise NestfoldError(
            f"penalty_factor does not give numbers of 0 or more for the model's {width:,} columns.",
            "Give one for each, or a dict by position. Names serve only where the model itself "
            'gets a data frame, as after set_output(transform="pandas").',
        )
    return factors / (factors.mean() or 1)


def names_columns(given: Any) -> bool:
    return isinstance(given, Mapping) and any(isinstance(column, str) for column in given)
