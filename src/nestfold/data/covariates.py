"""Confounds, batches and strata as named columns, and whether one gives the outcome away."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from nestfold.arrays import Array
from nestfold.data.matrix import as_array, as_pandas, is_frame
from nestfold.data.outcome import Outcome
from nestfold.errors import NestfoldError


def as_columns(values: Any, name: str) -> pd.DataFrame:
    """Numbers as float64, and labels as objects or categoricals. `name` stands in for none."""
    return pd.DataFrame({k: _typed(k, own) for k, own in named_columns(values, name).items()})


def named_columns(values: Any, name: str) -> dict[str, pd.Series]:
    """With their types as they are, and numbered from 0."""
    if is_frame(values):
        if len(set(map(str, values.columns))) < len(values.columns):
            raise NestfoldError(f"Two columns of {name} share a name.", "Give each its own.")
        columns = {str(key): own for key, own in as_pandas(values).items()}
    elif isinstance(values, pd.Series):
        columns = {name if values.name is None else str(values.name): values}
    elif isinstance(values, Mapping):
        columns = {str(key): pd.Series(own) for key, own in values.items()}
    elif (array := as_array(values)).ndim == 1:
        columns = {str(getattr(values, "name", "") or name): pd.Series(array)}
    else:
        columns = {f"{name} {place}": pd.Series(own) for place, own in enumerate(array.T)}
    if not columns:
        raise NestfoldError(f"{name} has no columns.", "Give it some, or leave it out.")
    return {key: own.reset_index(drop=True) for key, own in columns.items()}


def _typed(name: str, column: pd.Series) -> pd.Series:
    column = column.infer_objects()
    if column.dtype.kind in "mMc":
        raise NestfoldError(
            f"{name!r} holds dates, durations or complex numbers.", "Give numbers or labels."
        )
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind in "fiu":
        return column.cat.remove_unused_categories()  # as objects, they would next be numbers
    if column.dtype.kind not in "fiu":
        return column.astype(object).where(column.notna(), np.nan)
    numbers = pd.Series(column.to_numpy(np.float64, na_value=np.nan))
    if np.isinf(numbers).any():
        raise NestfoldError(f"{name!r} is infinite in some rows.", "Correct them, or give NaN.")
    return numbers


def holds_labels(column: pd.Series) -> bool:
    return bool(column.dtype.kind == "O")


def outcome_parts(outcome: Outcome) -> list[Array]:
    y = outcome.coded
    return [y["time"], y["event"]] if y.dtype.names else [y]


def is_outcome(column: pd.Series, outcome: Outcome) -> bool:
    """Whether it is the outcome, be it under other labels or in another unit."""
    known = column.notna().to_numpy()
    codes = pd.factorize(column[known], sort=not holds_labels(column))[0]
    for part in outcome_parts(outcome) if known.sum() > 2 else ():
        ranks = np.unique(part[known], return_inverse=True)[1]
        if outcome.classifies or part.dtype == bool:
            same = len(set(zip(codes, ranks, strict=True))) == codes.max() + 1 == ranks.max() + 1
        else:
            same = not holds_labels(column) and 0 in (np.ptp(codes - ranks), np.ptp(codes + ranks))
        if same and ranks.any():
            return True
    return False


def spelling_outcome(columns: pd.DataFrame, outcome: Outcome) -> list[str]:
    """The columns that are the classes only together, as dummies are, if any."""
    if not outcome.classifies:
        return []
    fixed = columns.loc[:, (columns.groupby(outcome.coded).nunique(dropna=False).max() == 1)]
    fixed = fixed.loc[:, fixed.nunique() > 1]
    return list(fixed) if len(fixed.drop_duplicates()) == len(outcome.classes) else []


def follows_outcome(column: pd.Series, outcome: Outcome) -> int | None:
    """Which of `outcome_parts` it copies, or cuts into bands, if any."""
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    for place, part in enumerate(outcome_parts(outcome)):
        one_each = pd.Series(codes).groupby(part).nunique().max() == 1
        runs = 1 + np.count_nonzero(np.diff(codes[np.argsort(part, kind="stable")]))
        # Any column of distinct values would pass for bands of one row each.
        banded = runs == codes.max() + 1 and (2 * runs <= len(part) or is_outcome(column, outcome))
        if one_each and (outcome.classifies or banded):
            return place
    return None
