"""Colours, labels and lines that the figures share."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from nestfold.arrays import Positions
from nestfold.results import MetricInfo, Record
from nestfold.wording import printable

if TYPE_CHECKING:  # matplotlib is slow to load, and only rendering needs it
    import matplotlib.axes

Axes: TypeAlias = "matplotlib.axes.Axes"

BLUE, ORANGE, GREEN, GREY = "#0b6aa8", "#d1600a", "#12805c", "#6b7280"
INK, PALE_BLUE, PALE_GREY = "#1c2430", "#b9d4e8", "#e9ebee"
PALETTE = (BLUE, ORANGE, GREEN, "#8e4a9e", "#b58b00", "#c23b5e", "#3fa9c9", GREY)
MOST_VECTORS = 1000  # more points than this become one image within the figure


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


def labels(values: Iterable[object], most: int = 40) -> list[str]:
    """A label for each of several different things. Shortening makes no two look alike."""
    texts = [str(value) for value in values]
    shown = [label(text, most) for text in texts]
    for numbered in (False, True):
        alike = defaultdict(list)
        for place, text in enumerate(shown):
            alike[text].append(place)
        for places in (own for own in alike.values() if len(own) > 1):
            words = [re.findall(r"[\w.=+-]+", texts[place]) for place in places]
            shared = set(words[0]).intersection(*words)
            for number, (place, own) in enumerate(zip(places, words, strict=True), 1):
                if numbered:
                    shown[place] += f" #{number}"
                elif telling := " ".join(word for word in own if word not in shared):
                    shown[place] = label(f"{texts[place][: most // 3]}…{telling}", most + 1)
    return shown


def metric_label(metric: MetricInfo) -> str:
    """A metric's label, to begin the title of an axis. A function's name stays as it is."""
    return capitalised(label(metric.label))


def capitalised(text: str) -> str:
    return text if "_" in text else text[:1].upper() + text[1:]


def spread(count: int, most: int) -> Positions:
    """Up to `most` evenly spaced positions among `count`, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def faint(count: int) -> float:
    """An opacity at which this many overlapping marks can still be told apart."""
    return float(np.clip(2 / np.sqrt(max(count, 1)), 0.12, 0.7))


def rows_high(count: int) -> float:
    """The height of a figure with a labelled row for each of `count` things."""
    return 0.9 + 0.24 * max(count, 2)


def legend_above(axes: Axes, columns: int = 3) -> None:
    legend(axes, loc="outside upper right", ncols=columns, columnspacing=1.2, handlelength=1.5)


def legend(axes: Axes, **options: Any) -> None:
    """The whole figure's. Marks that are faint because they are many would vanish from it."""
    for line in axes.figure.legend(**options).get_lines():
        line.set_alpha(max(line.get_alpha() or 1, 0.6))


def dots(axes: Axes, x: Any, y: Any, style: str = "o", **options: Any) -> list[Any]:
    """Points without edges, which would darken where they are faint."""
    options.setdefault("color", BLUE)
    return axes.plot(x, y, style, mew=0, rasterized=np.size(y) > MOST_VECTORS, **options)


def baseline_dots(axes: Axes, x: Any, y: Any, **options: Any) -> None:
    axes.plot(x, y, "o", color=GREY, mfc="none", label="Its baseline", zorder=1.5, **options)


def mark_estimate(
    axes: Axes, result: Record, *, upright: bool = False, baseline: bool = True
) -> None:
    line = axes.axvline if upright else axes.axhline
    line(result.estimate, color=ORANGE, linewidth=1.2, label="Estimate", zorder=1)
    if baseline and np.isfinite(result.baseline):
        line(result.baseline, color=GREY, linewidth=1, linestyle="--", label="Baseline", zorder=1)


def name_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def listing_axes(axes: Axes, names: Iterable[str], quantity: str) -> None:
    """A line for each name, the first at the top."""
    name_rows(axes, list(names))
    axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    axes.figure.supxlabel(quantity, x=0.98, ha="right")  # long names leave the axes too narrow


def first_drawn(shown: int, total: int) -> str:
    return f" The first {shown} of {total:,} are drawn." if shown < total else ""


def whole_ticks(axes: Axes, count: int) -> None:
    axes.set_xticks(range(0, count, -(-count // 10)))
    axes.set_xlim(-0.6, count - 0.4)


def role_name(result: Record, role: str, otherwise: str) -> str:
    return label(result.info.names.get(role, otherwise), 30)


def side_by_side(splits: pd.DataFrame) -> pd.Series:
    """Places on an axis of repeats, with each repeat's folds next to one another."""
    last = splits["fold"].max()
    return splits["repeat"] + 0.5 * (splits["fold"] - last / 2) / max(last, 1)
