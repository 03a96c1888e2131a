"""What the formats that give each column a name and a type share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd

from nestfold.arrays import Array
from nestfold.errors import NestfoldError
from nestfold.tables.cells.coding import Coding
from nestfold.tables.cells.missing import MISSING
from nestfold.tables.cells.raw import Sheet, Source
from nestfold.tables.cells.text import as_text

_MOST_CODES = 24


@dataclass(frozen=True)
class Variable:
    name: str
    cells: Array | Sequence[object]
    coding: Coding = field(default_factory=Coding)
    # Typed as text or as nominal. Programs do that to measurements too, so the values have a say.
    may_be_codes: bool = False


def typed_sheet(source: Source, variables: Sequence[Variable], lines: Sequence[int] = ()) -> Sheet:
    """The variables under a header on row 0, so that data rows count from 1."""
    if not variables:
        raise NestfoldError(f"{source.name} is empty.", "Export the table again.")
    cells = np.empty((len(variables[0].cells) + 1, len(variables)), dtype=object)
    # A file that stores every column as text says nothing by it.
    telling, codings = not all(one.may_be_codes for one in variables), {}
    for position, one in enumerate(variables):
        cells[0, position], cells[1:, position] = one.name, one.cells
        coded = telling and one.may_be_codes and _are_codes(cells[1:, position])
        codings[position] = replace(one.coding, categories=True) if coded else one.coding
    places = np.array([0, *lines]) if lines else np.arange(len(cells))
    return Sheet(source, cells, places, header_line=0, codings=codings)


def _are_codes(cells: Array) -> bool:
    texts = set(map(as_text, set(cells))) - MISSING
    return len(texts) <= min(_MOST_CODES, len(cells) / 2) and all(map(str.isdecimal, texts))


def float_cells(values: Array) -> Array:
    """Numbers in less than double precision stay in it, so that they read as they were written."""
    cells = values.astype(object) if values.itemsize == 8 else np.fromiter(values, dtype=object)
    cells[np.isnan(values)] = ""
    return cells


def as_cell(value: object) -> object:
    """Numbers stay numbers, so no decimal mark applies. Dates and durations become plain text."""
    if type(value) in (int, float, str):
        return value if value == value else ""
    if value is None:
        return ""
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral() else float(value)
    if isinstance(value, time):  # spreadsheets store short durations so
        value = pd.Timedelta(value.replace(tzinfo=None).isoformat())
    if isinstance(value, timedelta):
        return str(pd.Timedelta(value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
