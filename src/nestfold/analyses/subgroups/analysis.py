"""The subgroups in the summary and the report."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.analyses.calibration.figures import INTERCEPT, RATIO, SLOPE, ideal_of
from nestfold.analyses.subgroups.figures import SUBGROUPS
from nestfold.drawing import Paragraph, Place, Section, SummaryLine, forest, marks
from nestfold.drawing.phrases import (
    combined_words,
    first_lines,
    is_external,
    joined,
)
from nestfold.results import Record
from nestfold.wording import counted

_LINES_SHOWN = 8
_HEADINGS = {"name": "Subgroup", "n_rows": "Rows", "n_events": "Events"}


def _named(result: Record) -> pd.DataFrame:
    table = result.table(SUBGROUPS.name)
    return table.assign(name=table["by"] + ": " + table["level"].map(str))


def _of_groups(result: Record) -> str:
    count = result.info.n_groups
    return f" over {count:,} groups" if count else ""


def lines(result: Record) -> Iterator[SummaryLine]:
    table, metric = _named(result), result.info.metric
    rows = table[table["metric"] == metric.name]
    words = [
        f"{row.name} ({counted(row.n_rows, 'row')}): {metric.label} {cell}"
        + f". {row.unavailable}" * (bool(row.unavailable) and rows["unavailable"].nunique() > 1)
        for row, cell in zip(rows.itertuples(), forest.cells(rows), strict=True)
    ]
    words = first_lines(words, _LINES_SHOWN, SUBGROUPS.name)
    if rows["low"].isna().all():
        words.append(f"There are no intervals. {rows['unavailable'].iloc[0]}")
    else:
        count = int((rows["warning"] != "").sum())
        doubt = f" The table says why {count} may be too narrow." * bool(count)
        words.append(f"Intervals are 95%, by the jackknife{_of_groups(result)}.{doubt}")
    yield SummaryLine(Place.EXTRAS, "Subgroups", "\n".join(words))


def sections(result: Record) -> list[Section]:
    table, info = _named(result), result.info
    words: list[Paragraph] = [
        "The models were selected and trained on all subgroups together. "
        * (not is_external(result))
        + "Figures differ by chance and with each subgroup's mix of cases, and the 95% intervals "
        "are not adjusted for their number."
        + " They leave out whole groups, and so are wide where those are few." * bool(info.n_groups)
        + _combining(result, table) * (not is_external(result)),
        *forest.caveats(table, table["name"]),
    ]
    by_metric = dict(list(table.groupby("metric", sort=False)))
    in_the_large = RATIO if RATIO in by_metric else INTERCEPT
    drawn = [info.metric.name, SLOPE, in_the_large, *(one.name for one in info.also)]
    whole = result.metrics.set_index("metric")
    pooled = (table["aggregate"] == "pooled").groupby(table["metric"]).all().reindex(whole.index)
    overall = whole["estimate"].mask(pooled, whole["pooled"]).to_dict()
    panels = [
        forest.Panel(
            marks.capitalised(own["label"].iloc[0]),
            own,
            overall.get(name, ideal_of(name)),
            log=name == RATIO and name not in overall,
        )
        for name in dict.fromkeys(drawn)
        if (own := by_metric.get(name)) is not None
    ]
    caption = (
        "Each subgroup's figure with its 95% interval. The dashed line is the estimate for all "
        "rows, or for calibration the ideal."
    )
    chart = forest.forest_chart("subgroups", caption, result.table(SUBGROUPS.name), panels)
    shown = forest.side_by_side(table, ["by", "name"], ["n_rows", "n_events"]).drop(columns="by")
    levels = table.drop_duplicates(["by", "name"]).groupby("by", sort=False)["level"]
    named = (
        f"{by} ({', '.join(map(str, own))})" if len(own) <= _LINES_SHOWN else by
        for by, own in levels
    )
    methods = f"Performance was also described in subgroups by {joined(named)}."
    caption = "Results in each subgroup, with 95% intervals."
    if not is_external(result):
        how = combined_words(info, table["aggregate"].iloc[0])
        how = "the " * (table["aggregate"].iloc[0] != "pooled") + how
        caption += f" {marks.capitalised(info.metric.label)} is {how}, and calibration is pooled."
    caption += " Events are those by the horizon." * (info.horizon is not None)
    facts: dict[str, Any] = {"items": ["14", "23a"], "jackknifed": bool(table["low"].notna().any())}
    return [
        Section(
            "Subgroups",
            words,
            [chart],
            {caption: shown.rename(columns=_HEADINGS)},
            methods,
            **facts,
        )
    ]


def _combining(result: Record, table: pd.DataFrame) -> str:
    usual = result.metrics.set_index("metric")["aggregate"]
    others = table[table["aggregate"] != table["metric"].map(usual).fillna(table["aggregate"])]
    return "".join(
        f" Some folds hold too few of a subgroup by {row.by}, so there {row.label} is "
        + ("" if row.aggregate == "pooled" else "the ")
        + combined_words(result.info, row.aggregate)
        + ("." if row.aggregate == "pooled" else " that can be scored.")
        for row in others.drop_duplicates(["by", "metric"]).itertuples()
    )


ANALYSIS = Analysis(needs=SUBGROUPS, lines=lines, sections=sections)
