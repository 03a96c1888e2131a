"""The columns that are not predictors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from nestfold.arrays import Floats
from nestfold.data import BATCH, CONFOUNDS
from nestfold.errors import NestfoldError, Option
from nestfold.tables.cells.dates import read_dates
from nestfold.tables.cells.events import read_events
from nestfold.tables.cells.labels import read_groups
from nestfold.tables.cells.raw import Column, RawTable
from nestfold.tables.cells.text import first_repeat
from nestfold.tables.lists import listed_columns, listed_names
from nestfold.tables.options import Reading
from nestfold.tables.times import check_numeric_times, time_is_numeric

_SINGLE = ("target", "group", "time", "event", "weight")
_MEND = "Correct it or delete the row."


@dataclass(frozen=True)
class Roles:
    """The columns that are not predictors, by name."""

    target: str
    group: str | None = None
    time: str | None = None
    event: str | None = None
    weight: str | None = None
    drop: tuple[str, ...] = ()
    by: tuple[str, ...] = ()  # as typed. These and `stratify` alone may be predictors too
    stratify: str | None = None
    confound: tuple[str, ...] = ()
    batch: str | None = None  # which may be a confound too
    outcomes: tuple[str, ...] = ()  # the targets of the study's other runs

    def named(self) -> dict[str, str]:
        """The column of each role that has one to itself."""
        return {role: name for role in _SINGLE if (name := getattr(self, role)) is not None}

    def covariates(self) -> dict[str, tuple[str, ...]]:
        """The columns that a model may need beside its predictors, by the name that it requests."""
        found = {CONFOUNDS: self.confound, BATCH: (self.batch,) if self.batch else ()}
        return {name: columns for name, columns in found.items() if columns}


def resolve_roles(raw: RawTable, roles: Roles) -> Roles:
    """The roles under the file's own names, each column with one role at most."""
    named = {role: raw.resolve(name, Option(role)) for role, name in roles.named().items()}
    drop = listed_columns(raw, roles.drop, Option("drop"))
    confound = listed_columns(raw, roles.confound, Option("confound"))
    batch = roles.batch and raw.resolve(roles.batch, Option("batch"))
    given = [*named.items(), *(("drop", name) for name in drop)]
    given += [("target", name) for name in roles.outcomes]
    # As the group or the time, one is checked against the folds, which gives the better reason.
    known = {"batch": [batch] if batch else [], "confound": [n for n in confound if n != batch]}
    given += [
        (role, name)
        for role, names in known.items()
        for name in names
        if name not in (named.get("group"), named.get("time"), *drop)
    ]
    if twice := first_repeat(name for _, name in given):
        (one, name), (other, _) = (given[place] for place in twice)
        raise NestfoldError(
            (f"Column {name!r} is given to both ", Option(one), " and ", Option(other), "."),
            "Give it one role. A column with a role is never a predictor.",
        )
    return replace(
        roles,
        **named,  # type: ignore[arg-type]
        drop=drop,
        by=tuple(listed_names(raw, roles.by)),
        stratify=roles.stratify and raw.resolve(roles.stratify, Option("stratify")),
        confound=confound,
        batch=batch,
    )


def numeric_roles(raw: RawTable, named: dict[str, str], reading: Reading) -> list[Column]:
    """The weight and a time that is no date, which share the predictors' decimal mark."""
    columns = {role: raw.columns[named[role]] for role in ("time", "weight") if role in named}
    return [c for role, c in columns.items() if role == "weight" or time_is_numeric(c, reading)]


def read_roles(
    raw: RawTable, named: dict[str, str], numbers: dict[str, Floats], reading: Reading
) -> dict[str, Any]:
    """Every role but the target, by its name in `Table`."""
    column = {role: raw.columns[name] for role, name in named.items()}
    found: dict[str, Any] = {}
    if "group" in named:
        found["groups"] = read_groups(column["group"], reading)
    if "event" in named:
        found["event"] = read_events(column["event"], reading)
    if "time" in named and named["time"] in numbers:
        check_numeric_times(column["time"], reading)
        found["time"] = numbers[named["time"]]
    elif "time" in named:
        found["time"] = read_dates(column["time"], reading)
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
