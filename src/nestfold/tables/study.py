"""Read the table of a study, deciding the kind of each column."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from nestfold.arrays import Array, Floats
from nestfold.errors import NestfoldError, listing
from nestfold.tables.cells.dates import as_days, looks_like_dates, read_dates
from nestfold.tables.cells.labels import read_labels
from nestfold.tables.cells.missing import (
    MISSING,
    is_missing_number,
    na_may_be_code,
    writes_na_for_missing,
)
from nestfold.tables.cells.numbers import NumberReader
from nestfold.tables.cells.numerals import is_number
from nestfold.tables.limits import check_limit
from nestfold.tables.loading import load_raw_table
from nestfold.tables.options import ReadOptions
from nestfold.tables.raw import Column, RawTable
from nestfold.tables.roles import (
    Roles,
    check_complete,
    numeric_roles,
    read_roles,
    resolve_roles,
    row_names,
    whole_if_possible,
)
from nestfold.tables.table import StudyTable, Table, as_frame
from nestfold.wording import counted


def read_study_table(
    path: str | Path, roles: Roles, options: ReadOptions | None = None
) -> StudyTable:
    """Read a table as people save them. Columns without a role become predictors."""
    options, notices = options or ReadOptions(), list[str]()
    raw = load_raw_table(path, options, [roles.target], notices)
    return _StudyReader(raw, resolve_roles(raw, roles), options, notices).read()


class _StudyReader:
    def __init__(
        self, raw: RawTable, roles: Roles, options: ReadOptions, notices: list[str]
    ) -> None:
        self.raw, self.roles, self.options, self.notices = raw, roles, options, notices
        self.n_without_target = 0
        self.numbers = NumberReader(options.decimal, notices)
        self.categorical = {raw.resolve(name, "--categorical") for name in options.categorical}
        self.numeric = {raw.resolve(name, "--numeric") for name in options.numeric}
        if both := self.categorical & self.numeric:
            raise NestfoldError(
                f"{listing(sorted(both))} cannot be both --categorical and --numeric.",
                "Choose one.",
            )

    def read(self) -> StudyTable:
        target, named = self.roles.target, self.roles.named()
        target_kind = self._drop_rows_without_outcome()
        kinds = self._choose_predictors()
        values = self._convert({target: target_kind, **kinds})
        self._check_totals([v for v in values.values() if v.dtype != object])
        found = read_roles(self.raw, named, values, self.options, self.notices)
        check_complete(self.raw, named, found)
        X = as_frame({name: values[name] for name in kinds})
        self._summarise(kinds, empty=int(X.isna().to_numpy().sum()))
        return Table(
            X=X,
            y=values[target] if target_kind == "text" else whole_if_possible(values[target]),
            **found,
            roles=self.roles,
            lines=self.raw.lines,
            schema={
                "predictors": self._describe(kinds, values),
                "target": self._describe({target: target_kind}, values)[0],
                "missing": list(self.options.missing),
                "numeric": sorted(self.numeric),
                "id": self.raw.id,
            },
            notices=tuple(self.notices),
            n_without_target=self.n_without_target,
            names=self.raw.names,
        )

    def _kind(self, column: Column, numbers: NumberReader) -> str:
        if column.name in self.categorical:
            return "text"
        if column.name in self.numeric:
            return "date" if looks_like_dates(column) else "number"
        if numbers.looks_numeric(column):
            return "number"
        return "date" if looks_like_dates(column) else "text"

    def _drop_rows_without_outcome(self) -> str:
        """Done first, so that what such rows hold cannot upset other columns."""
        target = self.raw.columns[self.roles.target]
        probe = NumberReader(self.options.decimal, [])
        kind = "number" if self.roles.event else self._kind(target, probe)
        if kind == "date":
            raise NestfoldError(
                f"The target {target.name!r} holds dates.", "Use a duration or a class."
            )
        if kind == "text":
            markers = MISSING - {"NA"} if self._keeps_na(target) else MISSING
            lacking = np.array([text in markers for text in target.texts])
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
            self.notices.append(
                f"Dropped {counted(lacking.sum(), 'row')} with no {what}: {places}."
            )
            self.raw, self.n_without_target = self.raw.take(~lacking), int(lacking.sum())
        return kind

    @cached_property
    def _na_means_missing(self) -> bool:
        return writes_na_for_missing(self.raw)

    def _keeps_na(self, column: Column) -> bool:
        if not na_may_be_code(column):
            return False
        if column.name in self.categorical:
            return True
        if column.name == self.roles.target and not self._na_means_missing:
            raise column.fault(
                column.texts.index("NA"),
                "which could be a class or a missing value",
                f"Give --missing NA, or {column.flag('categorical')} to keep it as a class.",
            )
        return not self._na_means_missing

    def _choose_predictors(self) -> dict[str, str]:
        raw, kinds = self.raw, {}
        taken = {*self.roles.named().values(), *self.roles.drop, raw.id}
        aside: dict[str, list[str]] = {}
        for name, column in raw.columns.items():
            if name in taken:
                continue
            asked = name in self.numeric or name in self.categorical
            if name in raw.unnamed and not asked:
                reason = "as row names" if name == row_names(raw) else "for having no name"
            elif MISSING.issuperset(column.cells[:1]) and MISSING.issuperset(column.texts):
                reason = "as empty"
            elif (kind := self._kind(column, self.numbers)) == "date" and not asked:
                reason = "as dates, which --numeric would read as days"
            else:
                kinds[name] = kind
                continue
            aside.setdefault(reason, []).append(name)
        self.notices += [f"Set aside {listing(names)} {why}." for why, names in aside.items()]
        if not kinds:
            raise NestfoldError(
                f"{raw.source.name} has no column left to predict from.",
                " ".join([*self.notices, "Add a predictor, or drop fewer columns."]),
            )
        return kinds

    def _convert(self, kinds: dict[str, str]) -> dict[str, Array]:
        columns = self.raw.columns
        numeric = [columns[name] for name, kind in kinds.items() if kind == "number"]
        numeric += numeric_roles(self.raw, self.roles.named())
        free = kinds.keys() - ({self.roles.target} if self.roles.event else set())
        values: dict[str, Array] = self.numbers.read(numeric, lenient=self.numeric, optional=free)
        for name, kind in kinds.items():
            column = columns[name]
            if kind == "date":
                values[name] = as_days(read_dates(column, self.options.date_order, self.notices))
            elif kind == "text":
                remedy = f"If it names rows or holds free text, give {column.flag('drop')}."
                labels = set(column.texts) - MISSING
                check_limit(f"Column {name!r}", len(labels), "categories", remedy)
                values[name] = read_labels(
                    column, self.options.ignore_case, self.notices, keep_na=self._keeps_na(column)
                )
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

    def _describe(self, kinds: dict[str, str], values: dict[str, Array]) -> list[dict[str, Any]]:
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

    def _summarise(self, kinds: dict[str, str], empty: int) -> None:
        raw = self.raw
        roles = {**self.roles.named(), **({"id": raw.id} if raw.id else {})}
        lead = [
            f"Read {counted(len(raw.lines), 'row')} and {counted(len(kinds), 'predictor')}, with "
            + ", ".join(f"{role} {name!r}" for role, name in roles.items())
            + "."
        ]
        if text := [name for name, kind in kinds.items() if kind == "text"]:
            lead.append(f"Read {counted(len(text), 'predictor')} as categories: {listing(text)}.")
        if empty:
            lead.append(f"The predictors have {counted(empty, 'missing value')}.")
        if self.options.samples and (
            own := [name for name in kinds if raw.columns[name].samples is None]
        ):
            lead.append(f"The sample sheet adds predictors, which --drop removes: {listing(own)}.")
        if self.roles.drop:
            lead.append(f"Dropped {listing(self.roles.drop)} as asked.")
        self.notices[:0] = lead
