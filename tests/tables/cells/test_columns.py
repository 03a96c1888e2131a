"""What a column is read as, and what is refused as ambiguous."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from nestfold.tables.options import ReadOptions
from nestfold.tables.roles import Roles
from tests.tables.refusals import refused

NAN = np.nan
GROUPED, TIMED = Roles("y", group="x"), Roles("y", time="x")

# Values, what the refusal says, the option that settles it, and the result.
AMBIGUOUS = [
    (["1,234", "999"], r"Line 2 .*'1,234'.*--decimal", {"decimal": "point"}, [1234, 999]),
    (["1,234", "2,500"], "--decimal", {"decimal": "comma"}, [1.234, 2.5]),
    (["1.234", "999"], "--decimal", {"decimal": ","}, [1234, 999]),
    (["1.5", "2,5"], r"mixed.*'1.5'.*'2,5'", {"categorical": ("x",)}, ["1.5", "2,5"]),
    (["Yes", "yes", "yes"], "'Yes'.*--ignore-case", {"ignore_case": True}, ["yes"] * 3),
    (["AA", "Aa"], "--no-ignore-case", {"ignore_case": False}, ["AA", "Aa"]),
    (["1", "2", "<0.5"], r"Line 4 .*'<0.5'.*--numeric x", {"numeric": ("X",)}, [1, 2, NAN]),
    (["1", "2", "3a"], "--categorical x", {"categorical": ("x",)}, ["1", "2", "3a"]),
    (["1", "2", *["nd"] * 6], "--missing nd", {"missing": ("nd",)}, [1, 2, *[NAN] * 6]),
    (["1", "-"], "--missing=-", {"missing": ("-",)}, [1, NAN]),
    (["1", "-Inf"], r"'-Inf' in column 'x', which is infinite", {"missing": ("-Inf",)}, [1, NAN]),
    (["1", "1e999"], "finite", {"numeric": ("x",)}, [1, NAN]),
    (["1", "1_000"], "'1_000'", {"numeric": ("x",)}, [1, NAN]),
    (["1", "10²"], "'10²'", {"numeric": ("x",)}, [1, NAN]),
    (["5 mg", "7 mg"], "'5 mg'", {"categorical": ("x",)}, ["5 mg", "7 mg"]),
    (["007", "07"], "'07'.*'007'", {"categorical": ("x",)}, ["007", "07"]),
    (["007", "07"], "--numeric x", {"numeric": ("x",)}, [7, 7]),
]


@pytest.mark.parametrize(("values", "message", "option", "expected"), AMBIGUOUS)
def test_an_ambiguous_column_names_its_option(column, values, message, option, expected):
    with refused(re.compile(message, re.DOTALL)):
        column(values)
    np.testing.assert_equal(column(values, **option).X["x"].tolist(), expected)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["12.3%", "7 %"], [0.123, 0.07]),
        (["1.234,50 €", "7 €"], [1234.5, 7]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["01", "12"], [1, 12]),
        (["None", "Na", "-", "?", "NA"], ["None", "Na", "-", NAN, NAN]),
        (["DE", "NA", "FR"], ["DE", "NA", "FR"]),
        (["<40", "40-60", ">60"] * 3, ["<40", "40-60", ">60"] * 3),
    ],
)
def test_a_clear_column_needs_no_option(column, values, expected):
    np.testing.assert_equal(column(values).X["x"].tolist(), expected)


@pytest.mark.parametrize("values", [["5%", "6%", "0.07"], ["$5", "$6", "€7"]])
def test_mixed_units_are_refused(column, values):
    with refused(r"Line 4 .*\n.*one unit"):
        column(values)


def test_one_column_settles_the_decimal_mark_of_another(read):
    assert read("a;b;y\n1,234;0,5;1\n").X["a"][0] == 1.234
    assert read("a;b;y\n1,234;0.5;1\n").X["a"][0] == 1234
    assert read("a;w;y\n1,234;0,5;1\n", Roles("y", weight="w")).X["a"][0] == 1.234


@pytest.mark.parametrize(("sep", "decimal"), [(",", "."), (";", ","), ("\t", ","), ("\t", ".")])
def test_random_numbers_come_back_exactly(read, sep, decimal):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(20, 30)) * 10.0 ** rng.integers(-20, 20, size=(20, 30))
    values[rng.random(values.shape) < 0.1] = NAN
    frame = pd.DataFrame(values).assign(y=rng.normal(size=20))
    table = read(frame.to_csv(index=False, sep=sep, decimal=decimal))
    np.testing.assert_array_equal(table.X, values)
    np.testing.assert_array_equal(table.y, frame["y"])


def test_a_marker_can_apply_to_one_column(read):
    table = read("a,b,y\n0.0,0,0\n-99,-99.0,1\n", missing=("A=0", "-99"))
    assert table.X.columns.tolist() == ["b"]
    np.testing.assert_array_equal(table.X["b"], [0, NAN])
    assert table.y.tolist() == [0, 1]
    assert table.y.dtype == np.int64


def test_a_whole_marker_matches_any_number_of_decimals_that_cannot_be_thousands(column):
    table = column(["-99.000000", "1.500000", "-99.0000"], missing=("-99",))
    np.testing.assert_array_equal(table.X["x"], [NAN, 1.5, NAN])
    table = column(["99.000", "1,5"], missing=("99",))
    np.testing.assert_array_equal(table.X["x"], [99000, 1.5])
    assert sum("does not match '99.000'" in notice for notice in table.notices) == 1


@pytest.mark.parametrize("marker", ["-1,000", "-9,999", "99,990"])
def test_a_marker_may_part_its_thousands(column, marker):
    table = column([f'"{marker}.00"', "1.50", "-1.00"], missing=(marker,))
    np.testing.assert_array_equal(table.X["x"], [NAN, 1.5, -1])


def test_zeros_count_in_a_label(column):
    labels = column(["v1.1", "v1.10", "other"], missing=("v1.1",)).X["x"]
    assert labels.isna().tolist() == [True, False, False]


def test_a_marker_with_decimals_matches_whatever_zeros_follow(column):
    table = column(["-99.90", "1.50", "-99.9", "-99.09", "-99.9000"], missing=("-99.9",))
    np.testing.assert_array_equal(table.X["x"], [NAN, 1.5, NAN, -99.09, NAN])


def test_groups_and_ids_stay_as_written(column):
    names = ["007", "07", "7", "NA", "1e3", "A1"]
    table = column(names, GROUPED)
    assert table.groups.tolist() == names
    assert any("'007', '07', '7'" in notice for notice in table.notices)
    table = column(names, id="x")
    assert table.ids.tolist() == names
    assert table.X.columns.tolist() == ["z"]


def test_na_among_codes(read):
    assert pd.isna(read("country,age,y\nDE,NA,0\nNA,5,1\n").X["country"][1])
    regions = "x,y\n1,EU\n2,NA\n3,AS\n"
    with refused("--missing NA, or --categorical y"):
        read(regions)
    assert read(regions, categorical=("y",)).y.tolist() == ["EU", "NA", "AS"]
    assert read(regions, missing=("NA",)).y.tolist() == ["EU", "AS"]


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (["01/02/2024", "03/02/2024"], {"date_order": "dmy"}, ["2024-02-01", "2024-02-03"]),
        (["01/02/2024", "03/02/2024"], {"date_order": "mdy"}, ["2024-01-02", "2024-03-02"]),
        (["31.12.99", "01.01.00"], {}, ["1999-12-31", "2000-01-01"]),
        (["12.2020", "01.2021"], {}, ["2020-12-01", "2021-01-01"]),
        (["Mar 2020", "2020-04"], {}, ["2020-03-01", "2020-04-01"]),
        (
            ["2024-01-01 00:30+01:00", "2024-01-01T01:00Z"],
            {},
            ["2023-12-31T23:30", "2024-01-01T01"],
        ),
        (["1/13/2024 1:05 PM", "1/13/2024 12:05 AM"], {}, ["2024-01-13T13:05", "2024-01-13T00:05"]),
    ],
)
def test_dates(column, values, options, expected):
    time = column(values, TIMED, **options).time
    np.testing.assert_array_equal(time, np.array(expected, dtype="datetime64[us]"))


@pytest.mark.parametrize(
    ("values", "roles", "message"),
    [
        (["01/02/2024"], TIMED, "2024-02-01 or 2024-01-02.\nGive --date-order"),
        (["13/02/24"], TIMED, "2024-02-13 or 2013-02-24"),
        (["13/02/2024", "02/13/2024"], TIMED, "Line 3 .* same order"),
        (["2024-02-30"], TIMED, "not a valid date"),
        (["2024-02-01", "13/02/2024"], TIMED, "swapped day and month"),
        (["31/01/68", "31/01/69"], TIMED, "century"),
        (["2024-01-01 10:00Z", "2024-01-01 11:00"], TIMED, "no time zone"),
        (["2024-01-01 10:00 CST"], TIMED, "not a valid date"),
        (["31012024", "1022024"], TIMED, "would not sort by date"),
        (["2024-01-01", "2024-01-02", "later"], TIMED, "'later'"),
        (["2024-01-01", ""], TIMED, "Line 3 .* needs a time"),
        (["a", ""], GROUPED, "Line 3 .* needs a group"),
        (["1", "NA"], GROUPED, "Line 3 .* needs a group"),
        (["p1", "P1"], GROUPED, "--ignore-case"),
        (["1", "-1"], Roles("y", weight="x"), "Line 3 .* zero or more"),
        (["1", "2"], Roles("y", event="x"), "Line 3 .* whether the event"),
        (["1.5", "2.5", "high"], Roles("x"), "'high'"),
        (["", "NA"], Roles("x"), "No row has a value"),
        (["2024-01-01"], Roles("x"), "holds dates"),
        (["1"], Roles("yy"), r"'yy' \(--target\).*\nDid you mean 'y'"),
        (["1"], Roles("y", group="Y"), "both --target and --group"),
        (["1"], Roles("y", drop=("x", "z")), "no column left"),
    ],
)
def test_a_faulty_role_is_refused(column, values, roles, message):
    with refused(message):
        column(values, roles)


def test_a_date_is_a_predictor_only_when_asked(column):
    dates = ["1970-01-03", "", "1970-02-01"]
    assert column(dates).X.columns.tolist() == ["z"]
    np.testing.assert_array_equal(column(dates, numeric=("x",)).X["x"], [2, NAN, 31])


def test_survival_drops_rows_that_lack_either_half(read):
    text = "x,w,days,status\n1,1,10,Dead\n2,2,,1\n3,1,30,\n4,0.5,40.5,0\n"
    table = read(text, Roles("days", event="status", weight="w"))
    assert table.y.tolist() == [10, 40.5]
    assert table.event.tolist() == [True, False]
    assert table.weight.tolist() == [1, 0.5]


def test_typed_names_resolve_unless_ambiguous(read):
    table = read("Body Mass,cd4,CD4,y\n1,2,3,4\n")
    assert table.resolve([" body  mass", "CD4"], "keep") == ["Body Mass", "CD4"]
    for name, message in {"Cd4": "any of", "y": "not a predictor", "cd5": "Did you"}.items():
        with refused(message):
            table.resolve([name], "keep")


@pytest.mark.parametrize(
    "option", [{"decimal": ";"}, {"separator": "tabs"}, {"header_row": 0}, {"date_order": "us"}]
)
def test_a_bad_option_is_named(option):
    with refused("--" + next(iter(option)).replace("_", "-")):
        ReadOptions(**option)


def test_options_load_no_heavy_library():
    code = "import sys, nestfold.tables.options; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_a_long_column_of_dotted_dates_is_set_aside_as_dates(column):
    table = column([f"{day}.01.2024" for day in range(10, 30)])
    assert list(table.X) == ["z"]
    assert "Set aside 'x' as dates" in " ".join(table.notices)


@pytest.mark.parametrize("slip", ["late.", "\uff4c\uff41\uff54\uff45"])
def test_labels_that_look_alike_are_pointed_out(column, slip):
    table = column(["late", "early", slip])
    assert table.X["x"].nunique() == 3
    assert f"Kept 'late' and {slip!r} in 'x' apart" in " ".join(table.notices)
