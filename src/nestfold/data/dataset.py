"""Predictors, target and structure, held together so that no loop can forget a part."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nestfold.arrays import Array, Floats, Matrix, Positions
from nestfold.data import matrix
from nestfold.data.outcome import ModelKind, Outcome, make_outcome, refuse_missing
from nestfold.errors import NestfoldError


@dataclass(frozen=True)
class Dataset:
    X: Matrix
    outcome: Outcome
    groups: Array | None = None
    time: Array | None = None  # numbers or datetime64
    weight: Floats | None = None

    @property
    def n_rows(self) -> int:
        return int(self.X.shape[0])

    @property
    def n_features(self) -> int:
        return int(self.X.shape[1]) if len(self.X.shape) > 1 else 1

    @cached_property
    def feature_names(self) -> list[str]:
        if matrix.is_frame(self.X):
            return [str(name) for name in self.X.columns]
        return [f"x{position}" for position in range(self.n_features)]

    @cached_property
    def group_codes(self) -> Positions | None:
        return None if self.groups is None else np.unique(self.groups, return_inverse=True)[1]

    @cached_property
    def numbers(self) -> Array | None:
        """A wholly numeric frame as one array, which slices and scales several times faster."""
        return matrix.numeric_array(self.X)

    def predictors(self, rows: Positions, columns: Sequence[int] | None, *, named: bool) -> Matrix:
        """A fresh copy of part of X. A numeric frame becomes an array unless `named`."""
        source = self.X if named or self.numbers is None else self.numbers
        part = matrix.take_rows(matrix.take_columns(source, columns), rows)
        if not named and matrix.is_frame(part) and columns is not None:
            numbers = matrix.numeric_array(part)
            return part if numbers is None else numbers.copy()
        return part

    def fingerprints(self) -> dict[str, str]:
        """A digest of each part that is present."""
        parts = {
            "X": self.X,
            "y": self.outcome.values,
            "groups": self.groups,
            "time": self.time,
            "sample_weight": self.weight,
        }
        return {name: digest(part) for name, part in parts.items() if part is not None}


def make_dataset(
    X: Any,
    y: Any,
    kind: ModelKind,
    *,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
) -> Dataset:
    table = matrix.as_matrix(X)
    n_rows = table.shape[0]
    if n_rows < 2:
        raise NestfoldError(
            f"X has too few rows for any folds (n_samples={n_rows}).", "Pass more rows."
        )
    given = {"y": y, "groups": groups, "time": time, "sample_weight": sample_weight}
    for name, column in given.items():
        if column is not None:
            _check_pairing(X, n_rows, column, name)
    return Dataset(
        table,
        make_outcome(y, kind),
        None if groups is None else _groups(groups),
        None if time is None else as_times(time),
        None if sample_weight is None else _weights(sample_weight),
    )


def _check_pairing(X: Any, n_rows: int, column: Any, name: str) -> None:
    shape = np.asarray(column).shape
    if not shape or (name != "y" and len(shape) > 1):
        raise NestfoldError(
            f"{name} must hold one value for each row of X, but it has shape {shape}.",
            "Pass the column's values, such as table['name'], not its name or a table.",
        )
    if shape[0] != n_rows:
        raise NestfoldError(
            f"X and {name} have different lengths: {n_rows:,} and {shape[0]:,} rows.",
            f"Pass one value of {name} for each row of X, in the same order.",
        )
    indexed = pd.DataFrame | pd.Series
    if (
        name == "y"
        and isinstance(X, indexed)
        and isinstance(column, indexed)
        and not X.index.equals(column.index)
        and X.index.isin(column.index).all()
        and column.index.isin(X.index).all()
    ):
        raise NestfoldError(
            "X and y have the same index labels in a different order, so it is unclear "
            "which outcome belongs to which row.",
            "Pass y.loc[X.index] to pair them by label, or y.to_numpy() to pair them by position.",
        )


def _groups(groups: Any) -> Array:
    labels = np.array(groups, dtype=object if isinstance(groups, list | tuple) else None)
    refuse_missing(labels, "groups", "Give every row a group, or drop the rows that have none.")
    if labels.dtype.kind == "O":
        if all(map(np.isscalar, labels)):
            native = np.array(labels.tolist())
            return native if native.dtype.kind != "O" else labels.astype(str)
        return np.array(list(map(str, labels)))
    return labels


def as_times(time: Any) -> Array:
    values = np.asarray(time)
    if values.dtype.kind == "O" and all(isinstance(value, int | float) for value in values):
        values = values.astype(np.float64)
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "D")
    if values.dtype.kind not in "fiuM":
        column = pd.Series(values)
        if isinstance(column.dtype, pd.PeriodDtype):
            column = column.dt.to_timestamp()
        try:
            dates = pd.to_datetime(column, format="ISO8601", utc=True)
        except (TypeError, ValueError):
            raise NestfoldError(
                f"time holds values such as {str(values[0])!r} whose order is not certain.",
                "Pass numbers, dates, or text in the form 2024-12-31.",
            ) from None
        values = dates.dt.tz_localize(None).to_numpy()
    refuse_missing(values, "time", "Give every row a time, or drop the rows that have none.")
    return values.astype("datetime64[us]") if values.dtype.kind == "M" else values


def _weights(sample_weight: Any) -> Floats:
    try:
        weight = np.array(np.asarray(sample_weight), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise NestfoldError(f"sample_weight is not numeric ({error}).", "Pass numbers.") from None
    refuse_missing(weight, "sample_weight", "Give every row a weight.")
    if (weight < 0).any() or not weight.any():
        raise NestfoldError(
            "sample_weight is negative in some rows, or all weights are zero.",
            "Pass weights of zero or more, with some above zero.",
        )
    return weight


def digest(part: Matrix) -> str:
    """A digest of shape and content, which does not depend on memory layout or a frame's index."""
    running = hashlib.sha256(repr(tuple(part.shape)).encode())
    if matrix.is_frame(part):
        frame = matrix.as_pandas(part)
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
