"""The comparators in the summary and the report."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from nestfold.analyses.base import Analysis, Findings
from nestfold.analyses.calibration.figures import calibration_figures
from nestfold.analyses.calibration.probabilities import intervals_of, why_no_calibration
from nestfold.analyses.comparators.curves import roc_charts, views
from nestfold.analyses.comparators.final_models import COMPARATOR_EQUATIONS
from nestfold.analyses.comparators.fits import COMPARATOR_FOLDS, COMPARATORS, FAMILY, Comparators
from nestfold.analyses.final_model.equation import as_shown
from nestfold.design import Design, Note
from nestfold.drawing import Paragraph, Place, Section, SummaryLine, forest, marks
from nestfold.drawing.phrases import (
    first_lines,
    is_external,
    joined,
    model_noun,
    p_cell,
    with_limits,
)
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
    table, noun = result.table(COMPARATORS.name), model_noun(result)
    rows = table[table["metric"] == result.info.metric.name].dropna(subset="estimate")
    leads = forest.cells(rows, "difference", signed=True)
    words = [
        f"{row.comparator}: {number(row.estimate)}; the {noun}'s lead {lead}"
        + _where_better(table[table["comparator"] == row.comparator], row.metric)
        for row, lead in zip(rows.itertuples(), leads, strict=True)
    ]
    words = first_lines(words, _LINES_SHOWN, COMPARATORS.name)
    closing = (
        f"In {result.info.metric.label}, on the same {'rows' if is_external(result) else 'folds'}"
    )
    closing += ", with 95% jackknife intervals." if rows["low"].notna().any() else "."
    if warning := next(filter(None, rows["warning"]), ""):
        closing += f" They may be too narrow. {warning}"
    if words:
        yield SummaryLine(Place.SCORES, "Against", "\n".join([*words, closing]))


def _where_better(own: pd.DataFrame, shown: str) -> str:
    """The first screen must not give only the comparison that favours the procedure."""
    labels = own["label"][(own["high"] < 0) & (own["metric"] != shown)]
    return f". The comparator is better in {joined(labels)}." * bool(len(labels))


def sections(result: Record) -> list[Section]:
    table, noun = result.table(COMPARATORS.name), model_noun(result)
    lead = (
        f"A positive difference favours the {noun}. The 95% intervals and p-values are not "
        "adjusted for their number."
    )
    words: list[Paragraph] = [f"Each comparator predicted the same rows, unchanged. {lead}"]
    if not is_external(result):
        words = [f"{_how_run(result, table)} {lead}", _SELECTION]
    words += forest.caveats(table, table["comparator"])
    panels = [
        forest.Panel(
            f"{noun.capitalize()}'s lead in {own['label'].iloc[0]}",
            own.assign(name=own["comparator"], estimate=own["difference"]),
            reference=0,
        )
        for _, own in table.groupby("metric", sort=False)
    ]
    caption = f"Paired differences with 95% intervals. Right of the line, the {noun} is better."
    charts = [*roc_charts(result), forest.forest_chart("comparators", caption, table, panels)]
    tables = {f"The {noun} against each comparator": _shown(table)}
    tables |= _calibration(result) | _equations(result)
    methods, has_intervals = _methods(result, table), bool(table["low"].notna().any())
    return [Section("Comparators", words, charts, tables, methods, jackknifed=has_intervals)]


def _how_run(result: Record, table: pd.DataFrame) -> str:
    words = "Each comparator was selected, refitted and scored on the procedure's own outer splits."
    if (table["kind"] == FAMILY).any():
        words += " A family's estimate is what it would have got as the only one."
    ours = result.info.metric.label
    declared = result.info.extras[Comparators.name]["against"]
    if others := {one["metric"] for one in declared if one["n_candidates"] > 1} - {ours}:
        words += f" Tuning was by {joined(sorted(others))} there, and by {ours} in the procedure."
    return words


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    own = table[["estimate", "estimate_low", "estimate_high"]].to_numpy(float).tolist()
    return pd.DataFrame(
        {
            "Comparator": table["comparator"],
            "Metric": table["label"].map(marks.capitalised),
            "Its estimate": [with_limits(*row) for row in own],
            "Difference": forest.cells(table, "difference", signed=True),
            "p": table["p_value"].map(p_cell, "ignore"),
        }
    )


def _calibration(result: Record) -> dict[str, pd.DataFrame]:
    labels = {name: one.label for name, one in calibration_figures(result.info.task).items()}
    rows = [
        row | {"name": name, "label": labels[row["metric"]]}
        for name, view in views(result)[0].items()
        if not why_no_calibration(view)
        for row in intervals_of(view)
    ]
    if len({row["name"] for row in rows}) < 2:
        return {}
    table = forest.side_by_side(pd.DataFrame(rows), ["name"], [])
    return {"Calibration of each, with 95% intervals": table.rename(columns={"name": "Model"})}


def _equations(result: Record) -> dict[str, pd.DataFrame]:
    if COMPARATOR_EQUATIONS.name not in result.table_names:
        return {}
    equations = result.table(COMPARATOR_EQUATIONS.name).groupby("comparator", sort=False)
    return {
        f"The equation of {name}, as fitted on all rows": shown
        for name, own in equations
        if (shown := as_shown(own.drop(columns="comparator"), result)) is not None
    }


def _methods(result: Record, table: pd.DataFrame) -> str:
    paired = "Differences in each metric were paired."
    if is_external(result):
        return (
            f"On the same rows we also validated {joined(table['comparator'].unique())}. {paired}"
        )
    options = result.info.extras[Comparators.name]
    named = [_described(one) for one in options["against"]]
    named += ["each family of candidates by itself"] * options["families"]
    return f"For comparison, we evaluated {joined(named)} on the same outer splits. {paired}"


def _described(facts: dict[str, Any]) -> str:
    words = " or ".join(facts["models"])
    if columns := facts["columns"]:
        words += (
            f" on {joined(columns) if len(columns) <= _NAMED else f'{len(columns):,} predictors'}"
        )
    if facts["n_candidates"] > 1:
        words += f" (tuned by inner {facts['metric']})"
    return words


ANALYSIS = Analysis(
    extras=[Comparators], findings=findings, needs=COMPARATORS, lines=lines, sections=sections
)
