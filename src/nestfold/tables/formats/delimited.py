"""CSV and its relatives."""

import csv
import re
from collections import Counter
from dataclasses import replace

import numpy as np

from nestfold.errors import NestfoldError
from nestfold.tables.cells.raw import Sheet, Source
from nestfold.tables.limits import check_limit, check_shape
from nestfold.tables.options import SEPARATORS, Reading

_SEPARATOR_LINE = re.compile(r'"?sep=([ -~\t])"?[,;\t]*', re.IGNORECASE)


def read_delimited(text: str, name: str, reading: Reading) -> Sheet:
    """Split a text file into cells, keeping the line on which each row starts."""
    options = reading.options
    check_limit(name, text.count("\n"), "rows")
    text = text.lstrip("\ufeff").rstrip("\n\x1a")  # invisible, and no part of a cell
    lines = text.split("\n")
    declared = _SEPARATOR_LINE.fullmatch(lines[0])
    if declared:
        lines[0] = ""
    top = lines[(options.header_row or 1) - 1 :][:100]
    separator = options.separator_character or (
        declared[1] if declared else _choose_separator(top, reading.trained.separator)
    )
    # Unquoted decimal commas also make rows longer than the header, and must not pass as R's.
    from_r = separator != "," or text.startswith('"')
    return replace(split_cells(lines, Source(name, separator=separator)), may_omit_corner=from_r)


def split_cells(lines: list[str], source: Source, first_line: int = 1) -> Sheet:
    check_limit(source.name, sum(line.count(source.separator) for line in lines), "cells")
    starts, rows = _split_rows(lines, source, first_line - 1)
    widths = np.array([len(row) for row in rows])
    check_shape(source.name, len(rows), int(widths.max()))
    cells = np.full((len(rows), widths.max()), "", dtype=object)
    for position, row in enumerate(rows):
        cells[position, : len(row)] = row
    return Sheet(source, cells, np.array(starts) + first_line - 1, widths)


def _choose_separator(lines: list[str], trained: str | None) -> str:
    """The one that splits the most lines evenly. A comma loses ties: it may be a decimal mark."""

    def even_lines(separator: str) -> int:
        if not any(separator in line for line in lines):
            return 0
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
        try:
            widths = Counter(len(row) for row in rows if len(row) > 1)
        except csv.Error:
            return 0
        return max(widths.values(), default=0)

    scores = {
        mark: even_lines(mark) for mark in (*SEPARATORS.values(), trained) if mark and mark != " "
    }
    best = max(scores, key=scores.__getitem__)
    if scores[best] > 1:
        return best
    return " " if even_lines(" ") > max(1, len(lines) / 2) else best if scores[best] else ","


def _split_rows(
    lines: list[str], source: Source, skipped: int
) -> tuple[list[int], list[list[str]]]:
    """Each row, and its first line. pandas would hide short rows and line numbers."""
    separator = source.separator
    # The extra line is swallowed by a quotation mark that is still open at the end.
    ended = (f"{line}\n" for line in [*lines, ""])
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=separator != " ")
    starts, rows = [1], []
    try:
        for row in reader:
            spanned = lines[starts[-1] - 1 : reader.line_num]
            joins_whole_rows = len(spanned) > 1 and all(
                line.count(separator) >= max(len(row) - 1, 2) for line in spanned
            )
            if joins_whole_rows or (row and reader.line_num > len(lines)):
                raise csv.Error
            starts.append(reader.line_num + 1)
            rows.append(row)
    except csv.Error as error:
        raise NestfoldError(
            f"{source.at(skipped + starts[-1])} opens a quotation mark that its row does not "
            "close, or has a cell that is far too long.",
            'Remove the stray ", or restore the rest of the file if it was cut short.',
        ) from error
    return starts[:-2], rows[:-1]
