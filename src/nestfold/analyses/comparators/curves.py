"""The comparators' curves, laid over the procedure's."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from nestfold.analyses.comparators.fits import COMPARATOR_PREDICTIONS
from nestfold.analyses.performance.curves import mean_roc
from nestfold.analyses.reading import with_tables
from nestfold.drawing import GREY, Axes, Chart, marks
from nestfold.drawing.phrases import is_external, model_noun
from nestfold.results import Record

_STYLES = ("-", "--", "-.", ":")
_COLOURS = tuple(one for one in marks.PALETTE if one not in (marks.ORANGE, GREY))


def views(result: Record) -> tuple[dict[str, Record], str]:
    """The result with each one's predictions, its own first, and words on any left out."""
    if COMPARATOR_PREDICTIONS.name not in result.table_names or result.info.task == "multiclass":
        return {}, ""
    others = result.table(COMPARATOR_PREDICTIONS.name).groupby("comparator", sort=False)
    theirs = [with_tables(result, predictions=own.drop(columns="comparator")) for _, own in others]
    names = marks.labels([f"This {model_noun(result)}", *(name for name, _ in others)], 22)
    shown = dict(list(zip(names, [result, *theirs], strict=True))[: len(_COLOURS)])
    return shown, marks.first_drawn(len(shown) - 1, len(theirs))


def stacked(curves: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(curves, names=["procedure"]).reset_index(level=0).reset_index(drop=True)


def lacking(shown: dict[str, Any], drawn: dict[str, Any], what: str) -> str:
    absent = [name for name in shown if name not in drawn]
    return f" Left out, for lack of {what}: {', '.join(absent)}." * bool(absent)


def draw_lines(axes: Axes, table: pd.DataFrame, x: str, y: str) -> None:
    for place, (name, own) in enumerate(table.groupby("procedure", sort=False)):
        style: dict[str, Any] = {"color": _COLOURS[place], "linewidth": 1.3 if place else 2}
        axes.plot(own[x], own[y], _STYLES[place % len(_STYLES)], label=name, zorder=3, **style)


def roc_charts(result: Record) -> Iterator[Chart]:
    shown, more = views(result) if result.info.task == "binary" else ({}, "")
    rocs = {name: curve for name, view in shown.items() if (curve := mean_roc(view)) is not None}
    if len(rocs) < 2:
        return
    table = stacked(rocs)

    def draw(axes: Axes) -> None:
        draw_lines(axes, table, "false_positive_rate", "true_positive_rate")
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=0.9)
        axes.set(xlabel="False positive rate", ylabel="True positive rate")
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        marks.legend_above(axes, 2)

    caption = f"{'' if is_external(result) else 'Mean '}ROC curves on the same rows. "
    caption += "The diagonal is chance."
    yield Chart(
        "comparators_roc", caption + more + lacking(shown, rocs, "scores"), table, draw, 3.8
    )
