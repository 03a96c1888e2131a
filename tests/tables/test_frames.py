"""However a file was read into a frame, the frame gives the command's own table."""

import io

import numpy as np
import pandas as pd
import pytest

import nestfold as nf
from nestfold.data import matrix
from nestfold.tables.frames import read_frame
from nestfold.tables.options import ReadOptions
from nestfold.tables.roles import Roles
from nestfold.tables.study import read_study_table

FILE = """arm,Site ,ward,dose,smoker,flag,level,share,seen,wave,age,stage,y
1,01,1.50,0.5,TRUE,0,<5,10%,2024-01-31,2024-01-31,61, II,1
2,02,2.25,-99.9,FALSE,1,7,25%,2024-02-29,2024-02-29,?,I ,2
,10,1.50,1.25,,1,8,5%,,2024-01-31,47,III,4
3,09,2.25,2,TRUE,0,9.5,5%,2023-12-01,2024-02-29,55,?,3
"""
OPTIONS = ReadOptions(
    categorical=("arm", "Site", "ward", "wave"),
    numeric=("level", "seen"),
    missing=("-99.9", "Site=09"),
)


def read(tmp_path, text, options=None):
    (tmp_path / "t.csv").write_text(text)
    return read_study_table(tmp_path / "t.csv", Roles("y"), options)


def by_pandas(text=FILE, **options):
    return pd.read_csv(io.StringIO(text), **options)


READERS = {
    "pandas": by_pandas,
    "as text": lambda: by_pandas(dtype=str, keep_default_na=False),
    "nullable": lambda: by_pandas(dtype_backend="numpy_nullable"),
    "parsed dates": lambda: by_pandas(parse_dates=["seen", "wave"]),
    "other types": lambda: by_pandas().astype(
        {"arm": "category", "dose": "float32", "smoker": float, "flag": bool, "Site ": float}
    ),
    "turned": lambda: by_pandas().iloc[:, ::-1].rename(columns=str.upper).set_axis([7, 7, 1, 0]),
    "polars": lambda: matrix.as_pandas(
        pytest.importorskip("polars").read_csv(FILE.encode(), try_parse_dates=True)
    ),
}


@pytest.mark.parametrize("reader", READERS)
def test_a_frame_gives_the_table_that_the_file_gave(tmp_path, reader):
    table = read(tmp_path, FILE, OPTIONS)
    for frame in (READERS[reader](), table.X):
        found, warnings = read_frame(frame, table.schema)
        pd.testing.assert_frame_equal(found, table.X)
        assert warnings == []


@pytest.mark.parametrize("decimal", [".", ","])
def test_decimal_commas_in_numbers_labels_and_markers(tmp_path, decimal):
    text = "dose;ward;y\n0,5;1,50;1\n-9,9;2,5;2\n1,25;1,50;4\n"
    table = read(tmp_path, text, ReadOptions(categorical=("ward",), missing=("-9,9",)))
    found, _ = read_frame(by_pandas(text, sep=";", decimal=decimal), table.schema)
    pd.testing.assert_frame_equal(found, table.X)


def test_what_cannot_be_matched_is_said(tmp_path):
    schema = read(tmp_path, FILE, OPTIONS).schema
    [warning] = read_frame(by_pandas().assign(arm=4), schema)[1]
    assert "'arm' has labels not seen in training: '4'" in warning
    for wrong, said in {"old": "'old' in column 'age'", np.inf: "'inf' in column 'age'"}.items():
        with pytest.raises(nf.NestfoldError, match=f"{said}.*\nGive that column as finite"):
            read_frame(by_pandas().assign(age=wrong), schema)
    with pytest.raises(nf.NestfoldError, match=r"lacks 2 predictors .*'arm', 'age'"):
        read_frame(by_pandas().drop(columns=["age", "arm"]), schema)


def test_plain_measurements_are_still_put_in_order_and_checked(tmp_path):
    text = "a,b,y\n0.5,1.5,1\n-9.0,2.5,2\n1.5,0.5,4\n"
    for options in (ReadOptions(missing=("-9",)), None):
        table = read(tmp_path, text, options)
        assert read_frame(by_pandas(text).iloc[:, ::-1], table.schema)[0].equals(table.X)
    with pytest.raises(nf.NestfoldError, match="'inf' in column 'b'"):
        read_frame(by_pandas(text).assign(b=np.inf), table.schema)


def test_codes_that_pandas_has_merged_are_refused(tmp_path):
    text = "code,y\n1,1\n01,2\n2,4\n"
    table = read(tmp_path, text, ReadOptions(categorical=("code",)))
    with pytest.raises(nf.NestfoldError, match="any of the labels '01', '1'"):
        read_frame(by_pandas(text), table.schema)
    assert read_frame(by_pandas(text, dtype=str), table.schema)[0].equals(table.X)


@pytest.mark.parametrize("labels", [("None", "Mild"), ("NA", "EU")])
def test_a_label_that_pandas_reads_as_missing(tmp_path, labels):
    text = "kind,y\n{0},1\n{1},2\n{1},4\n".format(*labels)
    table = read(tmp_path, text)
    found, [warning] = read_frame(by_pandas(text), table.schema, complete=["kind"])
    assert found.equals(table.X)
    assert "keep_default_na=False" in warning
    assert "taken as missing" in read_frame(by_pandas(text), table.schema)[1][0]
