import json

import numpy as np
import pytest

from nestfold.errors import NestfoldError
from nestfold.tables.new import read_new_table
from nestfold.tables.options import ReadOptions
from nestfold.tables.roles import Roles

TRAINING = "Age,stage,sex,site,y\n50,1,F,a,yes\n-99,3a,M,b,no\n70,02,M,b,no\n"


@pytest.fixture
def new(read, save):
    table = read(TRAINING, Roles("y", group="site"), categorical=("stage",), missing=("-99",))
    schema = json.loads(json.dumps(table.schema))
    return lambda text: read_new_table(save(text, "new.csv"), schema, table.roles)


def test_columns_match_by_name_and_keep_their_kinds(new):
    table = new("SEX;extra;stage;age\nf;<1;02;-99\nX;2;1.0;61,5\n")
    assert table.X.columns.tolist() == ["Age", "stage", "sex"]
    np.testing.assert_equal(table.X.to_numpy().tolist(), [[np.nan, "02", "F"], [61.5, "1", "X"]])
    assert table.y is None
    assert table.groups is None
    assert "'SEX' has labels not seen in training: 'X'." in table.notices


def test_an_empty_row_is_not_skipped_in_silence(new):
    table = new("Age,stage,sex\n50,1,F\n,,\n70,1,M\n")
    assert table.X["Age"].tolist() == [50, 70]
    assert "Skipped line 3 of new.csv, as empty." in table.notices


def test_labels_that_case_told_apart_in_training_stay_apart(read, save):
    trained = read("gene,y\nAA,1\nBB,2\n", ignore_case=False)
    table = read_new_table(save("gene\nAa\nAA\n", "new.csv"), trained.schema, trained.roles)
    assert table.X["gene"].tolist() == ["Aa", "AA"]


def test_after_a_decimal_comma_a_point_before_three_digits_is_in_doubt(read, save):
    def after(training):
        trained, path = read(training), save("a\tb\n8.500\tu\n2.100\tv\n", "new.tsv")
        return read_new_table(path, trained.schema, trained.roles).X["a"].tolist()

    assert after("a\tb\ty\n1.5\tu\t1\n2.5\tv\t2\n") == [8.5, 2.1]
    with pytest.raises(NestfoldError, match="decimals or thousands"):
        after("a\tb\ty\n1.200,5\tu\t1\n2,5\tv\t2\n")


def test_a_sample_sheets_decimal_comma_casts_no_doubt_on_its_matrix(read, save):
    sheet = save("id;age;y\ns1;50,5;1\ns2;60,5;2\n", "samples.csv")
    matrix = "gene,s1,s2\ng1,11.765,12.125\n"
    trained = read(matrix, samples=sheet)
    new = read_new_table(save(matrix), trained.schema, trained.roles, ReadOptions(samples=sheet))
    assert new.X.to_dict("list") == {"age": [50.5, 60.5], "g1": [11.765, 12.125]}


def test_rows_with_gaps_are_kept(new):
    table = new("Age,stage,sex,site,y\n1,,F,007,YES\n2,,M,,\n")
    np.testing.assert_equal(table.y.tolist(), ["yes", np.nan])
    np.testing.assert_equal(table.groups.tolist(), ["007", np.nan])
    assert table.X.dtypes.tolist() == [float, object, object]


def test_faults_are_named(new):
    with pytest.raises(NestfoldError, match=r"lacks 2 predictors .*'Age', 'sex'"):
        new("stage,y\n1,no\n")
    with pytest.raises(NestfoldError, match=r"Line 2 of new\.csv has 'old' in column 'Age'"):
        new("Age,stage,sex\nold,1,F\n")


def test_one_column_cannot_serve_two_predictors(read, save):
    table = read("cd4,CD4,y\n1,2,3\n")
    with pytest.raises(NestfoldError, match="lacks 1 predictor"):
        read_new_table(save("CD4,y\n1,2\n"), table.schema, table.roles)


def test_a_survival_time_counts_only_with_its_event(read, save):
    table = read("seen,y,dead\n1970-01-02,5,1\n", Roles("y", event="dead"), numeric=("seen",))
    text = "seen,y,dead\n3 Jan 1970,6,1\n4 Jan 1970,7,\n"
    new = read_new_table(save(text), table.schema, table.roles)
    assert new.X["seen"].tolist() == [2, 3]
    np.testing.assert_array_equal(new.y, [6, np.nan])
    assert new.event.tolist() == [True, False]
    assert read_new_table(save("seen,y\n1970-01-03,6\n"), table.schema, table.roles).y is None
