"""CSV that a spreadsheet opens safely."""

import csv
import re
from numbers import Number

import pandas as pd

from nestfold.tables.cells.text import CELL_START, FORMULA_AHEAD

_FORMULA = re.compile(CELL_START + FORMULA_AHEAD)
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def as_csv(frame: pd.DataFrame) -> bytes:
    """A frame without its index, in UTF-8 with the mark that Excel looks for.

    Text that would start a formula gets an apostrophe, which the readers here take off.
    """
    safe = frame.set_axis(range(frame.shape[1]), axis=1)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufM":
            safe[position] = safe[position].astype(object).map(_guard, na_action="ignore")
    header = [_guard(str(name)) for name in frame.columns]
    text: str = safe.to_csv(header=header, index=False, quoting=csv.QUOTE_NONNUMERIC)
    return text.encode("utf-8-sig")


def _guard(value: object) -> object:
    if isinstance(value, Number) or _NEGATIVE_NUMBER.fullmatch(str(value)):
        return value
    return _FORMULA.sub("'", str(value))
