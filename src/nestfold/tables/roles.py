"""The columns that are not predictors."""

import re
from typing import Any

import numpy as np
import pandas as pd

from nestfold.arrays import Array, Floats
from nestfold.errors import NestfoldError
from nestfold.tables.cells import Column, Sheet
from nestfold.tables.dates import looks_like_dates, read_dates
from nestfold.tables.labels import read_events, read_groups
from nestfold.tables.options import ReadOptions, Roles

_YEAR_LAST = re.compile(r"[0-3]?\d[0-3]\d(19|20)\d\d")


def resolve_roles(sheet: Sheet, roles: Roles) -> Roles:
    """The roles under the file's own names, each column with one role at most."""
    named = {role: sheet.resolve(name, f"--{role}") for role, name in roles.named().items()}
    typed = (part for name in roles.drop for part in _listed(sheet, name))
    drop = tuple(dict.fromkeys(sheet.resolve(name, "--drop") for name in typed))
    taken: dict[str, str] = {}
    for role, name in [*named.items(), *(("drop", name) for name in drop)]:
        if taken.setdefault(name, role) != role:
            raise NestfoldError(
                f"Column {name!r} is given to both --{taken[name]} and --{role}.",
                "Give it one role. A column with a role is never a predictor.",
            )
    return Roles(**named, drop=drop)


def _listed(sheet: Sheet, typed: str) -> list[str]:
    """Commas part names, unless a column has them in its own."""
    parts = typed.split(",")
    return parts if not sheet.names.find(typed) and sheet.names.find(parts[0]) else [typed]


def numeric_roles(sheet: Sheet, named: dict[str, str]) -> list[Column]:
    """The weight and a time that is no date, which share the predictors' decimal mark."""
    columns = {role: sheet.columns[named[role]] for role in ("time", "weight") if role in named}
    return [c for role, c in columns.items() if role == "weight" or not looks_like_dates(c)]


def read_roles(
    sheet: Sheet,
    named: dict[str, str],
    numbers: dict[str, Floats],
    options: ReadOptions,
    notices: list[str],
) -> dict[str, Any]:
    """Every role but the target, by its name in `Table`."""
    column = {role: sheet.columns[name] for role, name in named.items()}
    found: dict[str, Any] = {}
    if "group" in named:
        found["groups"] = read_groups(column["group"], options.ignore_case, notices)
    if "event" in named:
        found["event"] = read_events(column["event"])
    if "time" in named:
        found["time"] = _read_time(column["time"], numbers, options, notices)
    if "weight" in named:
        found["weight"] = numbers[named["weight"]]
        _refuse(column["weight"], found["weight"] < 0, "a weight of zero or more")
    if name := sheet.id or row_names(sheet):
        found["ids"] = np.array(sheet.columns[name].texts, dtype=object)
    return found


def check_complete(sheet: Sheet, named: dict[str, str], found: dict[str, Any]) -> None:
    """Refuse a row that could not be placed in a fold or weighed."""
    for role, key in {"group": "groups", "time": "time", "weight": "weight"}.items():
        if role in named:
            _refuse(sheet.columns[named[role]], pd.isna(found[key]), f"a {role}")


def _read_time(
    column: Column, numbers: dict[str, Floats], options: ReadOptions, notices: list[str]
) -> Array:
    if column.name not in numbers:
        return read_dates(column, options.date_order, notices)
    if all(map(_YEAR_LAST.fullmatch, column.texts)):
        raise column.fault(
            0, "which as a number would not sort by date", "Write dates as 2024-01-31."
        )
    notices.append(f"Read the times in {column.name!r} as plain numbers.")
    return numbers[column.name]


def row_names(sheet: Sheet) -> str | None:
    """The first column, if it has no name."""
    first = next(iter(sheet.columns))
    return first if first in sheet.unnamed else None


def whole_if_possible(values: Floats) -> Array:
    """Whole numbers as integers, so that classes read as 0 and 1."""
    whole = (values == np.round(values)).all() and (np.abs(values) < 2**53).all()
    return values.astype(np.int64) if whole else values


def _refuse(column: Column, wrong: Array, need: str) -> None:
    if wrong.any():
        raise column.fault(
            wrong.argmax(), f"but every row needs {need}", "Correct it or delete the row."
        )
