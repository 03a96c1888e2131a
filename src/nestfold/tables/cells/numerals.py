"""The ways in which one number is written."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np

from nestfold.arrays import Floats
from nestfold.tables.cells.missing import MISSING, without_zero_fraction
from nestfold.tables.cells.text import as_text

_TYPOGRAPHY = str.maketrans("\u2212\u2013\uff0d\uff0e\uff0c\u2019", "---.,'")
_CURRENCY = "[$€£¥₹₩]"


def _grammar(mark: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{thousands} ']\d{{3}})+|(?:,\d\d)+,\d{{3}}(?=\.|$))"
    return re.compile(
        rf"(?P<sign>[-+]?)(?:(?P<before>{_CURRENCY}) ?(?P<inner>-?))?(?=[{mark}]?\d)"
        rf"(?P<whole>{grouped}|\d{{0,400}})(?:[{mark}](?P<fraction>\d*))?"
        rf"(?P<exponent>[eE][-+]?\d{{1,4}})?(?: ?(?P<after>%|{_CURRENCY}))?"
    )


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_INFINITY = re.compile(r"[-+]?(inf|infinity|∞)", re.IGNORECASE)
_DURATION = re.compile(r"(-?\d{1,9}) days \+?(\d\d):(\d\d):(\d\d(?:\.\d+)?)")  # as pandas writes it
DAYS = "days"


def parse_number(text: str, mark: str) -> tuple[float, str] | None:
    """The value of clean text under a decimal mark, and its unit: a sign, or DAYS."""
    text = text.translate(_TYPOGRAPHY)
    match = _GRAMMARS[mark].fullmatch(text)
    if match is None and (duration := _DURATION.fullmatch(text)):
        days, hours, minutes, seconds = map(Decimal, duration.groups())
        return float(days + (hours * 3600 + minutes * 60 + seconds) / 86_400), DAYS
    if match is None:
        return (float("inf"), "") if _INFINITY.fullmatch(text) else None
    part = match.groupdict("")
    sign = "-" if "-" in (part["sign"], part["inner"]) else ""
    whole = re.sub(r"\D", "", part["whole"])
    value = Decimal(f"{sign}{whole}.{part['fraction']}{part['exponent']}")
    unit = part["before"] + part["after"]
    return float(value / 100 if unit == "%" else value), unit


@lru_cache(maxsize=4096)
def implied_mark(text: str) -> str:
    """The only decimal mark that fits; '?' if both do, with different values; else ''."""
    point, comma = (parse_number(as_text(text), mark) for mark in ".,")
    return "" if point == comma else "?" if point and comma else "." if point else ","


def is_number(cell: object) -> bool:
    """Whether a cell is a number under either decimal mark."""
    text = as_text(cell)
    return any(parse_number(text, mark) for mark in _GRAMMARS)


def spellings_of(typed: str, texts: set[str]) -> tuple[set[str], list[str]]:
    """The texts that are `typed` but for trailing zeros, and those that may be: -99.000 for -99."""

    def stem(text: str) -> str:
        return text.rstrip("0").rstrip(".,") if "." in text or "," in text else text

    start, whole = stem(typed), without_zero_fraction(typed)
    near = {text for text in texts if text.startswith(start)}
    padded = {text for text in near if stem(text) == start and is_number(text)}
    same = {text for text in near if without_zero_fraction(text) == whole}
    same |= {text for text in padded if "?" not in (implied_mark(text), implied_mark(typed))}
    if "e" in typed.lower() and (number := parse_number(typed, ".")):  # 1e30 is stored as 1e+30
        same |= {as_text(number[0])} & texts
    return same, sorted(padded - same)


def parse_plain(cells: list[Any]) -> tuple[Floats, str] | None:
    """The values if neither mark groups thousands, and the text that they came from."""
    try:  # the usual case: all text, with no gaps and no commas
        written = "\n".join(["", *cells])
        values = np.array(cells, dtype=float)
    except (TypeError, ValueError):
        cells = [np.nan if cell in MISSING else cell for cell in cells]
        written = "\n".join(["", *(cell for cell in cells if type(cell) is str)])
        try:
            values = np.array([c.replace(",", ".") if type(c) is str else c for c in cells], float)
        except ValueError:
            return None
    return None if "_" in written or np.isinf(values).any() else (values, written)
