"""Parquet files."""

import base64
import io
from pathlib import Path
from typing import Any

import pandas as pd

from nestfold.arrays import Array
from nestfold.errors import NestfoldError, require
from nestfold.tables.cells.coding import Coding
from nestfold.tables.cells.raw import Sheet, Source
from nestfold.tables.formats.content import damaged
from nestfold.tables.formats.typed import Variable, as_cell, float_cells, typed_sheet
from nestfold.tables.limits import check_limit, check_shape
from nestfold.tables.options import Reading


def is_parquet(data: bytes) -> bool:
    return data.startswith(b"PAR1") and b"\0" in data[:1000]  # PAR1 is also the name of a gene


def read_parquet(data: bytes, path: Path, reading: Reading) -> Sheet:
    arrow = require("pyarrow", "parquet", "Reading Parquet")
    parquet = require("pyarrow.parquet", "parquet", "Reading Parquet")
    name = path.name
    try:
        about = parquet.read_metadata(io.BytesIO(data))
        check_shape(name, about.num_rows, about.num_columns)
        size = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        check_limit(f"{name}, once unpacked,", size, "bytes")
        schema = about.schema.to_arrow_schema()
        for field in schema:
            if arrow.types.is_nested(getattr(field.type, "storage_type", field.type)):
                raise NestfoldError(
                    f"Column {field.name!r} of {name} holds lists, records or intervals.",
                    "Save it with one value in each cell.",
                )
        # As dictionaries, repeated texts are held once and not once per row.
        table = parquet.ParquetFile(io.BytesIO(data), read_dictionary=schema.names).read()
        # Only the schema that the writer left behind still knows of categories that are numbers.
        if written := (about.metadata or {}).get(b"ARROW:schema"):
            schema = arrow.ipc.read_schema(arrow.py_buffer(base64.b64decode(written)))
        from_pandas = schema.pandas_metadata or {}
        described = {one.get("field_name"): one for one in from_pandas.get("columns", ())}
        variables = [
            _variable(field, column, described.get(field.name, {}), arrow, name)
            for field, column in zip(schema, table.columns, strict=True)
        ]
    except (arrow.ArrowException, OSError, OverflowError) as error:
        raise damaged(name, error) from error
    options, index = reading.options, from_pandas.get("index_columns", ())
    if options.samples or options.transpose or reading.trained.transpose:
        # pandas saves its index last, and a matrix needs the names of its rows first.
        order = sorted(range(len(variables)), key=lambda i: schema.names[i] not in index)
        variables = [variables[i] for i in order]
    return typed_sheet(Source(name, "row"), variables)


def _variable(
    field: Any, column: Any, described: dict[str, Any], arrow: Any, name: str
) -> Variable:
    title = "" if field.name.startswith("__index_level_") else field.name
    if (kind := str(described.get("numpy_type"))).startswith("period["):
        ordinals = column.cast(arrow.int64()).fill_null(pd.NaT.value).to_numpy()
        periods = pd.PeriodIndex.from_ordinals(ordinals, freq=pd.PeriodDtype(kind).freq)
        return Variable(title, [str(start) for start in periods.to_timestamp()])
    declared = (
        arrow.types.is_dictionary(field.type) or described.get("pandas_type") == "categorical"
    )
    is_text = arrow.types.is_dictionary(column.type)
    return Variable(title, _cells(column, arrow, name), Coding(declared), may_be_codes=is_text)


def _cells(column: Any, arrow: Any, name: str) -> Array | list[object]:
    if arrow.types.is_floating(column.type):
        return float_cells(column.to_numpy())
    if arrow.types.is_dictionary(column.type):
        values = column.to_pandas().to_numpy(dtype=object, na_value=None)
        size = sum(len(value) for value in values if isinstance(value, str | bytes))
        check_limit(f"{name}, once unpacked,", size, "bytes")
    else:
        values = column.to_pylist()
    return [as_cell(value) for value in values]
