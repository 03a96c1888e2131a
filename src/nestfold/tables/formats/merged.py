"""The merged cells of an OpenDocument sheet, which the workbook reader does not report."""

import io
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def merged_in_ods(data: bytes, title: str) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """The first and last row and column of each, from 0. Nothing, for any other workbook."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        xml = archive.read("content.xml") if "content.xml" in archive.namelist() else b""
    if b"-spanned" not in xml:
        return
    chosen, row, column = False, 0, 0
    for event, element in ElementTree.iterparse(io.BytesIO(xml), ("start", "end")):
        tag = element.tag.removeprefix(_TABLE)
        if event == "start":
            if tag == "table":
                chosen, row = element.get(f"{_TABLE}name") == title, 0
        elif tag == "table-row":
            row, column = row + _count(element, "rows-repeated"), 0
            element.clear()
        elif tag in ("table-cell", "covered-table-cell"):
            height, width = _count(element, "rows-spanned"), _count(element, "columns-spanned")
            if chosen and height * width > 1:
                yield (row, column), (row + height - 1, column + width - 1)
            column += _count(element, "columns-repeated")


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
