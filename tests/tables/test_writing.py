import csv

import numpy as np
import pandas as pd
import pytest

from nestfold.tables.roles import Roles
from nestfold.tables.study import read_study_table
from nestfold.tables.writing import as_csv

LABELS = ["=1+1", "+A1", "-ve", "@SUM(A1)", "'=kept", 'a;=1+1,"b"', "Zürich 日本", "it's"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.csv"


def cells(path, separator=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_no_cell_starts_a_formula(path, dtype, separator):
    labels = pd.Series([*LABELS, " =1", "\t=1", "a\n=1", "-1+1", None], dtype=dtype)
    path.write_bytes(as_csv(pd.DataFrame({"n": 1, "=name": labels})))
    starts = {cell.lstrip()[:1] for row in cells(path, separator) for cell in row}
    assert starts.isdisjoint("=+-@")


def test_numbers_stay_numbers(path):
    path.write_bytes(as_csv(pd.DataFrame({"a": [-1.5, np.nan], "b": [-2, 3], "c": [-1e-9, "-x"]})))
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert cells(path)[1:] == [["-1.5", "-2", "-1e-09"], ["", "3", "'-x"]]


def test_the_reader_gets_the_frame_back(path):
    numbers = np.random.default_rng(0).normal(size=len(LABELS))
    frame = pd.DataFrame({"=label": LABELS, "-log p": numbers, "y": range(len(LABELS))})
    original = frame.copy()
    path.write_bytes(as_csv(frame))
    assert read_study_table(path, Roles("y")).X.to_dict() == frame.drop(columns="y").to_dict()
    pd.testing.assert_frame_equal(frame, original)
