"""An interval as users hold and read it: what it is called, what it is of, and where it fails."""

from dataclasses import dataclass

import numpy as np

from nestfold.drawing.phrases import JACKKNIFE, percent, span
from nestfold.drawing.prose import prose
from nestfold.results import MetricInfo
from nestfold.wording import number


@dataclass(frozen=True)
class IntervalMethod:
    title: str
    source: str
    target: str
    limits: str
    cross_check: bool = False  # it is no interval for the nested estimate


_AVERAGE = "the average performance of this procedure over fresh samples of {size}"
_INDEPENDENT = "It assumes independent rows or groups, and heavy-tailed losses make it too narrow."

METHODS = {
    "corrected_t": IntervalMethod(
        "corrected t",
        "the corrected resampled t of Nadeau and Bengio",
        _AVERAGE.format(size="the outer training size"),
        f"Its allowance for overlapping training sets is a heuristic. {_INDEPENDENT}",
    ),
    "jackknife": IntervalMethod(
        "jackknife",
        JACKKNIFE,
        _AVERAGE.format(size="the outer training size"),
        f"That widening was set by simulation. {_INDEPENDENT}",
    ),
    "bates": IntervalMethod(
        "Bates",
        "the method of Bates, Hastie and Tibshirani",
        "the performance of this procedure when trained on all the rows",
        "It has its own unstratified folds and extrapolates to the full size, so its centre is "
        f"not the estimate. {_INDEPENDENT}",
    ),
    "conservative_z": IntervalMethod(
        "conservative z",
        "the conservative z of Nadeau and Bengio",
        _AVERAGE.format(size="90% of this size"),
        "It has its own random splits, so its centre is not the estimate. It takes its spread "
        f"from halves of the data, and tends to be wide. {_INDEPENDENT}",
    ),
    "bbc": IntervalMethod(
        "BBC-CV",
        "bootstrap bias-corrected cross-validation (Tsamardinos and others)",
        "the pooled performance of the candidate that plain cross-validation would choose",
        "It is an alternative to the nested estimate, for use as a cross-check. It is slightly "
        "pessimistic, and ignores how refitting varies.",
        cross_check=True,
    ),
    "wald": IntervalMethod(
        "Wald",
        "the cross-validation Wald interval of Bayle and others",
        "the average performance of the models fitted in the first repeat's outer folds",
        "It holds only for large samples and stable procedures, and is often too narrow.",
    ),
}


AROUND_THE_ESTIMATE = ("corrected_t", "jackknife")  # which a run may choose, for any metric


@dataclass(frozen=True, repr=False)
class Interval:
    """An approximate interval for a procedure's performance. Print it to read it in words.

    Attributes
    ----------
    low, high : float
        Within the metric's range. NaN where no interval is valid.
    centre : float
        The result's estimate for "corrected_t" and "jackknife". The other methods have their own.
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
    advice: str = ""

    @property
    def target(self) -> str:
        return METHODS[self.method].target

    @property
    def limits(self) -> str:
        return METHODS[self.method].limits

    def __repr__(self) -> str:
        return prose(paragraphs(self))


def headline(found: Interval) -> str:
    title = METHODS[found.method].title
    if found.unavailable:
        return f"None ({title}). {found.unavailable}"
    centre = "" if found.method in AROUND_THE_ESTIMATE else f", around {number(found.centre)}"
    words = f"{span(found.low, found.high)} ({percent(found.level)}, {title}{centre})."
    if found.warnings:
        words += " Warning: it may be too narrow. " + " ".join(found.warnings)
    return f"{words} {found.advice}".rstrip()


def paragraphs(found: Interval) -> list[str]:
    opening = f"Interval for {found.metric.label}: {headline(found)}"
    if found.unavailable:
        return [opening]
    return [
        opening,
        f"It is {METHODS[found.method].source}, {found.details}. It is approximate, and describes "
        f"{found.target}. It is no guarantee for the final model. {found.limits}",
    ]
