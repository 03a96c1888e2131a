"""The final model's equation in a result, and on the page."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from nestfold.drawing.phrases import event_words
from nestfold.engine.equation import BASELINE, INTERCEPT, RATIOS, Equation, Link
from nestfold.results import Record, Schema, Tables
from nestfold.wording import counted

_OPTIONAL = "odds_ratio hazard_ratio ratio class"
EQUATION = Schema("equation", f"column level coefficient if_missing {_OPTIONAL}", _OPTIONAL)
FORM = Schema("equation_form", "link unavailable")
SHARE_INSTEAD = (
    "Share the fitted model instead: model.pkl from the run directory, with the package versions "
    "in manifest.json and the study file or script. Some models hold training rows, so check that "
    "those may be shared."
)
_MOST_SHOWN = 200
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
    yield (
        f"Its equation has {counted(terms['column'].nunique(), 'predictor')}, in the table's own "
        "units. To predict, add to the intercept each number times its coefficient, and the "
        f"coefficient of each level that applies. {_READINGS[link].format(**subjects)}"
        + _on_missing_values(terms)
    )
    yield (
        "The coefficients have no p-values or intervals: the same rows chose the model and any "
        "penalty, which shrinks them. They serve prediction, and are not causal effects."
        + " The ratios are for one unit of a number, or for a level against the reference."
        * (link in RATIOS)
        + f" The equation has {len(table):,} rows, too many to list here."
        * (len(table) > _MOST_SHOWN)
        + " The table equation has every digit."
    )


def _on_missing_values(terms: pd.DataFrame) -> str:
    words = ' For a missing value, use the one under "If missing".' * bool(
        terms["if_missing"].notna().any()
    )
    if terms["if_missing"].isna().any():
        words += " The equation needs every predictor that has no such value." if words else ""
    return words or " It needs a value for every predictor." * bool(len(terms))


def shown(result: Record) -> dict[str, pd.DataFrame]:
    if EQUATION.name not in result.table_names:
        return {}
    table = result.table(EQUATION.name)
    keys = table.filter(["class", "column"])
    first, is_baseline = ~keys.duplicated(), table["column"] == BASELINE
    counted_first = table["level"].notna() & first & (table["coefficient"] == 0)
    is_reference = counted_first & ~is_baseline
    levels = table["level"].map(_value).mask(is_baseline, "at " + table["level"].map(_value))
    # Survival near 1 is raised to a power, which needs the digits of its distance from 1.
    near_one = is_baseline & (table["coefficient"] > 0.99)
    digits = table["coefficient"].map("{:z.5g}".format)
    cells = {
        **(
            {"Class": table["class"].map(str).where(~keys["class"].duplicated(), "")}
            if "class" in keys
            else {}
        ),
        "Predictor": table["column"].map(str).where(first, ""),
        "Level": levels,
        "Coefficient": digits.mask(near_one, table["coefficient"].map("{:.12g}".format)),
    }
    for name in table.columns.intersection(list(RATIOS.values())):
        ratios = table[name].map(_ratio, "ignore").fillna("").mask(is_reference, "reference")
        cells[name.replace("_", " ").capitalize()] = ratios
    cells["If missing"] = table["if_missing"].map(_value).where(first, "")
    frame = pd.DataFrame(cells)
    return (
        {"The final model's equation": frame.loc[:, (frame != "").any()]}
        if len(frame) <= _MOST_SHOWN
        else {}
    )


def _value(value: Any) -> str:
    return "" if pd.isna(value) else f"{value:.6g}" if isinstance(value, float) else str(value)


def _ratio(value: float) -> str:
    """With two digits of its distance from 1, which is small for a small unit."""
    places = next((n for n in range(2, 8) if abs(value - 1) >= 10.0 ** (1 - n)), 2)
    return f"{value:.{places}f}" if 0.1 <= value < 1000 else f"{value:.3g}"
