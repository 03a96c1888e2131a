"""The report's sections on how sure the estimate is, and on whether it beats chance."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nestfold.analyses.intervals.confidence_interval import (
    Interval,
    interval_headline,
    interval_paragraphs,
    percent,
    span,
)
from nestfold.analyses.intervals.estimation import FROM_EXTRAS, interval
from nestfold.analyses.intervals.methods import METHODS
from nestfold.analyses.permutation.significance import (
    SHUFFLE_WORDS,
    permutation_headline,
    permutation_paragraphs,
)
from nestfold.drawing import marks
from nestfold.drawing.prose import p_words
from nestfold.drawing.section import BLUE, ORANGE, Chart, Section
from nestfold.results.record import Record
from nestfold.wording import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_BINS = 30


def summary_lines(result: Record) -> list[tuple[str, str]]:
    lines = [
        ("Cross-check" if found.method == "bbc" else "Interval", interval_headline(found))
        for found in _intervals(result)
    ]
    if "permutation_test" in result.table_names:
        lines.append(("Chance", permutation_headline(result)))
    return lines


def sections(result: Record) -> list[Section]:
    tested = "permutation_test" in result.table_names
    return [_uncertainty(result), *([_chance(result)] if tested else [])]


def _intervals(result: Record) -> list[Interval]:
    asked = [method for method in FROM_EXTRAS if method in result.table_names]
    return [interval(result, method) for method in (None, *asked)]


def _uncertainty(result: Record) -> Section:
    intervals = _intervals(result)
    given = [found for found in intervals if not found.unavailable]
    methods = (
        f"{'As a cross-check, an' if found.method == 'bbc' else 'An'} approximate "
        f"{percent(found.level)} interval, {span(found.low, found.high)}, was obtained by "
        f"{METHODS[found.method].source}, {found.details}."
        + " It may be too narrow on these data."
        * bool(found.warnings)
        for found in given
    )
    return Section(
        "Uncertainty",
        [" ".join(interval_paragraphs(found)) for found in intervals],
        [_interval_chart(result, given)] if len(given) > 1 else [],
        methods=" ".join(methods),
    )


def _interval_chart(result: Record, given: list[Interval]) -> Chart:
    rows = [(METHODS[one.method].title, one.centre, one.low, one.high) for one in given]
    table = pd.DataFrame(rows, columns=["method", "centre", "low", "high"])

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        marks.mark_estimate(axes, result, upright=True)
        axes.hlines(table.index, table["low"], table["high"], color=BLUE)
        axes.plot(table["centre"], table.index, "o", color=BLUE)
        marks.name_rows(axes, table["method"].tolist())
        axes.set_xlabel(marks.label(result.info.metric.label))
        marks.legend_above(figure)

    caption = f"Each method's {percent(given[0].level)} interval, around its own centre."
    return Chart("intervals", caption, table, draw, marks.rows_high(len(table) + 1))


def _chance(result: Record) -> Section:
    table = result.table("permutation")[["permutation", "score"]]
    test, scores = result.table("permutation_test").iloc[0], table["score"].dropna()

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        bins = min(_MOST_BINS, scores.round(9).nunique(), int(np.sqrt(len(scores))) + 3)
        axes.hist(scores.round(9), bins, color=marks.PALE_BLUE, label="Shuffled outcomes")
        axes.axvline(result.estimate, color=ORANGE, label="Real outcomes")
        axes.set_xlabel(marks.label(result.info.metric.label))
        axes.set_ylabel("Permutations")
        marks.legend_above(figure)

    caption = "The estimate, beside those that the whole procedure gave on shuffled outcomes."
    return Section(
        "Better than chance?",
        permutation_paragraphs(result),
        [Chart("permutations", caption, table, draw)] if len(scores) else [],
        methods=f"Significance was assessed by {counted(len(table), 'permutation')} of the outcome "
        f"{SHUFFLE_WORDS[test['shuffle']]}, drawing the folds afresh and repeating the whole "
        f"nested evaluation for each ({p_words(test['p_value'])}).",
    )
