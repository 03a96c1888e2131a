"""Rows, columns and digests, taken alike from arrays, sparse matrices and data frames."""

import hashlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nestfold.arrays import Array, Matrix, Positions
from nestfold.errors import NestfoldError, listing, suggest


def is_polars(X: Matrix) -> bool:
    return type(X).__module__.startswith("polars.")


def is_frame(X: Matrix) -> bool:
    return isinstance(X, pd.DataFrame) or (is_polars(X) and hasattr(X, "columns"))


def at_hand(values: Any, name: str) -> Any:
    """The values themselves, in place of a recipe for them, with masked cells as missing ones."""
    if is_polars(values) and hasattr(values, "collect"):
        raise NestfoldError(
            f"{name} is a lazy frame, which has no rows yet.", f"Pass {name}.collect()."
        )
    if hasattr(type(values), "__dask_graph__"):
        values = values.compute()
    if isinstance(values, list | tuple) and any(map(np.ma.isMaskedArray, values)):
        if np.ndim(values[0]):
            return _unmasked(np.ma.stack(values))
        return [np.nan if value is np.ma.masked else value for value in values]
    return _unmasked(values)


def _unmasked(values: Any) -> Any:
    """NumPy would bring back the values under the mask."""
    if not isinstance(values, np.ma.MaskedArray):
        return values
    if not np.ascontiguousarray(values.mask).view(bool).any():
        return values.data
    if values.dtype.names:
        raise NestfoldError("Some events or times are masked.", "Drop those rows from X and y.")
    wider = {"f": values.dtype, "i": np.float64, "u": np.float64}.get(values.dtype.kind, object)
    return np.where(values.mask, np.nan, values.data.astype(wider))


def as_array(values: Any) -> Array:
    try:
        array = np.asarray(values)
    except ValueError:  # rows of different lengths, such as lists of words
        return np.fromiter(values, dtype=object)
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        return np.array(values, dtype=object)  # NumPy would turn numbers and NaN into text too
    return array


def as_matrix(X: Any) -> Matrix:
    """Put X in a form whose rows can be taken quickly, without densifying or copying a frame."""
    X = at_hand(X, "X")
    if sparse.issparse(X):
        return X if X.format in ("csr", "csc") else X.tocsr()
    if is_frame(X):
        if (names := pd.Index(X.columns)).has_duplicates:
            raise NestfoldError(
                f"X has more than one column named {listing(names[names.duplicated()].unique())}.",
                "Give every column its own name.",
            )
        return X
    array = as_array(X)
    if array.ndim == 0:
        raise NestfoldError(
            f"X is a {type(X).__name__}, not a table.",
            "Pass an array, a data frame or a sparse matrix with a row per observation.",
        )
    return array


def row_names(X: Matrix) -> Array | None:
    """An index that has a name holds ids. Any other may be mere numbering."""
    named = isinstance(X, pd.DataFrame) and X.index.name is not None
    return X.index.to_numpy() if named else None


def take_rows(X: Matrix, rows: Positions) -> Matrix:
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.take(rows)
    return np.asarray(X[rows]) if isinstance(X, np.ndarray) else X[rows]


def stack_rows(parts: Sequence[Matrix]) -> Matrix:
    if sparse.issparse(first := parts[0]):
        return sparse.vstack(parts, "csr")
    if is_polars(first):
        return sys.modules["polars"].concat(parts)
    if isinstance(first, pd.DataFrame | pd.Series):
        return pd.concat(parts)
    return np.concatenate([np.atleast_1d(as_array(part)) for part in parts])


def take_columns(X: Matrix, positions: Sequence[int] | None) -> Matrix:
    if positions is None:
        return X
    return X.iloc[:, list(positions)] if isinstance(X, pd.DataFrame) else X[:, list(positions)]


