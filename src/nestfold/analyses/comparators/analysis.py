"""The comparators in the summary and the report."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from nestfold.analyses.base import Analysis, Findings
from nestfold.analyses.comparators.curves import roc_charts
from nestfold.analyses.comparators.fits import COMPARATOR_FOLDS, COMPARATORS, FAMILY, Comparators
from nestfold.design import Design, Note
from nestfold.drawing import Paragraph, Place, Section, SummaryLine, forest
from nestfold.drawing.phrases import JACKKNIFE, first_lines, joined, p_words, with_limits
from nestfold.engine import Refitted
from nestfold.results import Record
from nestfold.wording import counted, number

_LINES_SHOWN, _NAMED = 6, 20
_SELECTION = (
    "Comparators chose nothing, and the final model is the procedure's. Picking the best of them "
    "from these figures is selection again, and would flatter the one picked."
)


def findings(design: Design, refitted: Sequence[Refitted], record: Record) -> Findings:
    if COMPARATORS.name not in record.table_names:
        return {}, []
    notes, folds = [], record.table(COMPARATOR_FOLDS.name)
    for name, own in record.table(COMPARATORS.name).groupby("comparator", sort=False):
        splits = folds[folds["comparator"] == name]
        if splits.empty:
            message = f"The comparator {name!r} has no estimate. {own['unavailable'].iloc[0]}"
            notes.append(Note("comparator-failed", message, "warning"))
        elif own["kind"].iloc[0] != FAMILY:
            if count := int((splits["n_failed"] > 0).sum()):
                message = f"Candidates of the comparator {name!r} failed, and could not win, in"
                notes.append(Note("comparator-fits", f"{message} {counted(count, 'split')}."))
            if warning := next(filter(None, splits["fit_warning"]), ""):
                notes.append(Note("comparator-fits", f"Fits of {name!r} warned: {warning}"))
    return {}, notes


def lines(result: Record) -> Iterator[SummaryLine]:
    table = result.table(COMPARATORS.name)
    rows = table[table["metric"] == result.info.metric.name].dropna(subset="estimate")
    words = [
        f"{row.comparator}: {number(row.estimate)}; lead {cell}"
        for row, cell in zip(
            rows.itertuples(), forest.cells(rows, "difference", signed=True), strict=True
        )
    ]
    words = first_lines(words, _LINES_SHOWN, COMPARATORS.name)
    closing = f"The lead is this procedure's, in {result.info.metric.label}, on the same folds"
    closing += ", with its 95% jackknife interval." if rows["low"].notna().any() else "."
    if warning := next(filter(None, rows["warning"]), ""):
        closing += f" That may be too narrow. {warning}"
    if words:
        yield SummaryLine(Place.SCORES, "Against", "\n".join([*words, closing]))


def sections(result: Record) -> list[Section]:
    table = result.table(COMPARATORS.name)
    lead = "Each comparator was selected, refitted and scored on the procedure's own outer splits."
    if (table["kind"] == FAMILY).any():
        lead += " A family's estimate is what it would have got as the only one."
    lead += (
        " A positive difference favours the procedure. The 95% intervals and p-values are not "
        "adjusted for their number."
    )
    words: list[Paragraph] = [
        lead,
        _SELECTION,
        *forest.caveats(table, table["comparator"]),
    ]
    panels = [
        forest.Panel(
            f"Procedure's lead in {own['label'].iloc[0]}",
            own.assign(name=own["comparator"], estimate=own["difference"]),
            reference=0,
        )
        for _, own in table.groupby("metric", sort=False)
    ]
    caption = "Paired differences with 95% intervals. Right of the line, the procedure is better."
    charts = [*roc_charts(result), forest.forest_chart("comparators", caption, table, panels)]
    tables = {"The procedure against each comparator": _shown(table)}
    return [Section("Comparators", words, charts, tables, _methods(result, table))]


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    own = table[["estimate", "estimate_low", "estimate_high"]].to_numpy(float).tolist()
    return pd.DataFrame(
        {
            "Comparator": table["comparator"],
            "Metric": table["label"],
            "Its estimate": [with_limits(*row) for row in own],
            "Difference": forest.cells(table, "difference", signed=True),
            "p": table["p_value"].map(lambda p: p_words(p).removeprefix("p = "), "ignore"),
        }
    )


def _methods(result: Record, table: pd.DataFrame) -> str:
    options = result.info.extras[Comparators.name]
    named = [f"{one['name']} ({_described(one)})" for one in options["against"]]
    named += ["each family of candidates by itself"] * options["families"]
    intervals = f", with 95% intervals by {JACKKNIFE}" * bool(table["low"].notna().any())
    return (
        f"On the same outer splits we also evaluated {'; '.join(named)}. These took no part in "
        f"selection. Differences in each metric were paired{intervals}."
    )


def _described(facts: dict[str, Any]) -> str:
    words = " or ".join(facts["models"])
    if columns := facts["columns"]:
        words += (
            f" on {joined(columns) if len(columns) <= _NAMED else f'{len(columns):,} predictors'}"
        )
    if facts["n_candidates"] > 1:
        words += f", chosen among {facts['n_candidates']:,} candidates by inner {facts['metric']}"
    return words


ANALYSIS = Analysis(
    extras=[Comparators], findings=findings, needs=COMPARATORS, lines=lines, sections=sections
)
