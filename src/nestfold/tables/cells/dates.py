"""Columns of dates. Day and month are never guessed."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime

import numpy as np

from nestfold.arrays import Array, Floats
from nestfold.errors import Option
from nestfold.tables.cells.missing import is_missing_number, without_zero_fraction
from nestfold.tables.cells.raw import Column
from nestfold.tables.options import DATE_ORDERS, Reading

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
YEAR = r"(?:1[89]|2[01])\d\d"
_UNPARTED = re.compile(
    rf"({YEAR})(0[1-9]|1[012])(0[1-9]|[12]\d|3[01])"
    r"(?:[t _-]?([01]\d|2[0-3]):?([0-5]\d)(?::?([0-5]\d))?(z|[-+]\d\d:?\d\d)?)?(?:[.,]0+)?"
)
_QUARTER = re.compile(rf"{YEAR}[-/: ]?q[1-4]|q[1-4][-/ ]?{YEAR}")
_WEEK = re.compile(rf"({YEAR})[- ]?w(\d\d?)(?:-?([1-7]))?")
_NUMBERED_MONTH = re.compile(rf"({YEAR})[- ]?m(0?[1-9]|1[012])")
_NAMED_MONTH = re.compile(rf"{_MONTH}[-/ ]'?(?P<year_or_day>\d\d)|{YEAR}[-/ ]{_MONTH}")
_DATE = re.compile(
    rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (?P<date>
        (?:{YEAR}|\d\d?)(?P<mark>[-/.])\ ?\d\d?(?P=mark)\ ?(?:\d{{4}}|\d\d?)
      | \d{{1,4}}(?:st|nd|rd|th|\.)?[-/\ ]?{_MONTH}[-/.,\ ]{{0,2}}(?:\d{{4}}|\d\d)
      | {_MONTH}[-/.\ ]{{1,2}}(?:\d\d?(?:st|nd|rd|th)?[-/,\ ]{{1,2}}(?:\d{{4}}|\d\d)|{YEAR})
      | {_NAMED_MONTH.pattern}
      | {YEAR}[-/](?:0\d|1[012]) | \d\d?[-/]{YEAR} | (?:0\d|1[012])\.{YEAR}
    )
    (?:(?:t|,?\ )(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?)\ ?(?P<half>[ap]m)?
       \ ?(?P<zone>[a-z]{{1,5}}|(?:utc|gmt)?[-+]\d\d(?::?\d\d)?)?)?""",
    re.VERBOSE,
)
_ORDER_REMEDY = ("Give ", Option("date_order", "dmy"), ", mdy or ymd.")
DATE_FORMS = (
    "Write dates as 2024-01-31, 20240131, 31/01/2024 or 31 Jan 2024, longer periods as 2024-01, "
    "2024Q1 or 2024-W05, and times as 2024-01-31 14:30 or 14:30+01:00."
)


def looks_like_dates(column: Column) -> bool:
    """Whether most of a column's values are written as dates. Of bare digits, nearly all."""
    texts = {text for text in column.texts if not is_missing_number(text)}
    count = sum(1 for text in texts if _match(text))
    if column.plain and "." not in "".join(map(without_zero_fraction, texts)):
        return 5 * count > 4 * len(texts)
    return 2 * count > len(texts)


def holds_unparted_dates(column: Column) -> bool:
    """Whether what passes for numbers is dates such as 20240131."""
    return bool(column.plain and (column.plain[0] > 18e6).any() and looks_like_dates(column))


def names_few_periods(column: Column) -> bool:
    """Whether labels such as 2023Q3 or Jan-24 come again and again, as categories do."""
    texts = {text.lower() for text in column.texts if not is_missing_number(text)}
    forms = _QUARTER, _WEEK, _NUMBERED_MONTH, _NAMED_MONTH
    named = all(any(form.fullmatch(text) for form in forms) for text in texts)
    return named and 2 * len(texts) <= len(column.cells)


def _match(text: str) -> re.Match[str] | None:
    return _DATE.fullmatch(_respelled(text.lower()))


def _respelled(text: str) -> str:
    """Unparted digits in the form 2024-01-31, and a numbered period as its first day."""
    if found := _UNPARTED.fullmatch(text):
        year, month, day, hour, minute, second, zone = found.groups("")
        return f"{year}-{month}-{day}" + (hour and f" {hour}:{minute}:{second or '00'}{zone}")
    if _QUARTER.fullmatch(text):
        quarter = int(text.partition("q")[2][0])
        return f"{text[-4:] if text[0] == 'q' else text[:4]}-{3 * quarter - 2:02}-01"
    if found := _NUMBERED_MONTH.fullmatch(text):
        return f"{found[1]}-{found[2]:0>2}-01"
    if found := _WEEK.fullmatch(text):
        with suppress(ValueError):  # a week that its year does not have
            return str(date.fromisocalendar(*map(int, found.groups("1"))))
    return text


def read_dates(column: Column, reading: Reading) -> Array:
    """Dates as datetime64, in UTC where they carry a time zone."""
    matches = {}
    for row, text in enumerate(column.texts):
        if match := _match(text):
            matches[row] = match
        elif not is_missing_number(text):
            raise column.fault(row, "which is not a date", DATE_FORMS)
    _check_alike(column, matches)
    _check_years_are_no_days(column, matches)
    moments = _settle_order(column, matches, reading)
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


def _check_years_are_no_days(column: Column, matches: dict[int, re.Match[str]]) -> None:
    """Jan-24 is a month where such numbers run as years do: few, unbroken, each with its months."""
    short = {row: match for row, match in matches.items() if match["year_or_day"]}
    numbers = {int(match["year_or_day"]) for match in short.values()}
    if not short or min(numbers) == 0 or max(numbers) > 31:
        return
    one_month = len({match["date"][:3] for match in short.values()}) == 1
    unbroken = max(numbers) - min(numbers) + 1 == len(numbers) < 28
    if len(numbers) > 1 and (one_month or not unbroken):
        raise column.fault(min(short), "whose number could be a year or a day", DATE_FORMS)


def _settle_order(
    column: Column, matches: dict[int, re.Match[str]], reading: Reading
) -> dict[int, datetime]:
    """The dates under the only order that fits every row, or else under training's."""
    given, trained = reading.options.date_order, reading.trained.date_order
    readings = {
        order: {row: moment for row, match in matches.items() if (moment := _moment(match, order))}
        for order in ([given] if given else DATE_ORDERS)
    }
    best = max(readings.values(), key=len)
    if unread := matches.keys() - best.keys():
        order = f"in the order {given}" if given else "in the same order as the others"
        raise column.fault(min(unread), f"which is not a valid date {order}", DATE_FORMS)
    for other in readings.values():
        if len(other) == len(best) and other != best:
            if trained and len(readings[trained]) == len(best):
                reading.tell(f"Read the dates in {column.name!r} as {trained}, as in training.")
                return readings[trained]
            row = next(row for row in best if best[row] != other[row])
            problem = f"which could be {best[row].date()} or {other[row].date()}"
            raise column.fault(row, problem, _ORDER_REMEDY)
    return best


def _moment(match: re.Match[str], order: str) -> datetime | None:
    parts = re.findall(rf"\d+|{_MONTH}", match["date"])
    if len(parts) == 2:
        parts, order = [*parts, "1"], "ymd" if re.fullmatch(YEAR, parts[0]) else "myd"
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
