"""Columns of dates. Day and month are never guessed."""

import re
from datetime import UTC, datetime

import numpy as np

from nestfold.arrays import Array, Floats
from nestfold.errors import Option
from nestfold.tables.cells.missing import is_missing_number
from nestfold.tables.cells.raw import Column
from nestfold.tables.options import DATE_ORDERS, Reading

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_YEAR = r"(?:1[89]|2[01])\d\d"
_DATE = re.compile(
    rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (?P<date>
        (?:{_YEAR}|\d\d?)(?P<mark>[-/.])\ ?\d\d?(?P=mark)\ ?(?:\d{{4}}|\d\d?)
      | \d{{1,4}}(?:st|nd|rd|th|\.)?[-/\ ]?{_MONTH}[-/.,\ ]{{0,2}}(?:\d{{4}}|\d\d)
      | {_MONTH}[-/.\ ]{{1,2}}(?:\d\d?(?:st|nd|rd|th)?[-/,\ ]{{1,2}}(?:\d{{4}}|\d\d)|{_YEAR})
      | {_YEAR}[-/](?:0\d|1[012]) | \d\d?[-/]{_YEAR} | (?:0\d|1[012])\.{_YEAR}
    )
    (?:(?:t|,?\ )(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?)\ ?(?P<half>[ap]m)?
       \ ?(?P<zone>[a-z]{{1,5}}|(?:utc|gmt)?[-+]\d\d(?::?\d\d)?)?)?""",
    re.VERBOSE,
)
_ORDER_REMEDY = ("Give ", Option("date_order", "dmy"), ", mdy or ymd.")
_SPELLING_REMEDY = "Write dates as 2024-01-31, and times as 2024-01-31 14:30 or 14:30+01:00."


def looks_like_dates(column: Column) -> bool:
    """Whether most of a column's values are written as dates."""
    texts = {text.lower() for text in column.texts if not is_missing_number(text)}
    return 2 * sum(1 for text in texts if _DATE.fullmatch(text)) > len(texts)


def read_dates(column: Column, reading: Reading) -> Array:
    """Dates as datetime64, in UTC where they carry a time zone."""
    matches = {}
    for row, text in enumerate(column.texts):
        if match := _DATE.fullmatch(text.lower()):
            matches[row] = match
        elif not is_missing_number(text):
            raise column.fault(row, "which is not a date", _SPELLING_REMEDY)
    _check_alike(column, matches)
    moments = _settle_order(column, matches, reading.options.date_order)
    dates = np.full(len(column.cells), np.datetime64("NaT", "us"))
    dates[list(moments)] = list(moments.values())
    if any(match["zone"] for match in matches.values()):
        reading.tell(f"Converted the times in {column.name!r} to UTC.")
    if short := [row for row, match in matches.items() if not re.search(r"\d{4}", match["date"])]:
        years = [moment.year for moment in moments.values()]
        if max(years) - min(years) > 50:
            raise column.fault(short[0], "whose century is unclear", "Write four-digit years.")
        reading.tell(f"Read the years in {column.name!r} as {min(years)} to {max(years)}.")
    return dates


def read_days(column: Column, reading: Reading) -> Floats:
    """Dates as days since 1970, with NaN for a missing one."""
    since = read_dates(column, reading) - np.datetime64("1970-01-01")
    return np.asarray(since / np.timedelta64(1, "D"))


def _check_alike(column: Column, matches: dict[int, re.Match[str]]) -> None:
    zoned = {bool(match["zone"]): row for row, match in matches.items()}
    if len(zoned) > 1:
        raise column.fault(
            zoned[False], "with no time zone, while others have one", "Give one to all or none."
        )
    # A spreadsheet in another locale converts the dates it can, with day and month swapped.
    year_first = {match[0][:4].isdigit(): row for row, match in matches.items() if match["mark"]}
    if len(year_first) > 1:
        raise column.fault(
            year_first[False],
            f"while others are written like {column.texts[year_first[True]]!r}",
            "Write all alike, and check that a spreadsheet has not swapped day and month.",
        )


def _settle_order(
    column: Column, matches: dict[int, re.Match[str]], given: str | None
) -> dict[int, datetime]:
    """The dates under the only order that fits every row."""
    readings = [
        {row: moment for row, match in matches.items() if (moment := _moment(match, order))}
        for order in ([given] if given else DATE_ORDERS)
    ]
    best = max(readings, key=len)
    if unread := matches.keys() - best.keys():
        order = f"in the order {given}" if given else "in the same order as the others"
        raise column.fault(min(unread), f"which is not a valid date {order}", _SPELLING_REMEDY)
    for other in readings:
        if len(other) == len(best) and other != best:
            row = next(row for row in best if best[row] != other[row])
            problem = f"which could be {best[row].date()} or {other[row].date()}"
            raise column.fault(row, problem, _ORDER_REMEDY)
    return best


def _moment(match: re.Match[str], order: str) -> datetime | None:
    parts = re.findall(rf"\d+|{_MONTH}", match["date"])
    if len(parts) == 2:
        parts, order = [*parts, "1"], "ymd" if re.fullmatch(_YEAR, parts[0]) else "myd"
    elif parts[0].isalpha():
        order = "mdy"
    elif len(parts[0]) == 4:
        order = "ymd"
    elif parts[1].isalpha() and (order == "mdy" or len(parts[2]) == 4):
        order = "dmy"
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    if len(year) == 2:
        year = ("19" if year >= "69" else "20") + year
    month = str(_MONTHS.index(month[:3]) + 1) if month.isalpha() else month
    hour = int(match["hour"] or 0)
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "pm")
    zone = re.sub("^(utc|gmt|z)", "", match["zone"] or "") or "+00:00"
    if zone[0].isalpha():  # abbreviations such as CST name several zones
        return None
    try:
        text = f"{year}-{month:0>2}-{day:0>2}T{hour:02}{match['rest'] or ':00'}{zone}"
        return datetime.fromisoformat(text).astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        return None
