"""Rows that the user leaves out, such as quality controls."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nestfold.errors import NestfoldError, Option, listing, suggest
from nestfold.tables.cells.labels import CASE_REMEDY, without_slips
from nestfold.tables.cells.missing import MISSING
from nestfold.tables.cells.numerals import spellings_of
from nestfold.tables.cells.raw import Column, Exclusion, RawTable
from nestfold.tables.cells.text import as_text
from nestfold.tables.lists import column_and_value, parted
from nestfold.tables.options import Reading
from nestfold.wording import counted

_EXCLUDE, _NONE = Option("exclude"), "none"


def exclude_rows(raw: RawTable, reading: Reading, *, must_match: bool) -> RawTable:
    """Done before any column is read, so that what such rows hold cannot upset one."""
    given = [rule for typed in reading.options.exclude for rule in _rules(raw, typed)]
    inherited = [column_and_value(raw, rule) for rule in reading.trained.exclude]
    kept, exclusions = np.ones(len(raw.lines), dtype=bool), []
    for name, value in dict.fromkeys(given if (None, _NONE) in given else [*inherited, *given]):
        if name is None:
            continue
        column = raw.columns[name]
        hits = np.array(_matches(column, as_text(value), reading))
        if must_match and not hits.any():
            raise NestfoldError(
                (f"No row has {value!r} in {name!r}, so ", _EXCLUDE, " would leave none out."),
                suggest(value, sorted(set(column.labelled.texts) - {""})),
            )
        exclusions.append(Exclusion(name, as_text(value), int((hits & kept).sum())))
        as_before = "" if (name, value) in given else ", as in training (--exclude none keeps them)"
        places = f": {raw.source.among(raw.lines[hits & kept])}" if exclusions[-1].count else ""
        reading.tell(f"Excluded {exclusions[-1]}{as_before}{places}.")
        kept &= ~hits
    if not kept.any():
        rules = listing(one.rule for one in exclusions)
        raise NestfoldError(
            f"All {counted(len(kept), 'row')} of {raw.source.name} are excluded, by {rules}.",
            ("Give ", Option("exclude", _NONE), " to keep them.")
            if inherited
            else "Exclude fewer.",
        )
    raw = raw if kept.all() else raw.take(kept)
    for one in exclusions:
        left = set(raw.columns[one.column].labelled.texts)
        if alike := sorted(text for text in left if without_slips(text) == one.value):
            reading.tell(
                f"Warning: Rows with {listing(alike)} in {one.column!r} were not excluded."
            )
    return replace(raw, exclusions=tuple(exclusions), positions=np.flatnonzero(kept))


def _rules(raw: RawTable, typed: str) -> Iterator[tuple[str | None, str]]:
    """In type=QC,blank the second value is for the same column."""
    column = None

    def is_whole(rule: str) -> bool:
        name, value = column_and_value(raw, rule)
        name = name or column
        return name is not None and ("," not in value or _is_in(raw.columns[name], value))

    for rule in parted(typed, is_whole):
        name, value = column_and_value(raw, rule)
        if name is None and "=" in rule and not (column and _is_in(raw.columns[column], rule)):
            raw.resolve(rule.partition("=")[0], _EXCLUDE)
        column = name or column
        if column is None and rule != _NONE:
            example = "Write it as ", Option("exclude", "type=QC"), ". "
            raise NestfoldError(
                (_EXCLUDE, f" takes a column and a value, not {rule!r}."),
                (example, Option("drop"), " is for columns."),
            )
        yield column, value


def _is_in(column: Column, value: str) -> bool:
    return as_text(value).casefold() in map(str.casefold, column.spellings)


def _matches(column: Column, value: str, reading: Reading) -> list[bool]:
    if not value:
        return column.holds(MISSING)
    ignore_case = reading.options.ignore_case
    cases = {text for text in column.spellings if text.casefold() == value.casefold()}
    if len(cases) > 1 and ignore_case is None:
        raise NestfoldError(f"Column {column.name!r} holds {listing(sorted(cases))}.", CASE_REMEDY)
    same, doubtful = spellings_of(value, column.spellings)
    return column.holds(same.union(() if ignore_case is False else cases) or set(doubtful))
