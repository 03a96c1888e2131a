"""From a path to named columns of cells, whatever the file's form."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from nestfold.errors import Option
from nestfold.tables.cells.missing import without_zero_fraction
from nestfold.tables.cells.raw import RawTable
from nestfold.tables.cells.text import as_text
from nestfold.tables.formats import read_sheet
from nestfold.tables.layout import find_table
from nestfold.tables.options import Reading, ReadOptions
from nestfold.tables.samples import join_samples
from nestfold.wording import counted


def load_raw_table(path: str | Path, reading: Reading) -> RawTable:
    """Load a table, joined to its sample sheet if it has one."""
    options = reading.options
    if options.samples is None:
        raw = _load(path, reading)
        if options.id is not None:
            raw = replace(raw, id=raw.resolve(options.id, Option("id")))
    else:
        # The options on layout describe the matrix: the two files seldom share a maker.
        own = ReadOptions(sheet=options.samples_sheet, encoding=options.encoding)
        wanted = [options.id] if options.id else reading.wanted
        samples = _load(options.samples, replace(reading, options=own, wanted=wanted))
        raw = join_samples(_load(path, replace(reading, wanted=())), samples, reading)
    return _blank_markers(raw, reading)


def _load(path: str | Path, reading: Reading) -> RawTable:
    return find_table(read_sheet(Path(path), reading), reading)


def _blank_markers(raw: RawTable, reading: Reading) -> RawTable:
    """Empty the cells that hold one of the user's own markers."""
    columns = dict(raw.columns)
    key = cache(lambda cell: without_zero_fraction(as_text(cell)))
    for marker in reading.options.missing:
        prefix, equals, value = marker.rpartition("=")
        only = raw.names.find(prefix) if equals else None
        sought, found = key(value if only else marker), 0
        for name in [only] if only else raw.columns:
            hits = np.array([key(cell) == sought for cell in columns[name].cells])
            if hits.any():
                found += int(hits.sum())
                columns[name] = columns[name].overwritten(hits, "")
        hint = f" There is no column {prefix!r}." if prefix and not only and not found else ""
        reading.tell(f"Read {counted(found, 'cell')} as missing for the marker {marker!r}.{hint}")
    return replace(raw, columns=columns)
