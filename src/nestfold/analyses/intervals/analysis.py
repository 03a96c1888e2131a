"""The intervals in the summary and the report."""

from collections.abc import Iterator

import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.analyses.intervals.description import METHODS, Interval, headline, paragraphs
from nestfold.analyses.intervals.estimation import FROM_EXTRAS, interval
from nestfold.analyses.intervals.fits.bates import Bates
from nestfold.analyses.intervals.fits.bbc import Bbc
from nestfold.analyses.intervals.fits.conservative_z import ConservativeZ
from nestfold.analyses.intervals.kept_shifts import findings
from nestfold.drawing import BLUE, Axes, Chart, Place, Section, Standing, SummaryLine, marks
from nestfold.drawing.phrases import percent
from nestfold.results import Record


def lines(result: Record) -> Iterator[SummaryLine]:
    for found in _intervals(result):
        if METHODS[found.method].cross_check:
            yield SummaryLine(Place.EXTRAS, "Cross-check", headline(found))
        else:
            yield SummaryLine(Place.ESTIMATE, "Interval", headline(found))


def sections(result: Record) -> list[Section]:
    intervals = _intervals(result)
    given = [found for found in intervals if not found.unavailable]
    words = [" ".join(paragraphs(found)) for found in intervals]
    charts = [_interval_chart(result, given)] if len(given) > 1 else []
    others = [one for one in given if one.method != "jackknife"]  # which the methods define once
    methods, jackknifed = " ".join(map(_methods_words, others)), len(others) < len(given)
    return [
        Section(
            "Uncertainty",
            words,
            charts,
            {},
            methods,
            standing=Standing.SEQUEL,
            jackknifed=jackknifed,
        )
    ]


def _methods_words(found: Interval) -> str:
    method = METHODS[found.method]
    return (
        f"{'As a cross-check, an' if method.cross_check else 'An'} approximate "
        f"{percent(found.level)} interval for {found.metric.label} was obtained by "
        f"{method.source}, {found.details}."
    )


def _intervals(result: Record) -> list[Interval]:
    asked = [method for method in FROM_EXTRAS if method in result.table_names]
    return [interval(result, method) for method in (None, *asked)]


def _interval_chart(result: Record, given: list[Interval]) -> Chart:
    rows = [(METHODS[one.method].title, one.centre, one.low, one.high) for one in given]
    table = pd.DataFrame(rows, columns=["method", "centre", "low", "high"])

    def draw(axes: Axes) -> None:
        marks.mark_estimate(axes, result, upright=True)
        axes.hlines(table.index, table["low"], table["high"], color=BLUE)
        axes.plot(table["centre"], table.index, "o", color=BLUE)
        marks.name_rows(axes, table["method"].tolist())
        axes.set_xlabel(marks.label(result.info.metric.label))

    caption = f"Each method's {percent(given[0].level)} interval, around its own centre."
    return Chart("intervals", caption, table, draw, marks.rows_high(len(table) + 1))


ANALYSIS = Analysis(
    extras=[Bates, Bbc, ConservativeZ], findings=findings, lines=lines, sections=sections
)
