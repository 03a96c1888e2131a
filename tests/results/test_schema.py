import pandas as pd
import pytest

from nestfold.results.schema import Schema

SCHEMA = Schema("scores", "fold event by_score by_ last", optional="event", prefix="by_")


@pytest.mark.parametrize("columns", ["fold by_score last", "fold event by_score by_a by_b last"])
def test_a_table_with_its_declared_columns_passes(columns):
    table = pd.DataFrame(columns=columns.split())
    assert SCHEMA.checked(table) is table


@pytest.mark.parametrize("columns", ["fold last", "by_score fold last", "fold by_score last more"])
def test_any_other_does_not(columns):
    with pytest.raises(TypeError, match="scores"):
        SCHEMA.checked(pd.DataFrame(columns=columns.split()))


def test_a_users_name_never_takes_a_declared_column_or_another_names():
    assert SCHEMA.titles(["score", "a", "a", 1]) == ["by_score_2", "by_a", "by_a_2", "by_1"]
