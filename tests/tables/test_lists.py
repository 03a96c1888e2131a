import pytest

from nestfold.tables.roles import Roles
from tests.tables.refusals import refused

TABLE = 'a,b,"c, mg",y\n1,99,98,1\n98,2,3,2\n97,4,-9,3\n5,6,7,4\n'


@pytest.mark.parametrize("typed", ["a,c, mg", " A , c, mg,", "c, mg,a"])
def test_a_list_of_columns_may_hold_a_name_with_a_comma(read, typed):
    assert read(TABLE, categorical=(typed,)).X.dtypes.tolist() == [object, float, object]
    assert list(read(TABLE, Roles("y", drop=(typed,))).X) == ["b"]
    assert read(TABLE, numeric=(typed,)).schema["numeric"] == ["a", "c, mg"]


def test_a_slip_in_a_list_is_singled_out(read):
    with refused(r"no column 'aa' \(--categorical\)"):
        read(TABLE, categorical=("aa,b",))


@pytest.mark.parametrize(
    ("typed", "gaps"),
    [
        ("98,99", [1, 1, 1]),
        ("-9,999", [0, 0, 1]),
        ("a=98,b=99", [1, 1, 0]),
        ("a=98,97", [2, 0, 0]),
        ("a=98,-9", [1, 0, 1]),
        ("99,c, mg=98", [0, 1, 1]),
    ],
)
def test_a_list_of_markers(read, read_after, typed, gaps):
    trained = read(TABLE, missing=(typed,))
    assert trained.X.isna().sum().tolist() == gaps
    assert read_after(trained, TABLE).X.isna().sum().tolist() == gaps


def test_a_marker_whose_column_is_in_doubt_is_refused(read):
    with refused("'98' in 'a' or anywhere.\nWrite a=98"):
        read(TABLE, missing=("a=97,98",))


@pytest.mark.parametrize(
    ("values", "gaps"),
    [
        (["-99,9", "9"], [True, False]),
        (["1,5", "9"], [False, False]),
        (["-99.9", "9"], [False, False]),
        (["1,5", "9", "-99"], [False, True, True]),
    ],
)
def test_a_decimal_comma_in_a_marker_parts_nothing(column, values, gaps):
    assert column(values, missing=("-99,9",)).X["x"].isna().tolist() == gaps
