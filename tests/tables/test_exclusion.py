import pytest

from nestfold.tables.roles import Roles
from tests.tables.refusals import refused

TABLE = """\
type,site,x,y
sample,"Paris, TX",1,1
QC,Lyon,<LOD,2
sample,Lyon,3.0,3
blank,,n.d.,4
sample,Nice,5,5
"""


@pytest.mark.parametrize(
    ("rules", "left"),
    [
        (["type=QC", "type=blank"], [1, 3, 5]),
        (["Type = qc, blank"], [1, 3, 5]),
        (["type=QC,blank,site=Paris, TX"], [3, 5]),
        (["site=Lyon,site="], [1, 5]),
        (["y=2,4", "x=3"], [1, 5]),
    ],
)
def test_rows_go_before_their_cells_are_read(read, rules, left):
    table = read(TABLE, exclude=tuple(rules))
    assert table.y.tolist() == table.X["x"].tolist() == left
    assert table.lines.tolist() == [y + 1 for y in left]
    assert table.n_without_target == 0


def test_each_row_is_counted_once_and_a_column_left_constant_is_set_aside(read):
    table = read(TABLE, exclude=("type=QC,blank", "site=Lyon"))
    assert [one.count for one in table.exclusions] == [1, 1, 1]
    assert "Excluded 1 row where 'site' is 'Lyon': line 4." in table.notices
    assert list(table.X) == ["site", "x"]


def test_the_column_may_be_dropped_or_have_a_role(read):
    for roles in (Roles("y", drop=("type",)), Roles("y", group="type")):
        assert len(read(TABLE, roles, exclude=("type=QC,blank",)).y) == 3


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("type=blanks", "No row has 'blanks' in 'type'.*\nDid you mean 'blank'"),
        ("typ=QC", r"no column 'typ' \(--exclude\).*\nDid you mean 'type'"),
        ("type=QC,sit=Lyon", "no column 'sit'"),
        ("site", "takes a column and a value.*\n.*--drop is for columns"),
        ("type=QC,blank,sample", "All 5 rows"),
    ],
)
def test_a_rule_that_cannot_be_meant_is_refused(read, rule, message):
    with refused(message):
        read(TABLE, exclude=(rule,))


def test_a_value_that_nearly_matches_is_pointed_out(column):
    table = column(["QC", "QC.", "plasma"], exclude=("x=QC",))
    assert "Warning: Rows with 'QC.' in 'x' were not excluded." in table.notices


def test_case_is_never_guessed(column):
    values, rule = ["AA", "Aa", "aa", "B"], {"exclude": ("x=Aa",)}
    with refused("--ignore-case"):
        column(values, **rule)
    assert len(column(values, ignore_case=False, **rule).y) == 3
    assert len(column(values, ignore_case=True, **rule).y) == 1


def test_a_new_table_loses_the_same_rows_unless_told_otherwise(read, read_after):
    trained, new = read(TABLE, exclude=("type=QC,blank",)), "type,site,x\nQC,a,1\nsample,b,2\n"
    assert read_after(trained, new).positions.tolist() == [1]
    assert len(read_after(trained, new, exclude=("none",)).X) == 2
    assert read_after(trained, new, exclude=("none,site=b",)).positions.tolist() == [0]
    assert len(read_after(trained, "site,x\na,1\n").X) == 1
    with refused("--exclude none"):
        read_after(trained, new.replace("sample", "blank"))
