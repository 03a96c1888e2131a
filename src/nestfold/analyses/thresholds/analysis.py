"""The stated thresholds in the summary and the report."""

from collections.abc import Iterator

import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.analyses.thresholds.figures import THRESHOLDS, TREAT_ALL
from nestfold.drawing import Paragraph, Place, Section, Standing, SummaryLine, forest, marks
from nestfold.drawing.phrases import (
    event_words,
    first_lines,
    is_external,
    jackknife_words,
    joined,
    percent,
    tested,
)
from nestfold.results import Record
from nestfold.wording import number

_LINES_SHOWN = 4


def _named(result: Record) -> pd.DataFrame:
    table = result.table(THRESHOLDS.name)
    return table.assign(name=table["threshold"].map(percent))


def lines(result: Record) -> Iterator[SummaryLine]:
    table = _named(result)
    words = [
        f"From a risk of {name}: "
        + ", ".join(f"{row.label} {number(row.estimate)}" for row in own.itertuples())
        for name, own in table.groupby("name", sort=False)
    ]
    words = first_lines(words, _LINES_SHOWN, THRESHOLDS.name)
    yield SummaryLine(Place.EXTRAS, "Thresholds", "\n".join(words))


def sections(result: Record) -> list[Section]:
    table, info = _named(result), result.info
    words: list[Paragraph] = [
        f"A {info.unit} counts as positive where its {tested(result)} risk of "
        f"{event_words(result)} reaches the threshold. The thresholds were stated beforehand, and "
        "chose nothing. The predictive values (PPV and NPV) hold only where the outcome is as "
        "common as in these data.",
        *forest.caveats(table, "From " + table["name"]),
    ]
    shares = table[~table["metric"].isin(["net_benefit", TREAT_ALL])]
    panels = [
        forest.Panel(
            marks.capitalised(str(label)),
            own.assign(name="From " + own["name"]),
            limits=(-0.02, 1.02),
        )
        for label, own in shares.groupby("label", sort=False)
    ]
    caption = "Each figure at each threshold of risk, with its 95% interval."
    chart = forest.forest_chart("risk_thresholds", caption, result.table(THRESHOLDS.name), panels)
    shown = forest.side_by_side(table, ["name"], []).set_index("name").add_prefix("From ", axis=0)
    shown = shown.T.rename_axis("Measure").reset_index()
    methods = (
        "Sensitivity, specificity, predictive values and net benefit were computed from the "
        f"{'' if is_external(result) else 'pooled held-out '}probabilities at thresholds of "
        f"{joined(table['name'].unique())}"
        + f", with 95% intervals by {jackknife_words(result)}"
        * bool(table["low"].notna().any())
    )
    tables = {"Results at each threshold of risk, with 95% intervals": shown}
    return [
        Section(
            "Thresholds of risk", words, [chart], tables, f"{methods}.", standing=Standing.SEQUEL
        )
    ]


ANALYSIS = Analysis(needs=THRESHOLDS, lines=lines, sections=sections)
