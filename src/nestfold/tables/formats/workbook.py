"""One sheet of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection
from itertools import chain
from pathlib import Path
from xml.etree.ElementTree import ParseError

import numpy as np
import pandas as pd
import python_calamine as calamine

from nestfold.errors import NestfoldError, Option, listing
from nestfold.tables.cells.raw import Sheet, Source
from nestfold.tables.cells.text import Names, as_text, holds_any
from nestfold.tables.formats.merged import merged_in_ods
from nestfold.tables.formats.typed import as_cell
from nestfold.tables.limits import LIMITS, check_limit, check_shape
from nestfold.tables.options import Reading

_DAMAGE = (
    calamine.CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ParseError,
)
_WIDEST_SHEET = 16_384
_LONG_ODS_DURATION = re.compile(r"-?PT\d{1,6}H\d\dM\d\d(\.\d+)?S")  # the reader leaves it as text
_ROW = re.compile(rb'<(?:\w+:)?row [^<>]*?\br="(\d{1,9})"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>')


def is_workbook(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_workbook(data: bytes, path: Path, reading: Reading) -> Sheet:
    """Read the chosen sheet, or else the only one that can be meant."""
    name, chosen, wanted = path.name, reading.options.sheet, reading.wanted
    try:
        if data.startswith(b"PK"):
            _check_size(data, name)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        title = _find_sheet(book, name, wanted) if chosen is None else _named(book, name, chosen)
        sheet = book.get_sheet_by_name(title)
        ranges = sheet.merged_cell_ranges or list(merged_in_ods(data, title))
    except _DAMAGE as error:
        raise NestfoldError(
            f"Cannot open {name} as a workbook: {error}.",
            "Save it again as .xlsx or CSV, without a password. Unpack a zip archive first.",
        ) from error
    if len(book.sheet_names) > 1:
        reading.tell(f"Read sheet {title!r} of {name}. Choose another with --sheet.")
        name = f"{name} (sheet {title!r})"
    rows = [[_cell(value) for value in row] for row in _rows(sheet, name)]
    cells = np.array(rows or [[""]], dtype=object)
    merged = [
        (slice(top, bottom + 1), slice(left, right + 1))
        for (top, left), (bottom, right) in ranges
        if top < len(cells) and left < cells.shape[1]
    ]
    # A value merged down belongs to each row. Whether one merged across does depends on the layout.
    own = (cells != "").any(axis=1)  # a row with nothing of its own only makes another taller
    for down, across in merged:
        if across.stop == across.start + 1:
            cells[down, across][own[down]] = cells[down.start, across.start]
    return Sheet(Source(name, "row"), cells, np.arange(1, len(cells) + 1), merged=merged)


def _check_is_workbook(parts: list[str], name: str) -> None:
    if any(part == "content.xml" or part.lower().startswith("xl") for part in parts):
        return
    kind, remedy = f"a zip archive of {listing(parts, 3)}", "Unpack it first."
    if "word/document.xml" in parts:
        kind, remedy = "a Word document", "Save the table as CSV or Excel."
    elif all(part.endswith(".npy") for part in parts):
        kind, remedy = "a NumPy archive (.npz)", "Give its arrays to nestfold.evaluate in Python."
    raise NestfoldError(f"{name} is {kind}, which nestfold does not read.", remedy)


def _check_size(data: bytes, name: str) -> None:
    """One far-off cell makes the reader reserve the whole rectangle, so look first."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        _check_is_workbook([part.filename for part in parts], name)
        check_limit(f"{name}, once unpacked,", sum(part.file_size for part in parts), "bytes")
        for part in parts:
            xml = archive.read(part)
            if max(map(int, _ROW.findall(xml)), default=0) * _WIDEST_SHEET <= LIMITS["cells"]:
                continue
            height, last = 0, b""
            for cell in _FILLED_CELL.finditer(xml):
                height, last = max(height, int(cell[2])), max(last, cell[1].rjust(3, b"@"))
            width = sum((letter - ord("@")) * 26**i for i, letter in enumerate(last[::-1]))
            check_shape(f"A sheet of {name}", height, width)


def _rows(sheet: calamine.CalamineSheet, name: str, limit: int | None = None) -> list[list[object]]:
    bottom, right = sheet.end or (0, 0)
    check_shape(name, bottom + 1, right + 1)
    return [list(row) for row in sheet.to_python(skip_empty_area=False, nrows=limit)]


def _named(book: calamine.CalamineWorkbook, name: str, chosen: str) -> str:
    titles = {as_text(title): title for title in book.sheet_names}
    names = Names(titles, name, "sheet")
    if names.find(chosen) is None and chosen.isdecimal() and 0 < int(chosen) <= len(titles):
        return book.sheet_names[int(chosen) - 1]
    return titles[names.resolve(chosen)]


def _find_sheet(book: calamine.CalamineWorkbook, name: str, wanted: Collection[str]) -> str:
    usual = calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible
    names = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == usual]
    tops = {one: _rows(book.get_sheet_by_name(one), name, limit=30) for one in names}
    filled = [title for title, rows in tops.items() if rows] or book.sheet_names[:1]
    fitting = [title for title in filled if holds_any(chain(*tops.get(title, ())), wanted)]
    if len(fitting or filled) == 1:
        return (fitting or filled)[0]
    for_samples = (" (for a sample sheet, ", Option("samples_sheet"), ").")
    raise NestfoldError(
        f"{name} has several sheets that could hold the table: {listing(fitting or filled)}.",
        ("Choose one with ", Option("sheet"), for_samples),
    )


def _cell(value: object) -> object:
    if isinstance(value, str) and _LONG_ODS_DURATION.fullmatch(value):
        value = pd.Timedelta(value)
    return value.strip() if isinstance(value, str) else as_cell(value)
