"""`nf.preset` gives Python the command's candidates, and so its numbers."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier, is_regressor

import nestfold as nf
from nestfold.cli import main
from tests.helpers import assert_same_tables, regression

CASES = {
    "regression": ("lasso", "rmse", ""),
    "classes": ("logistic", "roc_auc", ""),
    "survival": ("coxnet", "c_index", "--event dead"),
}


def study(task, text=True):
    X, y = regression(50, 5)
    X = pd.DataFrame(X.round(3)).add_prefix("x")
    X.loc[::7, "x1"] = np.nan
    if text:
        X["stage"] = np.array(["I", "II", "III"])[np.arange(50) % 3]
    if task == "survival":
        pytest.importorskip("sksurv")
        outcome = {"dead": np.arange(50) % 4 > 0, "y": np.exp(-y / 3).round(4)}
        return X, np.asarray(np.rec.fromarrays([*outcome.values()])), X.assign(**outcome)
    y = y.round(3) if task == "regression" else np.where(y > 0, "yes", "no")
    return X, y, X.assign(y=y)


def held_as(form, X):
    if form == "polars":
        return pytest.importorskip("polars").DataFrame({name: [*X[name]] for name in X})
    return X.to_numpy() if form == "array" else X


def cases():
    for task in CASES:
        for form in ("array", "pandas", "polars"):
            quick = (task, form) == ("classes", "polars")
            yield pytest.param(task, form, marks=[] if quick else pytest.mark.slow)


@pytest.mark.parametrize(("task", "form"), list(cases()))
def test_it_gives_the_numbers_of_the_command(task, form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("nestfold.report.export.write_outputs", lambda _, folder, cores: folder)
    (name, metric, more), (X, y, table) = CASES[task], study(task, text=form != "array")
    table.to_csv("t.csv", index=False)
    line = f"run t.csv --target y --models {name} --filter 2 --keep x1 --inner 2 --rule one_se"
    assert main(f"{line} {more} --out run --jobs 1".split()) == 0
    candidates = nf.preset(name, filter=2, keep=1 if form == "array" else "x1")
    procedure = nf.Procedure(candidates, metric=metric, inner=2, rule="one_se", shortcuts="all")
    given = held_as(form, X)
    ours, theirs = nf.evaluate(clone(procedure), given, y), nf.load("run")
    assert ours.estimate == theirs.estimate
    pd.testing.assert_frame_equal(
        ours.table("inner_scores"), theirs.table("inner_scores"), check_exact=True
    )
    method = "predict_proba" if task == "classes" else "predict"
    np.testing.assert_array_equal(
        getattr(procedure.fit(given, y), method)(given), getattr(nf.load_model("run"), method)(X)
    )


@pytest.mark.slow
def test_as_a_comparator_it_scores_as_it_does_alone():
    X, y, _ = study("regression")
    ridge, pls = (nf.Procedure(nf.preset(name), metric="mse", inner=2) for name in ("ridge", "pls"))
    alone = nf.evaluate(pls, X, y, outer=2)
    for other in (pls, nf.preset("pls")):
        result = nf.evaluate(ridge, X, y, outer=2, against={"other": other})
        assert result.table("comparators")["estimate"][0] == pytest.approx(alone.estimate)


def test_a_run_resumes_with_the_same_preset_alone(tmp_path):
    X, y, _ = study("regression")

    def run(**options):
        procedure = nf.Procedure(nf.preset("ridge", **options), metric="mse", inner=2)
        return nf.evaluate(procedure, X, y, outer=2, run_dir=tmp_path / "run")

    assert_same_tables(run(keep="stage"), run(keep=["stage"]))
    with pytest.raises(nf.NestfoldError):
        run(keep="x0")


def test_the_metric_tells_the_task():
    assert is_classifier(nf.Procedure(nf.preset("lasso"), metric="roc_auc"))
    assert is_regressor(nf.Procedure(nf.preset("lasso"), metric="rmse"))
    X, y, _ = study("regression")
    with pytest.raises(nf.NestfoldError, match="does not apply to a regression"):
        nf.Procedure(nf.preset("logistic"), metric="rmse").fit(X, y)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": "laso"}, "lasso"),
        ({"filter": [0]}, "not a list of sizes"),
        ({"filter": 0.5}, "not a list of sizes"),
        ({"adjust": "cubic"}, "spline"),
        ({"batch": "plate"}, "only whether"),
    ],
)
def test_bad_options_are_refused_at_once(options, cause):
    with pytest.raises(nf.NestfoldError, match=cause):
        nf.preset(**{"name": "lasso"} | options)


def test_gaps_that_no_encoder_can_read_are_refused_with_a_remedy_that_works():
    X, y, _ = study("regression")
    X["stage"] = X["stage"].astype("string").mask(X["x1"].isna())
    procedure = nf.Procedure(nf.preset("pls"), metric="mse", inner=2)
    with pytest.raises(nf.NestfoldError, match="'stage' marks gaps"):
        procedure.fit(X, y)
    assert procedure.fit(X.astype({"stage": "str"}), y).selected_.startswith("pls")
