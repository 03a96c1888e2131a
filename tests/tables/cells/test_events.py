import pytest

from nestfold.tables.roles import Roles
from tests.tables.refusals import refused

SURVIVAL = Roles("y", event="x")


@pytest.mark.parametrize(
    "codes",
    [
        [0, 1, 2],
        ["1.0", "2.0", "3.0"],
        [0, 1, 2, 3],
        ["alive", "dead", "transplant"],
        ["censored", "event", "dead"],
    ],
)
def test_three_codes_are_competing_risks(column, codes):
    with refused("'x' has [34] codes.* competing risks.* overstates"):
        column(codes, SURVIVAL)


@pytest.mark.parametrize(
    "codes", [[1, 2], [0, 1, 99], [0, 1, "l"], ["yes", "no", "unknown"], [0, 0.5, 1], range(12)]
)
def test_other_faults_are_not_called_that(column, codes):
    with refused("does not say whether the event happened"):
        column(codes, SURVIVAL)


def test_a_third_code_may_be_missing_or_another_spelling(column):
    assert column([0, 1, 2], SURVIVAL, missing=("x=2",)).event.tolist() == [False, True]
    assert column(["Dead", "died", "alive"], SURVIVAL).event.tolist() == [True, True, False]
