"""The stated thresholds in the summary and the report."""

from collections.abc import Iterator

import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.analyses.reading import held_out_units
from nestfold.analyses.thresholds.figures import THRESHOLDS, TREAT_ALL
from nestfold.drawing import Paragraph, Place, Section, Standing, SummaryLine, forest, marks
from nestfold.drawing.phrases import (
    event_words,
    first_lines,
    joined,
    percent,
    span,
    tested,
)
from nestfold.results import Record
from nestfold.results.tables import EVENT_PROBA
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
        f"{event_words(result)} reaches the threshold. The predictive values (PPV and NPV) hold "
        "only where the outcome is as common as in these data.",
        *_idle(result, table),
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
    if info.classes and "sample_weight" not in info.fingerprints:
        shown = pd.concat([shown, _counts(result, table).set_axis(shown.columns, axis=1)])
    methods = (
        "Sensitivity, specificity, predictive values and net benefit were computed at risk "
        f"thresholds of {joined(table['name'].unique())}"
    )
    tables = {"Results at each threshold of risk, with 95% intervals": shown}
    return [
        Section(
            "Thresholds of risk",
            words,
            [chart],
            tables,
            f"{methods}.",
            standing=Standing.SEQUEL,
            jackknifed=bool(table["low"].notna().any()),
        )
    ]


def _idle(result: Record, table: pd.DataFrame) -> Iterator[str]:
    """At such a threshold the model is one of the two defaults."""
    risks = held_out_units(result)[_risk_column(result)]
    for threshold, name in table[["threshold", "name"]].drop_duplicates().to_numpy():
        if not risks.min() < threshold <= risks.max():
            whom = "everyone" if threshold <= risks.min() else "nobody"
            yield (
                f"At {name} the model treats {whom}: its risks ran from "
                f"{span(risks.min(), risks.max())}."
            )


def _risk_column(result: Record) -> str:
    return f"proba_{result.info.positive}" if result.info.classes else EVENT_PROBA


def _counts(result: Record, table: pd.DataFrame) -> pd.DataFrame:
    """With repeats, their means."""
    rows = held_out_units(result)
    ill = (rows["y_true"] == result.info.positive).to_numpy()[:, None]
    treated = rows[[_risk_column(result)]].to_numpy() >= table["threshold"].unique()
    cells = {
        "True positives": ill & treated,
        "False negatives": ill & ~treated,
        "False positives": ~ill & treated,
        "True negatives": ~ill & ~treated,
    }
    counts = {name: own.sum(axis=0) / result.outer.n_repeats for name, own in cells.items()}
    return pd.DataFrame([[name, *(f"{n:,.0f}" for n in own)] for name, own in counts.items()])


ANALYSIS = Analysis(needs=THRESHOLDS, lines=lines, sections=sections)
