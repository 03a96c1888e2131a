"""Read inner and outer scores that another tool produced."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nestfold.arrays import Array, Floats, Positions
from nestfold.errors import NestfoldError
from nestfold.tables.cells.missing import MISSING, without_zero_fraction
from nestfold.tables.cells.numbers import NumberReader
from nestfold.tables.loading import load_raw_table
from nestfold.tables.options import ReadOptions
from nestfold.tables.raw import Column, RawTable
from nestfold.wording import counted


@dataclass(frozen=True, eq=False)
class Scores:
    """A pair of scores for each outer split. `repeat` and `fold` are integers or text."""

    inner: Floats
    outer: Floats
    repeat: Array | None
    fold: Array | None
    lines: Positions
    notices: tuple[str, ...]


def read_scores(path: str | Path, options: ReadOptions | None = None) -> Scores:
    """Read the columns inner and outer, and repeat and fold where the file has them."""
    options, notices = options or ReadOptions(), list[str]()
    raw = load_raw_table(path, options, ["inner", "outer"], notices)
    pair = [raw.columns[raw.resolve(name)] for name in ("inner", "outer")]
    inner, outer = NumberReader(options.decimal, notices).read(pair).values()
    for column, values in zip(pair, (inner, outer), strict=True):
        if np.isnan(values).any():
            raise column.fault(
                np.isnan(values).argmax(),
                "but every split needs both an inner and an outer score",
                "Fill it in. Leaving out a split that failed would bias the gap.",
            )
    repeat, fold = (_read_key(raw, name) for name in ("repeat", "fold"))
    if fold is not None:
        _check_splits(raw, repeat, fold)
    notices.insert(0, f"Read {counted(len(inner), 'pair')} of scores from {raw.source.name}.")
    return Scores(inner, outer, repeat, fold, raw.lines, tuple(notices))


def _read_key(raw: RawTable, name: str) -> Array | None:
    found = raw.names.find(name)
    if found is None:
        return None
    column: Column = raw.columns[found]
    keys = [without_zero_fraction(text) for text in column.texts]
    for row, key in enumerate(keys):
        if key in MISSING:
            raise column.fault(row, f"but every row needs its {name}", "Fill it in.")
    if all(key.isdecimal() and len(key) < 18 for key in keys):
        return np.array([int(key) for key in keys])
    return np.array(keys, dtype=object)


def _check_splits(raw: RawTable, repeat: Array | None, fold: Array) -> None:
    first: dict[str, int] = {}
    for row, line in enumerate(raw.lines):
        split = f"fold {fold[row]}" + ("" if repeat is None else f" of repeat {repeat[row]}")
        if first.setdefault(split, line) != line:
            raise NestfoldError(
                f"{raw.source.at(line)} gives {split} again, "
                f"after {raw.source.among([first[split]])}.",
                "Keep one row for each split, and tell repeats apart in a column named repeat.",
            )
