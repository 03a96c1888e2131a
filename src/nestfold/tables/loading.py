"""From a path to named columns of cells, whatever the file's form."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

from nestfold.errors import NestfoldError, Option
from nestfold.tables.cells.numerals import implied_mark
from nestfold.tables.cells.raw import RawTable
from nestfold.tables.cells.text import as_text
from nestfold.tables.formats import read_sheet
from nestfold.tables.layout import find_table
from nestfold.tables.options import Reading, ReadOptions
from nestfold.tables.samples import join_samples
from nestfold.wording import counted

_TRAILING_ZEROS = re.compile(r"(?<=\d)(?:([.,]\d*[1-9])0+|[.,]0+)$")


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
    key = cache(lambda cell: _TRAILING_ZEROS.sub(r"\1", as_text(cell)))
    for marker in reading.options.missing:
        prefix, equals, value = marker.rpartition("=")
        only = raw.names.find(prefix) if equals else None
        typed = as_text(value if only else marker)
        sought, found = key(typed), 0
        for name in [only] if only else raw.columns:
            alike = {as_text(cell) for cell in columns[name].cells if key(cell) == sought}
            for text in sorted(alike - {typed}):
                if "?" in (implied_mark(text), implied_mark(typed)):
                    alike.remove(text)
                    reading.tell(
                        f"Warning: Kept {text!r} in {name!r}, since it is {typed} only if no mark "
                        f"parts thousands. If it means missing, add --missing={text}."
                    )
            if alike:
                hits = [text in alike for text in columns[name].texts]
                found += sum(hits)
                columns[name] = columns[name].overwritten(hits, "")
        hint = f" There is no column {prefix!r}." if prefix and not only and not found else ""
        reading.tell(f"Read {counted(found, 'cell')} as missing for the marker {marker!r}.{hint}")
    return replace(raw, columns=columns)
