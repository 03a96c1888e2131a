"""The form of the X that a model was fitted on, into which any other X is put."""

import importlib
import warnings
from contextlib import suppress
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from nestfold.arrays import Matrix
from nestfold.data import matrix
from nestfold.errors import NestfoldError, listing

# Of a column that is not numeric. Plain values, since pandas' own pickles change with its version.
ColumnKind: TypeAlias = Literal["text", "other"] | tuple[list[Any], bool]  # categories, ordered


def column_kinds(X: Matrix) -> dict[Any, ColumnKind]:
    def kind(column: pd.Series) -> ColumnKind:
        if isinstance(column.dtype, pd.CategoricalDtype):
            return column.cat.categories.tolist(), bool(column.cat.ordered)
        return "text" if pd.api.types.infer_dtype(column) == "string" else "other"

    frame = matrix.as_pandas(X)
    return {n: kind(frame[n]) for n, own in frame.dtypes.items() if own.kind not in "biuf"}


def with_names(X: Matrix, names: list[Any]) -> pd.DataFrame:
    """A pandas frame. What has no names is taken to have all of these columns, in their order."""
    frame = matrix.as_pandas(X) if matrix.is_frame(X) else None
    if frame is not None:
        numbered = list(frame) == list(range(len(names)))
        if {*names} & {*frame} or (not numbered and any(isinstance(n, str) for n in names)):
            return frame
    if X.shape[1:] != (len(names),):
        raise NestfoldError(
            f"The model was fitted on a frame with {len(names):,} columns, "
            f"but X has none of their names, and has shape {X.shape}.",
            "Pass a frame with those names, or rows that have all the columns in their order.",
        )
    if frame is not None:
        return frame.set_axis(names, axis=1)
    return pd.DataFrame(X.toarray() if sparse.issparse(X) else X, columns=names).infer_objects()


def with_kinds(frame: pd.DataFrame, kinds: dict[Any, ColumnKind]) -> pd.DataFrame:
    """Undoes what a list, an array or a file does to types: an encoder would see new labels."""
    restored = {}
    for name, dtype in frame.dtypes.items():
        kind = kinds.get(name)
        if kind is None and dtype.kind == "O":
            with suppress(TypeError, ValueError):  # the model then says what it cannot take
                restored[name] = pd.to_numeric(frame[name].astype(object))
        elif isinstance(kind, tuple) and not isinstance(dtype, pd.CategoricalDtype):
            categories = dict.fromkeys([*kind[0], *frame[name].dropna()])
            restored[name] = pd.Categorical(frame[name], list(categories), kind[1])
        elif kind == "text" and dtype.kind in "biuf":
            restored[name] = frame[name].astype(object)
    worded = [n for n, kind in kinds.items() if n in restored and _is_worded(kind)]
    if coded := [n for n in worded if frame[n].dtype.kind in "biuf" and frame[n].notna().any()]:
        warnings.warn(
            f"Training had text in {listing(coded)}, but X has numbers there, which match no "
            "label. Give them as text, spelled as in training.",
            stacklevel=2,
        )
    frame = frame.copy() if restored else frame
    for name, column in restored.items():
        frame[name] = column
    return frame


def _is_worded(kind: ColumnKind) -> bool:
    return kind == "text" or (isinstance(kind, tuple) and all(isinstance(c, str) for c in kind[0]))


def as_polars(frame: pd.DataFrame) -> Matrix:
    """Without pyarrow."""
    columns = {
        name: column.to_numpy()
        if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O"
        else column.astype(object).where(column.notna(), None).tolist()
        for name, column in frame.items()
    }
    return importlib.import_module("polars").DataFrame(columns, nan_to_null=True)
