"""SPSS, Stata and SAS files, written by pyreadstat and by pandas."""

import gzip
import io
import sys
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nestfold.cli.study.target import find_positive
from nestfold.tables.roles import Roles
from nestfold.tables.study import read_study_table
from tests.tables.refusals import refused

pyreadstat = pytest.importorskip("pyreadstat")

NAN = np.nan
FRAME = pd.DataFrame({"x": [1.0, 2, 3, 1, 2, 3], "z": [0.5, NAN, 2, 3, 4, 5], "y": range(6)})
ARMS = {1: "placebo", 2: "low", 3: "high"}
LABELLED = ["placebo", "low", "high"] * 2


@pytest.fixture
def written(tmp_path):
    def written(kind, frame=FRAME, **about):
        if not hasattr(pyreadstat, f"write_{kind}"):
            pytest.skip(f"This pyreadstat does not write {kind}.")
        getattr(pyreadstat, f"write_{kind}")(frame, tmp_path / "written", **about)
        return (tmp_path / "written").read_bytes()

    return written


@pytest.fixture
def spss(written):
    def spss(values, labels=None, **about):
        frame = pd.DataFrame({"x": values, "z": 1.5, "y": range(1, len(values) + 1)})
        return written("sav", frame, variable_value_labels=labels and {"x": labels}, **about)

    return spss


def stata(frame, **about):
    frame.to_stata(file := io.BytesIO(), write_index=False, **about)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["sav", "por", "dta", "xport", "sas7bdat"])
def test_each_format_gives_the_table_of_its_csv(read, written, kind):
    frame = FRAME.assign(site=["a", "b", "", "a", "b", "a"]).rename(columns=str.upper)
    data, clean = written(kind, frame), read(frame.to_csv(index=False))
    for table in read(data), read(gzip.compress(data)):
        pd.testing.assert_frame_equal(table.X, clean.X)
        assert table.y.tolist() == clean.y.tolist()


@pytest.mark.parametrize("kind", ["sav", "dta", "xport", "sas7bdat"])
def test_a_file_that_was_cut_is_refused(read, written, kind):
    data = written(kind, pd.concat([FRAME] * 50))
    with refused("cut short"):
        read(data[: len(data) - 1001])


def test_a_stata_file_that_lost_its_labels(read):
    old, new = (stata(FRAME, value_labels={"x": ARMS}, version=number) for number in (114, 118))
    with refused("cut short"):
        read(new[:-50])
    assert "lacks the value labels that it names for 'x'" in " ".join(read(old[:-10]).notices)


def test_a_missing_extra_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with refused(r"table.csv, a Stata file, needs .*\n.*'readstat' extra"):
        read(stata(FRAME))


@pytest.mark.parametrize("version", [114, 117, 118, 119])
def test_value_labels_make_categories_unless_numbers_are_asked_for(read, version):
    data = stata(FRAME.astype({"x": "int8"}), value_labels={"x": ARMS}, version=version)
    assert read(data).X["x"].tolist() == LABELLED
    assert read(data, numeric=("x",)).X["x"].tolist() == FRAME["x"].tolist()


def test_a_partly_labelled_scale_stays_numeric_and_says_so(read, spss):
    data = spss([1, 2, 5, 99], {1: "never", 5: "always", 99: "refused"})
    table = read(data)
    assert table.X["x"].tolist() == [1, 2, 5, 99]
    assert "x=99 (refused)" in " ".join(table.notices)
    for marker in ("x=99", "refused"):
        np.testing.assert_equal(read(data, missing=(marker,)).X["x"].tolist(), [1, 2, 5, NAN])
    assert read(data, categorical=("x",)).X["x"].tolist() == ["never", "2", "always", "refused"]


def test_codes_that_share_a_label_stay_apart(read, spss):
    table = read(spss([1, 2, 3], {1: "other", 2: "other", 3: "none"}))
    assert table.X["x"].tolist() == ["other (1)", "other (2)", "none"]


def test_a_nominal_measure_makes_categories_of_codes_but_not_of_measurements(read, spss):
    nominal = {"variable_measure": {"x": "nominal"}}
    assert read(spss([1, 2, 1, 2], **nominal)).X["x"].tolist() == ["1", "2", "1", "2"]
    assert read(spss([1.5, 2, 1.5, 2], **nominal)).X["x"].tolist() == [1.5, 2, 1.5, 2]


def test_spss_missing_codes_hold_for_a_later_csv_too(read, read_after, spss):
    ranges = {"x": [{"lo": 97, "hi": 99}, -1]}
    trained = read(spss([50, 98, -1, 96.5], {98: "refused"}, missing_ranges=ranges))
    np.testing.assert_equal(trained.X["x"].tolist(), [50, NAN, NAN, 96.5])
    new = read_after(trained, "x,z\n97.0,1\n60,1\n-1,1\n")
    np.testing.assert_equal(new.X["x"].tolist(), [NAN, 60, NAN])


def test_spss_missing_codes_in_text(read, spss):
    table = read(spss(["M", "F", "U"], {"M": "male"}, missing_ranges={"x": ["U"]}))
    np.testing.assert_equal(table.X["x"].tolist(), ["male", "F", NAN])


@pytest.mark.parametrize(("kind", "tags"), [("dta", ["a", "z"]), ("sas7bdat", ["A", "Z"])])
def test_lettered_missing_values(read, written, kind, tags):
    frame = FRAME.assign(x=pd.Series([1, *tags, 4, 5, 6], dtype=object))
    table = read(written(kind, frame, missing_user_values={"x": tags}))
    np.testing.assert_equal(table.X["x"].tolist(), [1, NAN, NAN, 4, 5, 6])


