"""The equation as the table that is published."""

import json
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nestfold.arrays import Floats
from nestfold.engine.equation.confounds import with_confounds
from nestfold.engine.equation.learners import Link
from nestfold.engine.equation.terms import Levels, NoEquationError, Terms
from nestfold.engine.model import Fitted
from nestfold.errors import failure_of
from nestfold.store.archive import to_json

INTERCEPT, BASELINE = "(intercept)", "(baseline survival)"
RATIOS: dict[Link, str] = {
    "logit": "odds_ratio",
    "softmax": "odds_ratio",
    "hazard": "hazard_ratio",
    "log": "ratio",
}
MISSING, OTHER = "(missing)", "(other)"

Row = tuple[Any, Any, float, Any]  # column, level, coefficient, if_missing


@dataclass(frozen=True)
class Equation:
    """Plain values, so that a worker can hand them over without pickle."""

    link: Link | None = None
    rows: Sequence[Row] = ()
    classes: Sequence[Any] = ()  # each row's, where there are more than two
    confounds: Sequence[str] = ()  # columns whose terms undo their share in the predictors
    obstacle: str = ""  # why there is none

    def table(self) -> pd.DataFrame:
        columns = ["column", "level", "coefficient", "if_missing"]
        table = pd.DataFrame(self.rows, columns=columns, dtype=object)
        table["coefficient"] = table["coefficient"].astype(np.float64)
        if self.link in RATIOS:
            others = table["column"].isin([INTERCEPT, BASELINE, *self.confounds])
            with np.errstate(over="ignore"):
                table[RATIOS[self.link]] = np.exp(table["coefficient"].mask(others))
        if self.confounds:
            table["confound"] = table["column"].isin(self.confounds)
        return table.assign(**{"class": self.classes}) if self.classes else table

    def packed(self) -> bytes:
        return to_json(vars(self)).encode()

    @classmethod
    def unpacked(cls, content: bytes) -> "Equation":
        return cls(**json.loads(content))


def equation_of(model: Fitted, names: Sequence[Any] | None, times: Floats | None) -> Equation:
    """It never raises: a model must not be lost for the sake of its description."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _equation(model, names, times)
    except NoEquationError as error:
        return Equation(obstacle=str(error))
    except Exception as error:
        return Equation(obstacle=f"its steps could not be followed ({failure_of(error)})")


def _equation(model: Fitted, names: Sequence[Any] | None, times: Floats | None) -> Equation:
    (form, confounds), labels = with_confounds(model.estimator, times), model.known.tolist()
    names = names or [f"x{place}" for place in range(len(form.sums[0]) - len(confounds))]
    if both := {*confounds}.intersection(map(str, names)):
        return Equation(obstacle=f"{min(both)!r} is both a predictor and a confound")
    names = [*names, *confounds]
    if taken := {INTERCEPT, BASELINE}.intersection(names):
        return Equation(obstacle=f"a predictor has the name of one of its rows, {taken.pop()}")
    if form.link == "softmax":  # only the differences between the classes count
        form = form.each(form.sums[0].scaled(-1).__add__)
    elif len(model.classes) == 2 and labels[-1] != model.classes[model.positive]:
        form = form.each(lambda terms: terms.scaled(-1))
    parts = [_rows(terms, names) for terms in form.sums]
    rows = [row for part in parts for row in part]
    if times is not None and form.baseline is not None:
        rows += [
            (BASELINE, time, alive, None) for time, alive in np.c_[times, form.baseline].tolist()
        ]
    owners = labels[-len(parts) :]  # of three classes, the training rows may have held two
    classes = [label for label, own in zip(owners, parts, strict=False) for _ in own]
    return Equation(form.link, rows, classes if len(model.classes) > 2 else (), confounds)


def _rows(terms: Terms, names: Sequence[Any]) -> list[Row]:
    """Each category's reference level is moved into the intercept."""
    rows, constant = [], terms.constant
    used = (terms.slope != 0) | (np.abs(terms.gap) > 0)
    used[list(terms.levels)] = True
    for column in np.flatnonzero(used).tolist():
        levels, gap = terms.levels.get(column), float(terms.gap[column])
        filled = terms.filled[column]
        filled = filled.item() if isinstance(filled, np.generic) else filled
        if levels and None in levels.adds:  # which is how training wrote a missing value
            gap, filled = levels.adds[None], None
            levels = Levels({k: v for k, v in levels.adds.items() if k is not None}, levels.other)
        reference = next(iter(levels.adds.values()), gap) if levels else 0.0
        own = list(_of_column(float(terms.slope[column]), levels, reference, gap, filled))
        constant += reference
        if any(coefficient for _, coefficient, _ in own):
            rows += [(names[column], *row) for row in own]
    return [(INTERCEPT, None, float(constant), None), *rows]


def _of_column(
    slope: float, levels: Levels | None, reference: float, gap: float, filled: Any
) -> Iterator[tuple[Any, float, Any]]:
    """A row for missing values holds what they add beyond the value that is imputed."""
    taken = levels.adds if levels else {}
    missing = _unlike(MISSING, taken)
    beyond = gap - reference
    if np.isnan(gap):
        filled = None
    elif pd.isna(filled):
        filled = 0.0 if slope else missing
    if filled is not None and filled is not missing:
        explained = (slope and slope * filled) + (levels.of(filled) - reference if levels else 0)
        beyond = 0.0 if np.isclose(beyond, explained, 1e-12, 1e-14) else beyond - explained
    if slope:
        yield None, slope, filled
    for level, adds in taken.items():
        yield level, adds - reference, filled
    if levels and np.isfinite(levels.other):
        yield _unlike(OTHER, taken), levels.other - reference, filled
    if filled is missing or (filled is not None and beyond):
        yield missing, beyond, filled


def _unlike(name: str, taken: Any) -> str:
    return _unlike(f"({name})", taken) if name in taken else name
