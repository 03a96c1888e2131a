"""What a user can say about a table. This module loads no heavy library."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from nestfold.errors import NestfoldError, Option, suggest

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
DECIMALS = {"point": ".", "comma": ","}
DATE_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True)
class ReadOptions:
    """Answers to what a file leaves ambiguous. Most files need none."""

    sheet: str | None = None
    """The sheet of a workbook, by name or by number from 1."""
    encoding: str | None = None
    """The encoding of a text file, such as cp1250 or shift_jis."""
    separator: str | None = None
    """The field separator: comma, semicolon, tab, bar, space, or the character itself."""
    decimal: str | None = None
    """The decimal mark: point or comma."""
    header_row: int | None = None
    """The line that holds the column names, counted from 1."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """The order of day, month and year in dates such as 01/02/03."""
    missing: tuple[str, ...] = ()
    """Further values that mean missing: VALUE in every column, or COLUMN=VALUE in one."""
    exclude: tuple[str, ...] = ()
    """Rows to leave out, such as quality controls: COLUMN=VALUE, or COLUMN=VALUE,VALUE."""
    categorical: tuple[str, ...] = ()
    """Columns to read as categories, whatever they look like."""
    numeric: tuple[str, ...] = ()
    """Columns to read as numbers. Other values in them become missing, and dates become days."""
    ignore_case: bool | None = None
    """Whether labels that differ only in case, such as Yes and yes, are the same."""
    id: str | None = None
    """The column that names each row. It is not a predictor."""
    transpose: bool | None = None
    """The file has a column per sample, and a row for each feature and for the target."""
    samples: Path | None = None
    """A sample sheet. The data file then has a row per feature and a column per sample."""
    samples_sheet: str | None = None
    """The sheet that holds the samples, where the sample sheet is in a workbook."""

    def __post_init__(self) -> None:
        mark = self.separator_character
        if self.decimal not in (None, *DECIMALS, *DECIMALS.values()):
            raise _unusable("decimal", self.decimal, "Use point or comma.")
        if self.date_order not in (None, *DATE_ORDERS):
            raise _unusable("date_order", self.date_order, "Use dmy, mdy or ymd.")
        if self.header_row is not None and self.header_row < 1:
            raise _unusable("header_row", self.header_row, "Count from 1.")
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise _unusable("separator", mark, suggest(mark, SEPARATORS))

    @property
    def separator_character(self) -> str | None:
        """The separator, whether it was given by name or as itself."""
        if self.separator is None:
            return None
        return {**SEPARATORS, "\\t": "\t"}.get(self.separator, self.separator)


def _unusable(option: str, value: object, remedy: str) -> NestfoldError:
    return NestfoldError((Option(option), f" cannot be {value!r}."), remedy)


@dataclass(frozen=True)
class Reading:
    """What every stage of reading one table is given, and what it has to tell the user."""

    options: ReadOptions
    wanted: Collection[str]  # column names, which help to find the sheet and the header
    trained: ReadOptions = field(default_factory=ReadOptions)  # what training was told
    quantities: Collection[str] = ()  # the roles whose values the study does arithmetic with
    numeric: set[str] = field(default_factory=set)  # the columns asked for as numbers, once found
    marks: set[str] = field(default_factory=set)  # the decimal marks read so far, or in training
    notices: list[str] = field(default_factory=list)

    def tell(self, notice: str) -> None:
        self.notices.append(notice)
