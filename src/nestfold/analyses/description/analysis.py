"""The report's section on the data."""

from collections.abc import Iterator, Sequence

import pandas as pd

from nestfold.analyses.base import Analysis, Findings
from nestfold.analyses.description import words
from nestfold.analyses.description.characteristics import (
    ALL,
    CHARACTERISTICS,
    GROUP,
    INCOMPLETE,
    OUTCOME,
)
from nestfold.analyses.description.predictors import PREDICTORS
from nestfold.analyses.description.tables import described
from nestfold.design import Design
from nestfold.drawing import Section
from nestfold.engine import Refitted
from nestfold.results import FINAL_SELECTION, Record


def findings(design: Design, refitted: Sequence[Refitted], record: Record) -> Findings:
    against = record.info.extras.get("comparators", {}).get("against", ())
    named = [column for one in against for column in one["columns"] or ()]
    whole = FINAL_SELECTION.name in record.table_names
    return described(design.data, design.procedure, named, whole=whole), []


def sections(result: Record) -> list[Section]:
    info, items = result.info, ["20a", "21"]
    prose = [
        f"{words.rows_words(result)} {words.outcome_words(result)}",
        f"{words.predictors_words(result)} {words.events_per_parameter(result)}".strip(),
    ]
    if PREDICTORS.name in result.table_names:
        prose[1] += f" {words.gaps_words(result)}"
        items += ["9b", "11"]
    elif info.left_out is None:
        prose.append("This run kept no description of its predictors or their missing values.")
    if "sample_weight" in info.fingerprints:
        prose.append("This description is unweighted.")
    tables = dict(_tables(result))
    return [Section("Data", prose, (), tables, items=items + ["20b"] * bool(tables))]


def _tables(result: Record) -> Iterator[tuple[str, pd.DataFrame]]:
    if INCOMPLETE.name not in result.table_names:  # which is made last
        return
    table, names = result.table(CHARACTERISTICS.name), result.info.names
    if table.empty:
        return
    some = " some of" * (table["column"].nunique() < len(result.table(PREDICTORS.name)))
    overall = table[table["by"].isin([ALL, OUTCOME])]
    shown, everyone = _side_by_side(overall), overall[overall["by"] == ALL]
    if everyone["n_missing"].any():
        shown["Missing"] = words.on_first_lines(shown, _missing(everyone))
    target = names.get("target", "outcome")
    yield f"Characteristics of{some} the predictors, by {target}. {words.CELLS_NOTE}", shown
    name = names.get("groups", "group")
    if len(centres := table[table["by"] == GROUP]):
        caption = f"Characteristics of{some} the predictors, by {name}. {words.CELLS_NOTE}"
        yield caption, _side_by_side(centres)
    counts = result.table(INCOMPLETE.name)
    for by, title in {OUTCOME: target, GROUP: name}.items():
        own, totals = table[table["by"] == by], counts[counts["by"] == by].itertuples()
        if own["n_missing"].any():
            gaps = {str(key): _missing(one) for key, one in own.groupby("stratum", sort=False)}
            lacking = pd.DataFrame(gaps).loc[own["column"][own["n_missing"] > 0].unique()]
            lacking.loc["Any predictor"] = [words.share(t.n_incomplete, t.n_rows) for t in totals]
            yield f"Missing values by {title}", lacking.rename_axis("Predictor").reset_index()


def _side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    strata = table.drop_duplicates(["by", "stratum"])
    return words.as_cells(
        table, [f"{one.stratum} (n = {one.n_rows:,})" for one in strata.itertuples()]
    )


def _missing(table: pd.DataFrame) -> pd.Series:
    own = table.drop_duplicates("column").set_index("column")
    return own.apply(
        lambda row: words.share(row["n_missing"], row["n_rows"] * bool(row["n_missing"])), axis=1
    )


ANALYSIS = Analysis(findings=findings, sections=sections)
