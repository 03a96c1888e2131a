"""The inner-outer gap: the score that chose each winner, against that winner's outer score."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nestfold.analyses.gap.context import gap_context
from nestfold.analyses.gap.parts import gap_parts, parts_words
from nestfold.results.record import MetricInfo, Record
from nestfold.wording import counted, number, printable

_NEGLIGIBLE = 0.005  # of the scores' own size
_MOSTLY = 2 / 3
_GAPS_SHOWN = 60

_READINGS = {
    "positive": "Scores were mostly worse outside. That is consistent with selection optimism, but "
    "is no proof of it or of leakage, and no reason to stop tuning.",
    "near zero": "The gap is near zero. Single gaps may cancel, and it does not show that nothing "
    "leaked.",
    "mixed": "The gaps fall on both sides of zero and partly cancel. That does not show that "
    "nothing leaked.",
    "negative": "Scores were mostly better outside. A negative gap is possible, often because the "
    "refitted model has a larger training set than the inner ones.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Gap:
    """One gap per outer split. Positive means worse outside. It describes, and tests nothing.

    Attributes
    ----------
    table : DataFrame
        A row per split, with `repeat`, `fold`, `inner_score`, `outer_score` and `gap`. The extra
        "gap_split" adds `common` and `winners_excess`, which sum to the gap.
    context : tuple of str
        What else could explain the gap.
    """

    table: pd.DataFrame
    metric: MetricInfo
    context: tuple[str, ...]
    unavailable: str = ""  # which gaps are missing, and why

    @property
    def _matched(self) -> pd.DataFrame:
        return self.table[self.table["gap"].notna()]

    @property
    def mean(self) -> float:
        return float(self.table["gap"].mean())

    @property
    def min(self) -> float:
        return float(self.table["gap"].min())

    @property
    def max(self) -> float:
        return float(self.table["gap"].max())

    @property
    def sd(self) -> float:
        """The spread of the single gaps. It is not a standard error."""
        return float(self.table["gap"].std())

    @property
    def mean_inner(self) -> float:
        return float(self._matched["inner_score"].mean())

    @property
    def mean_outer(self) -> float:
        return float(self._matched["outer_score"].mean())

    @property
    def by_repeat(self) -> pd.DataFrame:
        """The mean scores and mean gap of each repeat."""
        scores = self._matched.groupby("repeat", sort=False)[["inner_score", "outer_score", "gap"]]
        return scores.mean().reset_index()

    @property
    def reading(self) -> str:
        """What the pattern does and does not suggest."""
        gaps = self._matched["gap"]
        if gaps.empty:
            return ""
        if abs(self.mean) <= _NEGLIGIBLE * abs(self.mean_inner):
            return _READINGS["near zero"]
        if (np.sign(gaps) == np.sign(self.mean)).sum() < _MOSTLY * (gaps != 0).sum():
            return _READINGS["mixed"]
        return _READINGS["positive" if self.mean > 0 else "negative"]

    @property
    def headline(self) -> str:
        """The mean gap and its sources in one sentence."""
        if self._matched.empty:
            return self.unavailable
        units = self.metric.units
        amount = self._show(self.mean)
        if units == "proportion":
            amount += f" ({self.mean * 100:+z.1f} percentage points)"
        elif units:
            amount += f" {units}"
        return (
            f"{amount} on average, from {self._show(self.min)} to {self._show(self.max)}; "
            f"positive means worse outside. The winners' mean {self.metric.label} was "
            f"{number(self.mean_inner)} inside and {number(self.mean_outer)} outside."
            + (f" {self.unavailable}" if self.unavailable else "")
        )

    def _show(self, gap: float) -> str:
        return number(gap, signed=True, like=max(abs(self.mean_inner), abs(self.mean_outer)))

    def paragraphs(self) -> list[str]:
        higher = self.metric.direction == "higher"
        opening = (
            f"Inner-outer gap in {self.metric.label} ({self.metric.direction} is better): "
            f"{'inner minus outer' if higher else 'outer minus inner'}, over "
            f"{counted(len(self.table), 'split')} in "
            f"{counted(self.table['repeat'].nunique(), 'repeat')}."
        )
        if self._matched.empty:
            return [opening, self.unavailable]
        spread = (
            f"Their standard deviation is {self._show(self.sd)[1:]}."
            if np.isfinite(self.sd)
            else ""
        )
        return [
            opening,
            f"Gap: {self.headline}",
            "\n".join([*self._single_gaps(), spread]).strip(),
            self.reading,
            *parts_words(self.table, max(abs(self.mean_inner), abs(self.mean_outer))),
            "\n".join(["Bear in mind:", *(f"- {line}" for line in self.context)]),
            "The gap only describes. It is no test, it corrects no score, and it does not "
            "compare two models.",
        ]

    def _single_gaps(self) -> list[str]:
        shown = self._matched.head(_GAPS_SHOWN)
        means = self.by_repeat.set_index("repeat")["gap"]
        lines = [
            f"Repeat {repeat}: {' '.join(map(self._show, own['gap']))} "
            f"(mean {self._show(means[repeat])})."
            for repeat, own in shown.groupby("repeat", sort=False)
        ]
        rest = len(self._matched) - len(shown)
        return [*lines, f"The table has {rest:,} more."] if rest else lines

    def __repr__(self) -> str:
        def wrapped(line: str) -> str:
            indent = "  " if line.startswith(("- ", "Repeat")) else ""
            return textwrap.fill(printable(line), 88, subsequent_indent=indent)

        return "\n\n".join("\n".join(map(wrapped, text.split("\n"))) for text in self.paragraphs())


def gap(result: Record) -> Gap:
    """The inner-outer gap of a result. Print it to read it in words."""
    folds = result.folds
    reasons = folds["gap_unavailable"][folds["gap_unavailable"] != ""]
    unavailable = ""
    if len(reasons):
        which = (
            "every split"
            if len(reasons) == len(folds)
            else f"{len(reasons)} of {len(folds)} splits"
        )
        unavailable = f"The gap is unavailable for {which}: {reasons.iloc[0]}."
    sizes = ["n_inner_train", "n_inner_test", "n_train", "n_test"]
    table = folds[
        [
            "repeat",
            "fold",
            "selected",
            "inner_score",
            "outer_score",
            "gap",
            *sizes,
            "gap_unavailable",
        ]
    ].join(gap_parts(result))
    return Gap(table, result.info.metric, tuple(gap_context(result)), unavailable)
