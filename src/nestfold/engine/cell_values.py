"""What training's cells were in Python, which a file's text and numbers do not tell."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from nestfold.arrays import Matrix
from nestfold.data import matrix
from nestfold.data.covariates import named_columns

# A list holds a column's labels, with None if that marked its gaps. It is empty for free text.
Cells: TypeAlias = Literal["number", "object", "date"] | list[Any]
PerRow: TypeAlias = tuple[Literal["frame", "series", "array"], dict[str, Cells]]

_MOST_LABELS = 1_000
_NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal")


def cells_of(column: pd.Series) -> Cells:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return [*column.cat.categories.tolist()]
    if column.dtype.kind in "iuf":
        return "number"
    if column.dtype.kind == "b":
        return [False, True]
    if pd.api.types.is_datetime64_dtype(column):
        return "date"
    kind = pd.api.types.infer_dtype(column)
    gaps = [None] * any(gap is None for gap in column[column.isna()])
    if kind in _NUMERIC and not (gaps and kind == "integer"):
        return "object"
    try:
        labels = column.dropna().unique().tolist()
    except TypeError:  # such as lists
        return []
    return [*labels, *gaps] if len(labels) <= _MOST_LABELS else gaps


def predictor_cells(X: Matrix, positions: Sequence[int] | None) -> dict[Any, Cells]:
    """Of the columns that are not plain numbers, by name, or in an array by position."""
    if matrix.is_frame(X):
        frame = matrix.as_pandas(X)
    elif isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OUb":
        frame = pd.DataFrame(X, dtype=object)
    else:
        return {}
    frame = frame if positions is None else frame.iloc[:, list(positions)]
    others = (place for place, dtype in enumerate(frame.dtypes) if dtype.kind not in "iuf")
    return {frame.columns[place]: cells_of(frame.iloc[:, place]) for place in others}


def per_row_cells(values: Mapping[str, Any]) -> dict[str, PerRow]:
    """Of those that the columns of a table could stand for."""
    found: dict[str, PerRow] = {}
    for role, own in values.items():
        if matrix.is_frame(own) or isinstance(own, pd.Series):
            shape: Any = "series" if isinstance(own, pd.Series) else "frame"
        elif isinstance(own, np.ndarray) and own.ndim <= 2:
            shape = "array"
        else:
            continue
        found[role] = shape, {k: cells_of(one) for k, one in named_columns(own, role).items()}
    return found
