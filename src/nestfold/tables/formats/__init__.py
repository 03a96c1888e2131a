"""The formats of files, told by how they start. A new one takes a file and a line in a list."""

from pathlib import Path

from nestfold.errors import NestfoldError
from nestfold.tables.cells.raw import Sheet
from nestfold.tables.formats.arff import is_arff, read_arff
from nestfold.tables.formats.content import decode, read_bytes
from nestfold.tables.formats.delimited import read_delimited
from nestfold.tables.formats.geo import is_series_matrix, read_series_matrix
from nestfold.tables.formats.parquet import is_parquet, read_parquet
from nestfold.tables.formats.statistical import is_statistical, read_statistical
from nestfold.tables.formats.unread import refuse_unread
from nestfold.tables.formats.workbook import is_workbook, read_workbook
from nestfold.tables.options import Reading

# How each is recognised, and how it is read. Anything else is taken for delimited text.
BINARY_FORMATS = (
    (is_workbook, read_workbook),
    (is_parquet, read_parquet),
    (is_statistical, read_statistical),
)
TEXT_FORMATS = ((is_arff, read_arff), (is_series_matrix, read_series_matrix))


def read_sheet(path: Path, reading: Reading) -> Sheet:
    """Read every cell of a file."""
    data = read_bytes(path)
    if reading.options.sheet is not None and not is_workbook(data):
        raise NestfoldError(f"{path.name} is not a workbook.", "Leave out the choice of sheet.")
    for recognises, read in BINARY_FORMATS:
        if recognises(data):
            return read(data, path, reading)
    refuse_unread(data, path.name)
    text = decode(data, path.name, reading)
    read_text = next(
        (read for recognises, read in TEXT_FORMATS if recognises(text)), read_delimited
    )
    return read_text(text, path.name, reading)
