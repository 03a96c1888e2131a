"""The centres in the summary and the report."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.analyses.calibration.figures import INTERCEPT, RATIO, SLOPE, ideal_of, is_off
from nestfold.analyses.centres.calibration import calibration_charts
from nestfold.analyses.centres.figures import CENTRES, POOLED, Centres, findings
from nestfold.drawing import Paragraph, Place, Section, SummaryLine, forest, marks
from nestfold.drawing.phrases import span, with_limits
from nestfold.errors import listing
from nestfold.results import Record

_VAGUE_BELOW = 5  # centres
_AVERAGE, _NEW = "Average centre", "A new centre"


def lines(result: Record) -> Iterator[SummaryLine]:
    table, pooled = result.table(CENTRES.name), result.table(POOLED.name)
    main = pooled.iloc[0]
    words = f"{main['label']}: {_pooled_words(main)}"
    if (ratios := table["estimate"][table["metric"] == RATIO].dropna()).size:
        words += f" Observed/expected ran from {span(ratios.min(), ratios.max())}."
    yield SummaryLine(Place.EXTRAS, "Centres", words)
    own = table[table["metric"].isin([SLOPE, RATIO]) & table["estimate"].map(is_off)]
    off = own["centre"][(own["low"] > 1) | (own["high"] < 1)].unique()
    if len(off) and result.info.task != "regression":
        words = (
            f"The probabilities are miscalibrated at {len(off)} of the "
            f"{table['centre'].nunique()} centres"
        )
        yield SummaryLine(Place.WARNING, "Calibration", f"{words}: {listing(off, 4)}.")


def _pooled_words(row: Any) -> str:
    if row["unavailable"]:
        return f"not pooled. {row['unavailable']}"
    words = (
        f"{with_limits(row['estimate'], row['low'], row['high'])} at the average centre, and "
        f"{span(row['new_low'], row['new_high'])} to expect at a new one"
    )
    words += f", which is vague from {row['n_centres']} centres" * int(
        row["n_centres"] < _VAGUE_BELOW
    )
    return f"{words}. {row['warning']}".rstrip() + f" Left out: {row['left_out']}." * bool(
        row["left_out"]
    )


def sections(result: Record) -> list[Section]:
    table, pooled = result.table(CENTRES.name), result.table(POOLED.name)
    named, noun = table.assign(name=table["centre"].map(str)), result.info.names.get("groups")
    words: list[Paragraph] = [
        "Each centre is judged by models that never saw it, and its rows count as independent. "
        "The average centre's figure comes from random effects, and so differs from the estimate. "
        "The range for a new centre holds 95% of centres like these, and allows for how few they "
        "are.",
        *(
            f"{marks.capitalised(row['label'])}: {_pooled_words(row)}"
            for place, row in pooled.iterrows()
            if place == 0 or row["left_out"] or row["warning"] or row["unavailable"]
        ),
        *forest.caveats(named, named["name"]),
    ]
    by_metric = {row["metric"]: _lines(named, row) for _, row in pooled.iterrows()}
    own = set(result.metrics["metric"])
    drawn = [result.info.metric.name, SLOPE, RATIO if RATIO in by_metric else INTERCEPT]
    panels = [
        forest.Panel(
            marks.capitalised(by_metric[name]["label"].iloc[0]),
            by_metric[name],
            np.nan if name in own else ideal_of(name),
            log=name == RATIO and name not in own,
        )
        for name in dict.fromkeys(drawn)
        if name in by_metric
    ]
    caption = (
        "Each centre's figure with its 95% interval, their random-effects average, and the range "
        "to expect at a new centre." + " A dashed line is the ideal." * (len(panels) > 1)
    )
    chart = forest.forest_chart("centres", caption, table, panels)
    shown = forest.side_by_side(
        pd.concat(by_metric.values()), ["summary", "name"], ["n_rows", "n_events"]
    ).drop(columns="summary")
    headings = {"name": noun or "Centre", "n_rows": "Rows", "n_events": "Events"}
    methods = (
        "Each centre's figures, with variances from a plain jackknife of its rows, were pooled by "
        "random effects "
        "(restricted maximum likelihood, with the Hartung-Knapp interval and a 95% prediction "
        "interval), on the logit scale for a figure with two bounds and the log scale for one."
    )
    tables = {"Results at each centre": shown.rename(columns=headings)}
    charts = [chart, *calibration_charts(result)]
    return [Section("Centres", words, charts, tables, methods, items=["12d"])]


def _lines(table: pd.DataFrame, pooled: Any) -> pd.DataFrame:
    own = table[table["metric"] == pooled["metric"]].assign(summary=False)
    summaries = {
        "name": [_AVERAGE, _NEW],
        "estimate": [pooled["estimate"], np.nan],
        "low": [pooled["low"], pooled["new_low"]],
        "high": [pooled["high"], pooled["new_high"]],
        "summary": True,
        "metric": pooled["metric"],
        "label": pooled["label"],
    }
    return pd.concat([own, pd.DataFrame(summaries)], ignore_index=True)


ANALYSIS = Analysis(
    extras=[Centres], findings=findings, needs=CENTRES, lines=lines, sections=sections
)
