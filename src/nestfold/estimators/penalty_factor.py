"""A share of the penalty for each column, as glmnet's penalty.factor."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nestfold.arrays import Array, Floats
from nestfold.errors import NestfoldError


def penalty_factors(given: Any, width: int, names: Array | None = None) -> Floats | None:
    """One for each column, scaled to a mean of one. A mapping leaves the other columns at 1."""
    if given is None:
        return None
    factors = np.ones(width)
    places: dict[Any, Any] = (
        {} if names is None else {name: place for place, name in enumerate(names)}
    )
    try:
        if isinstance(given, Mapping):
            factors[np.array([places.get(one, one) for one in given], np.intp)] = list(
                given.values()
            )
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
