"""Permutation importance in the summary and the report."""

import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.analyses.importance.fits import IMPORTANCE, Importance
from nestfold.drawing import BLUE, GREY, Axes, Chart, Place, Section, SummaryLine, marks
from nestfold.drawing.parts import ROWS_SHOWN, first_rows
from nestfold.results import Info, Record
from nestfold.wording import counted, number

_HEADINGS = {"shuffled": "Refits that shuffled it", "skipped": "Refits that skipped it"}


def lines(result: Record) -> list[SummaryLine]:
    words = importance_words(result.table(IMPORTANCE.name), result.info, 3)
    return [SummaryLine(Place.EXTRAS, "Importance", words)]


def importance_words(table: pd.DataFrame, info: Info, most: int) -> str:
    top = table[table["importance"] > 0].head(most)[["feature", "importance"]].to_numpy()
    listed = "; ".join(f"{name} {number(loss)}" for name, loss in top)
    if not listed:
        return f"Shuffling no column made the held-out {info.metric.label} worse."
    return f"Shuffling a column made the held-out {info.metric.label} worse by: {listed}."


def sections(result: Record) -> list[Section]:
    info, table = result.info, result.table(IMPORTANCE.name)
    options, label = info.extras[Importance.name], info.metric.label
    between = "rows" if info.n_groups is None else "whole groups"
    how = f"shuffled between {between}, {counted(options['shuffles'], 'time')}"
    words = [
        f"Each column was {how}, and the held-out rows were predicted again. Importance is how "
        f"much worse the estimate of {label} became. Correlated columns stand in for each other, "
        "so a low figure does not show that a column is unrelated to the outcome."
    ]
    if table["skipped"].any() or (options["columns"] is None and len(table) < info.n_features):
        words.append(
            f"Each refit shuffled at most {counted(options['max_columns'], 'column')} of those it "
            "uses, chosen on its training rows. A refit that skipped a column adds nothing to that "
            "column's figure, and a column that none shuffled is not listed."
        )
    charts = [_chart(table, label)] if len(table) else []
    tables = first_rows("Importance, with its range over the shuffles", table, _HEADINGS)
    methods = f"Permutation importance was the worsening of held-out {label} when a predictor was"
    return [Section("Permutation importance", words, charts, tables, f"{methods} {how}.")]


def _chart(table: pd.DataFrame, metric: str) -> Chart:
    top = table.head(ROWS_SHOWN)

    def draw(axes: Axes) -> None:
        quantity = f"Worsening of {marks.label(metric)} when shuffled"
        marks.listing_axes(axes, marks.labels(top["feature"], 30), quantity)
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.hlines(range(len(top)), top["lowest"], top["highest"], color=marks.PALE_BLUE)
        axes.plot(top["importance"], range(len(top)), "o", color=BLUE)

    caption = "Held-out importance. Lines span the shuffles, and are not confidence intervals."
    caption += marks.first_drawn(len(top), len(table))
    return Chart("importance", caption, table, draw, marks.rows_high(len(top)))


ANALYSIS = Analysis(extras=[Importance], needs=IMPORTANCE, lines=lines, sections=sections)
