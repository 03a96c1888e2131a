"""Figures of stability, importance, calibration and net benefit."""

from collections.abc import Iterable
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from nestfold.analyses.calibration.calibration import Calibration
from nestfold.analyses.stability.stability import Stability
from nestfold.drawing import marks
from nestfold.drawing.section import BLUE, GREY, ORANGE, Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BARS = 20
_WINNERS = 10
_CLASSES = 6
_REPEATS = 20
_NAME_LENGTH = 30


def _listing_axes(figure: "Figure", names: Iterable[str], quantity: str) -> "Axes":
    """Axes with a line for each name, the first at the top."""
    axes = figure.subplots()
    marks.name_rows(axes, list(names))
    axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    figure.supxlabel(quantity, x=0.98, ha="right")  # long names leave the axes too narrow for it
    return axes


def _names(features: pd.Series) -> list[str]:
    return [marks.label(name, _NAME_LENGTH) for name in features]


def _first(shown: int, total: int) -> str:
    return f" The first {shown} of {total:,} are drawn." if shown < total else ""


def margins(found: Stability) -> Chart:
    winners = found.winners["candidate"].head(_WINNERS)
    # A line for the family and one for its settings: cut short, they could all look the same.
    names = ["\n".join(marks.label(part, 36) for part in one.split(": ", 1)) for one in winners]

    def draw(figure: "Figure") -> None:
        axes = _listing_axes(figure, names, f"Lead in inner {marks.label(found.info.metric.label)}")
        axes.axvline(0, color=GREY, linewidth=0.8)
        for line, winner in enumerate(winners):
            if line % 2 == 0:
                axes.axhspan(line - 0.5, line + 0.5, color=marks.PALE_GREY, alpha=0.5, lw=0)
            leads = found.margins.loc[found.margins["selected"] == winner, "margin"]
            offsets = np.linspace(-0.3, 0.3, len(leads) + 2)[1:-1]  # keeps equal leads apart
            axes.plot(leads, line + offsets, "o", color=BLUE, alpha=0.7, markeredgewidth=0)

    caption = "Each winner's lead over the runner-up, with a point for every split that it won."
    caption += _first(len(winners), len(found.winners))
    return Chart("margins", caption, found.margins, draw, marks.rows_high(len(winners) * 3 // 2))


def features(found: Stability) -> Chart:
    top, traced = found.features.head(_BARS), found.refits["n_selected"].count()
    kinds = {
        "Positive": (top["positive"], ORANGE),
        "Negative": (top["negative"], BLUE),
        "No sign": (top["selected"] - top["positive"] - top["negative"], GREY),
    }
    signed = bool(top[["positive", "negative"]].to_numpy().any())

    def draw(figure: "Figure") -> None:
        axes = _listing_axes(figure, _names(top["feature"]), f"Selected in % of {traced:,} refits")
        left = np.zeros(len(top))
        for name, (counts, colour) in kinds.items():
            if counts.any():
                percent = 100 * counts / traced
                axes.barh(range(len(top)), percent, 0.7, left, color=colour, label=name)
                left = left + percent
        axes.set(xlim=(0, 100), xticks=range(0, 101, 25))
        if signed:
            marks.legend_above(figure)

    caption = f"The most often selected features{', by the sign of their coefficient' * signed}."
    caption += " Ties stand in the order of the columns." + _first(len(top), len(found.features))
    return Chart("features", caption, found.features, draw, marks.rows_high(len(top)))


def importance(table: pd.DataFrame, metric: str) -> Chart:
    top = table.head(_BARS)

    def draw(figure: "Figure") -> None:
        quantity = f"Worsening of {marks.label(metric)} when shuffled"
        axes = _listing_axes(figure, _names(top["feature"]), quantity)
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.hlines(range(len(top)), top["lowest"], top["highest"], color=marks.PALE_BLUE)
        axes.plot(top["importance"], range(len(top)), "o", color=BLUE)

    caption = "Held-out importance. Lines span the shuffles, and are not confidence intervals."
    caption += _first(len(top), len(table))
    return Chart("importance", caption, table, draw, marks.rows_high(len(top)))


def calibration_curve(found: Calibration) -> Chart:
    classes = list(found.curve.groupby("label", sort=False))
    repeats = found.curve["repeat"].unique()

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=0.8, label="Ideal")
        opacity = 1 if len(repeats) == 1 else 0.6 * marks.faint(len(repeats[:_REPEATS]))
        for (label, own), colour, marker in zip(
            classes[:_CLASSES], cycle(marks.PALETTE), cycle("os^Dvp")
        ):
            style: dict[str, Any] = {"color": colour, "marker": marker, "ms": 3.5, "lw": 1}
            axes.plot([], [], label=f"Class {marks.label(label, 16)}", **style)
            for _, bins in own[own["repeat"].isin(repeats[:_REPEATS])].groupby("repeat"):
                axes.plot(bins["predicted"], bins["observed"], alpha=opacity, **style)
        # With a rare class, the whole curve would lie in a corner.
        highest = found.curve[["predicted", "observed"]].to_numpy().max()
        end = 1 if highest > 0.5 else max(0.05, 1.1 * highest)
        limits = -0.03 * end, 1.03 * end
        axes.set(xlabel="Predicted probability", ylabel="Observed proportion")
        axes.set(xlim=limits, ylim=limits, aspect="equal")
        marks.legend_above(figure)

    caption = "Held-out probabilities against what happened, in bins of about equal size."
    if len(repeats) > 1:
        caption += f" Each line is a repeat.{_first(_REPEATS, len(repeats))}"
    if len(classes) > _CLASSES:
        caption += f" Only the first {_CLASSES} of {len(classes):,} classes are drawn."
    return Chart("calibration", caption, found.curve, draw, (marks.WIDTH, 4.2))


def decision_curves(found: Calibration) -> list[Chart]:
    classes = list(found.decision_curve.groupby("label", sort=False))
    return [
        _decision_curve(f"decision_curve_{place}" if len(classes) > 1 else "decision_curve", *entry)
        for place, entry in enumerate(classes[:_CLASSES])
    ]


def _decision_curve(name: str, label: Any, table: pd.DataFrame) -> Chart:
    means = table.groupby("threshold")[["net_benefit", "treat_all"]].mean()

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        axes.plot(means["net_benefit"], color=BLUE, label="Model", zorder=3)
        axes.plot(means["treat_all"], "--", color=ORANGE, linewidth=1.2, label="Treat all")
        axes.axhline(0, color=GREY, linewidth=0.8, label="Treat none")
        top = max(means.to_numpy().max(), 0.01)
        axes.set(xlabel="Threshold probability", ylabel="Net benefit")
        # Past the highest predicted risk nobody is treated, and there is nothing to see.
        end = min(1, 0.1 + max(means.index[means["net_benefit"] != 0], default=1))
        axes.set(xlim=(0, end), ylim=(-0.25 * top, 1.1 * top))
        marks.legend_above(figure)

    repeated = ", as the mean of the repeats" * (table["repeat"].nunique() > 1)
    return Chart(name, f"Decision curve for treating class {label}{repeated}.", table, draw)
