"""The column that puts rows in order of time. Many dates pass for numbers, and sort wrongly so."""

import re
from collections.abc import Collection

from nestfold.errors import Option
from nestfold.tables.cells.dates import DATE_FORMS, YEAR, looks_like_dates
from nestfold.tables.cells.missing import is_missing_number, without_zero_fraction
from nestfold.tables.cells.numerals import is_number
from nestfold.tables.cells.raw import Column
from nestfold.tables.options import Reading

_MONTH, _DAY = r"(?:0[1-9]|1[012])", r"(?:0[1-9]|[12]\d|3[01])"
_YEAR_FIRST = re.compile(rf"{YEAR}(?:[0-4]\d|5[0-3]|[0-2]\d\d|3[0-6]\d)|\d\d{_MONTH}{_DAY}")
_YEAR_LAST = re.compile(rf"[0-3]?\d[0-3]\d(?:19|20)\d\d|\d\d?[.,]{YEAR}")
_SHORT_YEAR_LAST = re.compile(rf"(?:{_DAY}{_MONTH}|{_MONTH}{_DAY})\d\d")
_MONTH_AND_YEAR = re.compile(rf"(?:0?[1-9]|1[012]){YEAR}")
_YEAR_AND_PART = re.compile(rf"{YEAR}[.,](0?[1-9]|[1-4]\d|5[0-3])")


def time_is_numeric(column: Column, reading: Reading) -> bool:
    """Whether the times are plain numbers. If not, they must be dates."""
    written = _written(column)
    if not column.plain and 2 * sum(map(is_number, written)) < len(written):
        return False
    return column.name in reading.numeric or not looks_like_dates(column)


def check_numeric_times(column: Column, reading: Reading) -> None:
    """Refuse numbers that spell dates, where order or distance would come out wrong."""
    reading.tell(f"Read the times in {column.name!r} as plain numbers.")
    written = _written(column)
    if column.name in reading.numeric or not written:
        return
    parts = {text: found[1] for text in written if (found := _YEAR_AND_PART.fullmatch(text))}
    parts = parts if len(parts) == len(written) else {}
    padded = any(part.startswith("0") for part in parts.values())
    # Within one year of months, or one month of days, the numbers do count them.
    counts = all(map(_YEAR_FIRST.fullmatch, written)) or set(parts.values()) == set("1234")
    skips = counts and len({text[:4] for text in written}) > 1
    odd = _out_of_order(parts, padded) or _tenth_beside_ninth(written)
    if odd := next(iter(written)) if _year_is_last(written) else odd:
        problem = "which as a number would not sort by date"
    elif "time" in reading.quantities and (padded or skips):
        odd, problem = next(iter(written)), "which as a number would not measure spans of time"
    else:
        return
    plain = (" If these are plain numbers, give ", Option("numeric", column.name), ".")
    raise column.fault(written[odd], problem, (DATE_FORMS, plain))


def _written(column: Column) -> dict[str, int]:
    """Each distinct time, with the first row that has it."""
    rows: dict[str, int] = {}
    for row, text in enumerate(column.texts):
        if not is_missing_number(text):
            rows.setdefault(without_zero_fraction(text), row)
    return rows


def _year_is_last(texts: Collection[str]) -> bool:
    if all(map(_YEAR_LAST.fullmatch, texts)):
        return True
    if all(map(_MONTH_AND_YEAR.fullmatch, texts)):
        months, years = {text[:-4] for text in texts}, {text[-4:] for text in texts}
        return len(months) > 1 and len(years) > 1
    # 150123 reads either way, and so does a counter, but years vary less than days do.
    six = [text.zfill(6) for text in texts if len(text) >= 5]
    if len(six) < len(texts) or not all(map(_SHORT_YEAR_LAST.fullmatch, six)):
        return False
    starts = {text[:2] if _YEAR_FIRST.fullmatch(text) else text[:4] for text in six}
    return len(starts) > 4 * len({text[4:] for text in six})


def _out_of_order(parts: dict[str, str], padded: bool) -> str | None:
    """A time such as 2023.10 beside 2023.9. Beside 2023.09, 2023.1 is October without its zero."""
    if not any(len(part) == 1 and (not padded or part > "5") for part in parts.values()):
        return None
    late = (text for text, part in parts.items() if part in ("11", "12") or part.endswith("0"))
    return next(late, None)


def _tenth_beside_ninth(texts: Collection[str]) -> str | None:
    """Whatever stands before the mark, 23.10 beside 23.9 is a count and no fraction."""
    tenths = (text for text in texts if text.endswith((".10", ",10")))
    return next((text for text in tenths if f"{text[:-2]}9" in texts), None)
