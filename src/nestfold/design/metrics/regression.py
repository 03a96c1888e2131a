"""Metrics for a numeric target. They take a stack of outcomes as well as one."""

from functools import partial

import numpy as np

from nestfold.arrays import Array, Floats
from nestfold.data import OutcomeType
from nestfold.design.metrics.base import Metric, Trait, Truth, merit, ratio, row_metric


def squared_error(truth: Truth, predicted: Array) -> Array:
    return np.asarray(np.square(predicted - truth.y))


def absolute_error(truth: Truth, predicted: Array) -> Array:
    return np.asarray(np.abs(predicted - truth.y))


def rmse(truth: Truth, predicted: Array) -> Floats:
    return np.sqrt(truth.mean(squared_error(truth, predicted)))


def r2(truth: Truth, predicted: Array) -> Floats:
    variance = truth.mean(np.square(truth.y - truth.mean(truth.y)[..., None]))
    return 1 - truth.mean(squared_error(truth, predicted)) / variance


def correlation(truth: Truth, predicted: Array) -> Floats:
    """Pearson's r. A constant prediction scores zero: it carries no information."""
    observed = truth.y - truth.mean(truth.y)[..., None]
    shifted = predicted - predicted[..., :1]  # makes a constant exactly zero
    centred = shifted - truth.mean(shifted)[..., None]
    scale = np.sqrt(truth.mean(centred**2) * truth.mean(observed**2))
    return np.clip(ratio(truth.mean(centred * observed), scale), -1, 1)


def rpd(truth: Truth, predicted: Array) -> Floats:
    """The outcomes' sample standard deviation over the RMSE."""
    variance = truth.mean(np.square(truth.y - truth.mean(truth.y)[..., None]))
    unbiased = variance / (1 - truth.mean(truth.weight) / truth.weight.sum())
    with np.errstate(divide="ignore"):
        return np.asarray(np.sqrt(unbiased) / rmse(truth, predicted))


def bias(truth: Truth, predicted: Array) -> Floats:
    return truth.mean(predicted - truth.y)


def needs_spread(truth: Truth) -> str | None:
    counted = truth.y[truth.weight > 0]
    if len(counted) < 2:
        return "holds a single row"
    return "holds only equal outcomes" if (counted == counted[0]).all() else None


_TASKS: frozenset[OutcomeType] = frozenset({"regression"})
_UNITS = "outcome units"
_error = partial(row_metric, tasks=_TASKS, units=_UNITS)
_fit = partial(merit, tasks=_TASKS, undefined=needs_spread)

METRICS = (
    _error("mean_squared_error", "MSE", "lower", squared_error, units=f"squared {_UNITS}"),
    _error("mean_absolute_error", "MAE", "lower", absolute_error, traits=Trait.MEDIAN_BASELINE),
    Metric("root_mean_squared_error", "RMSE", "lower", rmse, tasks=_TASKS, units=_UNITS, low=0.0),
    _fit("r2", "R2", r2),
    _fit("correlation", "correlation", correlation, low=-1.0, traits=Trait.CONSTANT_BASELINE),
    Metric("rpd", "RPD", "higher", rpd, tasks=_TASKS, low=0.0, undefined=needs_spread),
    Metric("bias", "bias", "lower", bias, tasks=_TASKS, units=_UNITS, traits=Trait.SIGNED),
)
