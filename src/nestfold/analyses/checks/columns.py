"""X as numeric and text columns, read in small blocks whatever its form and size."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from nestfold.analyses.checks.names import names_an_id
from nestfold.arrays import Array, Floats, Matrix, Positions
from nestfold.data import Dataset, matrix

BLOCK = 2**17  # cells
_SMALL = 2**21  # cells that are cheap to copy whole
_AT_EACH_END = 8
_NAMES_READ = 200
_CELLS_READ = 20
_WORDS_IN_A_NAME = 4
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Columns:
    """Columns are known by their position in X."""

    def __init__(self, X: Matrix, numbers: Array | None = None) -> None:
        """`numbers` is a wholly numeric frame as an array."""
        self.n_rows: int = X.shape[0]
        self._names = X.columns if matrix.is_frame(X) else None
        self.source: Matrix = _as_table(X) if numbers is None else numbers
        self.width: int = self.source.shape[1]

    @classmethod
    def of(cls, data: Dataset) -> "Columns":
        affordable = data.n_rows * data.n_features <= _SMALL or "numbers" in vars(data)
        return cls(data.X, data.numbers if affordable else None)

    def name(self, position: int) -> str:
        return f"x{position}" if self._names is None else str(self._names[int(position)])

    @cached_property
    def _is_number(self) -> Array:
        if isinstance(self.source, pd.DataFrame):
            return np.array([dtype.kind in "biuf" for dtype in self.source.dtypes], dtype=bool)
        if matrix.is_polars(self.source):
            plain = ("Bool", "Float", "Int", "UInt")
            return np.array([str(d).startswith(plain) for d in self.source.dtypes], dtype=bool)
        return np.ones(self.width, dtype=bool)

    @cached_property
    def numeric(self) -> Positions:
        """The columns of numbers. Of a large sparse X, the fullest."""
        if not sparse.issparse(self.source):
            return np.flatnonzero(self._is_number)
        X = self.source
        if X.format == "csc":
            filled = np.diff(X.indptr)
        else:
            filled = np.bincount(X.indices[:: 1 + X.nnz // _SMALL], minlength=self.width)
        return np.sort(np.argsort(-filled, kind="stable")[: max(8, _SMALL // 2 // self.n_rows)])

    @cached_property
    def text(self) -> Positions:
        return np.flatnonzero(~self._is_number)

    @cached_property
    def whole(self) -> Positions:
        """The columns of whole numbers that could name things."""
        found = self.numeric[_are_whole(self.numbers(self.numeric, np.arange(2)))]
        found = self.likely_labels(found)
        if not len(found):
            return found
        return np.asarray(found[_are_whole(self.numbers(found, np.arange(min(self.n_rows, 200))))])

    def likely_labels(self, positions: Positions) -> Positions:
        """Of many columns, those at either end, where tables keep ids, and those so named."""
        if len(positions) <= 2 * _AT_EACH_END:
            return positions
        near = () if self._names is None else _ends(positions, _NAMES_READ // 2)
        named = np.array([p for p in near if names_an_id(self.name(p))], dtype=np.intp)
        return np.union1d(_ends(positions, _AT_EACH_END), _ends(named, _AT_EACH_END))

    @cached_property
    def _small_copy(self) -> Floats | None:
        """A small frame's numbers as an array, because every slice of a frame is slow."""
        if isinstance(self.source, pd.DataFrame) and self.n_rows * self.width <= _SMALL:
            return np.asarray(self.source.iloc[:, self.numeric].to_numpy(float, na_value=np.nan))
        return None

    def numbers(self, positions: Positions, rows: Positions | None = None) -> Floats:
        """Numeric columns, in rising order of position. The block may be a view of X."""
        X = self.source
        if self._small_copy is not None:
            X, positions = self._small_copy, np.searchsorted(self.numeric, positions)
        taken = _as_slice(positions)
        kept = slice(None) if rows is None else _as_slice(rows)
        few = rows is not None and len(rows) * self.width < len(positions) * self.n_rows
        if isinstance(X, pd.DataFrame):
            rows_first = few and not isinstance(taken, slice)  # whichever copies less
            part = X.iloc[kept].iloc[:, taken] if rows_first else X.iloc[:, taken].iloc[kept]
            return np.asarray(part.to_numpy(np.float64, na_value=np.nan))
        if sparse.issparse(X):
            part = (X[kept][:, taken] if few else X[:, taken][kept]).toarray()
        elif matrix.is_polars(X):
            part = X[:, positions.tolist()][kept].to_numpy() if len(positions) else np.empty((1, 0))
        elif isinstance(taken, slice) or isinstance(kept, slice):
            part = X[kept, taken]
        else:
            part = X[np.ix_(kept, taken)]
        return np.asarray(part, dtype=np.float64)

    def blocks(self, rows: Positions) -> Iterator[Floats]:
        """All numeric columns from left to right."""
        step = len(self.numeric) if sparse.issparse(self.source) else BLOCK // len(rows) + 1
        for start in range(0, len(self.numeric), step):
            yield self.numbers(self.numeric[start : start + step], rows)

    def codes(self, position: int, rows: Positions | None = None) -> Positions:
        """One column's distinct values, numbered from 0. A missing value is -1."""
        if self._is_number[position]:
            values = self.numbers(np.array([position]), rows)[:, 0]
        else:
            values = self.cells(position)
            values = values if rows is None or len(rows) == self.n_rows else values.iloc[rows]
        return np.asarray(pd.factorize(values)[0])

    def is_prose(self, position: int) -> bool:
        """Whether a text column holds sentences, which differ in every row without being ids."""
        words = [len(str(cell).split()) for cell in self.cells(position).head(_CELLS_READ)]
        return sum(words) > _WORDS_IN_A_NAME * len(words)

    def cells(self, position: int) -> pd.Series:
        X = self.source
        if isinstance(X, pd.DataFrame):
            return X.iloc[:, position]
        return pd.Series(X[:, int(position)].to_numpy())


def hashed(block: Floats, first: int) -> Array:
    """64 bits for each row. Columns are salted by their number, from `first` on.

    Runs keep these to know their rows again, so they must never change.
    """
    alike = np.where(np.isnan(block), np.nan, block + 0.0)  # one NaN, one zero
    bits: Array = (
        alike.view(np.uint64) + np.arange(first, first + block.shape[1], dtype=np.uint64) * _ODD
    )
    for _ in range(2):
        bits ^= bits >> np.uint64(32)
        bits *= _ODD
    return np.asarray((bits ^ (bits >> np.uint64(32))).sum(axis=1))


def _as_table(X: Matrix) -> Matrix:
    if matrix.is_frame(X) or sparse.issparse(X):
        return X
    if X.ndim > 2 and X.size > _SMALL and not X.flags.c_contiguous:
        raise TypeError("it has more than two axes")
    X = X.reshape(len(X), -1)
    return X if X.dtype.kind in "biuf" else pd.DataFrame(X, copy=False).infer_objects()


def _are_whole(block: Floats) -> Array:
    return np.asarray(~(np.abs(block - np.rint(block)) > 0).any(axis=0))


def _ends(positions: Positions, count: int) -> Positions:
    return np.delete(positions, slice(count, -count))


def _as_slice(rising: Positions) -> Positions | slice:
    """A slice where there are no gaps, because that copies nothing."""
    unbroken = len(rising) and rising[-1] - rising[0] == len(rising) - 1
    return slice(int(rising[0]), int(rising[-1]) + 1) if unbroken else rising
