import pandas as pd
import pytest

from nestfold.tables.new import read_new_table
from nestfold.tables.options import ReadOptions
from nestfold.tables.roles import Roles
from nestfold.tables.study import read_study_table
from tests.tables.refusals import refused

MATRIX = "gene\tabout\t07\t007\tS-3\nTP53\ta\t1.5\t2.5\t3.5\nMAX\tb\t4\tNA\t6\n"
SAMPLES = "y;sample;age\ncase;S-3;30,5\ncontrol;07;41\ncase;007;52\ncase;S9;60\n"
TWIN = "y,age,TP53,MAX\ncase,30.5,3.5,6\ncontrol,41,1.5,4\ncase,52,2.5,\n"


@pytest.mark.parametrize("id", [None, "Sample"])
def test_the_join_is_by_id_and_equals_the_plain_table(read, save, id):
    table, twin = read(MATRIX, samples=save(SAMPLES, "samples.csv"), id=id), read(TWIN)
    pd.testing.assert_frame_equal(table.X, twin.X)
    assert table.y.tolist() == twin.y.tolist()
    assert table.ids.tolist() == ["S-3", "07", "007"]
    notices = " ".join(table.notices)
    assert "Dropped 1 sample not in table.csv: 'S9'" in notices
    assert "no sample: 'about'" in notices
    assert "--drop removes: 'age'" in notices


def test_a_new_table_may_use_the_layout(read, save):
    twin = read(TWIN)
    options = ReadOptions(samples=save(SAMPLES, "samples.csv"))
    new = read_new_table(save(MATRIX), twin.schema, twin.roles, options)
    pd.testing.assert_frame_equal(new.X, twin.X)


def test_both_may_be_sheets_of_one_workbook(workbook):
    path = workbook(
        {"Genes": [[None, 1, 2], ["TP53", 1.5, 2.5]], "Who": [["id", "y"], [2, "a"], [1, "b"]]}
    )
    options = ReadOptions(sheet="Genes", samples=path, samples_sheet="Who")
    assert read_study_table(path, Roles("y"), options).X["TP53"].tolist() == [2.5, 1.5]


@pytest.mark.parametrize(
    ("matrix", "samples", "message"),
    [
        (MATRIX.replace("MAX", "TP53"), SAMPLES, "Line 3 of table.csv has 'TP53'.*line 2"),
        (MATRIX, SAMPLES.replace("S9", "07"), "Line 5 of samples.csv has '07'.*line 3"),
        (MATRIX.replace("S-3", "S.3"), SAMPLES, "'S-3'.*has 'S.3'"),
        (MATRIX.replace("2.5", "low"), SAMPLES, "Line 2 of table.csv has 'low' in column '007'"),
        (MATRIX.replace("MAX", "age"), SAMPLES, "also a column of samples.csv"),
        (MATRIX, "id,y\nA,1\nB,0\n", "No sample in column 'id'"),
        (MATRIX, "a,b,y\n07,007,1\n007,07,0\n", "Choose one with --id"),
    ],
)
def test_a_faulty_join_is_refused(read, save, matrix, samples, message):
    with refused(message):
        read(matrix, samples=save(samples, "samples.csv"))
