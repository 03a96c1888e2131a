"""From a path to named columns of cells, whatever the file's form."""

from dataclasses import replace
from pathlib import Path

from nestfold.errors import NestfoldError, Option, listing
from nestfold.tables.cells.numerals import spellings_of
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
        if options.samples_sheet is not None:
            cause = (Option("samples_sheet"), " needs ", Option("samples"), ".")
            raise NestfoldError(cause, "Name the workbook there.")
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
    for marker in reading.options.missing:
        prefix, equals, value = marker.rpartition("=")
        only = raw.names.find(prefix) if equals else None
        sought, names = as_text(value if only else marker), [only] if only else list(raw.columns)
        texts = {text for name in names for text in columns[name].texts}
        (same, doubtful), found = spellings_of(sought, texts), 0
        for name in names:
            if not same.isdisjoint(columns[name].texts):
                hits = [text in same for text in columns[name].texts]
                columns[name], found = columns[name].overwritten(hits, ""), found + sum(hits)
        hint = f" There is no column {prefix!r}." if prefix and not only and not found else ""
        if doubtful:
            hint += f" Warning: It does not match {listing(doubtful)}: a mark may part thousands."
        reading.tell(f"Read {counted(found, 'cell')} as missing for the marker {marker!r}.{hint}")
    return replace(raw, columns=columns)
