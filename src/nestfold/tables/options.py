"""What a user can say about a table. This module loads no heavy library."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nestfold.errors import NestfoldError, suggest

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
DECIMALS = {"point": ".", "comma": ","}
DATE_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True)
class Roles:
    """The columns that are not predictors, as the user typed their names."""

    target: str
    group: str | None = None
    time: str | None = None
    event: str | None = None
    weight: str | None = None
    drop: tuple[str, ...] = ()

    def named(self) -> dict[str, str]:
        """The column of each role that has one."""
        return {role: name for role, name in vars(self).items() if isinstance(name, str)}


@dataclass(frozen=True)
class ReadOptions:
    """Settings that settle what a file leaves ambiguous. Most files need none.

    Parameters
    ----------
    sheet
        The sheet of a workbook, by name or by number from 1.
    encoding
        The encoding of a text file, such as cp1250 or shift_jis.
    separator
        The field separator: comma, semicolon, tab, bar, space, or the character itself.
    decimal
        The decimal mark: point or comma.
    header_row
        The line that holds the column names, counted from 1.
    date_order
        The order of day, month and year in dates such as 01/02/03.
    missing
        A further value that means missing: VALUE in every column, or COLUMN=VALUE in one.
    categorical
        A column to read as categories, whatever it looks like.
    numeric
        A column to read as numbers. Other values in it become missing, and dates become days.
    ignore_case
        Whether labels that differ only in case, such as Yes and yes, are the same.
    id
        The column that names each row. It is not a predictor.
    samples
        A sample sheet. The data file then has a row per feature and a column per sample.
    samples_sheet
        The sheet that holds the samples, where the sample sheet is in a workbook.
    """

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    missing: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    ignore_case: bool | None = None
    id: str | None = None
    samples: Path | None = None
    samples_sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, *DECIMALS, *DECIMALS.values()):
            raise NestfoldError(f"--decimal cannot be {self.decimal!r}.", "Use point or comma.")
        if self.date_order not in (None, *DATE_ORDERS):
            raise NestfoldError(
                f"--date-order cannot be {self.date_order!r}.", "Use dmy, mdy or ymd."
            )
        if self.header_row is not None and self.header_row < 1:
            raise NestfoldError(f"--header-row cannot be {self.header_row}.", "Count from 1.")
        mark = self.separator_character
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise NestfoldError(f"--separator cannot be {mark!r}.", suggest(mark, SEPARATORS))
        if self.samples_sheet is not None and self.samples is None:
            raise NestfoldError("--samples-sheet needs --samples.", "Name the workbook there.")

    @property
    def separator_character(self) -> str | None:
        """The separator, whether it was given by name or as itself."""
        if self.separator is None:
            return None
        return {**SEPARATORS, "\\t": "\t"}.get(self.separator, self.separator)
