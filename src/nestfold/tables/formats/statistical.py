"""SPSS, Stata and SAS files, with their value labels and missing codes."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nestfold.errors import NestfoldError, Option, listing, require
from nestfold.tables.cells.coding import Coding, distinct_labels
from nestfold.tables.cells.raw import Sheet, Source
from nestfold.tables.formats.calendars import SAS, SPSS, STATA, Calendar, as_moments
from nestfold.tables.formats.content import damaged, read_bytes
from nestfold.tables.formats.typed import Variable, as_cell, float_cells, typed_sheet
from nestfold.tables.limits import LIMITS, check_shape
from nestfold.tables.options import Reading


@dataclass(frozen=True)
class _Format:
    start: bytes  # a pattern
    reader: str
    calendar: Calendar


_SAV = _Format(rb"\$FL[23]", "read_sav", SPSS)
_POR = _Format(rb".{0,200}SPSS PORT FILE", "read_por", SPSS)
_DTA = _Format(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", "read_dta", STATA)
_SAS7BDAT = _Format(rb"\0{12}\xc2\xea\x81\x60", "read_sas7bdat", SAS)
_XPT = _Format(rb"HEADER RECORD\*{7}LIB", "read_xport", SAS)
# Where a file does not state its length, the reader sets 100,000 rows aside for each column.
_COLUMNS_AT_ONCE = 200
_SAS_NUMBER = re.compile(r"(BESTD?|COMMAX?|DOLLARX?|EUROX?|PERCENTN?|NUMX|[DEFZ]|\$.*)?")


def _format_of(data: bytes) -> _Format | None:
    formats = _SAV, _POR, _DTA, _SAS7BDAT, _XPT
    return next((one for one in formats if re.match(one.start, data, re.DOTALL)), None)


def is_statistical(data: bytes) -> bool:
    return _format_of(data) is not None


def read_statistical(data: bytes, path: Path, reading: Reading) -> Sheet:
    form, name = _format_of(data), path.name
    assert form is not None
    library = require("pyreadstat", "readstat", f"Reading {name}, {form.calendar.maker} file,")
    _check_whole(data, name, form)
    encoding = reading.options.encoding
    reader = partial(getattr(library, form.reader), output_format="dict")
    reader = partial(reader, encoding=encoding) if encoding and form is not _POR else reader
    try:
        # The library converts only some kinds of date, and cuts durations at 24 hours.
        columns, about = _read(partial(reader, disable_datetime_conversion=True), data, name, form)
        labels = about.variable_value_labels
        if form.calendar is SAS:
            labels = _catalogued(library, path, about, reading)
        variables = [
            _variable(title, values, about, labels.get(title, {}), form.calendar)
            for title, values in columns.items()
        ]
    except NestfoldError:
        raise
    except (library.ReadstatError, library.PyreadstatError, ValueError, OverflowError) as error:
        raise NestfoldError(
            f"Cannot read {name}, {form.calendar.maker} file: {error}.",
            (
                "If it is damaged or cut short, copy or save it again. If its text is at fault, "
                "name the encoding, as in ",
                Option("encoding", "cp1252"),
                ".",
            ),
        ) from error
    if form is _DTA and (lacking := [t for t in about.variable_to_label if t not in labels]):
        reading.tell(
            f"Warning: {name} lacks the value labels that it names for {listing(lacking)}."
        )
    if declared := list(about.missing_ranges):
        reading.tell(f"Read the missing codes that {name} declares for {listing(declared)}.")
    return typed_sheet(Source(name, "row", decimal_point=True), variables)


def _check_whole(data: bytes, name: str, form: _Format) -> None:
    """The reader would make do with what is left of these, and take a second table for rows."""
    if data.startswith(b"<stata_dta>") and b"</stata_dta>" not in data:
        raise damaged(name, "it lacks its end, where the value labels are")
    if form is _XPT and len(data) % 80:
        raise damaged(name, "it ends within a record")
    if form is _XPT and data.count(b"HEADER RECORD*******MEMB") > 1:
        raise NestfoldError(f"{name} holds several tables.", "Export the one that you need.")


def _read(
    reader: Callable[..., Any], data: bytes, name: str, form: _Format
) -> tuple[dict[str, list[Any]], Any]:
    """The values, with None for any kind of missing one, and what the file says of them."""
    declared = {"user_missing": True} if form is _SAV else {}
    about = reader(io.BytesIO(data), metadataonly=True, **declared)[1]
    names, columns = about.column_names, dict[str, list[Any]]()
    check_shape(name, about.number_rows or 0, len(names))
    if about.number_rows is not None:
        return reader(io.BytesIO(data))[0], about
    for first in range(0, len(names), _COLUMNS_AT_ONCE):
        some = names[first : first + _COLUMNS_AT_ONCE]
        most = min(LIMITS["rows"], LIMITS["cells"] // len(names))
        columns |= reader(io.BytesIO(data), usecols=some, row_limit=most + 1)[0]
        check_shape(name, len(columns[some[0]]), len(names))
    return columns, about


def _catalogued(library: Any, path: Path, about: Any, reading: Reading) -> dict[str, Any]:
    """SAS keeps value labels in a file of their own."""
    formats = {
        title: _format_name(form)
        for title, form in about.original_variable_types.items()
        if form and not SAS.unit_of(form)
    }
    beside = path.with_name(path.name.partition(".")[0] + ".sas7bcat")
    catalogue = next(filter(Path.is_file, [beside, path.with_name("formats.sas7bcat")]), None)
    labels = {}
    if catalogue and formats:
        content, encoding = io.BytesIO(read_bytes(catalogue)), reading.options.encoding
        sets = library.read_sas7bcat(content, encoding, "dict")[1].value_labels
        known = {_format_name(form): one for form, one in sets.items()}
        labels = {title: known[form] for title, form in formats.items() if form in known}
    if catalogue and labels:
        reading.tell(f"Read the value labels of {listing(labels)} from {catalogue.name}.")
    lacking = [t for t, f in formats.items() if t not in labels and not _SAS_NUMBER.fullmatch(f)]
    if lacking:
        reading.tell(
            f"Warning: Found no labels for the formats of {listing(lacking)}, whose codes are read "
            "as numbers. Put formats.sas7bcat beside the file, or give --categorical."
        )
    return labels


def _format_name(form: str) -> str:
    return form.upper().rstrip(".0123456789")  # without its width


def _variable(
    title: str, values: list[Any], about: Any, labels: dict[Any, str], calendar: Calendar
) -> Variable:
    kind = about.readstat_variable_types[title]
    if kind != "string" and (unit := calendar.unit_of(about.original_variable_types[title] or "")):
        return Variable(title, as_moments(values, calendar, unit))
    cells: Any = [as_cell(value) for value in values]
    if kind == "float":
        cells = float_cells(np.array(values, dtype=np.float32))
    missing = [[one["lo"], one["hi"]] for one in about.missing_ranges.get(title, ())]
    coding = Coding(labels=distinct_labels(labels), missing=missing)
    nominal = kind == "string" or about.variable_measure.get(title) == "nominal"
    return Variable(title, cells, coding, may_be_codes=nominal)
