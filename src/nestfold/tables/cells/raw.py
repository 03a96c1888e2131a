"""Cells before they have a type, and where in a file each came from.

A cell is text, or a number where the file stores one. An empty cell is "".
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nestfold.arrays import Array, Floats, Positions
from nestfold.errors import Message, NestfoldError, Option
from nestfold.tables.cells.numerals import parse_plain
from nestfold.tables.cells.text import Names, as_text


@dataclass(frozen=True)
class Source:
    """A file or a sheet, as messages name it."""

    name: str
    unit: str = "line"
    separator: str = ""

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

    @cached_property
    def texts(self) -> list[str]:
        """Each cell as clean text."""
        return [as_text(cell) for cell in self.cells]

    @cached_property
    def plain(self) -> tuple[Floats, str] | None:
        """Nearly all the columns of a wide table are plain numbers, which are parsed only once."""
        return parse_plain(self.cells.tolist())

    def take(self, rows: Array) -> "Column":
        """The same column with only some rows."""
        samples = None if self.samples is None else self.samples[rows]
        return Column(self.name, self.cells[rows], self.source, self.lines[rows], samples)

    def overwritten(self, rows: Array | list[bool], cell: str) -> "Column":
        return replace(self, cells=np.where(rows, cell, self.cells))

    def describe(self, row: int) -> str:
        """Where a cell is and what it holds, to start a sentence with."""
        text = self.texts[row]
        value = repr(text if len(text) <= 60 else text[:57] + "...") if text else "nothing"
        heading = self.name if self.samples is None else self.samples[row]
        return f"{self.source.at(self.lines[row])} has {value} in column {heading!r}"

    def fault(self, row: int, problem: str, remedy: Message) -> NestfoldError:
        """An error about one cell."""
        return NestfoldError(f"{self.describe(row)}, {problem}.", remedy)

    def refuse(self, wrong: Array | list[bool], problem: str, remedy: Message) -> None:
        """Raise that error about the first cell that is wrong, if any is."""
        if np.any(wrong):
            raise self.fault(int(np.argmax(wrong)), problem, remedy)


@dataclass(frozen=True)
class RawTable:
    """The table proper: named columns of equal length."""

    source: Source
    columns: dict[str, Column]
    lines: Positions
    unnamed: tuple[str, ...] = ()  # the names made up for columns that had none
    hint: Message = ""  # what to try if a column seems to be absent, to follow a sentence
    id: str | None = None

    @cached_property
    def names(self) -> Names:
        """The column names, for look-up."""
        return Names(self.columns, self.source.name)

    @property
    def row_names(self) -> str | None:
        """The first column, if it has no name."""
        first = next(iter(self.columns))
        return first if first in self.unnamed else None

    def resolve(self, typed: str, option: Option | None = None) -> str:
        """The name of the column that the user meant."""
        return self.names.resolve(typed, option, self.hint)

    def take(self, rows: Array) -> "RawTable":
        """The same table with only some rows."""
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])
