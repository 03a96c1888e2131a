"""Random-effects pooling of the centres' figures."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, logit

from nestfold.analyses.jackknife import Jackknife
from nestfold.analyses.jackknife.limits import Moments, Range, effective_size
from nestfold.analyses.spread import Spread
from nestfold.arrays import Floats

FEWEST_CENTRES = 3
_MOST_STEPS = 10_000


class Pooled(NamedTuple):
    estimate: float
    low: float
    high: float
    new_low: float  # the range to expect at a new centre
    new_high: float
    tau2: float  # the variance between centres, on the scale of pooling


def random_effects(values: Floats, variances: Floats, level: float = 0.95) -> Pooled:
    """Restricted maximum likelihood, with Hartung and Knapp's standard error."""
    tau2, count = float(values.var(ddof=1)), len(values)
    for _ in range(_MOST_STEPS):
        weights, before = 1 / (variances + tau2), tau2
        mean = float(np.average(values, weights=weights))
        excess = np.average((values - mean) ** 2 - variances, weights=weights**2)
        tau2 = max(0.0, float(excess + 1 / weights.sum()))
        if abs(tau2 - before) <= 1e-12 * (tau2 + variances.min()):
            break
    square = np.average((values - mean) ** 2, weights=weights) / (count - 1)
    average = Spread(mean, float(np.sqrt(square)), count - 1)
    new = Spread(mean, float(np.sqrt(tau2 + square)), count - 2)
    return Pooled(mean, *average.limits(level), *new.limits(level), tau2)


def scale_of(metric: Range) -> Literal["logit", "log", "plain"]:
    """Each takes away the metric's bounds."""
    bounds = np.isfinite([metric.low, metric.high])
    return "logit" if bounds.all() else "log" if bounds.any() else "plain"


def on_scale(found: Jackknife, metric: Range) -> tuple[float, float] | None:
    """A centre's figure and its variance, if it has both."""
    if found.unavailable:
        return None
    value, variance, scale = found.estimate, Moments.of(found).variance, scale_of(metric)
    if scale == "logit":
        width = metric.high - metric.low
        share = (value - metric.low) / width
        size = effective_size(found, share, variance / width**2)
        if not 1e-12 < share < 1 - 1e-12:  # dropping a perfect centre would bias the rest
            share = (share * size + 0.5) / (size + 1)
        elif not variance:
            return None
        return float(logit(share)), 1 / (size * share * (1 - share))
    if not value and (expected := found.support.expected_events):  # half an event
        return float(np.log(0.5 / expected)), 2.0
    if scale == "log":
        distance = min(value - metric.low, metric.high - value)
        return (float(np.log(distance)), variance / distance**2) if variance and distance else None
    return (value, variance) if variance else None


def pooled(figures: Sequence[tuple[float, float]], metric: Range) -> Pooled:
    """From `on_scale` of each centre, in the metric's own units."""
    found = random_effects(*np.array(figures).T)
    values, scale = np.array(found[:5]), scale_of(metric)
    if scale == "logit":
        values = metric.low + (metric.high - metric.low) * expit(values)
    elif scale == "log":
        distances = np.exp(values.clip(max=99))
        values = metric.low + distances if np.isfinite(metric.low) else metric.high - distances
    return Pooled._make([values[0], *np.sort(values[1:3]), *np.sort(values[3:]), found.tau2])