def copy_of(X: Matrix) -> Matrix:
    if isinstance(X, np.ndarray):
        return X.copy(order="K")
    if is_polars(X):
        return X.clone()
    return X.copy() if hasattr(X, "copy") else X


def numeric_array(X: Matrix) -> Array | None:
    """A frame's values as scikit-learn would read them, if all are plain numbers."""
    if isinstance(X, pd.DataFrame):
        plain = all(isinstance(kind, np.dtype) and kind.kind in "fi" for kind in set(X.dtypes))
    else:
        plain = is_frame(X) and all(str(kind) in ("Float64", "Int64") for kind in X.dtypes)
    return np.ascontiguousarray(X.to_numpy()) if plain else None


def float_type(X: Matrix) -> type[np.floating] | None:
    """The precision in which scikit-learn reads a dense table, if it holds only numbers."""
    if isinstance(X, np.ndarray):
        kinds = {X.dtype}
    elif is_frame(X):
        kinds = set((as_pandas(X.head(0)) if is_polars(X) else X).dtypes)
    else:
        return None
    if not kinds or any(k.kind not in "biuf" or isinstance(k, pd.SparseDtype) for k in kinds):
        return None
    common = np.result_type(*kinds) if all(isinstance(k, np.dtype) for k in kinds) else np.float64
    if common in (np.float32, np.float64):
        return np.float32 if common == np.float32 else np.float64
    return None if np.issubdtype(common, np.floating) else np.float64


def as_floats(X: Matrix) -> Array | None:
    """Such a table in that precision and in its own layout, with NaN for what is missing."""
    if (kind := float_type(X)) is None:
        return None
    values = X.to_numpy(kind) if isinstance(X, pd.DataFrame) else np.asarray(X)
    return values.astype(kind, copy=False)


def as_pandas(X: Matrix) -> pd.DataFrame:
    """A pandas view of a frame of either kind, built without pyarrow."""
    return pd.DataFrame({name: X[name].to_numpy() for name in X.columns}) if is_polars(X) else X


def column_positions(X: Matrix, columns: Sequence[Any]) -> tuple[int, ...]:
    """Find columns by name, or by position where X has no such names."""
    width = X.shape[1] if len(X.shape) > 1 else 0
    names = {name: place for place, name in enumerate(X.columns)} if is_frame(X) else {}
    by_position = all(isinstance(name, str) for name in names)

    def find(column: Any) -> int:
        if column in names:
            return names[column]
        if by_position and isinstance(column, int | np.integer) and 0 <= column < width:
            return int(column)
        remedy = f"Give positions from 0 to {width - 1}, or pass X as a data frame."
        raise NestfoldError(
            f"X has no column {column!r}.", suggest(column, names) if names else remedy
        )

    return tuple(find(column) for column in columns)


def digest(part: Matrix) -> str:
    """A digest of shape and content, which does not depend on memory layout or a frame's index."""
    part = part.to_frame() if isinstance(part, pd.Series) else part
    running = hashlib.sha256(repr(tuple(part.shape)).encode())
    if is_frame(part):
        frame = as_pandas(part)
        running.update(repr([str(name) for name in frame.columns]).encode())
        plain = np.array([isinstance(k, np.dtype) and k.kind in "fiub" for k in frame.dtypes], bool)
        pieces = [frame.loc[:, plain].to_numpy(), frame.loc[:, ~plain].to_numpy(dtype=object)]
    elif sparse.issparse(part):
        rows = part.tocsr().sorted_indices()
        pieces = [rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data]
    else:
        pieces = [np.asarray(part)]
    for piece in pieces:
        if piece.dtype.kind in "OU":
            cells = piece.astype(object)
            cells[pd.isna(piece)] = None
            running.update(repr(cells.tolist()).encode())
        elif piece.size:
            running.update(piece.dtype.str.encode())
            for block in np.array_split(piece, 1 + piece.nbytes // 2**24):
                running.update(block.tobytes())
    return running.hexdigest()[:16]
