"""Columns of numbers, under one decimal mark for each file."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from nestfold.arrays import Floats
from nestfold.errors import Message, NestfoldError, Option, listing
from nestfold.tables.cells.dates import looks_like_dates
from nestfold.tables.cells.missing import is_missing_number
from nestfold.tables.cells.numerals import DAYS, implied_mark, is_number, parse_number
from nestfold.tables.cells.raw import Column
from nestfold.tables.cells.text import first_repeat
from nestfold.tables.options import DECIMALS, Reading
from nestfold.wording import counted

_DECIMAL_REMEDY = ("Give ", Option("decimal", "point"), " or ", Option("decimal", "comma"), ".")
_SHAPE = str.maketrans("23456789", "1" * 8)  # few shapes, so that the cache answers
_ZERO_PADDED = re.compile(r"\n0\d")
# A number with a bound, a bracket, a trailing sign or a unit: <0.5, (3), 12 kg, 120/80.
_MEASUREMENT = re.compile(
    r"(?:[<>≤≥~≈=(] ?){0,2}[-+]?\d[\d.,]*(?:[-+*)]|[:/]\d{1,3}| \D{1,12}|[a-zµ°]\D{0,11})?"
)


def looks_numeric(column: Column) -> bool:
    """Whether a column is numeric or nearly so, and thus unsafe to take as categories."""
    if column.plain:
        return True
    seen = Counter(text for text in column.texts if not is_missing_number(text))
    numbers = [text for text in seen if is_number(text)]
    measured = sum(1 for text in seen if is_number(text) or _MEASUREMENT.fullmatch(text))
    with_units = 2 * measured > len(seen) and measured > min(10, seen.total() / 2)
    return bool(seen) and (
        2 * len(numbers) >= len(seen)
        or 2 * sum(seen[text] for text in numbers) >= seen.total()
        or (with_units and not looks_like_dates(column))
    )


def read_numbers(
    columns: list[Column],
    reading: Reading,
    lenient: Collection[str] = (),
    optional: Collection[str] = (),
) -> dict[str, Floats]:
    """Convert columns. In `lenient` ones, what is no number becomes missing.

    The `optional` ones could be categories instead, which an error then offers.
    """
    given = DECIMALS.get(reading.options.decimal or "", reading.options.decimal)
    marks = {
        source: given or _find_mark([c for c in columns if c.source == source], reading)
        for source in dict.fromkeys(column.source for column in columns)
    }
    reading.marks.update(marks.values())
    _note_labelled_codes(columns, reading)
    return {
        c.name: _convert(c, marks[c.source], c.name in lenient, c.name in optional, reading)
        for c in columns
    }


def _note_labelled_codes(columns: list[Column], reading: Reading) -> None:
    """A labelled number may be the end of a scale, or a missing code that was never declared."""
    found = [
        f"{column.name}={text} ({label})"
        for column in columns
        if column.coding.labels
        for text in sorted(set(column.texts))
        if (label := column.coding.label(text))
    ]
    if found:
        reading.tell(
            f"Warning: Read labelled codes as numbers: {listing(found)}. If one means missing, "
            "give --missing COLUMN=CODE. For a column of categories, give --categorical."
        )


def _find_mark(columns: list[Column], reading: Reading) -> str:
    """The decimal mark of one file, from the first cell to imply each, and to fit both ('?')."""
    found: dict[str, tuple[Column, int]] = {}
    for column in columns:
        if column.plain and all(mark in found or mark not in column.plain[1] for mark in ".,"):
            continue
        marks = [implied_mark(c.translate(_SHAPE)) if type(c) is str else "" for c in column.cells]
        for mark in {".", ",", "?"}.intersection(marks).difference(found):
            if mark != "?" or _in_doubt(column, marks.index(mark), reading):
                found[mark] = column, marks.index(mark)
    if "." in found and "," in found:
        codes = ("To train on a column of codes, name it with ", Option("categorical"), ".")
        raise NestfoldError(
            f"Decimal marks are mixed. {Column.describe(*found['.'])}. "
            f"{Column.describe(*found[','])}.",
            ("Use one mark throughout. ", codes),
        )
    if list(found) == ["?"]:
        column, row = found["?"]
        told = reading.trained.decimal
        # A file with another separator has another maker, whose habits training cannot tell.
        if told is None or reading.trained.separator != column.source.separator:
            raise column.fault(row, "whose mark may be for decimals or thousands", _DECIMAL_REMEDY)
        reading.tell(f"Read {column.source.name} with the decimal mark {told!r}, as in training.")
        return DECIMALS.get(told, told)
    if "," in found:
        reading.tell(f"Read {columns[0].source.name} with a decimal comma.")
    return "," if "," in found else "."


def _convert(column: Column, mark: str, lenient: bool, optional: bool, reading: Reading) -> Floats:
    plain = column.plain
    if plain and ("," if mark == "." else ".") not in plain[1]:
        if optional and not lenient and _ZERO_PADDED.search(plain[1]):
            _check_padding(column)
        return plain[0]
    values, units = np.full(len(column.cells), np.nan), {}
    unread = []
    for row, (cell, text) in enumerate(zip(column.cells, column.texts, strict=True)):
        number = parse_number(text, mark) if isinstance(cell, str) else (float(cell), "")
        if number and np.isfinite(number[0]):
            values[row], units[row] = number
        elif not is_missing_number(text):
            unread.append(row)
    if unread and not lenient:
        raise _not_a_number(column, unread, mark, optional)
    if unread:
        reading.tell(
            f"Read {counted(len(unread), 'value')} of {column.name!r} as missing: "
            f"{listing(dict.fromkeys(column.texts[row] for row in unread), 4)}."
        )
    _check_units(column, units, reading)
    return values


def _check_units(column: Column, units: dict[int, str], reading: Reading) -> None:
    signs = Counter(units.values())
    if "%" not in signs and DAYS not in signs:
        del signs[""]  # a currency sign left off changes nothing
    if len(signs) > 1:
        usual = signs.most_common(1)[0][0]
        raise column.fault(
            next(row for row, unit in units.items() if unit != usual and unit in signs),
            f"while others there have {repr(usual) if usual else 'no sign'}",
            "Write the whole column in one unit.",
        )
    if "%" in signs:
        reading.tell(f"Read the percentages in {column.name!r} as fractions of 1.")
    if DAYS in signs:
        reading.tell(f"Read the durations in {column.name!r} as days.")


def _in_doubt(column: Column, row: int, reading: Reading) -> bool:
    """1,234 always is. 1.234 is between semicolons, or beside 999 unless commas separate."""
    separator = column.source.separator
    if column.source.decimal_point and "," not in column.cells[row]:
        return False
    if "," in column.cells[row] or separator == ";" or "," in reading.marks:
        return True
    return separator != "," and any(str(cell).isdecimal() for cell in column.cells)


def _check_padding(column: Column) -> None:
    name, codes = column.name, [text for text in dict.fromkeys(column.texts) if text.isdecimal()]
    if twice := first_repeat(map(float, codes)):
        raise column.fault(
            column.texts.index(codes[twice[1]]),
            f"which also holds {codes[twice[0]]!r}: the same number, but another code",
            ("Give ", Option("categorical", name), " or ", Option("numeric", name), "."),
        )


def _not_a_number(column: Column, rows: list[int], mark: str, optional: bool) -> NestfoldError:
    text = column.texts[rows[0]]
    count = f" ({counted(len(rows), 'such cell')} in all)" if len(rows) > 1 else ""
    if (number := parse_number(text, mark)) and np.isinf(number[0]):
        return column.fault(
            rows[0],
            f"which is infinite{count}",
            (
                "A logarithm of zero or a division by zero gives that. Correct it where it was "
                "computed, or give ",
                Option("missing", text[:60]),
                " to read it as missing.",
            ),
        )
    under = f" with {mark!r} as decimal mark" if any(c in text for c in ".,") else ""
    problem = f"which is not a finite number{under if is_number(text) else ''}{count}"
    if len(rows) > 1 and not optional and not any(re.search(r"\d", t) for t in column.texts):
        return column.fault(
            rows[0], "but numbers are needed there", "Check that it is the right column."
        )
    remedy: list[Message] = ["Write a plain number there, or give ", Option("missing", text[:60])]
    if optional:
        remedy += [". ", Option("numeric", column.name), " reads all such cells as missing, and "]
        remedy += [Option("categorical", column.name), " reads the column as categories"]
    if rows == [0] and column.samples is None:
        remedy.append(". If that is a row of units, delete it")
    return column.fault(rows[0], problem, (*remedy, "."))