def test_a_marker_in_a_stata_float(read):
    data = stata(FRAME.assign(x=np.float32([-99.9, 1, 2, 3, 4, 5])))
    assert read(data, missing=("-99.9",)).X["x"].isna().tolist() == [True] + [False] * 5


def test_labels_in_each_role(read, spss, save):
    data = spss([1, 2, 3] * 2, ARMS)
    assert read(data, Roles("x")).y.tolist() == LABELLED
    assert read(data, Roles("y", group="x")).groups.tolist() == LABELLED
    assert read(data, Roles("y", time="x")).time.tolist() == [1, 2, 3] * 2
    assert (
        read_study_table(save(data), Roles("x"), quantities=["target"]).y.tolist() == [1, 2, 3] * 2
    )
    for rule in ("x=low", "x=2"):
        assert read(data, exclude=(rule,)).y.tolist() == [1, 3, 4, 6]


@pytest.mark.parametrize(
    ("labels", "typed", "expected"),
    [
        ({0: "control", 1: "case"}, None, "case"),
        ({0: "yes", 1: "no"}, None, None),
        ({1: "ill", 2: "well"}, None, None),
        ({1: "ill", 2: "well"}, "1", "ill"),
        ({1: "2", 2: "1"}, "1", "1"),
    ],
)
def test_the_positive_class_of_a_labelled_target(read, spss, labels, typed, expected):
    table = read(spss(list(labels), labels), Roles("x"))
    assert find_positive(typed, table.y.tolist(), table.target_coding) == expected


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({1: "Alive", 2: "Dead"}, [False, True]),
        ({0: "dead", 1: "alive"}, [True, False]),
        ({0: "in remission", 1: "relapse"}, [False, True]),
        ({0: "relapse", 1: "censored"}, [True, False]),
    ],
)
def test_a_labelled_event(read, spss, labels, expected):
    assert read(spss(list(labels), labels), Roles("y", event="x")).event.tolist() == expected


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({0: "relapse", 1: "alive"}, "'relapse' .* does not say whether"),
        ({0: "censored", 1: "relapse", 2: "death"}, "'death', 'relapse'.* competing risks"),
    ],
)
def test_a_labelled_event_in_doubt(read, spss, labels, message):
    with refused(message):
        read(spss(list(labels), labels), Roles("y", event="x"))


def test_a_new_table_may_have_codes_or_labels_whichever_training_had(read, read_after, spss):
    labelled = read(spss([1, 2, 3], ARMS))
    renumbered = spss([1, 2], {1: "high", 2: "placebo"})
    for new in ("x,z\n3.0,1\n1.0,1\n", "x,z\nhigh,1\nplacebo,1\n", renumbered):
        assert read_after(labelled, new).X["x"].tolist() == ["high", "placebo"]
    coded = read(FRAME.astype({"x": int}).to_csv(index=False), categorical=("x",))
    assert read_after(coded, spss([3, 1], ARMS)).X["x"].tolist() == ["3", "1"]


DAYS = (date(2023, 7, 1) - date(1960, 1, 1)).days
SECONDS = (datetime(2023, 7, 1) - datetime(1582, 10, 14)).total_seconds()


@pytest.mark.parametrize(
    ("kind", "form", "count"),
    [
        *[("sav", form, SECONDS) for form in ("EDATE10", "DATETIME20", "MOYR8", "QYR8")],
        *[("dta", form, DAYS) for form in ("%td", "%tdDD/NN/CCYY", "%d")],
        ("dta", "%tc", DAYS * 86_400_000),
        ("dta", "%tm", 63 * 12 + 6),
        ("dta", "%tq", 63 * 4 + 2),
        *[("xport", form, DAYS) for form in ("DATE9.", "MONYY7.", "E8601DA10.", "YYMMDD10.")],
        ("xport", "DATETIME20.", DAYS * 86_400),
    ],
)
def test_counts_with_the_format_of_a_date(read, written, kind, form, count):
    data = written(kind, FRAME.assign(x=float(count)), variable_format={"x": form})
    assert read(data, Roles("y", time="x")).time[0] == np.datetime64("2023-07-01")
    assert list(read(data).X) == ["z"]


@pytest.mark.parametrize(("kind", "form"), [("sav", "TIME8"), ("xport", "TIME8.")])
def test_a_duration_may_pass_a_day(read, written, kind, form):
    data = written(kind, FRAME.assign(x=36 * 3600.0), variable_format={"x": form})
    assert read(data).X["x"][0] == 1.5


def test_sas_labels_come_from_the_catalogue_beside_the_file(read, written, save):
    data = written("xport", variable_format={"x": "ARM8.", "z": "BEST12."})
    assert "no labels for the formats of 'x', whose" in " ".join(read(data).notices)
    save(
        gzip.decompress(Path(__file__).with_name("arms.sas7bcat.gz").read_bytes()),
        "formats.sas7bcat",
    )
    assert read(data).X["x"].tolist() == LABELLED


def test_a_wide_transport_file_is_read_in_parts(read, written, monkeypatch):
    monkeypatch.setattr("nestfold.tables.formats.statistical._COLUMNS_AT_ONCE", 2)
    pd.testing.assert_frame_equal(read(written("xport")).X, FRAME[["x", "z"]])


def test_a_transport_file_of_two_tables_is_refused(read, written):
    data = written("xport", file_format_version=5)
    with refused("several tables"):
        read(data + data[240:])


def test_a_transport_file_in_an_old_encoding(read, written):
    data = written("xport", FRAME.assign(x="Kxln")).replace(b"Kxln", "Köln".encode("cp1252"))
    with refused("--encoding cp1252"):
        read(data)
    assert read(data, encoding="cp1252").X["x"][0] == "Köln"
