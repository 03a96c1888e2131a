"""From a path to named columns of cells, whatever the file's form."""

from dataclasses import replace
from pathlib import Path

from nestfold.errors import Option
from nestfold.tables.cells.missing import blank_markers
from nestfold.tables.formats import read_sheet
from nestfold.tables.layout import find_table
from nestfold.tables.options import Reading, ReadOptions
from nestfold.tables.raw import RawTable
from nestfold.tables.samples import join_samples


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
    return blank_markers(raw, reading)


def _load(path: str | Path, reading: Reading) -> RawTable:
    return find_table(read_sheet(Path(path), reading), reading)
