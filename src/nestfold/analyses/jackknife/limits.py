"""From a jackknife's shifts to an interval, on a scale that suits the figure's range."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import stdtrit

from nestfold.analyses.jackknife.combining import Jackknife
from nestfold.analyses.spread import Spread
from nestfold.analyses.tails import heavy_tails_words
from nestfold.wording import counted

# Each pair of rows meets twice in cross-validation, with either one training the model that the
# other tests. That can up to double the variance of fixed models.
CROSS_VALIDATED, DIFFERENCE = 1.75, 2.0
NO_SPREAD = "The held-out scores do not vary, so they give no measure of the uncertainty."
NO_DIFFERENCE = "No row or group changes the difference, which so has no measure of uncertainty."
_FEWEST_UNITS, _FEWEST_DECIDING, _LEAST_DF = 15, 10, 10


class Range(Protocol):
    @property
    def low(self) -> float: ...

    @property
    def high(self) -> float: ...


class Figure(NamedTuple):
    """As tables hold it."""

    estimate: float
    low: float = np.nan
    high: float = np.nan
    warning: str = ""  # why it may be too narrow
    unavailable: str = ""  # why there is no interval, or no estimate


FIGURE_COLUMNS = " ".join(Figure._fields)


@dataclass(frozen=True)
class Moments:
    variance: float
    n_deleted: float
    # Where a few units carry the variance, it is itself less sure than their number suggests.
    df: float

    @classmethod
    def of(cls, found: Jackknife) -> "Moments":
        counts = np.isfinite(found.shifts).sum(axis=1)
        squares = (found.shifts - np.nanmean(found.shifts, axis=1, keepdims=True)) ** 2
        variance = np.mean(np.nansum(squares, axis=1) * (counts - 1) / counts)
        variance *= found.support.share_tested
        count = float(counts.mean())
        if not variance > (1e-12 * np.abs(found.estimate)) ** 2 + 1e-300:
            return cls(0.0, count, count - 1)
        scaled = squares / np.nanmean(squares)
        excess = max(float(np.nanmean(scaled**2)) - 1, 2)  # it is 2 for normal shifts
        return cls(float(variance), count, max(min(count - 1, _LEAST_DF), 2 * (count - 1) / excess))


def figure_of(found: Jackknife, metric: Range, level: float = 0.95) -> Figure:
    """Wilson's limits between two bounds, the log scale beside one, and else the plain scale."""
    value, low, high = found.estimate, metric.low, metric.high
    if found.unavailable:
        return Figure(value, unavailable=found.unavailable)
    moments, is_share = Moments.of(found), np.isfinite(high - low)
    if not value and (expected := found.support.expected_events):  # Poisson's exact limit
        return Figure(value, 0.0, float(-np.log((1 - level) / 2) / expected), warning(found))
    if not moments.variance and not (is_share and np.isclose(value, [low, high], 0, 1e-12).any()):
        return Figure(value, unavailable=NO_SPREAD)
    factor = 1 if found.fixed_model else widening(moments.n_deleted)
    t = float(stdtrit(max(1, moments.n_deleted - 1) if is_share else moments.df, (1 + level) / 2))
    half, doubt = t * np.sqrt(factor * moments.variance), warning(found)
    if is_share:
        share = float(np.clip((value - low) / (high - low), 0, 1))
        size = effective_size(found, share, moments.variance / (high - low) ** 2)
        limits = low + (high - low) * wilson(share, size / factor, t)
    elif np.isfinite(bound := low if np.isfinite(low) else high) and value != bound:
        ratio = half / abs(value - bound)
        # A small or heavy-tailed sample that missed the worst losses understates their spread too.
        far = 1 + ratio + 2 * ratio**2 if doubt else np.exp(min(ratio, 99))
        limits = np.sort(bound + (value - bound) * np.array([np.exp(-ratio), far]))
    else:
        limits = np.clip([value - half, value + half], low, high)
    return Figure(value, float(limits[0]), float(limits[1]), doubt)


def widening(n_units: float) -> float:
    """Of the variance. Among few units, each has more say in the models that judge the others."""
    return CROSS_VALIDATED * (1 + 2 / n_units)


def effective_size(found: Jackknife, share: float, variance: float) -> float:
    """The number of coin flips that would vary as much. A perfect sample shows no variance."""
    if not variance or not 0 < share < 1:
        return found.support.n_deciding
    return min(share * (1 - share) / variance, found.support.largest_size)


def wilson(share: float, size: float, t: float) -> np.ndarray:
    half = t * np.sqrt(share * (1 - share) * size + t * t / 4) * np.array([-1, 1])
    return np.asarray(np.clip((share * size + t * t / 2 + half) / (size + t * t), 0, 1))


def difference_spread(found: Jackknife) -> Spread:
    moments, factor = Moments.of(found), 1 if found.fixed_model else DIFFERENCE
    return Spread(found.estimate, float(np.sqrt(factor * moments.variance)), moments.df)


def difference_figure(found: Jackknife, metric: Range, level: float = 0.95) -> tuple[Figure, float]:
    """With the two-sided p-value of there being none."""
    if found.unavailable:
        return Figure(found.estimate, unavailable=found.unavailable), np.nan
    spread, widest = difference_spread(found), metric.high - metric.low
    if not spread.error:
        return Figure(found.estimate, unavailable=NO_DIFFERENCE), np.nan
    low, high = np.clip(spread.limits(level), -widest, widest).tolist()
    return Figure(found.estimate, low, high, scarcity(found)), spread.p_value


def warning(found: Jackknife) -> str:
    return scarcity(found) or heavy_tails_words("row") * bool(found.support.heavy_tails)


def scarcity(found: Jackknife) -> str:
    support = found.support
    noun = "group" if support.in_groups else "row"
    if (count := round(support.n_units)) < _FEWEST_UNITS:
        return f"It rests on only about {counted(count, noun)}."
    if (count := round(support.n_deciding)) < _FEWEST_DECIDING:
        return f"It rests on only about {counted(count, noun)} of one outcome."
    return ""
