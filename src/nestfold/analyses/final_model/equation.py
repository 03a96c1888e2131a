"""The final model's equation in a result, and on the page."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.description.characteristics import ALL, CHARACTERISTICS
from nestfold.analyses.description.predictors import PREDICTORS, as_label
from nestfold.drawing.phrases import event_words, joined
from nestfold.engine.equation import BASELINE, INTERCEPT, MISSING, OTHER, RATIOS, Equation, Link
from nestfold.results import Record, Schema, Tables
from nestfold.wording import counted

_OPTIONAL = "odds_ratio hazard_ratio ratio confound class"
EQUATION = Schema("equation", f"column level coefficient if_missing {_OPTIONAL}", _OPTIONAL)
FORM = Schema("equation_form", "link unavailable")
SHARE_INSTEAD = (
    "Share the fitted model instead: model.pkl from the run directory, with the package versions "
    "in manifest.json and the study file or script. Some models hold training rows, so check that "
    "those may be shared."
)
_MOST_SHOWN = 80
_READINGS: dict[Link, str] = {
    "identity": "The sum is the predicted {target}.",
    "log": "The predicted {target} is exp(sum).",
    "logit": "The probability of {event} is 1 / (1 + exp(-sum)).",
    "softmax": "Each class has its own sum, against the first. Its probability is exp(sum), "
    "divided by the total of that over the classes.",
    "hazard": "The sum is the log hazard ratio, and the risk of the event by a time is "
    "1 - S ^ exp(sum), where S is the baseline survival at that time.",
    "score": "The sum is a score, and no probability: a higher one points to {event}.",
}


def equation_tables(equation: Equation) -> Tables:
    tables = {FORM: FORM.of([equation.link or ""], [equation.obstacle])}
    return tables if equation.obstacle else tables | {EQUATION: equation.table()}


def paragraphs(result: Record) -> Iterator[str]:
    if FORM.name not in result.table_names:
        yield "This run kept no equation. In Python, nestfold.equation gives a linear model's."
        return
    link, obstacle = result.table(FORM.name).iloc[0]
    if obstacle:
        yield f"It has no equation in the table's own units: {obstacle}. {SHARE_INSTEAD}"
        return
    table, info = result.table(EQUATION.name), result.info
    terms = table[~table["column"].isin([INTERCEPT, BASELINE])]
    subjects = {"target": info.names.get("target", "outcome"), "event": "the class that has it"}
    if info.task != "multiclass":
        subjects["event"] = event_words(result) if info.classes else "an earlier event"
    confounds = terms["column"][_is_confound(terms)].unique()
    yield (
        f"Its equation has {counted(terms['column'].nunique() - len(confounds), 'predictor')}, in "
        "the table's own units. To predict, add to the intercept each number times its "
        "coefficient, and the coefficient of each level that applies. "
        + _READINGS[link].format(**subjects)
        + _on_missing_values(terms)
    )
    if len(confounds):
        yield (
            f"The terms for {joined(confounds)} take those confounds' share out of the predictors. "
            "Add them like any other. They are not the confounds' effects on the outcome."
        )
    yield (
        "The coefficients have no p-values or intervals: the same rows chose the model and any "
        "penalty, which shrinks them. They serve prediction, and are not causal effects."
        + " The ratios are for one unit of a number, or for a level against the reference."
        * (link in RATIOS)
        + f" The equation has {len(table):,} rows, too many to list here."
        * (len(table) > _MOST_SHOWN)
        + " Every digit is in tables/equation.csv."
    )


def _is_confound(table: pd.DataFrame) -> pd.Series:
    return table.reindex(columns=["confound"])["confound"].eq(True)


def _on_missing_values(terms: pd.DataFrame) -> str:
    filled = terms["if_missing"].notna()
    words = ' For a missing value, use the one under "If missing".' * bool(filled.any())
    if not filled.all():
        words += f" It needs a value for every {'other ' * bool(words)}predictor."
    if terms["level"].isin([MISSING, OTHER]).any():
        words += f" The level {MISSING} is for a missing value, and {OTHER} for one not listed."
    return words


def as_shown(table: pd.DataFrame, result: Record) -> pd.DataFrame | None:
    """None where it is too long for a page."""
    if len(table) > _MOST_SHOWN:
        return None
    first, is_baseline = (
        ~table.filter(["class", "column"]).duplicated(),
        table["column"] == BASELINE,
    )
    is_reference = table["level"].notna() & first & (table["coefficient"] == 0) & ~is_baseline
    levels, digits = table["level"].map(_value), table["coefficient"].map("{:z.5g}".format)
    # Survival near 1 is raised to a power, which needs the digits of its distance from 1.
    near_one = is_baseline & (table["coefficient"] > 0.99)
    cells = {"Class": table["class"].map(str)} if "class" in table else {}
    cells |= {
        "Predictor": table["column"].map(str) + np.where(_is_confound(table), " (removed)", ""),
        "Level": levels.mask(is_baseline, "at " + levels),
        "Coefficient": digits.mask(near_one, table["coefficient"].map("{:.12g}".format)),
    }
    for name in table.columns.intersection(list(RATIOS.values())):
        ratios = table[name].map(_ratio, "ignore").fillna("").mask(is_reference, "reference")
        cells[name.replace("_", " ").capitalize()] = ratios
    has_row = table["if_missing"] == MISSING
    cells["If missing"] = table["if_missing"].map(_value).where(first & ~has_row, "")
    cells["In the data"] = _support(table, result)
    frame = pd.DataFrame(cells)
    return frame.loc[:, (frame != "").any()]


def _support(table: pd.DataFrame, result: Record) -> list[str]:
    """A number's range, or how many rows have a level: what each coefficient rests on."""
    if not {PREDICTORS.name, CHARACTERISTICS.name} <= set(result.table_names):
        return [""] * len(table)
    known = {}
    for row in result.table(CHARACTERISTICS.name).dropna(subset="count").itertuples():
        if row.by == ALL:
            known[row.column, row.level] = counted(int(row.count), "row")
    for row in result.table(PREDICTORS.name).itertuples():
        known[row.column, MISSING] = counted(row.n_missing, "row")
        if pd.notna(getattr(row, "lowest", None)):
            known[row.column, ""] = f"{row.lowest:.4g} to {row.highest:.4g}"
    levels = table["level"].map(as_label, "ignore").fillna("")
    keys = zip(table["column"].map(str), levels.mask(table["level"] == OTHER, None), strict=True)
    return [known.get(key, "") for key in keys]


def _value(value: Any) -> str:
    return "" if pd.isna(value) else f"{value:.6g}" if isinstance(value, float) else str(value)


def _ratio(value: float) -> str:
    """With two digits of its distance from 1, which is small for a small unit."""
    places = next((n for n in range(2, 8) if abs(value - 1) >= 10.0 ** (1 - n)), 2)
    return f"{value:.{places}f}" if 0.1 <= value < 1000 else f"{value:.3g}"
