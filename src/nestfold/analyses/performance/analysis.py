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

_HEADINGS = {"label": "Metric", "direction": "Better", "how": "The estimate is"}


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


def sections(result: Record) -> list[Section]:
    held_out, info = held_out_units(result), result.info
    charts = [*_split_scores(result)]
    predicted = held_out[held_out["y_pred"].notna()]
    if info.classes:
        charts += [confusion_chart(result, predicted), *curve_charts(result, predicted)]
    elif len(predicted) and info.task == "survival":
        charts.append(survival_chart(result, predicted))
    elif len(predicted):
        charts += regression_charts(result, predicted)
    words = "Every prediction here comes from a model that had not seen that row."
    words += " Figures use the sample weights." * ("sample_weight" in info.fingerprints)
    biased = [metric.label for metric in (info.metric, *info.also) if metric.pooling_understates]
    if biased and info.task != "survival":  # which is never pooled
        words += f" Pooling mixes different models' scores, and understates {', '.join(biased)}."
    if info.per_group:
        vote = "mean scores and commonest class" if info.classes else "mean prediction"
        words += f" Metrics and figures count each group once, by its rows' {vote}."
    tables = {f"Scores on held-out {info.unit}s": _metrics(result)}
    further = result.metrics.iloc[1:]
    caveats = forest.caveats(further, further["label"]) if "low" in further else ()
    return [Section("Performance", [words, *caveats], charts, tables)]


def _metrics(result: Record) -> pd.DataFrame:
    metrics, figures = reported(result), ["estimate", "baseline", "pooled", "mean_of_folds"]
    limits = [
        span(*own) if pd.notna(own[0]) else None for own in metrics[["low", "high"]].to_numpy()
    ]
    metrics[figures] = metrics[figures].map(number, na_action="ignore")
    figures.insert(1, "95% interval")
    metrics[figures[1]] = limits
    return headed(metrics[["label", *figures, "direction", "how"]], _HEADINGS)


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
