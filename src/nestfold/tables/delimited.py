"""CSV and its relatives, as a grid of text."""

import csv
import io
import re
from collections import Counter

import charset_normalizer
import numpy as np
import pandas as pd

from nestfold.arrays import Rows
from nestfold.errors import NestfoldError
from nestfold.tables.cells import Grid, Source
from nestfold.tables.limits import check_limit, check_shape
from nestfold.tables.options import SEPARATORS, ReadOptions

# Each further code page is one more way to misread a Western file with few accents.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_SEPARATOR_LINE = re.compile(r'"?sep=([ -~\t])"?[,;\t]*', re.IGNORECASE)
_QUOTE_REMEDY = 'Remove the stray ", or restore the rest of the file if it was cut short.'


def read_delimited(data: bytes, name: str, options: ReadOptions, notices: list[str]) -> Grid:
    """Split a text file into cells, keeping the line on which each row starts."""
    text = _decode(data, name, options.encoding, notices)
    text = text.lstrip("\ufeff").replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
    check_limit(name, text.count("\n"), "rows")
    lines = text.rstrip("\n\x1a").split("\n")
    declared = _SEPARATOR_LINE.fullmatch(lines[0])
    if declared:
        lines[0] = ""
    separator = options.separator_character or (
        declared[1] if declared else _choose_separator(lines[(options.header_row or 1) - 1 :][:100])
    )
    check_limit(name, text.count(separator), "cells")
    source = Source(name, separator=separator)
    starts, widths = _measure_rows(lines, source)
    check_shape(name, len(widths), int(widths.max()))
    # Cells stay text here: only a column's role can tell whether 007 is a number.
    frame = pd.read_csv(
        io.BytesIO("\n".join([separator * int(widths.max()), *lines, ""]).encode()),
        sep=separator,
        header=None,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=separator != " ",
        low_memory=False,
    )
    # Unquoted decimal commas also make rows longer than the header, and must not pass as R's.
    from_r = separator != "," or text.startswith('"')
    return Grid(source, frame.to_numpy()[1:], starts, widths, may_omit_corner=from_r)


def _decode(data: bytes, name: str, encoding: str | None, notices: list[str]) -> str:
    remedy = "Save it as CSV UTF-8, or name its encoding, as in --encoding cp1250."
    if encoding is not None:
        try:
            return data.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise NestfoldError(f"Cannot read {name} as {encoding}: {error}.", remedy) from error
    match = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False
    ).best()
    if match is None:
        raise NestfoldError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252.", remedy)
    if match.encoding == "cp1252":
        notices.append(f"Read {name} as Windows-1252. If letters look wrong, give --encoding.")
    return str(match)


def _choose_separator(lines: list[str]) -> str:
    """The one that splits the most lines evenly. A comma loses ties: it may be a decimal mark."""

    def even_lines(separator: str) -> int:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
        try:
            widths = Counter(len(row) for row in rows if len(row) > 1)
        except csv.Error:
            return 0
        return max(widths.values(), default=0)

    scores = {mark: even_lines(mark) for mark in SEPARATORS.values() if mark != " "}
    best = max(scores, key=scores.__getitem__)
    if scores[best] > 1:
        return best
    return " " if even_lines(" ") > max(1, len(lines) / 2) else best if scores[best] else ","


def _measure_rows(lines: list[str], source: Source) -> tuple[Rows, Rows]:
    """The first line and the field count of each row, neither of which pandas reports."""
    separator = source.separator
    # The extra line is swallowed by a quotation mark that is still open at the end.
    reader = csv.reader([*lines, ""], delimiter=separator, skipinitialspace=separator != " ")
    starts, widths = [1], []
    try:
        for row in reader:
            spanned = lines[starts[-1] - 1 : reader.line_num]
            whole_rows = len(spanned) > 1 and all(
                line.count(separator) >= max(len(row) - 1, 2) for line in spanned
            )
            if whole_rows or (row and reader.line_num > len(lines)):
                raise csv.Error
            starts.append(reader.line_num + 1)
            widths.append(len(row))
    except csv.Error as error:
        raise NestfoldError(
            f"{source.at(starts[-1])} opens a quotation mark that its row does not close, "
            "or has a cell that is far too long.",
            _QUOTE_REMEDY,
        ) from error
    return np.array(starts[:-2]), np.array(widths[:-1])
