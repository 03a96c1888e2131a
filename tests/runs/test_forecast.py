"""Plans reckon a run's time from sizes alone, so nothing here reads a clock."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline

import nestfold as nf
from tests.helpers import Spy, assert_same_tables, classification, regression, ridge

WIDE = regression(100, 4_000)
PENALTIES = {"alpha": np.geomspace(0.01, 10, 100)}
FORESTS = nf.grid(RandomForestClassifier(2_000), {"min_samples_leaf": [1, 3, 5, 10]})


@pytest.fixture(autouse=True)
def one_core(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)


@pytest.fixture
def every_run_is_slow(monkeypatch):
    monkeypatch.setattr("nestfold.runs.evaluation.SLOW", -1)


def line(text, label):
    """A labelled line of a plan or summary, and all that follows it, on one line."""
    return " ".join(str(text).partition(f"\n{label} ")[2].split())


def planned(family, data=WIDE, metric="mse", run=None, **options):
    return nf.plan(nf.Procedure(family, metric=metric, **options), *data, **run or {})


def test_the_time_follows_the_work():
    def seconds(inner=None, **run):
        return planned(
            FORESTS, classification(), "roc_auc", run, inner=inner, shortcuts="off"
        ).seconds

    once = seconds()
    assert seconds(repeats=3) == pytest.approx(3 * once, rel=0.02)
    assert seconds(inner="shared") == pytest.approx(once * (4 * 10 + 5) / (4 * 25 + 5), rel=0.05)
    assert seconds(extras={"permutation": {"n_permutations": 19}}) == pytest.approx(20 * once)


def test_shortcuts_count_only_where_the_data_allow_them():
    family = nf.grid(Ridge(), PENALTIES)
    plain = planned(family, shortcuts="off").seconds
    assert planned(family).seconds < plain / 5
    assert planned(family, (sparse.csr_array(WIDE[0]), WIDE[1])).seconds == pytest.approx(plain)


@pytest.mark.parametrize(
    ("family", "options", "advice"),
    [
        (nf.grid(Lasso(), PENALTIES), {}, 'With shortcuts="all", the run'),
        (nf.grid(Ridge(), PENALTIES), {"shortcuts": "off"}, 'With shortcuts="exact", the run'),
        (nf.grid(MLPRegressor(), PENALTIES), {}, 'With inner="shared", the run'),
        (
            nf.grid(Ridge(solver="lsqr"), PENALTIES),
            {},
            "'ridge' does not serve these fits: solver=",
        ),
    ],
)
def test_a_slow_plan_names_the_change_that_helps_most(family, options, advice):
    assert advice in line(planned(family, **options), "Speed")


def test_a_change_that_the_design_rules_out_is_not_named():
    family = nf.grid(MLPRegressor(), PENALTIES)
    assert not line(planned(family, run={"outer": TimeSeriesSplit(3)}), "Speed")
    assert not line(planned(family, inner="shared"), "Speed")
    assert not line(nf.plan(GridSearchCV(MLPRegressor(), PENALTIES), *WIDE), "Speed")


def test_idle_cores_are_named(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    assert "With n_jobs=-1" in line(planned(FORESTS, classification(), "roc_auc"), "Speed")


def test_the_time_of_the_users_own_code_is_not_promised():
    own = planned(make_pipeline(Spy(), Ridge()))
    assert "your own code" in line(own, "Time")
    assert "your own code" not in line(planned(Ridge()), "Time")


def test_a_quick_run_has_no_advice(monkeypatch):
    monkeypatch.setattr("nestfold.runs.evaluation.SLOW", np.inf)
    assert not line(nf.evaluate(ridge(shortcuts="off"), *regression()), "Speed")
    assert not line(nf.plan(ridge(shortcuts="off"), *regression()), "Speed")


@pytest.mark.usefixtures("every_run_is_slow")
def test_a_slow_run_keeps_its_advice_and_the_same_tables(tmp_path):
    family = nf.grid(Ridge(), {"alpha": np.geomspace(0.01, 10, 12)})
    slow = nf.Procedure(family, metric="mse", shortcuts="off")
    result = nf.evaluate(slow, *regression(), run_dir=tmp_path / "run")
    assert 'With shortcuts="exact"' in line(result, "Speed")
    assert str(nf.load(tmp_path / "run")) == str(result)
    assert_same_tables(nf.load(tmp_path / "run"), result)


@pytest.mark.usefixtures("every_run_is_slow")
def test_a_slow_run_names_the_setting_that_cost_it_a_shortcut():
    family = nf.grid(Ridge(solver="lsqr"), {"alpha": np.geomspace(0.01, 10, 20)})
    result = nf.evaluate(nf.Procedure(family, metric="mse", inner=3), *regression(), outer=3)
    assert "solver='lsqr'" in line(result, "Speed")


@pytest.mark.parametrize("level", ["off", "exact", "all"])
def test_evaluate_sets_the_shortcuts_of_a_search(level):
    search = GridSearchCV(Lasso(), {"alpha": [0.01, 0.1, 1]}, scoring="neg_mean_squared_error")
    family = nf.grid(Lasso(), search.param_grid)
    same = nf.Procedure(family, metric="mse", shortcuts=level)
    found = nf.evaluate(search, *regression(), shortcuts=level).table("shortcuts")
    assert found.equals(nf.evaluate(same, *regression()).table("shortcuts"))
    assert (found["declined"] == "").any() == (level == "all")


def test_a_procedure_owns_its_shortcuts():
    with pytest.raises(nf.NestfoldError, match=r"Procedure\(\.\.\., shortcuts='all'\)"):
        nf.evaluate(ridge(), *regression(), shortcuts="all")
    with pytest.raises(nf.NestfoldError, match="shortcuts"):
        nf.evaluate(Ridge(), *regression(), shortcuts="fast")
