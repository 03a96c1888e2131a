"""Parquet files and workbooks keep the types that they declare."""

import io
import zipfile
from datetime import time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from nestfold.tables.roles import Roles
from nestfold.tables.study import read_study_table
from tests.tables.refusals import refused

NAN = np.nan


@pytest.fixture
def parquet(read):
    pytest.importorskip("pyarrow")

    def parquet(values, roles=None, **options):
        frame = pd.DataFrame({"x": values})
        return read(frame.assign(z=1.5, y=frame.index).to_parquet(), roles, **options)

    return parquet


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pd.Categorical([3, 1, None, 2]), ["3", "1", NAN, "2"]),
        (pd.Categorical([0.5, 2.0], ordered=True), ["0.5", "2"]),
        (pd.Categorical(["01", "1", "<2"]), ["01", "1", "<2"]),
        (["1", "2", "1", "2"], ["1", "2", "1", "2"]),
        (["1.5", "2.5", "1.5", "2.5"], [1.5, 2.5, 1.5, 2.5]),
        (pd.to_timedelta(["36h", None, "-6h", "1ms"]), [1.5, NAN, -0.25, 1 / 86_400_000]),
        ([time(6), time(18)], [0.25, 0.75]),
        ([Decimal("1.234"), None, Decimal("1E+3")], [1.234, NAN, 1000]),
        (pd.array([True, None, False]), ["True", NAN, "False"]),
        (["é".encode(), b"b"], ["é", "b"]),
        (np.float32([0.1, NAN]), [float(np.float32(0.1)), NAN]),
    ],
)
def test_a_parquet_type(parquet, values, expected):
    np.testing.assert_equal(parquet(values).X["x"].tolist(), expected)


def test_categories_that_arrow_wrote_without_pandas(read):
    arrow, files = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = arrow.table({"x": arrow.array([2, 1]).dictionary_encode(), "y": [1, 2]})
    files.write_table(table, file := io.BytesIO())
    assert read(file.getvalue()).X["x"].tolist() == ["2", "1"]
    assert read(file.getvalue(), numeric=("x",)).X["x"].tolist() == [2, 1]


def test_a_file_of_nothing_but_text_declares_no_categories(read):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"x": [1, 2, 1, 2], "y": range(4)}).astype(str)
    assert read(frame.to_parquet()).X["x"].tolist() == [1, 2, 1, 2]


def test_stored_decimals_need_no_decimal_mark(parquet):
    assert parquet([Decimal("1.234")], decimal="comma").X["x"].tolist() == [1.234]


@pytest.mark.parametrize(
    ("kind", "marker"),
    [("float32", "-99.9"), ("float32", "1e30"), ("float32", "9999999"), ("float16", "-99.9")],
)
def test_a_marker_matches_in_low_precision(parquet, kind, marker):
    values = np.array([marker, 2], dtype=kind)
    np.testing.assert_equal(parquet(values, missing=(marker,)).X["x"].tolist(), [NAN, 2])
    assert parquet(values, exclude=(f"x={marker}",)).y.tolist() == [1]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pd.period_range("2023Q4", periods=2, freq="Q"), ["2023-10-01", "2024-01-01"]),
        (pd.period_range("2023-12", periods=2, freq="M"), ["2023-12-01", "2024-01-01"]),
        (
            pd.date_range("2023-10-29 02:30+02:00", periods=2, freq="h").tz_convert("Europe/Rome"),
            ["2023-10-29T00:30", "2023-10-29T01:30"],
        ),
    ],
)
def test_parquet_times(parquet, values, expected):
    table = parquet(values, Roles("y", time="x"))
    np.testing.assert_array_equal(table.time, np.array(expected, dtype="datetime64[us]"))


def test_parquet_faults_name_their_column(parquet):
    with refused("Column 'x' .* intervals"):
        parquet(pd.interval_range(0, 2))
    with refused("Row 2 .*'-inf' in column 'x', which is infinite"):
        parquet(np.float32([1, -np.inf]))


