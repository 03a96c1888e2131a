"""CSV and its relatives."""

import csv
import re
from collections import Counter

import charset_normalizer
import numpy as np

from nestfold.errors import NestfoldError, Option
from nestfold.tables.cells.raw import Sheet, Source
from nestfold.tables.limits import check_limit, check_shape
from nestfold.tables.options import SEPARATORS, Reading

# Each further encoding is one more way to misread a file that has few accents.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_SEPARATOR_LINE = re.compile(r'"?sep=([ -~\t])"?[,;\t]*', re.IGNORECASE)


def read_delimited(data: bytes, name: str, reading: Reading) -> Sheet:
    """Split a text file into cells, keeping the line on which each row starts."""
    text, options = _decode(data, name, reading), reading.options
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
    starts, rows = _split_rows(lines, source)
    widths = np.array([len(row) for row in rows])
    check_shape(name, len(rows), int(widths.max()))
    cells = np.full((len(rows), widths.max()), "", dtype=object)
    for position, row in enumerate(rows):
        cells[position, : len(row)] = row
    # Unquoted decimal commas also make rows longer than the header, and must not pass as R's.
    from_r = separator != "," or text.startswith('"')
    return Sheet(source, cells, np.array(starts), widths, may_omit_corner=from_r)


def _decode(data: bytes, name: str, reading: Reading) -> str:
    example = Option("encoding", "cp1250")
    remedy = "Save it as CSV UTF-8, or name its encoding, as in ", example, "."
    if (encoding := reading.options.encoding) is not None:
        try:
            return data.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise NestfoldError(f"Cannot read {name} as {encoding}: {error}.", remedy) from error
    # Tables are not prose: scoring how natural the text looks turns UTF-8 "€7" into
    # Windows-1252. With next to nothing to score, what decodes in full decides.
    match = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, steps=1, chunk_size=1, threshold=10
    ).best()
    if match is None:
        raise NestfoldError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252.", remedy)
    if match.encoding == "cp1252":
        reading.tell(f"Read {name} as Windows-1252. If letters look wrong, give --encoding.")
    return str(match)


def _choose_separator(lines: list[str]) -> str:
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

    scores = {mark: even_lines(mark) for mark in SEPARATORS.values() if mark != " "}
    best = max(scores, key=scores.__getitem__)
    if scores[best] > 1:
        return best
    return " " if even_lines(" ") > max(1, len(lines) / 2) else best if scores[best] else ","


def _split_rows(lines: list[str], source: Source) -> tuple[list[int], list[list[str]]]:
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
            f"{source.at(starts[-1])} opens a quotation mark that its row does not close, "
            "or has a cell that is far too long.",
            'Remove the stray ", or restore the rest of the file if it was cut short.',
        ) from error
    return starts[:-2], rows[:-1]
