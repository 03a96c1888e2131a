"""The report's section on calibration and net benefit."""

from typing import Any

import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.analyses.calibration import probabilities
from nestfold.analyses.calibration.decision import draw_decision_axes
from nestfold.analyses.calibration.probabilities import Calibration, calibration
from nestfold.analyses.reading import held_out_units
from nestfold.drawing import BLUE, GREY, Axes, Chart, Section, first_rows, marks
from nestfold.errors import spell
from nestfold.results import Record

_HEADINGS = {"label": "Class", "n": "Cases"}
_BIN_SIZE = 15  # in smaller bins, a calibration curve shows little but noise
_MARKERS = "os^Dvp"
_CLASSES = len(_MARKERS)
_REPEATS = 20


def sections(result: Record) -> list[Section]:
    if not result.info.classes:
        return []
    if obstacle := probabilities.why_no_calibration(result):
        return [Section("Calibration", [" ".join(map(spell, obstacle))])]
    cases = len(held_out_units(result)) // result.outer.n_repeats
    found = calibration(result, bins=min(10, max(3, cases // _BIN_SIZE)))
    idle = [name for name in ("certain_but_wrong", "undefined") if not found.table[name].any()]
    table = found.table.drop(columns=idle).astype({"label": str})
    words = [
        *probabilities.calibration_words(found),
        "Net benefit counts true positives per case, less false positives weighted by the odds of "
        "the threshold. The model helps at thresholds where it lies above both treating all and "
        "treating none. Both figures assume that the classes are as common in these data as where "
        "the model will be used.",
    ]
    if result.info.per_group:
        words.insert(0, "Each group is one case, with the mean of its rows' probabilities.")
    methods = (
        "Calibration slope and intercept were estimated from the outer predictions of each repeat "
        "by unpenalised logistic regression on their logits, the calibration curve by local linear "
        "regression, and net benefit by decision curves."
    )
    charts, classes = [_calibration_curve(found)], found.decision_curve.groupby("label", sort=False)
    for place, (label, own) in enumerate(list(classes)[:_CLASSES]):
        name = "decision_curve" + f"_{place}" * (len(classes) > 1)
        charts.append(_decision_curve(name, label, own))
    tables = first_rows("Calibration in each repeat", table, _HEADINGS)
    return [Section("Calibration and net benefit", words, charts, tables, methods)]


def _calibration_curve(found: Calibration) -> Chart:
    classes, repeats = found.curve["label"].unique(), found.curve["repeat"].unique()
    # With a rare class, the whole curve would lie in a corner.
    highest = max(
        found.curve[["predicted", "observed"]].max(axis=None), found.histogram["to"].max()
    )
    end = 1 if highest > 0.5 else max(0.05, 1.1 * highest)

    def draw(panels: Any) -> None:
        axes, below = panels
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=0.8, label="Ideal")
        opacity = 1 if len(repeats) == 1 else 0.6 * marks.faint(len(repeats[:_REPEATS]))
        named = zip(classes, marks.labels(classes, 16), marks.PALETTE, _MARKERS, strict=False)
        for label, name, colour, marker in named:
            style: dict[str, Any] = {"color": colour, "marker": marker, "ms": 3.5, "lw": 1.2}
            axes.plot([], [], label=f"Class {name}", **style)
            for table, hidden in ((found.curve, {"lw": 0}), (found.smooth_curve, {"marker": ""})):
                own = table[(table["label"] == label) & table["repeat"].isin(repeats[:_REPEATS])]
                for _, one in own.groupby("repeat"):
                    axes.plot(one["predicted"], one["observed"], alpha=opacity, **style | hidden)
            bars = found.histogram[found.histogram["label"] == label]
            _draw_histogram(below, bars[bars["repeat"] == repeats[0]], colour, len(classes) == 1)
        limits = -0.03 * end, 1.03 * end
        axes.set(ylabel="Observed proportion", xlim=limits, ylim=limits)
        below.set(xlabel="Predicted probability", ylabel="Risks", yticks=[])

    caption = (
        "Held-out probabilities against what happened: in bins of about equal size, and as a "
        "smooth curve. Below is their histogram"
    )
    caption += ", with cases above the line and the others under it." if len(classes) == 1 else "."
    if len(repeats) > 1:
        caption += f" Each line is a repeat.{marks.first_drawn(_REPEATS, len(repeats))}"
    if len(classes) > _CLASSES:
        caption += f" Only the first {_CLASSES} of {len(classes):,} classes are drawn"
        caption += ", here and as decision curves."
    layout = {"nrows": 2, "sharex": True, "height_ratios": [4, 1]}
    return Chart("calibration", caption, found.curve, draw, 4.8, layout)


def _draw_histogram(axes: Axes, bars: pd.DataFrame, colour: str, by_outcome: bool) -> None:
    edges = [*bars["from"], bars["to"].iloc[-1]]
    if by_outcome:
        axes.stairs(bars["cases"], edges, fill=True, color=colour)
        axes.stairs(-bars["others"], edges, fill=True, color=GREY, alpha=0.6)
    else:
        axes.stairs(bars["cases"] + bars["others"], edges, color=colour)


def _decision_curve(name: str, label: Any, table: pd.DataFrame) -> Chart:
    means = table.groupby("threshold")[["net_benefit", "treat_all"]].mean()

    def draw(axes: Axes) -> None:
        axes.plot(means["net_benefit"], color=BLUE, label="Model", zorder=3)
        draw_decision_axes(axes, means.reset_index())

    repeated = ", as the mean of the repeats" * (table["repeat"].nunique() > 1)
    return Chart(name, f"Decision curve for treating class {label}{repeated}.", table, draw)


ANALYSIS = Analysis(sections=sections)
