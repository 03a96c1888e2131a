"""From a path to named columns of cells, whatever the file's form."""

from dataclasses import replace
from pathlib import Path

from nestfold.errors import NestfoldError, Option
from nestfold.tables.cells.raw import RawTable, Sheet
from nestfold.tables.exclusion import exclude_rows
from nestfold.tables.formats import read_sheet
from nestfold.tables.layout import find_table
from nestfold.tables.markers import blank_markers
from nestfold.tables.options import Reading, ReadOptions
from nestfold.tables.samples import join_samples
from nestfold.tables.variables import names_run_down


def load_raw_table(path: str | Path, reading: Reading) -> RawTable:
    """Load a table with a row per sample, without the rows and values that the user rules out."""
    return without_unwanted(load_samples(path, reading), reading, must_match=True)


def without_unwanted(raw: RawTable, reading: Reading, *, must_match: bool) -> RawTable:
    return blank_markers(exclude_rows(raw, reading, must_match=must_match), reading)


def load_samples(path: str | Path, reading: Reading) -> RawTable:
    """Every sample of a table, joined to its sample sheet if it has one."""
    options = reading.options
    if options.samples is not None:
        # The options on layout describe the matrix: the two files seldom share a maker.
        own = ReadOptions(sheet=options.samples_sheet, encoding=options.encoding)
        of_sheet = replace(
            reading, options=own, wanted=[options.id] if options.id else reading.wanted
        )
        sheet = read_sheet(Path(options.samples), of_sheet)
        samples = sheet.samples or find_table(sheet, of_sheet)
        of_matrix = replace(reading, wanted=())
        matrix = find_table(read_sheet(Path(path), of_matrix), of_matrix)
        return join_samples(matrix, samples, options.id, reading)
    if options.samples_sheet is not None:
        cause = (Option("samples_sheet"), " needs ", Option("samples"), ".")
        raise NestfoldError(cause, "Name the workbook there.")
    raw = _by_sample(read_sheet(Path(path), reading), reading)
    return raw if options.id is None else replace(raw, id=raw.resolve(options.id, Option("id")))


def _by_sample(sheet: Sheet, reading: Reading) -> RawTable:
    if sheet.samples is not None:
        if sheet.filled.any(axis=1).sum() < 2:
            raise NestfoldError(
                f"{sheet.source.name} describes samples, but holds no measurements. For "
                "sequencing, GEO keeps those in a supplementary file.",
                ("Give that file as the data, and this one as ", Option("samples"), "."),
            )
        return join_samples(find_table(sheet, reading), sheet.samples, sheet.samples.id, reading)
    transpose = reading.options.transpose
    if transpose is None and reading.trained.transpose:
        transpose = names_run_down(sheet, reading.wanted)
    return find_table(sheet, reading, transpose=bool(transpose))
