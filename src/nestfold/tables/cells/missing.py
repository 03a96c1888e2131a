"""Which cells stand for a missing value."""

import re
from collections.abc import Collection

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


def na_may_be_code(texts: Collection[str]) -> bool:
    """Whether NA stands among two-letter codes, as Namibia or North America would."""
    labels = set(texts) - MISSING
    return bool(labels) and "NA" in texts and all(map(_TWO_CAPITALS.fullmatch, labels))


def without_zero_fraction(text: str) -> str:
    """12.0 as 12, since programs differ in how they write whole numbers."""
    return _ZERO_FRACTION.sub("", text)
