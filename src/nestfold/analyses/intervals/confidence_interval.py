"""An interval, as users hold and read it."""

from dataclasses import dataclass

import numpy as np

from nestfold.analyses.intervals.methods import METHODS
from nestfold.drawing.prose import prose
from nestfold.results.record import MetricInfo
from nestfold.wording import number


@dataclass(frozen=True, repr=False)
class Interval:
    """An approximate interval for a procedure's performance. Print it to read it in words.

    Attributes
    ----------
    low, high : float
        Within the metric's range. NaN where no interval is valid.
    centre : float
        The result's estimate for "corrected_t". The other methods have their own.
    method : str
    level : float
    target, limits : str
        What it is an interval of, and where its method fails.
    warnings : tuple of str
        Why it may cover less often than `level` on these data.
    unavailable : str
        Why there is none, or nothing.
    """

    method: str
    level: float
    metric: MetricInfo
    centre: float = np.nan
    low: float = np.nan
    high: float = np.nan
    warnings: tuple[str, ...] = ()
    unavailable: str = ""
    details: str = ""  # how it was made, as a phrase

    @property
    def target(self) -> str:
        return METHODS[self.method].target

    @property
    def limits(self) -> str:
        return METHODS[self.method].limits

    def __repr__(self) -> str:
        return prose(interval_paragraphs(self))


def percent(level: float) -> str:
    return f"{100 * level:g}%"


def span(low: float, high: float) -> str:
    size = max(abs(low), abs(high))
    return f"{number(low, like=size)} to {number(high, like=size)}"


def interval_headline(found: Interval) -> str:
    title = METHODS[found.method].title
    if found.unavailable:
        return f"None ({title}). {found.unavailable}"
    centre = "" if found.method == "corrected_t" else f", around {number(found.centre)}"
    words = f"{span(found.low, found.high)} ({percent(found.level)}, {title}{centre})."
    if found.warnings:
        words += " Warning: it may be too narrow. " + " ".join(found.warnings)
    return words


def interval_paragraphs(found: Interval) -> list[str]:
    opening = f"Interval for {found.metric.label}: {interval_headline(found)}"
    if found.unavailable:
        return [opening]
    return [
        opening,
        f"It is {METHODS[found.method].source}, {found.details}. It is approximate, and describes "
        f"{found.target}. It is no guarantee for the final model. {found.limits}",
    ]
