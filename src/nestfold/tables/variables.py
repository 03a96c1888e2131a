"""The cells of a table as named variables, which are its columns or else its rows."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from nestfold.arrays import Array, Positions
from nestfold.errors import Message, NestfoldError, Option
from nestfold.tables.cells.coding import Coding
from nestfold.tables.cells.numerals import is_number
from nestfold.tables.cells.raw import ROW_NAMES, Column, RawTable, Sheet, Source
from nestfold.tables.cells.text import as_text, first_repeat, folded, holds_any
from nestfold.tables.options import Reading

_UNCODED = Coding()
_MADE_UP_NAME = re.compile(r"Unnamed: \d+|\.\.\.\d+")  # from pandas and from readr


def names_run_down(sheet: Sheet, names: Collection[str]) -> bool:
    """Whether the first column holds more of the names than any row near the top."""
    wanted = set(map(folded, names))
    first = sheet.cells[np.arange(len(sheet.cells)), sheet.filled.argmax(axis=1)]
    down, *across = (
        len(wanted.intersection(map(folded, one))) for one in [first, *sheet.cells[:30]]
    )
    return down > max(across, default=0) or (down == 1 and not holds_any(sheet.cells[0], names))


def from_columns(sheet: Sheet, cells: Array, lines: Positions, reading: Reading) -> RawTable:
    source, hint = sheet.source, list[Message]()
    if lines[0]:
        hint += (
            f" If the names are not on {source.unit} {lines[0]}, give ",
            Option("header_row"),
            ".",
        )
    # A row of classes that was taken for the names repeats them.
    start = 0 if first_repeat(filter(None, cells[0])) else 1
    if holds_any(cells[start:200, 0], reading.wanted):
        hint += " If each sample is a column, give ", Option("transpose", True), "."
    places = np.arange(1, cells.shape[1] + 1)
    names, aside = _names(cells.T, Source(source.name, "column"), places, tuple(hint))
    values, lines = cells[1:].T, lines[1:]
    columns = {
        name: Column(name, values[i], source, lines, coding=sheet.codings.get(i, _UNCODED))
        for i, name in names.items()
    }
    return RawTable(source, columns, lines, aside, tuple(hint))


def from_rows(source: Source, cells: Array, lines: Positions, reading: Reading) -> RawTable:
    """A variable from each row. The first names the samples, unless it looks like data."""
    used = np.flatnonzero((cells != "").any(axis=0))
    hint = " With ", Option("transpose", True), ", the names must be in the first column."
    if len(used) < 2:
        remedy = "Check the file, or name its ", Option("separator"), "."
        raise NestfoldError(f"{source.name} has only one column.", remedy)
    cells = cells[:, used]
    names, aside = _names(cells, source, lines, hint)
    top = [as_text(cell) for cell in cells[0, 1:]]
    if 0 in names and _are_names(top) and not holds_any([names[0]], reading.wanted):
        aside[names[0]] = ROW_NAMES
    headings = np.array(top if aside.get(names.get(0, "")) else (used[1:] + 1).tolist(), object)
    columns = {
        name: Column(name, cells[i, 1:], source, np.full(len(top), lines[i]), headings)
        for i, name in names.items()
    }
    reading.tell(f"Read {source.name} with a column per sample.")
    return RawTable(replace(source, unit="column"), columns, used[1:] + 1, aside, hint)


def _are_names(texts: list[str]) -> bool:
    """Quality controls may share a name, but numbered samples never share a number."""
    if all(map(is_number, filter(None, texts))):
        return "".join(texts).isdecimal() and not first_repeat(texts)
    return 2 * len(set(texts)) > len(texts)


def _names(
    variables: Array, source: Source, places: Positions, hint: Message
) -> tuple[dict[int, str], dict[str, str]]:
    """The name that each variable starts with, and why to set aside those that have none."""
    names, aside = {}, {}
    for i, name in enumerate(map(as_text, variables[:, 0])):
        if name and not _MADE_UP_NAME.fullmatch(name):
            names[i] = name
        elif (variables[i, 1:] != "").any():
            reason = "for having no name" if names else ROW_NAMES
            names[i] = f"{source.unit} {places[i]}"
            aside[names[i]] = reason
    if twice := first_repeat(names.values()):
        first, second = (list(names)[place] for place in twice)
        raise NestfoldError(
            f"{source.unit.capitalize()}s {places[first]} and {places[second]} of {source.name} "
            f"are both named {names[first]!r}.",
            ("Rename or delete one.", hint),
        )
    return names, aside
