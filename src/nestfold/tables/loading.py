"""From a path to named columns of cells, whatever the file's form."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from nestfold.tables.cells.missing import blank_markers
from nestfold.tables.formats import read_sheet
from nestfold.tables.layout import find_table
from nestfold.tables.options import ReadOptions
from nestfold.tables.raw import RawTable
from nestfold.tables.samples import join_samples


def load_raw_table(
    path: str | Path, options: ReadOptions, wanted: Collection[str], notices: list[str]
) -> RawTable:
    """Load a table that is expected to hold some of the `wanted` columns."""
    if options.samples is None:
        raw = _load(path, options, wanted, notices)
        if options.id is not None:
            raw = replace(raw, id=raw.resolve(options.id, "--id"))
    else:
        # The options on layout describe the matrix: the two files seldom share a maker.
        own = ReadOptions(sheet=options.samples_sheet, encoding=options.encoding)
        samples = _load(options.samples, own, [options.id] if options.id else wanted, notices)
        matrix = _load(path, options, (), notices)
        raw = join_samples(matrix, samples, options.id, notices)
    return blank_markers(raw, options.missing, notices)


def _load(
    path: str | Path, options: ReadOptions, wanted: Collection[str], notices: list[str]
) -> RawTable:
    sheet = read_sheet(Path(path), options, wanted, notices)
    return find_table(sheet, options.header_row, wanted, notices)
