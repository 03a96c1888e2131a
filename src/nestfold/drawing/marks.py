"""Colours, labels and lines that the figures share."""

import unicodedata
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nestfold.arrays import Positions
from nestfold.drawing.section import BLUE, GREEN, GREY, ORANGE
from nestfold.results.record import MetricInfo, Record
from nestfold.wording import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.legend import Legend

INK, PALE_BLUE, PALE_GREY = "#1c2430", "#b9d4e8", "#e9ebee"
PALETTE = (BLUE, ORANGE, GREEN, "#8e4a9e", "#b58b00", "#c23b5e", "#3fa9c9", GREY)
MOST_VECTORS = 1000  # more points than this become one image within the figure
WIDTH = 4.6  # inches: still legible when a phone scales it down


def label(value: object, most: int = 40) -> str:
    """Users' text on one line of about `most` letters, and safe in a legend."""
    text = printable(" ".join(str(value).split()))
    widths = [1 + (unicodedata.east_asian_width(char) in "WF") for char in text]
    if sum(widths) > most:
        head, tail = (
            sum(total < most / 2 for total in accumulate(side)) for side in (widths, widths[::-1])
        )
        text = f"{text[:head]}…{text[-tail:]}"
    # A legend drops any label that starts with an underscore.
    return f"\N{ZERO WIDTH SPACE}{text}" if text.startswith("_") else text


def metric_label(metric: MetricInfo) -> str:
    """A metric's label, to begin the title of an axis. A function's name stays as it is."""
    text = label(metric.label)
    return text if "_" in text else text[:1].upper() + text[1:]


def spread(count: int, most: int) -> Positions:
    """Up to `most` evenly spaced positions among `count`, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def faint(count: int) -> float:
    """An opacity at which this many overlapping marks can still be told apart."""
    return float(np.clip(2 / np.sqrt(max(count, 1)), 0.12, 0.7))


def rows_high(count: int) -> tuple[float, float]:
    """The size of a figure with a labelled row for each of `count` things."""
    return WIDTH, 0.9 + 0.24 * max(count, 2)


def legend_above(figure: "Figure", columns: int = 3) -> None:
    make_legible(
        figure.legend(loc="outside upper right", ncols=columns, columnspacing=1.2, handlelength=1.5)
    )


def make_legible(legend: "Legend") -> None:
    """Marks that are faint because they are many would vanish from a legend."""
    for line in legend.get_lines():
        line.set_alpha(max(line.get_alpha() or 1, 0.6))


def mark_estimate(axes: "Axes", result: Record, *, upright: bool = False) -> None:
    line = axes.axvline if upright else axes.axhline
    line(result.estimate, color=ORANGE, linewidth=1.2, label="Estimate", zorder=1)
    if np.isfinite(result.baseline):
        line(result.baseline, color=GREY, linewidth=1, linestyle="--", label="Baseline", zorder=1)


def name_rows(axes: "Axes", names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def whole_ticks(axes: "Axes", count: int) -> None:
    axes.set_xticks(range(0, count, -(-count // 10)))
    axes.set_xlim(-0.6, count - 0.4)


def role_name(result: Record, role: str, otherwise: str) -> str:
    return label(result.info.names.get(role, otherwise), 30)


def side_by_side(splits: pd.DataFrame) -> pd.Series:
    """Places on an axis of repeats, with each repeat's folds next to one another."""
    last = splits["fold"].max()
    return splits["repeat"] + 0.5 * (splits["fold"] - last / 2) / max(last, 1)
