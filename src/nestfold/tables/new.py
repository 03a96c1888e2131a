"""Read a table to predict for, with the kinds that training recorded."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nestfold.arrays import Array
from nestfold.errors import NestfoldError, listing
from nestfold.tables.cells import Column, Sheet
from nestfold.tables.dates import as_days, read_dates
from nestfold.tables.labels import match_labels
from nestfold.tables.loading import load_sheet
from nestfold.tables.missing import MISSING
from nestfold.tables.numbers import NumberReader
from nestfold.tables.options import ReadOptions, Roles
from nestfold.tables.roles import numeric_roles, read_roles, whole_if_possible
from nestfold.tables.table import NewTable, Schema, Table, as_frame
from nestfold.tables.text import Names
from nestfold.wording import counted


def read_new_table(
    path: str | Path, schema: Schema, roles: Roles, options: ReadOptions | None = None
) -> NewTable:
    """Read every row, with the predictors under their training names and in that order.

    A role whose column is absent or empty is None. A missing value of a role is NaN (NaT
    among dates), and so is the target of a row whose event is missing.
    """
    options, notices = options or ReadOptions(), list[str]()
    markers = tuple(dict.fromkeys([*schema["missing"], *options.missing]))
    predictors = [entry["name"] for entry in schema["predictors"]]
    sheet = load_sheet(path, replace(options, missing=markers), predictors, notices)
    if sheet.id is None and schema["id"] is not None:
        sheet = replace(sheet, id=sheet.names.find(schema["id"]))
    found = _find_predictors(sheet, predictors)
    named = _find_roles(sheet, roles, set(found))
    entries = dict(zip(found, schema["predictors"], strict=True))
    if "target" in named:
        entries[named["target"]] = schema["target"]
    if "event" in named:
        sheet = _blank_unknown_outcomes(sheet, named)

    numeric = [sheet.columns[name] for name, entry in entries.items() if entry["kind"] == "number"]
    lenient = [*schema["numeric"], *options.numeric]
    values: dict[str, Array] = NumberReader(options.decimal, notices).read(
        numeric + numeric_roles(sheet, named),
        lenient={match for name in lenient if (match := sheet.names.find(name))},
    )
    for name, entry in entries.items():
        column = sheet.columns[name]
        if entry["kind"] == "date":
            values[name] = as_days(read_dates(column, options.date_order, notices))
        elif entry["kind"] == "text":
            values[name] = match_labels(column, set(entry["labels"]), options.ignore_case, notices)

    y = values[named["target"]] if "target" in named else None
    outcome = "without" if y is None else "with"
    columns = f"both {roles.target!r} and {roles.event!r}" if roles.event else repr(roles.target)
    notices.insert(0, f"Read {counted(len(sheet.lines), 'row')}, {outcome} {columns}.")
    X = as_frame({known: values[name] for known, name in zip(predictors, found, strict=True)})
    if gaps := int(X.isna().to_numpy().sum()):
        notices.append(f"The predictors have {counted(gaps, 'missing value')}.")
    if len(X) > 1 and len(empty := X.columns[X.isna().all()]):
        notices.append(f"No row has a value for {listing(empty)}.")
    if strange := [e["name"] for e in schema["predictors"] if _out_of_range(e, X)]:
        notices.append(
            f"Warning: Most values of {listing(strange)} lie far outside those of training. "
            "Check that the units are the same."
        )
    return Table(
        X=X,
        y=y if y is None or y.dtype == object else whole_if_possible(y),
        **read_roles(sheet, named, values, options, notices),
        roles=Roles(**{"target": roles.target, **named}, drop=()),
        lines=sheet.lines,
        schema=schema,
        notices=tuple(notices),
        names=Names(predictors, "the model"),
    )


def _out_of_range(entry: dict[str, Any], X: pd.DataFrame) -> bool:
    """Whether most values, and at least three, look as if they were in another unit."""
    if "range" not in entry:
        return False
    (low, high), values = entry["range"], X[entry["name"]].to_numpy()
    # Beyond the range by its own width, or under a third of the least of a positive quantity.
    floor = max(2 * low - high, low / 3) if low > 0 else 2 * low - high
    far = (values < floor) | (values > 2 * high - low)
    return bool(low < high and 2 * far.sum() > max(4, np.isfinite(values).sum()))


def _find_predictors(sheet: Sheet, predictors: list[str]) -> list[str]:
    exact = sheet.columns.keys() & predictors
    spare = Names((name for name in sheet.columns if name not in exact), sheet.source.name)
    found: dict[str, str] = {}
    absent = []
    for predictor in predictors:
        name = predictor if predictor in exact else spare.find(predictor)
        if name is None or found.setdefault(name, predictor) != predictor:
            absent.append(predictor)
    if absent:
        remedy = f"Add or rename the columns. {sheet.hint}".strip()
        if absent[0] in next(iter(sheet.columns.values())).texts:
            remedy = "Its features are in rows. Give --samples, with a sheet that lists the ids."
        raise NestfoldError(
            f"{sheet.source.name} lacks {counted(len(absent), 'predictor')} that the model needs: "
            f"{listing(absent)}.",
            remedy,
        )
    return list(found)


def _find_roles(sheet: Sheet, roles: Roles, predictors: set[str]) -> dict[str, str]:
    """The roles that this table fills. A survival time needs its event, and the reverse."""
    named = {}
    for role, typed in roles.named().items():
        name = sheet.names.find(typed)
        if name and name not in predictors and set(sheet.columns[name].texts) - MISSING:
            named[role] = name
    if roles.event and not {"target", "event"} <= named.keys():
        return {role: name for role, name in named.items() if role not in ("target", "event")}
    return named


def _blank_unknown_outcomes(sheet: Sheet, named: dict[str, str]) -> Sheet:
    unknown = [text in MISSING for text in sheet.columns[named["event"]].texts]

    def filled(role: str, cell: str) -> Column:
        column = sheet.columns[named[role]]
        return replace(column, cells=np.where(unknown, cell, column.cells))

    outcome = {named["target"]: filled("target", ""), named["event"]: filled("event", "0")}
    return replace(sheet, columns={**sheet.columns, **outcome})
