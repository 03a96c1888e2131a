"""Series matrices from the Gene Expression Omnibus: a matrix, with its sample sheet above it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nestfold.errors import NestfoldError
from nestfold.tables.cells.raw import ROW_NAMES, Column, RawTable, Sheet, Source
from nestfold.tables.cells.text import as_text
from nestfold.tables.formats.content import damaged
from nestfold.tables.formats.delimited import split_cells
from nestfold.tables.limits import check_limit, check_shape
from nestfold.tables.options import Reading

_ID = "geo_accession"
# Free text, which often spells out the outcome.
_DESCRIPTIVE = re.compile(r"title|description|source_name_ch\d|platform_id")
_CHARACTERISTICS = re.compile(r"characteristics_(ch\d)")
# A key may explain its codes in brackets, as in "status (0: alive, 1: dead): 1".
_KEY = r"(?:\([^()]*\)|\[[^\[\]]*\]|[^{}])++"
_PAIRS = [re.compile(rf"({_KEY.format(mark)}){mark}(.*)") for mark in ":="]
_NEXT_PAIR = re.compile(r"[;,] ?(?=[^\W\d][^:;,=]*(?:: |=))(?![^()]*\))")


def is_series_matrix(text: str) -> bool:
    start = re.match(r'\s*"?!(Series|Sample)_\w+"?\t', text)
    return bool(start and (start[1] == "Series" or "!series_matrix_table_begin" in text))


def read_series_matrix(text: str, name: str, reading: Reading) -> Sheet:
    check_limit(name, text.count("\n"), "rows")
    lines = text.split("\n")
    starts = [line[:30].partition("\t")[0].strip('" ') for line in lines]
    try:
        begin, end = (starts.index(f"!series_matrix_table_{edge}") for edge in ("begin", "end"))
    except ValueError:
        raise damaged(name, "it lacks the line !series_matrix_table_end") from None
    source = Source(name, separator="\t", decimal_point=True)
    matrix = split_cells(lines[begin + 1 : end] or [""], source, first_line=begin + 2)
    above = {number: _fields(line) for number, line in enumerate(lines[:begin], 1)}
    samples = _samples(above, _fields(lines[begin + 1])[1:], source)
    return replace(matrix, header_line=begin + 2, samples=samples)


def _fields(line: str) -> list[str]:
    """GEO puts quotation marks round a field, and does not escape those within."""
    fields = line.rstrip("\t ").split("\t")
    return [as_text(one[1:-1] if one[:1] == one[-1:] == '"' else one) for one in fields]


def _samples(above: dict[int, list[str]], header: list[str], source: Source) -> RawTable:
    """Characteristics go by their keys, since a line need not hold the same one for each sample."""
    rows = {
        number: (fields[0].removeprefix("!Sample_"), fields[1:])
        for number, fields in above.items()
        if fields[0].startswith("!Sample_")
    }
    ids = next((cells for field, cells in rows.values() if field == _ID), header)
    values: dict[str, dict[int, str]] = {_ID: dict(enumerate(ids))}
    spellings, seen, aside = {_ID: _ID}, Counter[tuple[int, str]](), dict[str, bool]()
    for number, (field, cells) in rows.items():
        channel = _CHARACTERISTICS.fullmatch(field)
        if not channel and not _DESCRIPTIVE.fullmatch(field):
            continue
        if len(cells) > len(ids):
            raise NestfoldError(
                f"{source.at(number)} has {len(cells):,} values for {len(ids):,} samples.",
                "Remove the stray tab, or download the file again.",
            )
        for sample, cell in enumerate(cells):
            pairs = _pairs(cell, field, channel[1]) if channel else [(field, cell)]
            for key, value in pairs if cell else ():
                key = spellings.setdefault(key.casefold(), key)
                if values.get(key, {}).get(sample) == value:
                    continue
                seen[sample, key] += 1
                if seen[sample, key] > 1 or key == _ID:
                    key = f"{key} ({seen[sample, key]})"
                values.setdefault(key, {})[sample] = value
                aside[key] = aside.get(key, True) and not channel
    check_shape(source.name, len(ids), len(values))
    own, places = replace(source, unit="sample"), np.arange(1, len(ids) + 1)
    columns = {
        key: Column(key, np.array([found.get(i, "") for i in range(len(ids))], object), own, places)
        for key, found in values.items()
    }
    reasons = {key: "as descriptions" for key, is_aside in aside.items() if is_aside}
    return RawTable(own, columns, places, {_ID: ROW_NAMES, **reasons}, id=_ID)


def _pairs(cell: str, field: str, channel: str) -> Iterator[tuple[str, str]]:
    """Older series pack several into one cell, and some have values with no key."""
    for part in _NEXT_PAIR.split(cell.rstrip(";")):
        if pair := next(filter(None, (pattern.fullmatch(part) for pattern in _PAIRS)), None):
            yield pair[1].strip() + ("" if channel == "ch1" else f" ({channel})"), pair[2].strip()
        else:
            yield field, part
