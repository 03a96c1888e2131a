import gzip

import pandas as pd
import pytest

from nestfold.tables.limits import LIMITS
from nestfold.tables.roles import Roles
from nestfold.tables.study import read_study_table
from tests.tables.refusals import refused

TEXT = "x,z,y\n" + "".join(f"a{row % 7},b{row % 5},1\n" for row in range(5000))


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(LIMITS["bytes"] + 1)
    with refused("1,000,000,000 bytes"):
        read_study_table(tmp_path / "huge.csv", Roles("y"))


@pytest.mark.parametrize(
    ("unit", "enough"),
    [("rows", 5001), ("columns", 3), ("cells", 15003), ("categories in all", 12)],
)
def test_a_limit_holds_exactly(read, monkeypatch, unit, enough):
    monkeypatch.setitem(LIMITS, unit, enough)
    assert read(TEXT).X.shape == (5000, 2)
    monkeypatch.setitem(LIMITS, unit, enough - 1)
    with refused(f"limit of {enough - 1:,} {unit}"):
        read(TEXT)


def test_too_many_categories_can_be_dropped(read):
    text = "name,x,y\n" + "".join(f"p{row},1,1\n" for row in range(2001))
    with refused(r"2,000 categories.\n.*--drop name"):
        read(text)
    assert read(text, Roles("y", drop=("name",))).X.shape == (2001, 1)


@pytest.mark.parametrize("form", ["gzip", "joined gzips", "xlsx", "parquet"])
def test_the_unpacked_size_counts(read, workbook, monkeypatch, form):
    rows = [["x", "y"], *[["a" * 1000, 1]] * 2000]
    if form == "gzip":
        data = gzip.compress("\n".join(f"{x},{y}" for x, y in rows).encode())
    elif form == "joined gzips":
        data = gzip.compress(b"1,2\n" * 10_000) * 10
    elif form == "xlsx":
        data = workbook({"Data": rows}).read_bytes()
    else:
        pytest.importorskip("pyarrow")
        data = pd.DataFrame(rows[1:], columns=rows[0]).to_parquet()
    monkeypatch.setitem(LIMITS, "bytes", 100_000)
    with refused("once unpacked"):
        read(data)


def test_a_stray_cell_in_the_far_corner_is_refused(workbook):
    path = workbook({"Data": [["x", "y"], [1, 2]]}, lambda b: b["Data"].cell(1048576, 16384, "x"))
    with refused("1,048,576 rows and 16,384 columns"):
        read_study_table(path, Roles("y"))


def test_formatting_in_the_far_corner_is_harmless(workbook):
    def format_corner(book):
        book["Data"].cell(1048576, 16384).number_format = "0.00"

    path = workbook({"Data": [["x", "y"], [1, 2]]}, format_corner)
    assert read_study_table(path, Roles("y")).y.tolist() == [2]
