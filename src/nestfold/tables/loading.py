"""From a path to named columns of cells, whatever the file's form."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from nestfold.tables.cells import Sheet
from nestfold.tables.files import read_grid
from nestfold.tables.layout import find_table
from nestfold.tables.missing import blank_markers
from nestfold.tables.omics import join_samples
from nestfold.tables.options import ReadOptions


def load_sheet(
    path: str | Path, options: ReadOptions, wanted: Collection[str], notices: list[str]
) -> Sheet:
    """Load a table that is expected to hold some of the `wanted` columns."""
    if options.samples is None:
        sheet = _load(path, options, wanted, notices)
        if options.id is not None:
            sheet = replace(sheet, id=sheet.resolve(options.id, "--id"))
    else:
        # The options on layout describe the matrix: the two files seldom share a maker.
        own = ReadOptions(sheet=options.samples_sheet, encoding=options.encoding)
        samples = _load(options.samples, own, [options.id] if options.id else wanted, notices)
        matrix = _load(path, options, (), notices)
        sheet = join_samples(matrix, samples, options.id, notices)
    return blank_markers(sheet, options.missing, notices)


def _load(
    path: str | Path, options: ReadOptions, wanted: Collection[str], notices: list[str]
) -> Sheet:
    grid = read_grid(Path(path), options, wanted, notices)
    return find_table(grid, options.header_row, wanted, notices)
