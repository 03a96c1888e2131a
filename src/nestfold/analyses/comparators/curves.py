"""The comparators' ROC and decision curves, laid over the procedure's."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from nestfold.analyses.calibration.decision import draw_decision_axes
from nestfold.analyses.calibration.probabilities import net_benefits, why_no_calibration
from nestfold.analyses.comparators.fits import COMPARATOR_PREDICTIONS
from nestfold.analyses.performance.curves import mean_roc
from nestfold.analyses.reading import with_tables
from nestfold.drawing import GREY, Axes, Chart, marks
from nestfold.results import Record

OURS = "This procedure"
_STYLES = ("-", "--", "-.", ":")
_COLOURS = tuple(one for one in marks.PALETTE if one not in (marks.ORANGE, GREY))


def overlaid_curves(result: Record) -> Iterator[Chart]:
    if result.info.task != "binary":
        return
    others = result.table(COMPARATOR_PREDICTIONS.name).groupby("comparator", sort=False)
    views = [with_tables(result, predictions=own.drop(columns="comparator")) for _, own in others]
    names = marks.labels([OURS, *(name for name, _ in others)], 22)
    shown = dict(list(zip(names, [result, *views], strict=True))[: len(_COLOURS)])
    more = marks.first_drawn(len(shown) - 1, len(views))
    rocs = {name: curve for name, view in shown.items() if (curve := mean_roc(view)) is not None}
    if len(rocs) > 1:
        yield _roc_chart(_stacked(rocs), more + _lacking(shown, rocs, "scores"))
    benefits = {
        name: net_benefits(view).groupby("threshold")[["net_benefit", "treat_all"]].mean()
        for name, view in shown.items()
        if not why_no_calibration(view)
    }
    if len(benefits) > 1:
        table = _stacked({name: own.reset_index() for name, own in benefits.items()})
        yield _decision_chart(table, more + _lacking(shown, benefits, "probabilities"))


def _stacked(curves: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(curves, names=["procedure"]).reset_index(level=0).reset_index(drop=True)


def _lacking(shown: dict[str, Any], drawn: dict[str, Any], what: str) -> str:
    absent = [name for name in shown if name not in drawn]
    return f" Left out, for lack of {what}: {', '.join(absent)}." * bool(absent)


def _lines(axes: Axes, table: pd.DataFrame, x: str, y: str) -> None:
    for place, (name, own) in enumerate(table.groupby("procedure", sort=False)):
        style: dict[str, Any] = {"color": _COLOURS[place], "linewidth": 1.3 if place else 2}
        axes.plot(own[x], own[y], _STYLES[place % len(_STYLES)], label=name, zorder=3, **style)


def _roc_chart(table: pd.DataFrame, remarks: str) -> Chart:
    def draw(axes: Axes) -> None:
        _lines(axes, table, "false_positive_rate", "true_positive_rate")
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=0.9)
        axes.set(xlabel="False positive rate", ylabel="True positive rate")
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        marks.legend_above(axes, 2)

    caption = f"Mean ROC curves on the same held-out rows. The diagonal is chance.{remarks}"
    return Chart("comparators_roc", caption, table, draw, 3.8)


def _decision_chart(table: pd.DataFrame, remarks: str) -> Chart:
    def draw(axes: Axes) -> None:
        _lines(axes, table, "threshold", "net_benefit")
        draw_decision_axes(axes, table)
        marks.legend_above(axes, 2)

    caption = f"Decision curves on the same held-out rows.{remarks}"
    return Chart("comparators_decision_curve", caption, table, draw, 3.9)
