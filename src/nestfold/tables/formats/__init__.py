"""The formats of files, told by their first bytes. A new one takes a file and a line in FORMATS."""

from pathlib import Path

from nestfold.errors import NestfoldError
from nestfold.tables.cells.raw import Sheet
from nestfold.tables.formats.content import read_bytes
from nestfold.tables.formats.delimited import read_delimited
from nestfold.tables.formats.parquet import is_parquet, read_parquet
from nestfold.tables.formats.workbook import is_workbook, read_workbook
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
