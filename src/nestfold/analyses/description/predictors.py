"""A row of facts for each predictor, however many there are, and a digest of each row."""

import zlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from nestfold.analyses.checks.columns import BLOCK, Columns, hashed
from nestfold.arrays import Array, Floats, Matrix
from nestfold.data import Dataset
from nestfold.results import Schema
from nestfold.tables.cells.missing import without_zero_fraction

_FOR_NEW_TABLES = "mean sd lowest highest labels"
PREDICTORS = Schema("predictors", f"column kind n_missing {_FOR_NEW_TABLES}", _FOR_NEW_TABLES)
ROW_DIGESTS = Schema("row_digests", "row digest")
NUMBER, CATEGORY = "number", "category"
_MOST_LABELS = 1_000


def is_a_table(X: Matrix) -> bool:
    return not sparse.issparse(X) and len(X.shape) == 2


def as_label(value: object) -> str:
    """1 and 1.0 alike, since a gap makes whole numbers floats."""
    return without_zero_fraction(str(value))


def predictors_table(data: Dataset, positions: Sequence[int], *, whole: bool) -> pd.DataFrame:
    """Only a `whole` one holds what a new table is read and compared by."""
    columns, places = Columns.of(data), np.sort(positions)
    is_number = np.isin(places, columns.numeric)
    facts, numeric = np.full((len(places), 5), np.nan), np.flatnonzero(is_number)
    for start in range(0, len(numeric), step := BLOCK // data.n_rows + 1):
        own = numeric[start : start + step]
        facts[own] = _of_numbers(columns.numbers(places[own]), whole)
    labels = np.full(len(places), None)
    for at in np.flatnonzero(~is_number):
        cells = columns.cells(places[at])
        facts[at, 0] = cells.isna().sum()
        if whole and len(seen := cells.dropna().unique()) <= _MOST_LABELS:
            labels[at] = sorted(map(as_label, seen))
    for at in np.flatnonzero(_are_truths(data.X, places)) if whole else ():
        labels[at] = ["False", "True"]  # as a table writes them
    names, kinds = (
        np.array(data.feature_names, object)[places],
        np.where(is_number, NUMBER, CATEGORY),
    )
    table = PREDICTORS.of(names, kinds, facts[:, 0].astype(np.intp), *facts[:, 1:].T, labels)
    return table if whole else table.drop(columns=_FOR_NEW_TABLES.split())


def _are_truths(X: Matrix, places: Array) -> list[bool]:
    types = list(getattr(X, "dtypes", ()))
    return [str(types[place]).lower().startswith("bool") for place in places] if types else []


def _of_numbers(block: Floats, whole: bool) -> Floats:
    facts = np.full((block.shape[1], 5), np.nan)
    facts[:, 0] = np.isnan(block).sum(axis=0) if np.isnan(block.sum()) else 0
    if whole:
        frame = pd.DataFrame(block, copy=False)
        facts[:, 1:] = np.transpose([frame.mean(), frame.std(), frame.min(), frame.max()])
    return facts


def digests(X: Matrix) -> Array:
    """Of each row's predictors, in single precision, so that rounding does not hide a copy."""
    columns, found, start = Columns(X), np.zeros(X.shape[0], np.uint64), 0
    for block in columns.blocks(np.arange(X.shape[0])) if len(columns.numeric) else ():
        with np.errstate(over="ignore"):
            found += hashed(block.astype(np.float32).astype(np.float64), start)
        start += block.shape[1]
    for place in columns.text:
        codes, labels = pd.factorize(columns.cells(place))
        numbers = [zlib.crc32(as_label(one).encode(errors="replace")) for one in labels]
        found += hashed(np.array([*numbers, np.nan])[codes, None], columns.width + int(place))
    return found