def test_durations_in_a_workbook_are_days(workbook):
    rows = [["x", "y"], [timedelta(hours=36), 1], [time(6), 2]]
    table = read_study_table(workbook({"Data": rows}), Roles("y"))
    assert table.X["x"].tolist() == [1.5, 0.25]
    assert "Read the durations in 'x' as days." in table.notices
    with refused("Row 4 .*one unit|others there have 'days'"):
        read_study_table(workbook({"Data": [*rows, [90, 3]]}), Roles("y"))


def merging(*ranges):
    return lambda book: [book["Data"].merge_cells(one) for one in ranges]


def test_a_merged_block_fills_its_cells_but_a_heading_does_not(workbook):
    rows = [["Title"], ["a", "b", "y"], ["Ward 1"], [5, None, 1], [None, None, 2], [6, 7, 3]]
    path = workbook({"Data": rows}, merging("A1:C1", "A3:C3", "A4:B5"))
    table = read_study_table(path, Roles("y"))
    assert table.X.to_dict("list") == {"a": [5, 5, 6], "b": [5, 5, 7]}


def test_a_record_merged_over_two_rows_is_one_row(workbook):
    path = workbook({"Data": [["x", "y"], [1, 2], [], [3, 4]]}, merging("A2:A3", "B2:B3"))
    assert read_study_table(path, Roles("y")).y.tolist() == [2, 4]


def test_a_header_in_two_tiers(workbook):
    rows = [["site", "Blood", None, "y"], [None, "Na", "K"], ["a", 1, 2, 3], [None, 4, 5, 6]]
    path = workbook({"Data": rows}, merging("A1:A2", "B1:C1", "D1:D2", "A3:A4"))
    table = read_study_table(path, Roles("y"))
    assert table.X.to_dict("list") == {"site": ["a", "a"], "Na": [1, 4], "K": [2, 5]}
    assert table.y.tolist() == [3, 6]


def test_an_outcome_merged_across_its_samples(workbook, read):
    rows = [["y", "case", None, "control"], ["a", 1, 2, 3]]
    path = workbook({"Data": rows}, merging("B1:C1"))
    assert read(path.read_bytes(), transpose=True).y.tolist() == ["case", "case", "control"]


def ods(sheets):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "manifest")
    )
    tables = "".join(
        f'<table:table table:name="{name}">{"".join(rows)}</table:table>'
        for name, rows in sheets.items()
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces}/>")
        body = f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>"
        book.writestr(
            "content.xml", f"<office:document-content {spaces}>{body}</office:document-content>"
        )
    return file.getvalue()


def cell(value, down=1):
    kind = "string" if isinstance(value, str) else "float"
    stored = f'office:{"string-" * (kind == "string")}value="{value}"'
    if str(value).startswith("PT"):
        kind, stored = "time", f'office:time-value="{value}"'
    spans = f'table:number-rows-spanned="{down}"'
    return f'<table:table-cell office:value-type="{kind}" {stored} {spans}/>'


def row(*cells, repeated=1):
    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    start = f'<table:table-row table:number-rows-repeated="{repeated}">'
    return f"{start}{margin}{''.join(cells)}</table:table-row>"


def test_ods_merges_are_found_past_repeated_cells_and_on_their_own_sheet(read):
    covered = "<table:covered-table-cell/>"
    data = [
        row(repeated=3),
        row(cell("x"), cell("t"), cell("y")),
        row(cell(7, down=2), cell("PT06H00M00S"), cell(1)),
        row(covered, cell("PT36H00M00S"), cell(2)),
        row(cell(8), cell("PT00H00M00S"), cell(3)),
    ]
    table = read(ods({"About": [row(cell("note", down=9))], "Data": data}))
    assert table.X.to_dict("list") == {"x": [7, 7, 8], "t": [0.25, 1.5, 0]}
