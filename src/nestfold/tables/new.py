"""Read a table to predict for, with the kinds that training recorded."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nestfold.arrays import Array
from nestfold.errors import Message, NestfoldError, Option, listing
from nestfold.tables.cells.dates import read_days
from nestfold.tables.cells.labels import match_labels, read_labels
from nestfold.tables.cells.missing import MISSING
from nestfold.tables.cells.numbers import looks_numeric, read_numbers
from nestfold.tables.cells.raw import RawTable
from nestfold.tables.cells.text import Names
from nestfold.tables.lists import listed_names
from nestfold.tables.loading import load_samples, without_unwanted
from nestfold.tables.options import Reading, ReadOptions
from nestfold.tables.recall import reading_after, with_training_codes
from nestfold.tables.roles import Roles, numeric_roles, read_roles
from nestfold.tables.subgroups import as_levels, subgroup_columns
from nestfold.tables.table import COVARIATES, ColumnFacts, NewTable, Table, as_frame, as_target
from nestfold.wording import counted


def read_new_table(
    path: str | Path,
    schema: ColumnFacts,
    roles: Roles,
    options: ReadOptions | None = None,
    *,
    optional_by: bool = False,
) -> NewTable:
    """Read every row, with the predictors under their training names and in that order.

    A role whose column is absent or empty is None. A missing value of a role is NaN (NaT
    among dates), and so is the target of a row whose event is missing. With `optional_by`,
    subgroups whose column is absent are left out.
    """
    predictors = [entry["name"] for entry in schema["predictors"]]
    reading = reading_after(schema, options or ReadOptions(), predictors)
    raw = with_training_codes(load_samples(path, reading), schema, reading)
    raw = without_unwanted(raw, reading, must_match=False)
    if raw.id is None and schema["id"] is not None:
        raw = replace(raw, id=raw.names.find(schema["id"]))
    beside = (entry["name"] for own in schema.get(COVARIATES, {}).values() for entry in own)
    are_covariates = predictors[0] in beside
    found = _find_predictors(raw, predictors, "column" if are_covariates else "predictor")
    named = _find_roles(raw, roles, set(found))
    entries = dict(zip(found, schema["predictors"], strict=True))
    if "target" in named:
        entries[named["target"]] = schema["target"]
    if "event" in named:
        event, time = raw.columns[named["event"]], raw.columns[named["target"]]
        unknown = [text in MISSING for text in event.texts]
        raw.columns[time.name] = time.overwritten(unknown, "")
        # Any code that the column has will do for a row with no time.
        raw.columns[event.name] = event.overwritten(unknown, event.texts[unknown.index(False)])

    numeric = [raw.columns[name] for name, entry in entries.items() if entry["kind"] == "number"]
    asked = [*schema["numeric"], *listed_names(raw, reading.options.numeric)]
    reading.numeric.update(raw.names.find(name) or name for name in asked)
    numeric += numeric_roles(raw, named, reading)
    values: dict[str, Array] = read_numbers(numeric, reading, reading.numeric)
    for name, entry in entries.items():
        column = raw.columns[name]
        if entry["kind"] == "date":
            values[name] = read_days(column, reading)
        elif entry["kind"] == "text":
            labelled = bool(schema.get("codings", {}).get(entry["name"], {}).get("labels"))
            known = set(entry["labels"])
            values[name] = match_labels(column, known, reading, trained_on_labels=labelled)

    by = _subgroups(raw, roles, named, values, reading, optional=optional_by)
    y = as_target(values[named["target"]]) if "target" in named else None
    outcome = "without" if y is None else "with"
    columns = f"both {roles.target!r} and {roles.event!r}" if roles.event else repr(roles.target)
    reading.notices.insert(0, f"Read {counted(len(raw.lines), 'row')}, {outcome} {columns}.")
    X = as_frame({known: values[name] for known, name in zip(predictors, found, strict=True)})
    if gaps := int(X.isna().to_numpy().sum()):
        lacking = f"Warning: There is no value in {counted(gaps, 'cell')} of "
        lacking += f"{listing(X.columns[X.isna().any()])}."
        reading.tell(
            lacking if are_covariates else f"The predictors have {counted(gaps, 'missing value')}."
        )
    if len(X) > 1 and len(empty := X.columns[X.isna().all()]):
        reading.tell(f"No row has a value for {listing(empty)}.")
    if strange := [e["name"] for e in schema["predictors"] if _out_of_range(e, X)]:
        reading.tell(
            f"Warning: Most values of {listing(strange)} lie far outside those of training. "
            "Check that the units are the same."
        )
    of_roles = read_roles(raw, named, values, reading)
    if "event" in named:
        of_roles["event"] &= np.logical_not(unknown)
    return Table(
        X=X,
        y=y,
        **of_roles,
        subgroups=by,
        roles=Roles(**dict[str, Any]({"target": roles.target} | named)),
        lines=raw.lines,
        schema=schema,
        notices=tuple(reading.notices),
        exclusions=raw.exclusions,
        positions=raw.positions,
        names=Names(predictors, "the model"),
    )


def other_columns(path: str | Path, roles: Roles, options: ReadOptions | None) -> list[str]:
    """Those without a role, for a model that knows its predictors only by their order."""
    raw = load_samples(path, Reading(options or ReadOptions(), ()))
    taken = {raw.id, *raw.aside, *map(raw.names.find, roles.named().values())}
    return [name for name in raw.columns if name not in taken]


def _subgroups(
    raw: RawTable,
    roles: Roles,
    named: dict[str, str],
    values: dict[str, Array],
    reading: Reading,
    *,
    optional: bool,
) -> dict[str, Any]:
    by, found = dict[str, list[float]](), {}
    for typed in roles.by:
        try:
            by |= subgroup_columns(raw, [typed])
        except NestfoldError:
            if not optional:
                raise
            reading.tell(f"The table lacks the column of the run's subgroups {typed!r}.")
    for name, cuts in by.items():
        column = raw.columns[name]
        if name in values:
            own = values[name]
        elif cuts or (
            name != named.get("group") and looks_numeric(column) and not column.declares_categories
        ):
            own = read_numbers([column], reading, reading.numeric)[name]
        else:
            own = read_labels(column, reading, keep_na=False)
        found[name] = as_levels(name, own, cuts)
    return found


def _out_of_range(entry: dict[str, Any], X: pd.DataFrame) -> bool:
    """Whether most values, and at least three, look as if they were in another unit."""
    if "range" not in entry:
        return False
    (low, high), values = entry["range"], X[entry["name"]].to_numpy()
    # Beyond the range by its own width, or under a third of the least of a positive quantity.
    floor = max(2 * low - high, low / 3) if low > 0 else 2 * low - high
    far = (values < floor) | (values > 2 * high - low)
    return bool(low < high and 2 * far.sum() > max(4, np.isfinite(values).sum()))


def _find_predictors(raw: RawTable, predictors: list[str], noun: str) -> list[str]:
    exact = raw.columns.keys() & predictors
    spare = Names((name for name in raw.columns if name not in exact), raw.source.name)
    found: dict[str, str] = {}
    absent = []
    for predictor in predictors:
        name = predictor if predictor in exact else spare.find(predictor)
        if name is None or found.setdefault(name, predictor) != predictor:
            absent.append(predictor)
    if absent:
        remedy: Message = ("Add or rename the columns.", raw.hint)
        if absent[0] in next(iter(raw.columns.values())).texts:
            give = ("Give ", Option("samples"), ", with a sheet that lists the ids, or ")
            remedy = ("Its features are in rows. ", give, Option("transpose", True), ".")
        raise NestfoldError(
            f"{raw.source.name} lacks {counted(len(absent), noun)} that the model needs: "
            f"{listing(absent)}.",
            remedy,
        )
    return list(found)


def _find_roles(raw: RawTable, roles: Roles, predictors: set[str]) -> dict[str, str]:
    """The roles that this table fills. A survival time needs its event, and the reverse."""
    named = {}
    for role, typed in roles.named().items():
        name = raw.names.find(typed)
        if name and name not in predictors and set(raw.columns[name].texts) - MISSING:
            named[role] = name
    if roles.event and not {"target", "event"} <= named.keys():
        return {role: name for role, name in named.items() if role not in ("target", "event")}
    return named
