"""How the held-out rows were predicted."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.analyses.performance.censoring import outdated_weights
from nestfold.analyses.performance.confusion import confusion_chart
from nestfold.analyses.performance.curves import curve_charts
from nestfold.analyses.performance.regression import regression_charts
from nestfold.analyses.performance.scores import findings, reported
from nestfold.analyses.performance.survival import survival_chart
from nestfold.analyses.reading import held_out_units
from nestfold.drawing import Axes, Chart, Place, Section, SummaryLine, forest, headed, marks
from nestfold.drawing.phrases import combined_words, span
from nestfold.results import Record
from nestfold.wording import number

_HEADINGS = {"label": "Metric", "direction": "Better", "how": "Combined as"}


def lines(result: Record) -> Iterator[SummaryLine]:
    yield from outdated_weights(result)
    if words := [_further_words(row) for row in reported(result).iloc[1:].itertuples()]:
        yield SummaryLine(Place.SCORES, "Also", "\n".join(words))


def _further_words(row: Any) -> str:
    facts = [row.how, *[f"baseline {number(row.baseline)}"] * bool(pd.notna(row.baseline))]
    words = f"{row.label} {number(row.estimate)} ({'; '.join(facts)})"
    if pd.notna(row.low):
        words += f", 95% interval {span(row.low, row.high)}"
        words += ", which may be too narrow" * bool(row.warning)
    return words


def charts_of_predictions(result: Record) -> list[Chart]:
    """The most telling comes first."""
    held_out, task = held_out_units(result), result.info.task
    predicted = held_out[held_out["y_pred"].notna()]
    if result.info.classes:
        charts = [*curve_charts(result, predicted)]
        charts.insert(len(charts) * (task == "binary"), confusion_chart(result, predicted))
        return charts
    if predicted.empty:
        return []
    return (
        [survival_chart(result, predicted)]
        if task == "survival"
        else [*regression_charts(result, predicted)]
    )


def sections(result: Record) -> list[Section]:
    info, charts = result.info, [*charts_of_predictions(result), *_split_scores(result)]
    words = "Every prediction here comes from a model that had not seen that row."
    words += " Figures use the sample weights." * ("sample_weight" in info.fingerprints)
    biased = [metric.label for metric in (info.metric, *info.also) if metric.pooling_understates]
    pooling = (
        f" Pooling mixes different models' scores, and tends to understate {', '.join(biased)}."
    )
    words += " Concordance is of the whole follow-up." * (info.horizon is not None)
    if info.per_group:
        vote = "mean scores and commonest class" if info.classes else "mean prediction"
        words += f" Metrics and figures count each group once, by its rows' {vote}."
    both = reported(result)[["label", "pooled", "mean_of_folds"]].map(_as_cell, "ignore")
    tables = {
        f"Performance on held-out {info.unit}s": _metrics(result),
        f"Each metric, combined in both ways.{pooling * bool(biased)}": headed(both, _HEADINGS),
    }
    further = result.metrics.iloc[1:]
    caveats = forest.caveats(further, further["label"]) if "low" in further else ()
    return [Section("Performance", [words, *caveats], charts, tables, items=["23a"])]


def _as_cell(value: Any) -> str:
    return value if isinstance(value, str) else number(value)


def _metrics(result: Record) -> pd.DataFrame:
    metrics = reported(result)
    metrics["label"] = metrics["label"].map(marks.capitalised)
    metrics["estimate"] = forest.cells(metrics)
    metrics["baseline"] = metrics["baseline"].map(number, "ignore")
    limits = {"estimate": "Estimate (95% interval)"} if metrics["low"].notna().any() else {}
    return headed(
        metrics[["label", "estimate", "baseline", "direction", "how"]], _HEADINGS | limits
    )


def _split_scores(result: Record) -> Iterator[Chart]:
    table = result.folds.filter(["repeat", "fold", "n_train", "n_test", "outer_score", "baseline"])
    by = "repeat" if result.outer.n_repeats > 1 else "fold"
    in_order = result.outer.scheme == "forward" and by == "fold"
    # Periods and groups differ in how hard they are, which their own baselines show.
    unlike = result.outer.scheme == "forward" or result.info.n_groups is not None
    paired = unlike and "baseline" in table and table["baseline"].round(9).nunique() > 1

    def draw(axes: Axes) -> None:
        marks.mark_estimate(axes, result, baseline=not paired)
        x = marks.side_by_side(table) if by == "repeat" else table["fold"]
        alpha, size = 1 if len(table) < 60 else 0.4, 6 if len(table) < 30 else 4
        style = "o-" if in_order else "o"
        marks.dots(axes, x, table["outer_score"], style, alpha=alpha, ms=size, label="Outer split")
        if paired:
            marks.baseline_dots(axes, x, table["baseline"], ms=size, alpha=alpha)
        marks.whole_ticks(axes, table[by].max() + 1)
        axes.margins(y=0.08)
        axes.set_xlabel(f"Outer {by}" + ", from earliest to latest" * in_order)
        axes.set_ylabel(marks.metric_label(result.info.metric))

    if np.isfinite(table["outer_score"]).any():
        caption = (
            f"Held-out {result.info.metric.label} in each outer split. Splits share "
            "training rows, so their spread gives no standard error."
        )
        if number(table["outer_score"].mean()) != number(result.estimate):
            how = combined_words(result.info, result.info.aggregate)
            caption += f" The estimate ({how}) is not the plain mean of these points."
        yield Chart("outer_scores", caption, table, draw)


ANALYSIS = Analysis(findings=findings, lines=lines, sections=sections)
