"""The inner-outer gap: the score that chose each winner, against that winner's outer score."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nestfold.drawing.parts import Bullets
from nestfold.results import MetricInfo
from nestfold.wording import counted, number, printable

PARTS = ["common", "winners_excess"]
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
    weighting: str = ""  # why the mean outer score is not the estimate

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
        words = _READINGS["positive" if self.mean > 0 else "negative"]
        if (np.sign(gaps) == np.sign(self.mean)).mean() < _MOSTLY:
            zeros = f"The gap is zero in {(gaps == 0).sum()} of {len(gaps)} splits."
            return f"{zeros} In the others, {words[0].lower()}{words[1:]}"
        return words

    @property
    def headline(self) -> str:
        """The mean gap and its sources in one sentence."""
        if self._matched.empty:
            return self.unavailable
        units = self.metric.units
        amount = signed(self.mean, self)
        if units == "proportion":
            amount += f" ({self.mean * 100:+z.1f} percentage points)"
        elif units:
            amount += f" {units}"
        return (
            f"{amount} on average, from {signed(self.min, self)} to {signed(self.max, self)}; "
            f"positive means worse outside. The winners' mean {self.metric.label} was "
            f"{number(self.mean_inner)} inside and {number(self.mean_outer)} outside."
            + "".join(f" {words}" for words in (self.weighting, self.unavailable) if words)
        )

    @property
    def _size(self) -> float:
        return max(abs(self.mean_inner), abs(self.mean_outer))

    def paragraphs(self) -> list[str]:
        return [str(paragraph) for paragraph in gap_words(self, self._single_gaps())]

    def _single_gaps(self) -> str:
        shown = self._matched.head(_GAPS_SHOWN)
        means = self.by_repeat.set_index("repeat")["gap"]
        lines = [
            f"Repeat {repeat}: {' '.join(signed(gap, self) for gap in own['gap'])} "
            f"(mean {signed(means[repeat], self)})."
            for repeat, own in shown.groupby("repeat", sort=False)
        ]
        if rest := len(self._matched) - len(shown):
            lines.append(f"The table has {rest:,} more.")
        if np.isfinite(self.sd):
            lines.append(f"Their standard deviation is {number(self.sd, like=self._size)}.")
        return "\n".join(lines)

    def __repr__(self) -> str:
        singles = self._single_gaps()

        def wrapped(paragraph: str | Bullets) -> str:
            indent = "  " if paragraph is singles or isinstance(paragraph, Bullets) else ""
            lines = printable(str(paragraph)).split("\n")
            return "\n".join(textwrap.fill(line, 88, subsequent_indent=indent) for line in lines)

        return "\n\n".join(map(wrapped, gap_words(self, singles)))


def signed(gap: float, found: Gap) -> str:
    """To the precision of the scores that it lies between."""
    return number(gap, signed=True, like=found._size)


def gap_words(found: Gap, *listed: str) -> list[str | Bullets]:
    """`listed` follows the headline."""
    table, metric = found.table, found.metric
    opening = (
        f"Inner-outer gap in {metric.label} ({metric.direction} is better): "
        f"{'inner minus outer' if metric.direction == 'higher' else 'outer minus inner'}, over "
        f"{counted(len(table), 'split')} in {counted(table['repeat'].nunique(), 'repeat')}."
    )
    if found._matched.empty:
        return [opening, found.unavailable]
    return [
        opening,
        f"Gap: {found.headline}",
        *listed,
        found.reading,
        *_parts_words(found),
        Bullets("Bear in mind:", found.context),
        "The gap only describes. It is no test, it corrects no score, and it does not compare two "
        "models.",
    ]


def _parts_words(found: Gap) -> list[str]:
    matched = found._matched
    if "common" not in matched:
        return []
    known = matched.dropna(subset=PARTS)
    why = "some candidate could not be refitted or scored"
    if known.empty:
        return [f"The gap could not be split: in every outer split, {why}."]
    whole, common, excess = (signed(known[name].mean(), found) for name in ("gap", *PARTS))
    words = (
        f"The gap of {whole} splits into a common part of {common} and a winner's excess of "
        f"{excess}. The common part is the mean gap of all eligible candidates, and comes from "
        "training size and the folds' case mix. The excess is what the winner's gap adds to it."
    )
    if lost := len(matched) - len(known):
        words += f" This leaves out {counted(lost, 'split')} in which {why}."
    return [words]
