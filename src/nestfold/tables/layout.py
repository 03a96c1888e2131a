"""Find the table in a sheet: its header, its rows, and what surrounds them."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from nestfold.arrays import Array, Positions
from nestfold.errors import NestfoldError, Option
from nestfold.tables.cells.missing import MISSING
from nestfold.tables.cells.numerals import is_number
from nestfold.tables.cells.raw import RawTable, Sheet
from nestfold.tables.cells.text import as_text, folded, holds_any
from nestfold.tables.options import Reading
from nestfold.tables.variables import from_columns, from_rows

_SEARCHED_ROWS = 200
_HEADER_ROW = Option("header_row")
_SUMMARY = re.compile(
    r"((grand |sub[- ]?)?totals?|sum|mean|average|median|overall"
    r"|(zwischen)?summe|gesamt|mittelwert|moyenne|somme|totale|totaal|suma|promedio)( ?\(.*\))?:?"
)
# MAX is a gene and SD a response, so these count only near a summary.
_STATISTIC = re.compile(r"(sd|sem?|std|stdev|min|max|count|n):?")
_NOTE = re.compile(r"[*#†‡]|```|(notes?|source|abbreviations?)\b")


def find_table(sheet: Sheet, reading: Reading, *, transpose: bool = False) -> RawTable:
    """Cut the table out of a sheet. With `transpose`, each row of the sheet is a variable."""
    source = sheet.source
    rows = np.flatnonzero(sheet.filled.any(axis=1))
    if not len(rows):
        raise NestfoldError(f"{source.name} is empty.", "Export the table again.")
    header = _find_header(sheet, rows, replace(reading, wanted=()) if transpose else reading)
    below = rows[rows > header]
    repeats = _repeated_headers(sheet, header, below)
    body = np.setdiff1d(below, repeats)
    variables = set(map(folded, reading.wanted)) if transpose else set()
    body = _without_footer(sheet, header, body, variables)
    for what, skipped in {
        "above the column names": rows[rows < header],
        "repeating the column names": repeats,
        "as empty": np.setdiff1d(np.arange(header, body.max(initial=0)), rows),
        "as totals or notes below the table": np.setdiff1d(below, np.union1d(body, repeats)),
    }.items():
        if len(skipped):
            reading.tell(f"Skipped {source.among(sheet.lines[skipped])} of {source.name}, {what}.")
    if not len(body):
        raise NestfoldError(
            f"{source.name} has no rows below its column names.", "Export the table again."
        )
    rows = np.array([header, *body])
    cells = _with_merged_across(sheet, rows, first=0 if transpose else 1)
    if _omits_corner(sheet, header, body):
        cells[0] = ["", *cells[0, :-1]]
    else:
        _check_widths(sheet, header, body)
    if transpose:
        return from_rows(source, cells, sheet.lines[rows], reading)
    _check_subtotals(sheet, body)
    return from_columns(sheet, cells, sheet.lines[rows], reading)


def _find_header(sheet: Sheet, rows: Positions, reading: Reading) -> int:
    """The first well-filled row, unless a later row of words holds a wanted name."""
    given, wanted = reading.options.header_row, reading.wanted
    line = given if sheet.header_line is None else sheet.header_line
    if line is not None:
        if line not in sheet.lines[rows]:
            remedy = ("Correct ", _HEADER_ROW, ".")
            raise NestfoldError(f"{sheet.source.at(line)} holds no column names.", remedy)
        return int(np.searchsorted(sheet.lines, line))
    top = rows[:_SEARCHED_ROWS]
    counts = sheet.filled[top].sum(axis=1)
    full = top[counts > np.median(counts[counts > 1] if counts.max() > 1 else counts) / 2]
    if not holds_any(sheet.cells[full[0]], wanted):
        for row in full[1:]:
            if not any(map(is_number, sheet.cells[row])) and holds_any(sheet.cells[row], wanted):
                return _last_tier(sheet, int(row))
    return _last_tier(sheet, int(full[0]))


def _last_tier(sheet: Sheet, header: int) -> int:
    """Where names are merged down beside a heading, the row under that heading has them all."""
    ends = [down.stop for down, _ in sheet.merged if down.start <= header < down.stop]
    last = min(max(ends, default=header + 1), len(sheet.cells)) - 1
    return last if sheet.filled[last, sheet.filled[header]].all() else header


def _repeated_headers(sheet: Sheet, header: int, rows: Positions) -> Positions:
    """Rows that restate the header, as where two files were joined."""
    for position in np.flatnonzero(sheet.cells[header] != "")[::-1]:
        name = folded(sheet.cells[header, position])
        rows = rows[[folded(cell) == name for cell in sheet.cells[rows, position]]]
        if not len(rows):
            break
    return rows


def _label(sheet: Sheet, row: int) -> str:
    return folded(sheet.cells[row, sheet.filled[row].argmax()])


def _is_summary(sheet: Sheet, row: int, label: re.Pattern[str] = _SUMMARY) -> bool:
    """Whether a row has such a label and then numbers. Beside words, 'total' is a category."""
    return bool(label.fullmatch(_label(sheet, row))) and all(
        is_number(cell) or not any(map(str.isalpha, cell)) or as_text(cell) in MISSING
        for cell in sheet.cells[row, sheet.filled[row]][1:]
    )


def _is_note(sheet: Sheet, row: int, width: int, above: Collection[str]) -> bool:
    label, size = _label(sheet, row), sheet.filled[row].sum()
    short = sheet.widths is not None and sheet.widths[row] < width
    if width == 1 or is_number(label):
        return False
    if _NOTE.match(label) or not sheet.filled[row - 1].any():
        return bool(size == 1 or (size < width / 2 and (size == 2 or short)))
    # What looks like the values above it may be an empty row, or one that was cut off.
    word = width > 2 and not short and not any(map(str.isdigit, label))
    return bool(size == 1 and (word or len(label) > max(map(len, above)) + 3))


def _without_footer(sheet: Sheet, header: int, body: Positions, variables: set[str]) -> Positions:
    summarised = any(_is_summary(sheet, row) for row in body[-10:])
    end = len(body)
    while end > max(1, len(body) - _SEARCHED_ROWS):
        row = body[end - 1]
        above = set(map(folded, set(sheet.cells[body[: end - 1], sheet.filled[row].argmax()])))
        if _label(sheet, row) in above | variables or not (
            _is_summary(sheet, row)
            or (summarised and _is_summary(sheet, row, _STATISTIC))
            or _is_note(sheet, row, sheet.filled[header].sum(), above)
        ):
            break
        end -= 1
    return body[:end]


def _omits_corner(sheet: Sheet, header: int, body: Positions) -> bool:
    """Whether every row starts with a row name that has no field in the header."""
    if sheet.widths is None or not sheet.may_omit_corner:
        return False
    width = sheet.widths[header]
    return bool(
        (sheet.widths[body] == width + 1).all()
        and sheet.filled[body, width].any()
        and len(set(sheet.cells[body, 0])) == len(body)
    )


def _check_widths(sheet: Sheet, header: int, body: Positions) -> None:
    if sheet.widths is None:
        return
    widths, stated = sheet.widths[body], sheet.widths[header]
    named = np.flatnonzero(sheet.filled[header])[-1] + 1
    # Every row may end in a spare separator, but one row alone with it has slipped.
    longest = max(stated, np.bincount(widths).argmax())
    wrong = (widths < named) | (widths > longest) | sheet.filled[body, stated:].any(axis=1)
    if wrong.any():
        row, options = body[wrong.argmax()], (Option("separator"), " or ", _HEADER_ROW)
        remedy = (
            "Complete the line or delete it. If it is the last, the file may have been cut short."
            if sheet.widths[row] < named
            else f"Put values that hold {sheet.source.separator!r} in double quotes."
        )
        raise NestfoldError(
            f"{sheet.source.at(sheet.lines[row])}, which starts with "
            f"{as_text(sheet.cells[row, 0])[:40]!r}, has {sheet.widths[row]:,} fields, "
            f"but the header on line {sheet.lines[header]} has {stated:,}.",
            (f"{remedy} If the layout was misjudged, give ", options, "."),
        )


def _check_subtotals(sheet: Sheet, body: Positions) -> None:
    """Refuse a summary among the rows, known by a gap where every true row has a value."""
    labels = map(folded, sheet.cells[body, sheet.filled[body].argmax(axis=1)])
    suspect = np.array([bool(_SUMMARY.fullmatch(label)) for label in labels])
    suspect[suspect] = [_is_summary(sheet, row) for row in body[suspect]]
    if suspect.all():
        return
    always = sheet.filled[body[~suspect]].all(axis=0)
    for row in body[suspect]:
        label = _label(sheet, row)
        if (always & ~sheet.filled[row]).any() or "subtotal" in label:
            raise NestfoldError(
                f"{sheet.source.at(sheet.lines[row])} looks like a summary ({label!r}), not data.",
                "Delete such rows. If it is a category, move its column to the right.",
            )


def _with_merged_across(sheet: Sheet, rows: Positions, first: int) -> Array:
    """The cells of these rows, with a merged value in each column that it spans.

    That leaves out a heading, which is alone in its row, and columns that only make others wider.
    """
    cells, filled = sheet.cells[rows], sheet.filled[rows]
    used = np.flatnonzero(filled.any(axis=0))
    for down, across in sheet.merged:
        spanned = used[(used >= across.start) & (used < across.stop)]
        for row in range(*np.searchsorted(rows, [down.start, down.stop])):
            if row >= first and filled[row].sum() > filled[row, spanned].sum():
                cells[row, spanned] = sheet.cells[down.start, across.start]
    return np.asarray(cells)
