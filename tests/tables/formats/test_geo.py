import gzip

import numpy as np
import pytest

from nestfold.tables.roles import Roles
from tests.tables.refusals import refused

NAN = np.nan
PROBES = "1007_s_at\t1.234\t5\t2.500\n1053_at\tnull\t\t7\n"
OUTCOME = ["y: case", "y: control", "y: case"]


def line(name, cells):
    return "\t".join([name, *(f'"{cell}"' for cell in cells)]) + "\n"


def series(*characteristics, probes=PROBES, second=()):
    ids = ["GSM1", "GSM2", "GSM3"]
    return "".join(
        [
            line("!Series_title", ['A 5" tumour']) + "\n",
            line("!Sample_title", ["case 1", "control 1", "case 2"]),
            line("!Sample_geo_accession", ids),
            line("!Sample_source_name_ch1", ["tumour", "blood", "tumour"]),
            *(line("!Sample_characteristics_ch1", cells) for cells in characteristics),
            *(line("!Sample_characteristics_ch2", cells) for cells in second),
            line("!Sample_contact_name", ["A,,B"] * 3),
            "!series_matrix_table_begin\n" + line('"ID_REF"', ids) + probes,
            "!series_matrix_table_end\n",
        ]
    )


@pytest.mark.parametrize(
    "saved",
    [str, lambda text: gzip.compress(text.encode()), lambda text: text.replace("\n", "\t\t\r\n")],
)
def test_samples_become_rows_and_descriptions_are_no_predictors(read, saved):
    table = read(saved(series(OUTCOME)))
    expected = {"1007_s_at": [1.234, 5, 2.5], "1053_at": [NAN, NAN, 7]}
    np.testing.assert_equal(table.X.to_dict("list"), expected)
    assert table.y.tolist() == ["case", "control", "case"]
    assert table.ids.tolist() == ["GSM1", "GSM2", "GSM3"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (  # shifted and ragged
            [["age: 5", "sex: F", "Age: 7"], ["sex: M", "", "sex: F"], ["stage: II"]],
            {"age": [5, NAN, 7], "sex": ["M", "F", "F"], "stage": ["II", NAN, NAN]},
        ),
        (  # repeated
            [["drug: a", "drug: a", "drug: b"], ["drug: c", "drug: a", "drug: "]],
            {"drug": ["a", "a", "b"], "drug (2)": ["c", NAN, NAN]},
        ),
        (  # packed into one cell
            [["age: 5; sex: M;", "age: 6, sex: F", "age=7;sex=F"]],
            {"age": [5, 6, 7], "sex": ["M", "F", "F"]},
        ),
        (
            [["dead (0: no, 1: yes): 1", "at: day 1, 10:30", "site:left; upper"]],
            {
                "dead (0: no, 1: yes)": [1, NAN, NAN],
                "at": [NAN, "day 1, 10:30", NAN],
                "site": [NAN, NAN, "left; upper"],
            },
        ),
        ([["smoker", "never", ""]], {"characteristics_ch1": ["smoker", "never", NAN]}),
        ([["title: a", "title: b", "title: a"]], {"title (2)": ["a", "b", "a"]}),
    ],
)
def test_characteristics_go_by_their_keys(read, rows, expected):
    X = read(series(*rows, OUTCOME)).X
    np.testing.assert_equal(X.iloc[:, :-2].to_dict("list"), expected)


def test_the_second_channel_keeps_its_own_columns(read):
    table = read(series(OUTCOME, second=[["y: pool"] * 3]))
    assert table.y.tolist() == ["case", "control", "case"]
    assert table.X["y (ch2)"].tolist() == ["pool"] * 3


def test_a_description_can_have_a_role(read):
    table = read(series(), Roles("source_name_ch1"), exclude=("title=case 2",))
    assert table.y.tolist() == ["tumour", "blood"]


def test_a_series_without_measurements_serves_as_the_sample_sheet(read, save):
    with refused("no measurements.*\n.*--samples"):
        read(series(OUTCOME, probes=""))
    sheet = save(series(OUTCOME, probes=""), "series.txt")
    table = read("gene,control 1,case 2,case 1\nTP53,1,2,3\n", samples=sheet)
    assert table.X.to_dict("list") == {"TP53": [3, 1, 2]}


def test_a_sample_sheet_replaces_the_characteristics(read, save):
    table = read(series(OUTCOME), samples=save("id,y\nGSM3,1\nGSM1,0\n", "samples.csv"))
    assert (table.y.tolist(), table.X["1007_s_at"].tolist()) == ([1, 0], [2.5, 1.234])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (series(OUTCOME)[:-30], "cut short"),
        (series([*OUTCOME, "y: case"]), "Line 6 .* 4 values for 3 samples"),
        (series(OUTCOME).replace("null", "-Inf"), "Line 11 .*'GSM1', for '1053_at'.* infinite"),
        (series(OUTCOME, ["age: 5", "age: 6", "age: old"]), "Sample 3 .*'old' in column 'age'"),
    ],
)
def test_a_fault_is_placed(read, text, message):
    with refused(message):
        read(text)
