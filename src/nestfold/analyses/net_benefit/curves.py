"""Decision curves: the procedure's own, and beside its comparators'."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from nestfold.analyses.calibration.probabilities import net_benefits, why_no_calibration
from nestfold.analyses.comparators import curves as overlaid
from nestfold.drawing import BLUE, GREY, ORANGE, Axes, Chart, marks
from nestfold.drawing.phrases import event_words
from nestfold.results import Record

_CLASSES = 6


def mean_curve(table: pd.DataFrame) -> pd.DataFrame:
    """Of the repeats. It is undefined wherever one of them is."""
    curves = table.groupby("threshold")[["net_benefit", "treat_all"]]
    return curves.agg(lambda own: own.mean(skipna=False)).reset_index()


def own_charts(result: Record, benefits: pd.DataFrame) -> Iterator[Chart]:
    classes = benefits.groupby("label", sort=False)
    for place, (label, own) in enumerate(list(classes)[:_CLASSES]):
        yield _own_chart(result, "decision_curve" + f"_{place}" * (len(classes) > 1), label, own)


def _own_chart(result: Record, name: str, label: Any, table: pd.DataFrame) -> Chart:
    def draw(axes: Axes) -> None:
        means = mean_curve(table)
        axes.plot(means["threshold"], means["net_benefit"], color=BLUE, label="Model", zorder=3)
        _draw_defaults(axes, means)

    repeated = ", as the mean of the repeats" * (table["repeat"].nunique() > 1)
    caption = f"Decision curve for acting on the risk of {event_words(result, label)}{repeated}."
    return Chart(name, caption, table, draw)


def charts_with_comparators(result: Record) -> Iterator[Chart]:
    shown, more = overlaid.views(result)
    able = {name: view for name, view in shown.items() if not why_no_calibration(view)}
    if len(able) < 2:
        return
    table = overlaid.stacked({name: mean_curve(net_benefits(one)) for name, one in able.items()})

    def draw(axes: Axes) -> None:
        overlaid.draw_lines(axes, table, "threshold", "net_benefit")
        _draw_defaults(axes, table)
        marks.legend_above(axes, 2)

    remarks = more + overlaid.lacking(shown, able, "probabilities")
    caption = f"Decision curves for the risk of {event_words(result)}, on the same rows."
    yield Chart("comparators_decision_curve", caption + remarks, table, draw, 3.9)


def _draw_defaults(axes: Axes, curves: pd.DataFrame) -> None:
    everyone = curves.groupby("threshold")["treat_all"].mean()
    axes.plot(everyone, "--", color=ORANGE, linewidth=1.2, label="Treat all")
    axes.axhline(0, color=GREY, linewidth=0.8, label="Treat none")
    top = max(0.01, curves["net_benefit"].max(), everyone.max())
    axes.set(xlabel="Threshold probability", ylabel="Net benefit")
    # Past the highest predicted risk nobody is treated, and there is nothing to see.
    end = min(1, 0.1 + max(curves["threshold"][curves["net_benefit"].abs() > 0], default=1))
    axes.set(xlim=(0, end), ylim=(-0.25 * top, 1.1 * top))
