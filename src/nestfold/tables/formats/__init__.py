"""The formats of files, told by their first bytes. A new one takes a file and a line in FORMATS."""

import gzip
import io
import zlib
from pathlib import Path

from nestfold.errors import NestfoldError
from nestfold.tables.cells.raw import Sheet
from nestfold.tables.formats.delimited import read_delimited
from nestfold.tables.formats.parquet import is_parquet, read_parquet
from nestfold.tables.formats.workbook import is_workbook, read_workbook
from nestfold.tables.limits import check_limit
from nestfold.tables.options import Reading

# How each is recognised, and how it is read. Anything else is taken for delimited text.
FORMATS = ((is_workbook, read_workbook), (is_parquet, read_parquet))
_NOT_READ = {
    (b"BZh9", b"\xfd7zXZ", b"7z\xbc\xaf", b"\x28\xb5\x2f\xfd"): "an archive other than gzip",
    (b"RDX2", b"RDX3", b"X\n\0\0"): "an R data file",
    (b"$FL2", b"$FL3"): "an SPSS file",
    (b"<stata_dta>",): "a Stata file",
    (b"\x89HDF",): "an HDF5 file",
    (b"%PDF",): "a PDF file",
    (b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml"): "a web page or XML",
}
_BEST_COMPRESSION = 1032


def read_sheet(path: Path, reading: Reading) -> Sheet:
    """Read every cell of a file."""
    data = read_bytes(path)
    if reading.options.sheet is not None and not is_workbook(data):
        raise NestfoldError(f"{path.name} is not a workbook.", "Leave out the choice of sheet.")
    for recognises, read in FORMATS:
        if recognises(data):
            return read(data, path.name, reading)
    for starts, kind in _NOT_READ.items():
        if data.startswith(starts):
            raise NestfoldError(f"{path.name} is {kind}.", "Save it as CSV, Excel or Parquet.")
    return read_delimited(data, path.name, reading)


def read_bytes(path: Path) -> bytes:
    try:
        check_limit(path.name, path.stat().st_size, "bytes")
        with path.open("rb") as file:
            data = _read_within_limit(file, path.name)
    except OSError as error:
        raise NestfoldError(
            f"Cannot open {str(path)!r}: {error.strerror}.", "Check the file's name and folder."
        ) from error
    if not data.startswith(b"\x1f\x8b"):
        return data
    # gzip ends with its unpacked size, which saves unpacking. It may understate, so count too.
    subject, stated = f"{path.name}, once unpacked,", int.from_bytes(data[-4:], "little")
    if stated <= _BEST_COMPRESSION * len(data):
        remedy = "Save a smaller table. If it should not be that large, the file is cut short."
        check_limit(subject, stated, "bytes", remedy)
    try:
        return _read_within_limit(gzip.open(io.BytesIO(data)), subject)
    except (OSError, EOFError, zlib.error) as error:
        raise NestfoldError(
            f"{path.name} is damaged or cut short ({error}).", "Copy or download it again."
        ) from error


def _read_within_limit(file: io.BufferedIOBase, subject: str) -> bytes:
    data = io.BytesIO()
    while chunk := file.read(1 << 20):
        check_limit(subject, data.tell() + len(chunk), "bytes")
        data.write(chunk)
    return data.getvalue()
