"""Each design check fires where it should, and passes on clean data."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import datasets
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge

import nestfold as nf
from nestfold.analyses.checks.analysis import ANALYSIS, CHECKS
from nestfold.api.evaluation import design_of
from nestfold.design import FoldSpec
from tests.report.cases import numbers

N = 120
X, Y = numbers(N)
CLASSES = (Y > 0).astype(int)
NOISE = np.random.default_rng(1).normal(size=N)
SHUFFLED = np.random.default_rng(2).permutation(N)
PATIENTS = np.arange(N) // 4
DIAGNOSES = np.random.default_rng(3).integers(2, size=N)[PATIENTS]
OF_THE_DATA = ["duplicate-rows", "id-column", "undeclared-group", "target-determined"]


def frame(**columns):
    return pd.DataFrame(X, columns=list("abcd")).assign(**columns)


def findings(X, y, candidates=None, metric=None, **options):
    """The checks by code, with "warning" as the status of those that should worry."""
    regresses = np.asarray(y).dtype.kind == "f"
    procedure = nf.Procedure(
        candidates or (DummyRegressor() if regresses else DummyClassifier()),
        metric=metric or ("mse" if regresses else "accuracy"),
        inner=2,
    )
    result = nf.evaluate(procedure, X, y, **{"outer": 3, **options})
    table, notes = result.table("checks").set_index("code"), result.notes.set_index("code")
    noted = table.index[table["status"] == "note"]
    table.loc[noted, "status"] = notes.loc[noted, "level"]
    return table


def assert_finds(table, code, status, words):
    assert table.loc[code, "status"] == status, table.loc[code, "message"]
    assert words in table.loc[code, "message"]


def test_codes_are_stable_and_earlier_steps_are_never_passed():
    table = findings(X, Y)
    assert table["status"].to_dict() == dict.fromkeys([*OF_THE_DATA, "fold-sizes"], "passed") | {
        "grid-edge": "could not check",
        "earlier-steps": "could not check",
    }
    assert_finds(table, "earlier-steps", "could not check", "beforehand cannot be seen")


def polars_frame(X):
    return pytest.importorskip("polars").DataFrame(X)


@pytest.mark.parametrize(
    "form", [np.asarray, np.float32, pd.DataFrame, polars_frame, sparse.csr_array, sparse.csc_array]
)
def test_copies_and_leaks_are_found_in_every_form_of_table(form):
    rows = np.r_[0:N, 0:30]
    table = findings(form(np.c_[X, Y - NOISE, NOISE][rows]), Y[rows])
    assert_finds(table, "duplicate-rows", "warning", "30 rows repeat another")
    assert_finds(table, "target-determined", "warning", "A linear combination of")


def test_copies_worry_only_across_folds_and_beyond_chance():
    rows = np.r_[0:N, 0:30]
    table = findings(X[rows], Y[rows], groups=rows)
    assert_finds(table, "duplicate-rows", "note", "always stay on the same side")
    assert_finds(findings(X > 0, CLASSES), "duplicate-rows", "could not check", "chance")


def test_copies_are_found_behind_ids_text_and_missing_cells():
    rows = np.r_[0:N, 5]
    copied = frame(sex=np.resize(["f", "m", None], N), e=np.nan).iloc[rows]
    table = findings(copied.assign(id=np.arange(N + 1)), Y[rows])
    assert_finds(table, "duplicate-rows", "note", "but ids. The first set is rows 5, 120")


def test_the_share_of_rows_with_a_copy_in_training_is_exact():
    rows = np.r_[0:20, 0:5]
    table = findings(X[rows], Y[rows], outer="loo")
    assert_finds(table, "duplicate-rows", "warning", "40.0% of held-out rows")


@pytest.mark.parametrize(
    ("name", "values", "status"),
    [
        ("instant", np.arange(N) + 1, "warning"),
        ("number", SHUFFLED, "warning"),
        ("pid", SHUFFLED * 1013, "warning"),
        ("label", [f"S{n}" for n in SHUFFLED], "warning"),
        ("model", [f"car {n % 90}" for n in SHUFFLED], "note"),
        ("letter", [f"the patient was seen on day {n}" for n in SHUFFLED], "note"),
        ("income", np.rint(5e4 + 1e4 * NOISE), "passed"),
        ("lipid", np.rint(5e4 + 1e4 * NOISE), "passed"),
        ("colour", np.resize(["red", "green"], N), "passed"),
    ],
)
def test_ids(name, values, status):
    words = "No predictor" if status == "passed" else repr(name)
    assert_finds(findings(frame(**{name: values}), Y), "id-column", status, words)


def test_columns_that_no_candidate_uses_are_not_blamed():
    family = nf.grid(Ridge(), columns=["a", "b"])
    table = findings(frame(id=np.arange(N), leak=Y), Y, family)
    assert set(table.loc[["id-column", "target-determined"], "status"]) == {"passed"}


@pytest.mark.parametrize(
    ("name", "values", "y", "status"),
    [
        ("PatientID", PATIENTS, CLASSES, "warning"),
        ("who", [f"p{n}" for n in PATIENTS], DIAGNOSES, "warning"),
        ("site", np.where(Y + NOISE > 0, "north", "south"), Y, "warning"),
        ("site", np.resize(["north", "south"], N), Y, "note"),
        ("patient_age", PATIENTS + 40, CLASSES, "passed"),
        ("town", [f"t{n}" for n in PATIENTS], CLASSES, "passed"),
    ],
)
def test_undeclared_groups(name, values, y, status):
    words = "No column" if status == "passed" else repr(name)
    assert_finds(findings(frame(**{name: values}), y), "undeclared-group", status, words)


def test_a_site_that_the_folds_balance_is_only_noted():
    site = np.where(Y + NOISE > 0, "north", "south")
    table = findings(frame(site=site), Y, stratify=site)
    assert_finds(table, "undeclared-group", "note", "'site'")


def test_a_declared_group_passes():
    table = findings(frame(patient=PATIENTS), DIAGNOSES, groups=PATIENTS)
    assert table.loc["undeclared-group", "status"] == "passed"


def test_a_group_among_many_rows_is_not_taken_for_an_id():
    X, y = numbers(40_000)
    table = findings(pd.DataFrame(X).add_prefix("x").assign(patient=np.arange(40_000) // 2), y)
    assert table.loc["id-column", "status"] == "passed"
    assert_finds(table, "undeclared-group", "warning", "'patient' (20,000 values)")


@pytest.mark.parametrize(
    ("columns", "y", "words"),
    [
        ({"e": np.exp(Y)}, Y, "'e' alone nearly determines"),
        ({"e": Y - 9 * NOISE, "f": NOISE}, Y, "combination of 'e', 'f'"),
        ({"e": Y - NOISE - X[:, 3], "f": NOISE}, Y, "combination of 'd', 'e', 'f'"),
        ({"e": CLASSES + NOISE / 50}, CLASSES, "'e' alone sorts all 120 rows"),
        ({"e": np.where(CLASSES, "treated", "sent home")}, CLASSES, "'e' alone explains 100.0%"),
        ({"e": np.where(CLASSES, NOISE, np.nan)}, CLASSES, "Whether 'e' is missing"),
        ({"e": PATIENTS % 3 + 0.5}, PATIENTS % 3, "'e' alone sorts all"),
    ],
)
def test_leaks(columns, y, words):
    assert_finds(findings(frame(**columns), y), "target-determined", "warning", words)


def test_one_leak_is_found_among_thousands_of_columns():
    wide = np.random.default_rng(0).normal(size=(N, 5000))
    wide[:, 4321] = 2 * Y
    assert_finds(findings(wide, Y), "target-determined", "warning", "'x4321' alone")


@pytest.mark.parametrize(
    ("y", "options", "words"),
    [
        (Y, {"metric": "r2", "outer": 10}, "hold 12 rows. Scores on so few rows are noisy"),
        (Y, {"groups": np.digitize(np.arange(N), [20, 40])}, "20 to 80 rows. They are uneven"),
        (np.arange(N) < 9, {"metric": "roc_auc"}, "One has 3 rows with"),
    ],
)
def test_small_or_uneven_folds(y, options, words):
    assert_finds(findings(X, y, **options), "fold-sizes", "note", words)


@pytest.mark.parametrize(
    ("alphas", "status", "words"),
    [
        ([100, 1e3, 1e4], "note", "lowest alpha in its grid, 100"),
        ([0, 1e3, 1e4], "passed", "do not gather"),
        ([100, 1e3], "could not check", "three or more"),
    ],
)
def test_winners_at_the_edge_of_a_grid(alphas, status, words):
    assert_finds(findings(X, Y, nf.grid(Ridge(), {"alpha": alphas})), "grid-edge", status, words)


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
def test_well_known_clean_data_raise_no_alarm(name):
    table = findings(*getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True))
    assert not table.loc[OF_THE_DATA, "status"].isin(["note", "warning"]).any()


@pytest.mark.parametrize("seed", range(12))
def test_noise_raises_no_alarm(seed):
    random = np.random.default_rng(seed)
    shape = random.choice([20, 40, 300]), random.choice([3, 50, 2000])
    X = [random.normal, random.standard_cauchy, lambda size: random.poisson(30, size)][seed % 3]
    y = random.normal(size=shape[0]) if seed % 2 else np.arange(shape[0]) % 4 == 0
    table = findings(X(size=shape), y)
    assert not table.loc[OF_THE_DATA, "status"].isin(["note", "warning"]).any()


ODD = {
    "constant": np.ones((N, 3)),
    "missing": np.full((N, 3), np.nan),
    "infinite": np.where(X > 1, np.inf, X * 1e300),
    "images": np.resize(np.arange(4999.0) ** 2 % 97, (N, 5, 5)),
    "documents": np.array([f"text {n}" for n in range(N)]),
    "objects": frame(e="x").to_numpy(),
    "empty sparse": sparse.csr_array((N, 9)),
    "only text": pd.DataFrame({"a": list("xyz") * 40, "b": [f"r{n}" for n in range(N)]}),
    "typed": frame(
        day=pd.date_range("2020", periods=N),
        kind=pd.Categorical(PATIENTS % 3),
        count=pd.array([1, None, 3] * 40, dtype="Int64"),
        flag=pd.array([True, None] * 60, dtype="boolean"),
    ),
}


def test_text_is_read_from_a_polars_frame():
    table = polars_frame({"a": NOISE, "label": [f"S{n}" for n in SHUFFLED]})
    assert_finds(findings(table, Y), "id-column", "warning", "'label'")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ODD)
def test_odd_tables_are_read(name):
    assert not findings(ODD[name], Y)["message"].str.contains("not in a form").any()


def test_what_cannot_be_read_is_said_to_be_unchecked():
    table = findings(frame(bag=[[n] for n in range(N)]), Y)
    assert_finds(table, "id-column", "could not check", "not in a form")
    assert_finds(findings(X[:12], Y[:12]), "target-determined", "could not check", "Too few rows")


@pytest.mark.parametrize("shape", [(20_000, 400), (400, 20_000)])
@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_the_checks_do_not_copy_a_large_table(form, shape):
    random = np.random.default_rng(0)
    X, y = random.random(shape), random.random(shape[0])
    result = nf.evaluate(DummyRegressor(), X[:, :1], y, metric="mse", outer=2)
    study = design_of(DummyRegressor(), form(X), y, {}, FoldSpec(2, "outer", 0), (), "mse")
    tracemalloc.start()
    statuses = ANALYSIS.findings(study, (), result)[0][CHECKS]["status"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert set(statuses[:4]) == {"passed"}
    assert peak < X.nbytes / 8


def test_an_id_does_not_make_chance_matches_look_like_copies():
    coarse = pd.DataFrame(X[:, :3] > 0, columns=list("abc")).astype(int)
    named = coarse.assign(name=[f"r{row}" for row in SHUFFLED])
    for table in (coarse, named):
        assert_finds(findings(table, CLASSES), "duplicate-rows", "could not check", "chance")


def test_rows_that_differ_in_their_event_are_no_copies():
    cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis(alpha=1)
    y = np.empty(N, dtype=[("event", bool), ("time", float)])
    y["event"], y["time"] = np.arange(N) % 2, np.exp(NOISE[: N // 2]).repeat(2)
    table = findings(X[: N // 2].repeat(2, axis=0), y, cox, "c_index")
    assert_finds(table, "duplicate-rows", "passed", "No two rows")


def test_a_copy_of_the_event_is_a_leak():
    cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis(alpha=1)
    y = np.empty(N, dtype=[("event", bool), ("time", float)])
    y["event"], y["time"] = SHUFFLED % 3 > 0, np.exp(NOISE)
    table = findings(frame(died=y["event"] * 1.0), y, cox, "c_index")
    assert_finds(table, "target-determined", "warning", "'died' alone sorts all 120 rows")
    assert_finds(
        findings(frame(), y, cox, "c_index"), "target-determined", "passed", "No predictor"
    )
    y["event"] = True
    assert_finds(
        findings(frame(), y, cox, "c_index"), "target-determined", "passed", "No predictor"
    )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_array])
def test_an_id_hides_no_copies(form):
    twice = np.c_[np.arange(1, N + 1), X[: N // 2].repeat(2, axis=0)]
    table = findings(form(twice), Y[: N // 2].repeat(2))
    assert_finds(table, "duplicate-rows", "warning", "60 rows repeat another")


def test_a_copy_of_many_classes_is_a_leak_and_no_group():
    labels = SHUFFLED % 10
    table = findings(frame(kind=[f"k{label}" for label in labels]), labels)
    assert_finds(table, "target-determined", "warning", "'kind' alone explains 100.0%")
    assert_finds(table, "undeclared-group", "passed", "No column")
