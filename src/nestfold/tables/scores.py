"""Read inner and outer scores that another tool produced."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nestfold.arrays import Array, Floats
from nestfold.errors import NestfoldError
from nestfold.tables.cells.missing import MISSING, without_zero_fraction
from nestfold.tables.cells.numbers import read_numbers
from nestfold.tables.cells.raw import RawTable
from nestfold.tables.cells.text import first_repeat
from nestfold.tables.loading import load_raw_table
from nestfold.tables.options import Reading, ReadOptions
from nestfold.wording import counted


@dataclass(frozen=True, eq=False)
class Scores:
    """A pair of scores for each outer split. `repeat` and `fold` are integers or text."""

    inner: Floats
    outer: Floats
    repeat: Array | None
    fold: Array | None
    notices: tuple[str, ...]


def read_scores(path: str | Path, options: ReadOptions | None = None) -> Scores:
    """Read the columns inner and outer, and repeat and fold where the file has them."""
    reading = Reading(options or ReadOptions(), ["inner", "outer"])
    raw = load_raw_table(path, reading)
    pair = [raw.columns[raw.resolve(name)] for name in reading.wanted]
    inner, outer = read_numbers(pair, reading).values()
    for column, values in zip(pair, (inner, outer), strict=True):
        column.refuse(
            np.isnan(values),
            "but every split needs both an inner and an outer score",
            "Fill it in. Leaving out a split that failed would bias the gap.",
        )
    repeat, fold = (_read_key(raw, name) for name in ("repeat", "fold"))
    if fold is not None:
        _check_splits(raw, repeat, fold)
    summary = f"Read {counted(len(inner), 'pair')} of scores from {raw.source.name}."
    return Scores(inner, outer, repeat, fold, (summary, *reading.notices))


def _read_key(raw: RawTable, name: str) -> Array | None:
    found = raw.names.find(name)
    if found is None:
        return None
    column = raw.columns[found]
    keys = [without_zero_fraction(text) for text in column.texts]
    column.refuse(
        [key in MISSING for key in keys], f"but every row needs its {name}", "Fill it in."
    )
    if all(key.isdecimal() and len(key) < 18 for key in keys):
        return np.array([int(key) for key in keys])
    return np.array(keys, dtype=object)


def _check_splits(raw: RawTable, repeat: Array | None, fold: Array) -> None:
    splits = [f"fold {one}" for one in fold]
    if repeat is not None:
        splits = [f"{split} of repeat {one}" for split, one in zip(splits, repeat, strict=True)]
    if twice := first_repeat(splits):
        raise NestfoldError(
            f"{raw.source.at(raw.lines[twice[1]])} gives {splits[twice[1]]} again, "
            f"after {raw.source.among([raw.lines[twice[0]]])}.",
            "Keep one row for each split, and tell repeats apart in a column named repeat.",
        )
