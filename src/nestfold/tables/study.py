"""Read the table of a study, deciding the kind of each column."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nestfold.arrays import Array, Floats
from nestfold.data import STRATIFY
from nestfold.errors import NestfoldError, Option, listing
from nestfold.tables.cells.dates import (
    holds_unparted_dates,
    looks_like_dates,
    names_few_periods,
    read_days,
)
from nestfold.tables.cells.labels import read_labels
from nestfold.tables.cells.missing import MISSING, is_missing_number, na_may_be_code
from nestfold.tables.cells.numbers import looks_numeric, read_numbers
from nestfold.tables.cells.numerals import is_number
from nestfold.tables.cells.raw import Column, RawTable
from nestfold.tables.limits import check_limit
from nestfold.tables.lists import listed_columns
from nestfold.tables.loading import load_raw_table
from nestfold.tables.options import Reading, ReadOptions
from nestfold.tables.recall import what_to_recall
from nestfold.tables.roles import Roles, check_complete, numeric_roles, read_roles, resolve_roles
from nestfold.tables.subgroups import as_levels, subgroup_columns
from nestfold.tables.table import (
    COVARIATES,
    ColumnFacts,
    Kind,
    StudyTable,
    Table,
    as_frame,
    as_target,
    as_values,
)
from nestfold.wording import counted

_CATEGORICAL, _NUMERIC = Option("categorical"), Option("numeric")
_MOST_LABELS = 50


def read_study_table(
    path: str | Path,
    roles: Roles,
    options: ReadOptions | None = None,
    quantities: Collection[str] = (),
) -> StudyTable:
    """Read a table as people save them. Columns without a role become predictors.

    `quantities` are the roles, of "target" and "time", that the study does arithmetic with.
    """
    reading = Reading(options or ReadOptions(), [roles.target], quantities=quantities)
    return _StudyReader(load_raw_table(path, reading), roles, reading).read()


class _StudyReader:
    def __init__(self, raw: RawTable, roles: Roles, reading: Reading) -> None:
        self.raw, self.roles, self.reading = raw, resolve_roles(raw, roles), reading
        self.categorical = set(listed_columns(raw, reading.options.categorical, _CATEGORICAL))
        self.numeric = reading.numeric
        self.numeric.update(listed_columns(raw, reading.options.numeric, _NUMERIC))
        if both := sorted(self.categorical & self.numeric):
            cause = (f"{listing(both)} cannot be both ", _CATEGORICAL, " and ", _NUMERIC, ".")
            raise NestfoldError(cause, "Choose one.")

    def read(self) -> StudyTable:
        target, named, n_read = self.roles.target, self.roles.named(), len(self.raw.lines)
        target_kind = self._drop_rows_without_outcome()
        kinds = self._choose_predictors()
        by = subgroup_columns(self.raw, self.roles.by)
        further = {name: self._subgroup_kind(name, cuts) for name, cuts in by.items()}
        covariates = self._covariate_kinds()
        if name := self.roles.stratify:
            further.setdefault(name, self._subgroup_kind(name, ()))
        values = self._convert(further | covariates | {target: target_kind, **kinds})
        self._check_totals([v for v in values.values() if v.dtype != object])
        found = read_roles(self.raw, named, values, self.reading)
        check_complete(self.raw, named, found)
        X = as_frame({name: values[name] for name in kinds})
        return Table(
            X=X,
            y=as_target(values[target]),
            **found,
            labels=self._labels(),
            subgroups={name: as_levels(name, values[name], cuts) for name, cuts in by.items()},
            per_row=self._per_row(values),
            roles=self.roles,
            lines=self.raw.lines,
            schema={
                "predictors": self._describe(kinds, values),
                "target": self._describe({target: target_kind}, values)[0],
                **what_to_recall(self.raw, self.reading),
                **self._covariate_facts(covariates, values),
            },
            notices=(*self._summary(kinds, X), *self.reading.notices),
            n_without_target=n_read - len(X),
            exclusions=self.raw.exclusions,
            target_coding=self.raw.columns[target].coding,
            names=self.raw.names,
        )

    def _covariate_kinds(self) -> dict[str, Kind]:
        roles, kinds = self.roles, dict[str, Kind]()
        for name in (one for own in roles.covariates().values() for one in own):
            labels = name in (roles.batch, roles.group)
            kinds[name] = "text" if labels else self._kind(self.raw.columns[name])
        return kinds

    def _covariate_facts(self, kinds: dict[str, Kind], values: dict[str, Array]) -> ColumnFacts:
        facts = {
            role: self._describe({name: kinds[name] for name in names}, values)
            for role, names in self.roles.covariates().items()
        }
        return {COVARIATES: facts} if facts else {}

    def _per_row(self, values: dict[str, Array]) -> dict[str, Any]:
        roles = self.roles.covariates() | {STRATIFY: (self.roles.stratify or "",)}
        return {
            role: as_values(role, as_frame({name: values[name] for name in names}))
            for role, names in roles.items()
            if all(names)
        }

    def _labels(self) -> dict[str, Array]:
        raw = self.raw
        names = dict.fromkeys(filter(None, [raw.id, raw.row_names, *self.roles.drop, *raw.aside]))
        return {
            name: np.array([None if t in MISSING else t for t in raw.columns[name].texts], object)
            for name in list(names)[:_MOST_LABELS]
        }

    def _kind(self, column: Column) -> Kind:
        if column.name in self.categorical:
            return "text"
        asked = column.name in self.numeric
        if not asked and looks_numeric(column):
            if self._holds_categories(column):
                return "text"
            return "date" if holds_unparted_dates(column) else "number"
        if looks_like_dates(column) and (asked or not names_few_periods(column)):
            return "date"
        return "number" if asked else "text"

    def _subgroup_kind(self, name: str, cuts: Sequence[float]) -> Kind:
        """Groups keep their names as written, in which 7 and 07 differ."""
        counts = name != self.roles.group and self._kind(self.raw.columns[name]) == "number"
        return "number" if counts or cuts else "text"

    def _holds_categories(self, column: Column) -> bool:
        """By the file's word. A target keeps its codes unless it has labels to call classes by."""
        if column.name == self.roles.target and (
            "target" in self.reading.quantities or not column.coding.labels
        ):
            return False
        return column.declares_categories

    def _drop_rows_without_outcome(self) -> Kind:
        """Done first, so that what such rows hold cannot upset other columns."""
        target = self.raw.columns[self.roles.target]
        kind: Kind = "number" if self.roles.event else self._kind(target)
        if kind == "date":
            raise NestfoldError(
                f"The target {target.name!r} holds dates.", "Use a duration or a class."
            )
        if kind == "text":
            markers = MISSING - {"NA"} if self._keeps_na(target) else MISSING
            lacking = np.array([text in markers for text in target.labelled.texts])
        elif target.name in self.numeric:
            lacking = np.array([not is_number(text) for text in target.texts])
        else:
            lacking = np.array([is_missing_number(text) for text in target.texts])
        what = repr(target.name)
        if self.roles.event:
            lacking |= [text in MISSING for text in self.raw.columns[self.roles.event].texts]
            what += f" or {self.roles.event!r}"
        if lacking.all():
            raise NestfoldError(f"No row has a value for {what}.", "Check the choice of target.")
        if lacking.any():
            places = self.raw.source.among(self.raw.lines[lacking])
            self.reading.tell(f"Dropped {counted(lacking.sum(), 'row')} with no {what}: {places}.")
            self.raw = self.raw.take(~lacking)
        return kind

    @cached_property
    def _na_means_missing(self) -> bool:
        """Whether the table has an NA that cannot be a code."""
        columns = self.raw.columns.values()
        return any((c.cells == "NA").any() and not na_may_be_code(c.texts) for c in columns)

    def _keeps_na(self, column: Column) -> bool:
        column = column.labelled
        # A file that declares its categories has another way to say that one is missing.
        if column.coding.categories and not all(map(is_number, set(column.texts) - MISSING)):
            return True
        if not na_may_be_code(column.texts):
            return False
        if column.name in self.categorical:
            return True
        if column.name == self.roles.target and not self._na_means_missing:
            gap, label = Option("missing", "NA"), Option("categorical", column.name)
            raise column.fault(
                column.texts.index("NA"),
                "which could be a class or a missing value",
                ("Give ", gap, ", or ", label, " to keep it as a class."),
            )
        return not self._na_means_missing

    def _choose_predictors(self) -> dict[str, Kind]:
        raw, kinds = self.raw, {}
        taken = {*self.roles.named().values(), *self.roles.drop, raw.id, *self.roles.outcomes}
        taken |= {*self.roles.confound, self.roles.batch}
        sifted = {exclusion.column for exclusion in raw.exclusions}
        unused: dict[str, list[str]] = {}
        for name, column in raw.columns.items():
            if name in taken:
                continue
            asked = name in self.numeric or name in self.categorical
            if name in raw.aside and not asked:
                reason = raw.aside[name]
            elif MISSING.issuperset(column.cells[:1]) and MISSING.issuperset(column.texts):
                reason = "as empty"
            elif name in sifted and len(set(column.texts)) == 1:
                reason = "as the same in every row that is left"
            elif (kind := self._kind(column)) == "date" and not asked:
                reason = "as dates, which --numeric would read as days"
            else:
                kinds[name] = kind
                continue
            unused.setdefault(reason, []).append(name)
        for reason, names in unused.items():
            self.reading.tell(f"Set aside {listing(names)} {reason}.")
        if not kinds:
            raise NestfoldError(
                f"{raw.source.name} has no column left to predict from.",
                " ".join([*self.reading.notices, "Add a predictor, or drop fewer columns."]),
            )
        return kinds

    def _convert(self, kinds: dict[str, Kind]) -> dict[str, Array]:
        columns = self.raw.columns
        numeric = [columns[name] for name, kind in kinds.items() if kind == "number"]
        numeric += numeric_roles(self.raw, self.roles.named(), self.reading)
        free = kinds.keys() - ({self.roles.target} if self.roles.event else set())
        values: dict[str, Array] = read_numbers(numeric, self.reading, self.numeric, free)
        for name, kind in kinds.items():
            column = columns[name]
            if kind == "date":
                values[name] = read_days(column, self.reading)
            elif kind == "text":
                remedy = ("If it names rows or holds free text, give ", Option("drop", name), ".")
                labels = set(column.texts) - MISSING
                check_limit(f"Column {name!r}", len(labels), "categories", remedy)
                values[name] = read_labels(column, self.reading, keep_na=self._keeps_na(column))
        return values

    def _check_totals(self, columns: list[Floats]) -> None:
        """A last row that sums the others gives itself away, whatever its label."""
        if not columns:
            return
        block = np.array(columns)
        above, last = np.nan_to_num(block[:, :-1]), block[:, -1]
        telling = (np.count_nonzero(above, axis=1) > 2) & (np.abs(last) > 0)
        sums = telling & np.isclose(above.sum(axis=1), last, rtol=1e-4, atol=0)
        if sums.sum() > max(1, telling.sum() / 2):
            raise NestfoldError(
                f"{self.raw.source.at(self.raw.lines[-1])} holds the sums of the rows above.",
                "Delete that row.",
            )

    def _describe(self, kinds: dict[str, Kind], values: dict[str, Array]) -> list[dict[str, Any]]:
        described: list[dict[str, Any]] = [{"name": n, "kind": k} for n, k in kinds.items()]
        for entry in described:
            if entry["kind"] == "text":
                entry["labels"] = sorted({v for v in values[entry["name"]] if isinstance(v, str)})
            elif entry["kind"] == "number":
                known = (column := values[entry["name"]])[~np.isnan(column)]
                entry |= {"range": [float(known.min()), float(known.max())]} if len(known) else {}
        total = sum(len(entry.get("labels", ())) for entry in described)
        check_limit(self.raw.source.name, total, "categories in all", "Drop columns of text.")
        return described

    def _summary(self, kinds: dict[str, Kind], X: pd.DataFrame) -> Iterator[str]:
        roles = {**self.roles.named(), "id": self.raw.id, "batch": self.roles.batch}
        named = ", ".join(f"{role} {name!r}" for role, name in roles.items() if name)
        yield f"Read {counted(len(X), 'row')} and {counted(len(kinds), 'predictor')}, with {named}."
        if text := [name for name, kind in kinds.items() if kind == "text"]:
            yield f"Read {counted(len(text), 'predictor')} as categories: {listing(text)}."
        if gaps := int(X.isna().to_numpy().sum()):
            yield f"The predictors have {counted(gaps, 'missing value')}."
        own = [name for name in kinds if self.raw.columns[name].samples is None]
        if own and any(column.samples is not None for column in self.raw.columns.values()):
            yield f"The sample sheet adds predictors, which --drop removes: {listing(own)}."
        for name in self.roles.confound:
            as_labels = self._covariate_kinds()[name] == "text"
            yield f"The confound {name!r} is read as {'categories' if as_labels else 'a number'}."
        if self.roles.stratify in kinds:
            yield f"{self.roles.stratify!r} balances the folds, and is a predictor unless dropped."
        if self.roles.drop:
            yield f"Dropped {listing(self.roles.drop)} as asked."
