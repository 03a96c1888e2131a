"""Dates in the forms that registries and statistical offices use."""

import numpy as np
import pandas as pd
import pytest

from nestfold.tables.options import ReadOptions
from nestfold.tables.roles import Roles
from nestfold.tables.study import read_study_table
from tests.tables.refusals import refused

TIMED = Roles("y", time="x")
DAYS = pd.date_range("2022-11-07", periods=30, freq="5D")
MONTHS = pd.date_range("2022-08-01", periods=20, freq="MS")
MONDAYS = pd.date_range("2020-12-07", periods=10, freq="7D")
QUARTERS = pd.period_range("2022Q3", periods=6, freq="Q")
HOURS = DAYS + pd.Timedelta("14:30:00")


@pytest.mark.parametrize(
    ("moments", "form"),
    [
        *[(DAYS, form) for form in ("%Y%m%d", "%Y%m%d.0", "%G-W%V-%u")],
        *[(HOURS, form) for form in ("%Y%m%d%H%M", "%Y%m%dT%H%M%SZ", "%Y%m%d %H:%M")],
        *[(MONTHS, form) for form in ("%b-%y", "%B %y", "%YM%m", "%Y-%b", "%Y %B")],
        *[(MONDAYS, form) for form in ("%G-W%V", "%Gw%V")],
        *[(QUARTERS, form) for form in ("%YQ%q", "%Y-q%q", "Q%q %Y", "Q%q/%Y")],
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_form_of_date_is_a_time_and_no_predictor(column, moments, form):
    values = moments.strftime(form)
    expected = moments.to_timestamp() if moments is QUARTERS else moments
    np.testing.assert_array_equal(column(values, TIMED).time, expected)
    assert list(column(values).X) == ["z"]
    days = (expected - pd.Timestamp(0)) / pd.Timedelta("1D")
    np.testing.assert_allclose(column(values, numeric=("x",)).X["x"], days, rtol=1e-14)


@pytest.mark.parametrize("values", [["2023Q3", "2023Q4"] * 2, ["Dec-23", "Jan-24"] * 2])
def test_periods_that_repeat_can_be_categories_or_a_time(column, values):
    assert column(values).X["x"].tolist() == values
    assert column(values, TIMED).time.dtype.kind == "M"


@pytest.mark.parametrize(
    ("values", "problem"),
    [
        (["2023.9", "2023.10"], "'2023.10'.* would not sort"),
        (["2023.9", "2023.1", "2023.11"], "'2023.11'.* would not sort"),
        (["2023,9", "2023,20"], "would not sort"),
        (["23.9", "23.10", "24.1"], "'23.10'.* would not sort"),
        (MONTHS.strftime("%m%Y"), "would not sort"),
        (["9.2023", "10.2023", "1.2024"], "would not sort"),
        (DAYS.strftime("%d%m%y"), "would not sort"),
        (DAYS.strftime("%m%d%y"), "would not sort"),
        (DAYS.strftime("%b-%d"), "a year or a day"),
        (DAYS.strftime("%d-%b"), "not a date"),
        ([*DAYS.strftime("%Y%m%d"), "20231301"], "'20231301'.* not a date"),
        (["2023-W52", "2023-W53"], "'2023-W53'.* not a date"),
        (["2023/9", "2023/8"], "not a date"),
        (["spring", "summer"], "not a date"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_gives_the_forms_that_work(column, values, problem):
    with refused(f"{problem}.*\nWrite dates as 2024-01-31"):
        column(values, TIMED)


@pytest.mark.parametrize(
    "values",
    [
        [2023.0, 2023.25, 2023.5],
        [2023.1, 2023.2, 2023.9],
        [2023.09, 2023.1, 2023.11],
        [2023.11, 2023.5, 2023.87],
        range(11990, 12010),
        [12000, 22000, 32000],
        range(120100, 120160),
        range(20230101, 20230160),
        range(1_700_000_000, 1_700_000_009),
    ],
)
def test_plain_numbers_stay_so(column, values):
    assert column(values, TIMED).time.tolist() == list(values)
    assert column(values).X["x"].tolist() == list(values)


@pytest.mark.parametrize("form", ["%Y%m", "%Y.%m", "%y%m%d", "%Y%W", "%Y%j", "%Y.%q"])
def test_numbers_that_only_sort_by_date_cannot_measure_an_embargo(save, form):
    values = (QUARTERS if "%q" in form else DAYS).strftime(form)
    path = save(pd.DataFrame({"x": values, "z": 1, "y": 2}).to_csv(index=False))
    assert read_study_table(path, TIMED).time.tolist() == list(map(float, values))
    with refused("would not measure spans.*\n.*--numeric x"):
        read_study_table(path, TIMED, quantities=["time"])
    asked = read_study_table(path, TIMED, ReadOptions(numeric=("x",)), ["time"])
    assert asked.time.tolist() == list(map(float, values))
