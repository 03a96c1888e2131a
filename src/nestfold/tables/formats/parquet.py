"""Parquet files."""

import io
from typing import Any

import numpy as np

from nestfold.arrays import Array
from nestfold.errors import NestfoldError, require
from nestfold.tables.cells.raw import Sheet, Source
from nestfold.tables.limits import check_limit, check_shape
from nestfold.tables.options import Reading


def is_parquet(data: bytes) -> bool:
    return data.startswith(b"PAR1") and b"\0" in data[:1000]  # PAR1 is also the name of a gene


def read_parquet(data: bytes, name: str, reading: Reading) -> Sheet:
    """Read the columns under a header on row 0, so that data rows count from 1."""
    arrow = require("pyarrow", "parquet", "Reading Parquet")
    parquet = require("pyarrow.parquet", "parquet", "Reading Parquet")
    try:
        about = parquet.read_metadata(io.BytesIO(data))
        check_shape(name, about.num_rows, about.num_columns)
        size = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        check_limit(f"{name}, once unpacked,", size, "bytes")
        schema = about.schema.to_arrow_schema()
        if nested := [field.name for field in schema if arrow.types.is_nested(field.type)]:
            raise NestfoldError(
                f"Column {nested[0]!r} of {name} holds lists or records.",
                "Save it with one value in each cell.",
            )
        # As dictionaries, repeated texts are held once and not once per row.
        table = parquet.ParquetFile(io.BytesIO(data), read_dictionary=schema.names).read()
    except (arrow.ArrowException, OSError) as error:
        raise NestfoldError(
            f"{name} is damaged or cut short ({error}).", "Copy or save it again."
        ) from error
    cells = np.empty((table.num_rows + 1, table.num_columns), dtype=object)
    cells[0] = ["" if title.startswith("__index_level_") else title for title in schema.names]
    for position, column in enumerate(table.columns):
        cells[1:, position] = _cells(column, arrow, name)
    return Sheet(Source(name, "row"), cells, np.arange(len(cells)), header_line=0)


def _cells(column: Any, arrow: Any, name: str) -> Array | list[object]:
    if arrow.types.is_floating(column.type):
        values = column.to_numpy()
        return np.where(np.isnan(values), "", values.astype(object))
    if arrow.types.is_dictionary(column.type):
        values = column.to_pandas().to_numpy(dtype=object, na_value=None)
        size = sum(len(value) for value in values if isinstance(value, str | bytes))
        check_limit(f"{name}, once unpacked,", size, "bytes")
    else:
        values = column.to_pylist()
    return ["" if v is None else v if type(v) in (int, float) else str(v) for v in values]
