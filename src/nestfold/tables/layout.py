"""Find the table in a grid: its header, its rows, and what surrounds them."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from nestfold.arrays import Array, Positions
from nestfold.errors import NestfoldError
from nestfold.tables.cells import Column, Grid, Sheet
from nestfold.tables.missing import MISSING
from nestfold.tables.numerals import is_number
from nestfold.tables.text import as_text, folded, holds_any

_SEARCHED_ROWS = 200
_SUMMARY = re.compile(
    r"((grand |sub[- ]?)?totals?|sum|mean|average|median|overall"
    r"|(zwischen)?summe|gesamt|mittelwert|moyenne|somme|totale|totaal|suma|promedio)( ?\(.*\))?:?"
)
# MAX is a gene and SD a response, so these count only near a summary.
_STATISTIC = re.compile(r"(sd|sem?|std|stdev|min|max|count|n):?")
_NOTE = re.compile(r"[*#†‡]|```|(notes?|source|abbreviations?)\b")
_MADE_UP_NAME = re.compile(r"Unnamed: \d+|\.\.\.\d+")  # from pandas and from readr


def find_table(
    grid: Grid, header_row: int | None, wanted: Collection[str], notices: list[str]
) -> Sheet:
    """Cut the table out of a grid. The `wanted` column names help to find the header."""
    source, filled = grid.source, grid.cells != ""
    rows = np.flatnonzero(filled.any(axis=1))
    if not len(rows):
        raise NestfoldError(f"{source.name} is empty.", "Export the table again.")
    header = _find_header(grid, filled, rows, header_row, wanted)
    names = [as_text(cell) for cell in grid.cells[header]]
    below = rows[rows > header]
    repeats = _repeated_headers(grid, header, below)
    body = _without_footer(grid, filled, header, np.setdiff1d(below, repeats))
    for what, skipped in {
        "above the column names": rows[rows < header],
        "repeating the column names": repeats,
        "as totals or notes below the table": np.setdiff1d(below, np.union1d(body, repeats)),
    }.items():
        if len(skipped):
            notices.append(f"Skipped {source.among(grid.lines[skipped])} of {source.name}, {what}.")
    if not len(body):
        raise NestfoldError(
            f"{source.name} has no rows below its column names.", "Export the table again."
        )
    if _omits_corner(grid, filled, header, body):
        names = ["", *names[:-1]]
    else:
        _check_widths(grid, filled, header, body)
    _check_subtotals(grid, filled, body)
    return _as_sheet(grid, names, filled[body].any(axis=0), header, body)


def _find_header(
    grid: Grid, filled: Array, rows: Positions, given: int | None, wanted: Collection[str]
) -> int:
    """The first well-filled row, unless a later row of words holds a wanted name."""
    line = given if grid.header_line is None else grid.header_line
    if line is not None:
        if line not in grid.lines[rows]:
            raise NestfoldError(
                f"{grid.source.at(line)} holds no column names.", "Correct --header-row."
            )
        return int(np.searchsorted(grid.lines, line))
    top = rows[:_SEARCHED_ROWS]
    counts = filled[top].sum(axis=1)
    full = top[counts > np.median(counts[counts > 1] if counts.max() > 1 else counts) / 2]
    if not holds_any(grid.cells[full[0]], wanted):
        for row in full[1:]:
            if not any(map(is_number, grid.cells[row])) and holds_any(grid.cells[row], wanted):
                return int(row)
    return int(full[0])


def _repeated_headers(grid: Grid, header: int, rows: Positions) -> Positions:
    """Rows that restate the header, as where two files were joined."""
    for position in np.flatnonzero(grid.cells[header] != "")[::-1]:
        name = folded(grid.cells[header, position])
        rows = rows[[folded(cell) == name for cell in grid.cells[rows, position]]]
        if not len(rows):
            break
    return rows


def _label(grid: Grid, filled: Array, row: int) -> str:
    return folded(grid.cells[row, filled[row].argmax()])


def _is_summary(grid: Grid, filled: Array, row: int, label: re.Pattern[str] = _SUMMARY) -> bool:
    """Whether a row has such a label and then numbers. Beside words, 'total' is a category."""
    return bool(label.fullmatch(_label(grid, filled, row))) and all(
        is_number(cell) or not any(map(str.isalpha, cell)) or as_text(cell) in MISSING
        for cell in grid.cells[row, filled[row]][1:]
    )


def _is_note(grid: Grid, filled: Array, row: int, width: int, above: Collection[str]) -> bool:
    label, size = _label(grid, filled, row), filled[row].sum()
    short = grid.widths is not None and grid.widths[row] < width
    if width == 1 or is_number(label):
        return False
    if _NOTE.match(label) or not filled[row - 1].any():
        return bool(size == 1 or (size < width / 2 and (size == 2 or short)))
    # What looks like the values above it may be an empty row, or one that was cut off.
    word = width > 2 and not short and not any(map(str.isdigit, label))
    return bool(size == 1 and (word or len(label) > max(map(len, above)) + 3))


def _without_footer(grid: Grid, filled: Array, header: int, body: Positions) -> Positions:
    summarised = any(_is_summary(grid, filled, row) for row in body[-10:])
    end = len(body)
    while end > max(1, len(body) - _SEARCHED_ROWS):
        row = body[end - 1]
        above = set(map(folded, set(grid.cells[body[: end - 1], filled[row].argmax()])))
        if _label(grid, filled, row) in above or not (
            _is_summary(grid, filled, row)
            or (summarised and _is_summary(grid, filled, row, _STATISTIC))
            or _is_note(grid, filled, row, filled[header].sum(), above)
        ):
            break
        end -= 1
    return body[:end]


def _omits_corner(grid: Grid, filled: Array, header: int, body: Positions) -> bool:
    """Whether every row starts with a row name that has no field in the header."""
    if grid.widths is None or not grid.may_omit_corner:
        return False
    width = grid.widths[header]
    return bool(
        (grid.widths[body] == width + 1).all()
        and filled[body, width].any()
        and len(set(grid.cells[body, 0])) == len(body)
    )


def _check_widths(grid: Grid, filled: Array, header: int, body: Positions) -> None:
    if grid.widths is None:
        return
    widths, stated = grid.widths[body], grid.widths[header]
    named = np.flatnonzero(filled[header])[-1] + 1
    # Every row may end in a spare separator, but one row alone with it has slipped.
    longest = max(stated, np.bincount(widths).argmax())
    wrong = (widths < named) | (widths > longest) | filled[body, stated:].any(axis=1)
    if wrong.any():
        row = body[wrong.argmax()]
        remedy = (
            "Complete the line or delete it. If it is the last, the file may have been cut short."
            if grid.widths[row] < named
            else f"Put values that hold {grid.source.separator!r} in double quotes."
        )
        raise NestfoldError(
            f"{grid.source.at(grid.lines[row])}, which starts with "
            f"{as_text(grid.cells[row, 0])[:40]!r}, has {grid.widths[row]:,} fields, "
            f"but the header on line {grid.lines[header]} has {stated:,}.",
            f"{remedy} If the layout was misjudged, give --separator or --header-row.",
        )


def _check_subtotals(grid: Grid, filled: Array, body: Positions) -> None:
    """Refuse a summary among the rows, known by a gap where every true row has a value."""
    labels = map(folded, grid.cells[body, filled[body].argmax(axis=1)])
    suspect = np.array([bool(_SUMMARY.fullmatch(label)) for label in labels])
    suspect[suspect] = [_is_summary(grid, filled, row) for row in body[suspect]]
    if suspect.all():
        return
    always = filled[body[~suspect]].all(axis=0)
    for row in body[suspect]:
        label = _label(grid, filled, row)
        if (always & ~filled[row]).any() or "subtotal" in label:
            raise NestfoldError(
                f"{grid.source.at(grid.lines[row])} looks like a summary ({label!r}), not data.",
                "Delete such rows. If it is a category, move its column to the right.",
            )


def _as_sheet(grid: Grid, names: list[str], used: Array, header: int, body: Positions) -> Sheet:
    source, cells, lines = grid.source, grid.cells[body].T, grid.lines[body]
    names = ["" if _MADE_UP_NAME.fullmatch(name) else name for name in names]
    unnamed = {i: f"column {i + 1}" for i, name in enumerate(names) if not name and used[i]}
    kept = {i: name or unnamed[i] for i, name in enumerate(names) if name or used[i]}
    place = f"{source.unit} {grid.lines[header]}"
    hint = f"If the names are not on {place}, give --header-row." if grid.lines[header] else ""
    for name, times in Counter(kept.values()).most_common(1):
        if times > 1:
            first, second = [i + 1 for i in kept if kept[i] == name][:2]
            raise NestfoldError(
                f"Columns {first} and {second} of {source.name} are both named {name!r}.",
                f"Rename or delete one. {hint}".strip(),
            )
    columns = {name: Column(name, cells[i], source, lines) for i, name in kept.items()}
    return Sheet(source, columns, lines, tuple(unnamed.values()), hint)
