"""How the held-out rows were predicted."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.analyses.performance.confusion import confusion_chart
from nestfold.analyses.performance.curves import curve_charts
from nestfold.analyses.performance.regression import regression_charts
from nestfold.analyses.performance.survival import survival_chart
from nestfold.analyses.reading import held_out_rows
from nestfold.design import AGGREGATE_WORDS
from nestfold.drawing import Axes, Chart, Place, Section, SummaryLine, headed, marks
from nestfold.results import Record
from nestfold.wording import number

_HEADINGS = {"label": "Metric", "direction": "Better", "aggregate": "The estimate is"}


def lines(result: Record) -> Iterator[SummaryLine]:
    words = [
        f"{row.label} {number(row.pooled)} ({AGGREGATE_WORDS['pooled']}, as some folds have none)"
        if pd.isna(row.estimate) and pd.notna(row.pooled)
        else f"{row.label} {number(row.estimate)} "
        f"({AGGREGATE_WORDS[row.aggregate]}; baseline {number(row.baseline)})"
        for row in result.metrics.iloc[1:].itertuples()
    ]
    if words:
        yield SummaryLine(Place.SCORES, "Also", "\n".join(words))


def sections(result: Record) -> list[Section]:
    held_out, info = held_out_rows(result), result.info
    charts = [*_split_scores(result)]
    predicted = held_out[held_out["y_pred"].notna() & (held_out["weight"] > 0)]
    if info.classes:
        charts += [confusion_chart(result, predicted), *curve_charts(result, predicted)]
    elif len(predicted) and info.task == "survival":
        charts.append(survival_chart(result, predicted))
    elif len(predicted):
        charts += regression_charts(result, predicted)
    words = "Every prediction here comes from a model that had not seen that row."
    words += " Figures use the sample weights." * ("sample_weight" in info.fingerprints)
    if info.per_group:
        words += " The metric gives each group one vote, but curves and counts are of rows."
    return [Section("Performance", [words], charts, {"Scores on held-out rows": _metrics(result)})]


def _metrics(result: Record) -> pd.DataFrame:
    metrics, figures = result.metrics, ["estimate", "baseline", "pooled", "mean_of_folds"]
    metrics[figures] = metrics[figures].map(number, na_action="ignore")
    metrics["aggregate"] = metrics["aggregate"].map(AGGREGATE_WORDS)
    return headed(metrics[["label", *figures, "direction", "aggregate"]], _HEADINGS)


def _split_scores(result: Record) -> Iterator[Chart]:
    table = result.folds[["repeat", "fold", "n_train", "n_test", "outer_score"]]
    by = "repeat" if result.outer.n_repeats > 1 else "fold"
    in_order = result.outer.scheme == "forward" and by == "fold"

    def draw(axes: Axes) -> None:
        marks.mark_estimate(axes, result)
        x = marks.side_by_side(table) if by == "repeat" else table["fold"]
        alpha, size = 1 if len(table) < 60 else 0.4, 6 if len(table) < 30 else 4
        style = "o-" if in_order else "o"
        marks.dots(axes, x, table["outer_score"], style, alpha=alpha, ms=size, label="Outer split")
        marks.whole_ticks(axes, table[by].max() + 1)
        axes.margins(y=0.08)
        axes.set_xlabel(f"Outer {by}" + ", from earliest to latest" * in_order)
        axes.set_ylabel(marks.metric_label(result.info.metric))

    if np.isfinite(table["outer_score"]).any():
        caption = (
            f"Held-out {result.info.metric.label} in each outer split. Splits share "
            "training rows, so their spread gives no standard error."
        )
        yield Chart("outer_scores", caption, table, draw)


ANALYSIS = Analysis(lines=lines, sections=sections)
