"""Cells before they have a type, and where in a file each came from.

A cell is text, or a number where the file stores one. An empty cell is "".
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from nestfold.arrays import Array, Floats, Positions
from nestfold.errors import Message, NestfoldError, Option
from nestfold.tables.cells.coding import Coding
from nestfold.tables.cells.missing import is_missing_number
from nestfold.tables.cells.numerals import parse_plain
from nestfold.tables.cells.text import Names, as_text
from nestfold.wording import counted

ROW_NAMES = "as row names"


@dataclass(frozen=True)
class Source:
    """A file or a sheet, as messages name it."""

    name: str
    unit: str = "line"
    separator: str = ""
    decimal_point: bool = False  # by the rules of its format, so that 1.234 is in no doubt

    def at(self, line: int) -> str:
        """One place, to start a sentence with."""
        return f"{self.unit.capitalize()} {line} of {self.name}"

    def among(self, lines: Iterable[int]) -> str:
        """The first few of several places."""
        numbers = [str(line) for line in lines]
        rest = f" and {len(numbers) - 5:,} more" if len(numbers) > 5 else ""
        return f"{self.unit}{'s' * (len(numbers) > 1)} {', '.join(numbers[:5])}{rest}"


@dataclass(frozen=True)
class Sheet:
    """Every cell of a file, titles and footnotes included."""

    source: Source
    cells: Array
    lines: Positions
    widths: Positions | None = None  # fields on each line, where lines can differ
    header_line: int | None = None  # where the format fixes it
    may_omit_corner: bool = False  # R writes no name above its row names
    codings: Mapping[int, Coding] = field(default_factory=dict)  # by the column's position
    merged: Sequence[tuple[slice, slice]] = ()  # the rows and columns of each merged cell
    samples: "RawTable | None" = None  # where a matrix comes with its own sample sheet

    @cached_property
    def filled(self) -> Array:
        return np.asarray(self.cells != "")


@dataclass(frozen=True)
class Column:
    """The cells of one variable."""

    name: str
    cells: Array
    source: Source
    lines: Positions
    samples: Array | None = None  # where the variable is a row of its file
    coding: Coding = field(default_factory=Coding)

    @cached_property
    def texts(self) -> list[str]:
        """Each cell as clean text."""
        return [as_text(cell) for cell in self.cells]

    @cached_property
    def plain(self) -> tuple[Floats, str] | None:
        """Nearly all the columns of a wide table are plain numbers, which are parsed only once."""
        return parse_plain(self.cells.tolist())

    @cached_property
    def labelled(self) -> "Column":
        """The same column with the file's labels in place of their codes."""
        if not self.coding.labels:
            return self
        cells = [self.coding.label(text) or text for text in self.texts]
        return replace(self, cells=np.array(cells, dtype=object), coding=Coding(categories=True))

    @property
    def declares_categories(self) -> bool:
        """Whether the file says so, or labels every value. A scale has labels only at its ends."""
        if self.coding.categories or not self.coding.labels:
            return self.coding.categories
        return all(self.coding.label(text) or is_missing_number(text) for text in set(self.texts))

    @property
    def spellings(self) -> set[str]:
        """Every way in which a user may name one of its values."""
        return {*self.texts, *self.labelled.texts}

    def holds(self, values: Set[str]) -> list[bool]:
        """Which cells have one of the values: as their label, or else as their code."""
        texts = self.texts if values.isdisjoint(self.labelled.texts) else self.labelled.texts
        return [text in values for text in texts]

    def take(self, rows: Array) -> "Column":
        """The same column with only some rows."""
        samples = None if self.samples is None else self.samples[rows]
        return replace(self, cells=self.cells[rows], lines=self.lines[rows], samples=samples)

    def overwritten(self, rows: Array | list[bool], cell: str) -> "Column":
        return replace(self, cells=np.where(rows, cell, self.cells))

    def describe(self, row: int) -> str:
        """Where a cell is and what it holds, to start a sentence with."""
        text = self.texts[row]
        value = repr(text if len(text) <= 60 else text[:57] + "...") if text else "nothing"
        place = self.source.at(self.lines[row])
        if self.samples is None:
            return f"{place} has {value} in column {self.name!r}"
        return f"{place} has {value} in column {self.samples[row]!r}, for {self.name!r}"

    def fault(self, row: int, problem: str, remedy: Message) -> NestfoldError:
        """An error about one cell."""
        return NestfoldError(f"{self.describe(row)}, {problem}.", remedy)

    def refuse(self, wrong: Array | list[bool], problem: str, remedy: Message) -> None:
        """Raise that error about the first cell that is wrong, if any is."""
        if np.any(wrong):
            raise self.fault(int(np.argmax(wrong)), problem, remedy)


@dataclass(frozen=True)
class Exclusion:
    """Rows that were left out for one value of a column."""

    column: str
    value: str
    count: int

    @property
    def rule(self) -> str:
        return f"{self.column}={self.value}"

    @property
    def condition(self) -> str:
        return f"{self.column!r} is {repr(self.value) if self.value else 'missing'}"

    def __str__(self) -> str:
        return f"{counted(self.count, 'row')} where {self.condition}"


@dataclass(frozen=True)
class RawTable:
    """The table proper: named columns of equal length."""

    source: Source
    columns: dict[str, Column]
    lines: Positions
    aside: Mapping[str, str] = field(default_factory=dict)  # why each is no predictor, unless asked
    hint: Message = ""  # what to try if a column seems to be absent, to follow a sentence
    id: str | None = None
    markers: tuple[str, ...] = ()  # of missing values, one by one
    exclusions: tuple[Exclusion, ...] = ()
    positions: Positions | None = None  # of the rows that those left, among all

    @cached_property
    def names(self) -> Names:
        """The column names, for look-up."""
        return Names(self.columns, self.source.name)

    @property
    def row_names(self) -> str | None:
        """The first column, if it names the rows."""
        first = next(iter(self.columns))
        return first if self.aside.get(first) == ROW_NAMES else None

    def resolve(self, typed: str, option: Option | None = None) -> str:
        """The name of the column that the user meant."""
        return self.names.resolve(typed, option, self.hint)

    def take(self, rows: Array) -> "RawTable":
        """The same table with only some rows."""
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])
