"""The calibration plot."""

from typing import Any

import pandas as pd

from nestfold.analyses.calibration.probabilities import Calibration, are_independent
from nestfold.drawing import GREY, Axes, Chart, marks
from nestfold.drawing.phrases import event_words, tested
from nestfold.results import Record

_MARKERS = "os^Dvp"
_CLASSES = len(_MARKERS)
_REPEATS = 20
_BAND: dict[str, Any] = {"alpha": 0.12, "linewidth": 0, "label": ""}


def calibration_chart(result: Record, found: Calibration) -> Chart:
    classes, repeats = found.curve["label"].unique(), found.curve["repeat"].unique()
    # With a rare class, the whole curve would lie in a corner.
    highest = max(
        found.curve[["predicted", "observed"]].max(axis=None), found.histogram["to"].max()
    )
    has_limits = len(classes) == 1 and are_independent(result)
    end = 1 if highest > 0.5 else max(0.05, 1.1 * highest)

    def draw(panels: Any) -> None:
        axes, below = panels
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=0.8, label="Ideal")
        opacity = 1 if len(repeats) == 1 else 0.6 * marks.faint(len(repeats[:_REPEATS]))
        named = zip(classes, marks.labels(classes, 16), marks.PALETTE, _MARKERS, strict=False)
        for label, name, colour, marker in named:
            style: dict[str, Any] = {"color": colour, "marker": marker, "ms": 3.5, "lw": 1.2}
            axes.plot([], [], label=f"Class {name}" if len(classes) > 1 else "Model", **style)
            if has_limits:
                first = found.curve[found.curve["repeat"] == repeats[0]]
                axes.vlines(first["predicted"], first["low"], first["high"], colour, lw=0.7)
                band = found.smooth_curve[found.smooth_curve["repeat"] == repeats[0]]
                axes.fill_between("predicted", "low", "high", data=band, **_BAND, color=colour)
            for table, hidden in ((found.curve, {"lw": 0}), (found.smooth_curve, {"marker": ""})):
                own = table[(table["label"] == label) & table["repeat"].isin(repeats[:_REPEATS])]
                for _, one in own.groupby("repeat"):
                    axes.plot(one["predicted"], one["observed"], alpha=opacity, **style | hidden)
            bars = found.histogram[found.histogram["label"] == label]
            _draw_histogram(below, bars[bars["repeat"] == repeats[0]], colour, len(classes) == 1)
        limits = -0.03 * end, 1.03 * end
        axes.set(ylabel="Observed proportion", xlim=limits, ylim=limits)
        below.set(xlabel="Predicted probability", ylabel="Risks", yticks=[])

    subject = f" of {event_words(result)}" * (result.info.task != "multiclass")
    limits = f", with pointwise 95% limits{' for the first repeat' * (len(repeats) > 1)}"
    caption = (
        f"{tested(result).capitalize()} probabilities{subject} against what happened: in bins by "
        f"quantile of risk and as a smooth curve{limits * has_limits}. Below is their histogram"
    )
    caption += ", with events above the line and the others under it." if len(classes) == 1 else "."
    if len(repeats) > 1:
        caption += f" Each line is a repeat.{marks.first_drawn(_REPEATS, len(repeats))}"
    if len(classes) > _CLASSES:
        caption += f" Only the first {_CLASSES} of {len(classes):,} classes are drawn."
    layout = {"nrows": 2, "sharex": True, "height_ratios": [4, 1]}
    return Chart("calibration", caption, found.curve, draw, 4.8, layout)


def _draw_histogram(axes: Axes, bars: pd.DataFrame, colour: str, by_outcome: bool) -> None:
    edges = [*bars["from"], bars["to"].iloc[-1]]
    if by_outcome:
        axes.stairs(bars["cases"], edges, fill=True, color=colour)
        axes.stairs(-bars["others"], edges, fill=True, color=GREY, alpha=0.6)
    else:
        axes.stairs(bars["cases"] + bars["others"], edges, color=colour)
