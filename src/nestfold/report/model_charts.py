"""Figures of stability, importance, calibration and net benefit."""

from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from nestfold.analysis.calibration import Calibration
from nestfold.analysis.stability import Stability
from nestfold.report.section import BLUE, GREEN, GREY, ORANGE, Chart
from nestfold.wording import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BARS = 20
_WINNERS = 10
_DECISION_CURVES = 6
_LABEL_LENGTH = 44


def _label(name: Any) -> str:
    text = printable(str(name)).replace("\n", " ")
    half = _LABEL_LENGTH // 2
    return text if len(text) <= _LABEL_LENGTH else f"{text[:half]}…{text[1 - half :]}"


def _listing_axes(figure: "Figure", names: pd.Series, quantity: str) -> "Axes":
    """Axes with a line for each name, the first at the top."""
    axes = figure.subplots()
    axes.set_yticks(range(len(names)), map(_label, names), parse_math=False)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.set_xlabel(quantity, parse_math=False)
    return axes


def _listing_size(lines: int) -> tuple[float, float]:
    return 6.4, 1.3 + 0.21 * lines


def margins(found: Stability) -> Chart:
    winners = found.winners["candidate"].head(_WINNERS)

    def draw(figure: "Figure") -> None:
        axes = _listing_axes(figure, winners, f"Lead in inner {found.metric.label}")
        axes.axvline(0, color=GREY, linewidth=0.8)
        for line, winner in enumerate(winners):
            leads = found.margins.loc[found.margins["selected"] == winner, "margin"]
            offsets = np.linspace(-0.3, 0.3, len(leads) + 2)[1:-1]  # keeps equal leads apart
            axes.plot(leads, line + offsets, "o", color=BLUE, alpha=0.7, markersize=4)

    caption = "The most frequent winners' leads over the runner-up, with a point per outer split."
    return Chart("margins", caption, found.margins, draw, _listing_size(len(winners)))


def features(found: Stability) -> Chart:
    top = found.features.head(_BARS)
    kinds = {
        "positive sign": (top["positive"], ORANGE),
        "negative sign": (top["negative"], BLUE),
        "no sign": (top["selected"] - top["positive"] - top["negative"], GREY),
    }

    def draw(figure: "Figure") -> None:
        axes = _listing_axes(figure, top["feature"], "Refits that selected it (%)")
        left = np.zeros(len(top))
        for name, (counts, colour) in kinds.items():
            if counts.any():
                percent = 100 * counts / found.refits["n_selected"].count()
                axes.barh(range(len(top)), percent, left=left, color=colour, label=name)
                left = left + percent
        axes.set_xlim(0, 100)
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)

    caption = "The most often selected features, with the signs of their coefficients."
    return Chart("features", caption, found.features, draw, _listing_size(len(top) + 1))


def importance(table: pd.DataFrame, metric: str) -> Chart:
    top = table.head(_BARS)

    def draw(figure: "Figure") -> None:
        axes = _listing_axes(figure, top["feature"], f"Loss of {metric} when shuffled")
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.hlines(range(len(top)), top["lowest"], top["highest"], color=BLUE, alpha=0.5)
        axes.plot(top["importance"], range(len(top)), "o", color=BLUE, markersize=4)

    caption = "Held-out importance. Lines span the shuffles, and are not confidence intervals."
    return Chart("importance", caption, table, draw, _listing_size(len(top)))


def calibration_curve(found: Calibration) -> Chart:
    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=0.8, label="ideal")
        styles = cycle((c, m) for m in "os^D" for c in (BLUE, ORANGE, GREEN))
        alpha = max(0.25, found.curve["repeat"].nunique() ** -0.5)
        classes = found.curve.groupby("label", sort=False)
        for (label, own), (colour, marker) in zip(classes, styles, strict=False):
            style = {"color": colour, "marker": marker, "markersize": 3, "linewidth": 1}
            axes.plot([], [], label=f"class {_label(label)}", **style)
            for _, bins in own.groupby("repeat"):
                axes.plot(bins["predicted"], bins["observed"], alpha=alpha, **style)
        axes.set(xlabel="Predicted probability", ylabel="Observed proportion")
        for text in axes.legend(frameon=False).get_texts():
            text.set_parse_math(False)

    caption = "Calibration of held-out probabilities in bins of equal size, with a line per repeat."
    return Chart("calibration", caption, found.curve, draw)


def decision_curves(found: Calibration) -> list[Chart]:
    classes = list(found.decision_curve.groupby("label", sort=False))
    return [
        _decision_curve(f"decision_curve_{place}" if len(classes) > 1 else "decision_curve", *entry)
        for place, entry in enumerate(classes[:_DECISION_CURVES])
    ]


def _decision_curve(name: str, label: Any, table: pd.DataFrame) -> Chart:
    means = table.groupby("threshold")[["net_benefit", "treat_all"]].mean()

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        axes.plot(means["net_benefit"], color=BLUE, label="model", zorder=3)
        axes.plot(means["treat_all"], "--", color=ORANGE, label="treat all")
        axes.axhline(0, color=GREY, linewidth=0.8, label="treat none")
        top = max(means.to_numpy().max(), 0.01)
        axes.set(xlabel="Threshold probability", ylabel="Net benefit")
        axes.set(xlim=(0, 1), ylim=(-0.25 * top, 1.15 * top))
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)

    caption = f"Decision curve for class {label} against the rest, as the mean of the repeats."
    return Chart(name, caption, table, draw)
