"""Which cells stand for a missing value."""

import re
from dataclasses import replace
from functools import cache

import numpy as np

from nestfold.tables.options import Reading
from nestfold.tables.raw import Column, RawTable
from nestfold.tables.text import as_text
from nestfold.wording import counted

MISSING = frozenset(
    {"", "?", ".", "NA", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NaT", "NULL", "null"}
    | {"#N/A", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
# Among words, Na and Nan can be labels. None and a dash are left out: they may mean zero.
_MISSING_NUMBER = {text.casefold() for text in MISSING}
_TWO_CAPITALS = re.compile("[A-Z]{2}")
_ZERO_FRACTION = re.compile(r"(?<=\d)[.,](?!000$)0+$")  # three zeros may be thousands


def is_missing_number(text: str) -> bool:
    """Whether clean text means missing in a column of numbers or dates."""
    return text.casefold() in _MISSING_NUMBER


def na_may_be_code(column: Column) -> bool:
    """Whether NA stands among two-letter codes, as Namibia or North America would."""
    labels = set(column.texts) - MISSING
    return bool(labels) and "NA" in column.texts and all(map(_TWO_CAPITALS.fullmatch, labels))


def writes_na_for_missing(raw: RawTable) -> bool:
    """Whether the table has an NA that cannot be a code."""
    columns = raw.columns.values()
    return any((column.cells == "NA").any() and not na_may_be_code(column) for column in columns)


def without_zero_fraction(text: str) -> str:
    """12.0 as 12, since programs differ in how they write whole numbers."""
    return _ZERO_FRACTION.sub("", text)


def blank_markers(raw: RawTable, reading: Reading) -> RawTable:
    """Empty the cells that hold one of the user's own markers."""
    columns = dict(raw.columns)
    key = cache(lambda cell: without_zero_fraction(as_text(cell)))
    for marker in reading.options.missing:
        prefix, equals, value = marker.rpartition("=")
        only = raw.names.find(prefix) if equals else None
        sought, found = key(value if only else marker), 0
        for name in [only] if only else raw.columns:
            hits = np.array([key(cell) == sought for cell in columns[name].cells])
            if hits.any():
                found += int(hits.sum())
                columns[name] = columns[name].overwritten(hits, "")
        hint = f" There is no column {prefix!r}." if prefix and not only and not found else ""
        reading.tell(f"Read {counted(found, 'cell')} as missing for the marker {marker!r}.{hint}")
    return replace(raw, columns=columns)
