import pandas as pd
import pytest

from nestfold.tables.roles import Roles
from tests.tables.refusals import refused

CLEAN = "y,sex,a,b\ncase,F,1.5,4\ncontrol,M,2.5,\ncase,F,3.5,6\n"
ROWS = "y,case,control,case\nsex,F,M,F\na,1.5,2.5,3.5\nb,4,,6\n"
TURNED = "Sample,S1,S2,S3\n" + ROWS
FORMS = {
    "named samples": TURNED,
    "numbered samples": "Sample,1,2,3\n" + ROWS,
    "an empty corner": ",S1,S2,S3\n" + ROWS,
    "no corner, as from R": ("S1,S2,S3\n" + ROWS).replace(",", "\t"),
    "the outcome on top": ROWS,
    "a title and a note": "Plasma, 2024\n\n" + TURNED + "\nSource: our lab\n",
    "decimal commas": TURNED.replace(",", ";").replace(".", ","),
    "a margin": "".join(f",{line},\n" for line in TURNED.splitlines()),
    "annotations": "gene,about,S1,S2,S3\ny,,case,control,case\nsex,,F,M,F\n"
    "a,a kinase,1.5,2.5,3.5\nb,unknown,4,,6\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_column_per_sample_gives_the_plain_table(read, form):
    table, clean = read(FORMS[form], transpose=True), read(CLEAN)
    pd.testing.assert_frame_equal(table.X, clean.X)
    assert table.y.tolist() == clean.y.tolist()


def test_samples_keep_their_names_and_columns(read):
    table = read(TURNED, transpose=True, exclude=("Sample=S2",))
    assert (table.ids.tolist(), table.lines.tolist()) == (["S1", "S3"], [2, 4])


@pytest.mark.parametrize("top", ["1.5,2.5,3.5,4.5", "61,45,61,70", "F,M,F,M"])
def test_data_on_top_are_no_names(read, top):
    assert list(read(f"a,{top}\ny,0,1,0,1\n", transpose=True).X) == ["a"]


def test_a_last_row_named_like_a_summary_can_be_the_target(read):
    assert read(TURNED + "total,7,8,9\n", Roles("total"), transpose=True).y.tolist() == [7, 8, 9]


def test_a_parquet_index_names_the_rows(read):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"S1": [1.5, 0], "S2": [2.5, 1]}, index=["a", "y"])
    assert read(frame.to_parquet(), transpose=True).X.to_dict("list") == {"a": [1.5, 2.5]}


def test_faults_are_placed_as_the_file_has_them(read):
    with refused("Line 4 of table.csv has 'low' in column 'S2', for 'a'"):
        read(TURNED.replace("2.5", "low"), transpose=True)
    with refused("Lines 4 and 5 of table.csv are both named 'a'"):
        read(TURNED.replace("b,", "a,"), transpose=True)
    for text in (TURNED, TURNED.replace("case", "1").replace("control", "0")):
        with refused("a column, give --transpose"):
            read(text)


def test_a_new_table_may_lie_either_way(read, read_after):
    trained = read(TURNED, transpose=True)
    for new in (TURNED, CLEAN, "sex,F,M,F\na,1.5,2.5,3.5\nb,4,,6\n"):
        pd.testing.assert_frame_equal(read_after(trained, new).X, trained.X)
    pd.testing.assert_frame_equal(read_after(read(CLEAN), TURNED, transpose=True).X, trained.X)
