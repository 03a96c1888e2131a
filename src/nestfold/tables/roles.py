"""The columns that are not predictors."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nestfold.arrays import Array, Floats
from nestfold.errors import NestfoldError, Option
from nestfold.tables.cells.dates import looks_like_dates, read_dates
from nestfold.tables.cells.labels import read_events, read_groups
from nestfold.tables.cells.raw import Column, RawTable
from nestfold.tables.cells.text import first_repeat
from nestfold.tables.options import Reading

_MEND = "Correct it or delete the row."
_YEAR_LAST = re.compile(r"[0-3]?\d[0-3]\d(19|20)\d\d")


@dataclass(frozen=True)
class Roles:
    """The columns that are not predictors, by name."""

    target: str
    group: str | None = None
    time: str | None = None
    event: str | None = None
    weight: str | None = None
    drop: tuple[str, ...] = ()

    def named(self) -> dict[str, str]:
        """The column of each role that has one."""
        return {role: name for role, name in vars(self).items() if isinstance(name, str)}


def resolve_roles(raw: RawTable, roles: Roles) -> Roles:
    """The roles under the file's own names, each column with one role at most."""
    named = {role: raw.resolve(name, Option(role)) for role, name in roles.named().items()}
    typed = (part for name in roles.drop for part in _listed(raw, name))
    drop = tuple(dict.fromkeys(raw.resolve(name, Option("drop")) for name in typed))
    given = [*named.items(), *(("drop", name) for name in drop)]
    if twice := first_repeat(name for _, name in given):
        (one, name), (other, _) = (given[place] for place in twice)
        raise NestfoldError(
            (f"Column {name!r} is given to both ", Option(one), " and ", Option(other), "."),
            "Give it one role. A column with a role is never a predictor.",
        )
    return Roles(**named, drop=drop)


def _listed(raw: RawTable, typed: str) -> list[str]:
    """Commas part names, unless a column has them in its own."""
    parts = typed.split(",")
    return parts if not raw.names.find(typed) and raw.names.find(parts[0]) else [typed]


def numeric_roles(raw: RawTable, named: dict[str, str]) -> list[Column]:
    """The weight and a time that is no date, which share the predictors' decimal mark."""
    columns = {role: raw.columns[named[role]] for role in ("time", "weight") if role in named}
    return [c for role, c in columns.items() if role == "weight" or not looks_like_dates(c)]


def read_roles(
    raw: RawTable, named: dict[str, str], numbers: dict[str, Floats], reading: Reading
) -> dict[str, Any]:
    """Every role but the target, by its name in `Table`."""
    column = {role: raw.columns[name] for role, name in named.items()}
    found: dict[str, Any] = {}
    if "group" in named:
        found["groups"] = read_groups(column["group"], reading)
    if "event" in named:
        found["event"] = read_events(column["event"])
    if "time" in named:
        found["time"] = _read_time(column["time"], numbers, reading)
    if "weight" in named:
        found["weight"] = numbers[named["weight"]]
        problem = "but every row needs a weight of zero or more"
        column["weight"].refuse(found["weight"] < 0, problem, _MEND)
    if name := raw.id or raw.row_names:
        found["ids"] = np.array(raw.columns[name].texts, dtype=object)
    return found


def check_complete(raw: RawTable, named: dict[str, str], found: dict[str, Any]) -> None:
    """Refuse a row that could not be placed in a fold or weighed."""
    for role, key in {"group": "groups", "time": "time", "weight": "weight"}.items():
        if role in named:
            problem = f"but every row needs a {role}"
            raw.columns[named[role]].refuse(pd.isna(found[key]), problem, _MEND)


def _read_time(column: Column, numbers: dict[str, Floats], reading: Reading) -> Array:
    if column.name not in numbers:
        return read_dates(column, reading)
    if all(map(_YEAR_LAST.fullmatch, column.texts)):
        problem = "which as a number would not sort by date"
        raise column.fault(0, problem, "Write dates as 2024-01-31.")
    reading.tell(f"Read the times in {column.name!r} as plain numbers.")
    return numbers[column.name]
