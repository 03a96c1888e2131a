"""The learning curve in the summary and the report."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.analyses.learning_curve.fits import CURVE, LearningCurve, counts_groups
from nestfold.analyses.reading import data_without_predictors
from nestfold.drawing import (
    BLUE,
    GREY,
    ORANGE,
    Chart,
    Paragraph,
    Place,
    Section,
    SummaryLine,
    forest,
    marks,
)
from nestfold.results import Record
from nestfold.wording import number


def _events(result: Record) -> str:
    noun = "groups" if counts_groups(data_without_predictors(result)) else "rows"
    return {"regression": noun, "survival": "events"}.get(
        result.info.task, f"{noun} of the rarest class"
    )


def _course(result: Record) -> str:
    table = result.table(CURVE.name).dropna(subset="estimate")
    last, steps = table.iloc[-1], table.iloc[sorted({0, max(0, len(table) - 2), len(table) - 1})]
    points = [f"{number(row.estimate)} at {row.n_train:,.0f}" for row in steps.itertuples()]
    return (
        f"{result.info.metric.label} by training rows: {', '.join(points)}. At the largest size "
        f"there are {last['events_per_predictor']:,.3g} {_events(result)} for each candidate "
        "predictor."
    )


def lines(result: Record) -> Iterator[SummaryLine]:
    yield SummaryLine(Place.EXTRAS, "Learning", _course(result))


def sections(result: Record) -> list[Section]:
    table = result.table(CURVE.name)
    subsets, rows = table["subsets"].iloc[0], table["n_train"].map("{:,.0f}".format)
    words: list[Paragraph] = [
        f"{marks.capitalised(_course(result))} A column counts as one predictor, however it is "
        "encoded.",
        f"The whole procedure, tuning included, ran again on {subsets} of each outer training set, "
        "each set inside the next, and was tested on the same held-out rows. A curve that still "
        "improves suggests that more data would help. It is not extrapolated, and does not correct "
        "the estimate. The sizes share their rows, so they differ more surely than their intervals "
        "suggest.",
        *forest.caveats(table, rows + " rows"),
    ]
    shown = {
        "Training rows": rows,
        marks.capitalised(result.info.metric.label): forest.cells(table),
        "Gap": table["gap"],
        f"{_events(result).capitalize()} per predictor": table["events_per_predictor"],
    }
    methods = (
        f"For a learning curve, the whole procedure was repeated on nested subsets ({subsets}) of "
        f"each outer training set, at {len(table)} sizes, with the same held-out rows."
    )
    tables = {"Results at each training size": pd.DataFrame(shown)}
    return [Section("Learning curve", words, [_chart(result, table)], tables, methods)]


def _chart(result: Record, table: pd.DataFrame) -> Chart:
    def draw(panels: Any) -> None:
        scores, gaps = panels
        scores.fill_between(
            *(table[c] for c in ("n_train", "low", "high")), color=marks.PALE_BLUE, lw=0
        )
        scores.plot(table["n_train"], table["estimate"], "o-", color=BLUE)
        if pd.notna(result.baseline):
            scores.axhline(result.baseline, color=GREY, linewidth=1, linestyle="--")
        scores.set_ylabel(marks.metric_label(result.info.metric))
        gaps.axhline(0, color=GREY, linewidth=0.8)
        gaps.plot(table["n_train"], table["gap"], "o-", color=ORANGE)
        gaps.set(xlabel="Training rows", ylabel="Gap", xlim=(0, 1.05 * table["n_train"].max()))
        gaps.margins(y=0.2)

    caption = (
        f"Held-out {result.info.metric.label} at each training size, with any 95% interval, and "
        "the full size's baseline dashed. Below is the mean gap, positive where worse outside."
    )
    layout = {"nrows": 2, "sharex": True, "height_ratios": [5, 2]}
    return Chart("learning_curve", caption, table, draw, 4.0, layout)


ANALYSIS = Analysis(extras=[LearningCurve], needs=CURVE, lines=lines, sections=sections)
