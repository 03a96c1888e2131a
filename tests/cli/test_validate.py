"""`nestfold validate`, and what `predict` and the run directory add for a final model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import nestfold as nf
from tests import spreadsheet

RUN = "run cohort.csv --target y --outer 2 --inner 2 --out study"
NEW = {"name": "new.csv", "seed": 1, "first_patient": 100}


@pytest.mark.usefixtures("pages")
@pytest.mark.slow
def test_a_study_goes_from_its_table_to_both_pages(nestfold, save):
    def named(frame):
        return frame.assign(name=[f"N{row}" for row in frame.index])

    old, new = save(change=named), save(**NEW, change=named)
    asked = "--group patient --id name --models logistic --by age:60,stage --risk-thresholds 0.3"
    nestfold(f"{RUN} {asked}")
    held_out = pd.read_csv("study/tables/predictions.csv")
    assert (
        held_out[["id", "group"]].to_numpy().tolist()
        == old.loc[held_out["row"], ["name", "patient"]].to_numpy().tolist()
    )

    Path("external/tables").mkdir(parents=True)
    Path("external/tables/earlier.csv").touch()
    printed = nestfold("validate study new.csv --out external.html --json")
    assert "also holds 'tables/earlier.csv', which" in printed.err
    found = printed.json
    predicted = pd.read_csv("external/tables/predictions.csv")
    assert predicted["id"].tolist() == new["name"].tolist()
    total = spreadsheet.total(
        pd.read_csv("study/tables/equation.csv"), new.assign(marker=new["marker"])
    )
    np.testing.assert_allclose(expit(total), predicted["proba_yes"], atol=1e-12)
    in_python = nf.validate(nf.load_model("study"), new, new["y"], groups=new["patient"]).metrics
    pd.testing.assert_frame_equal(pd.DataFrame(found["metrics"]).iloc[:, :4], in_python.iloc[:, :4])
    assert {row["level"] for row in found["subgroups"]} >= {"under 60", "II"}
    assert found["risk_thresholds"][0]["threshold"] == 0.3
    assert Path("external/figures/calibration.png").exists()
    assert "External validation" in Path("external.html").read_text("utf-8")


def test_what_it_cannot_use_is_named_and_nothing_is_replaced(nestfold, save):
    save(change=lambda frame: frame.assign(ward=np.arange(60) % 2))
    nestfold(f"{RUN} --drop patient,ward --models logistic --by ward")
    new = save(**NEW)
    assert (
        "lacks the column of the run's subgroups 'ward'" in nestfold("validate study new.csv").err
    )
    new.rename(columns={"y": "relapse"}).to_csv("renamed.csv", index=False)
    new.drop(columns="age").to_csv("short.csv", index=False)
    for line, cause in {
        "renamed.csv": "has no outcomes in 'y'.\nIf they go by another name, give --target",
        "renamed.csv --target relaps": "no values in a column 'relaps'",
        "short.csv": "lacks 1 predictor that the model needs: 'age'",
        "new.csv --by ward": "no column 'ward'",
        "new.csv --horizon 5": "--horizon is for survival",
        "new.csv --out study/report.html": "would replace a run's own",
        "new.csv --out study.html": "would replace a run's own",
        "new.csv --out new.csv": "not the name of a page",
    }.items():
        found = nestfold(f"validate study {line}")
        assert (found.status, cause in found.err) == (1, True), found.err
    renamed = nestfold("validate study renamed.csv --target relapse --json").json
    assert renamed["estimate"] == nestfold("validate study new.csv --json").json["estimate"]


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (1, 2)])
def test_a_run_made_from_python_reads_a_table_too(nestfold, save, labels):
    def typed(frame):
        grade = pd.Categorical(np.arange(len(frame)) % 3 + 1)
        return frame.assign(old=frame["age"] > 60, grade=grade).drop(columns="patient")

    old, new = save(labels=labels, change=typed), save(**NEW, labels=labels, change=typed)
    encode = make_column_transformer(
        (OneHotEncoder(), ["stage", "grade", "old"]), remainder=SimpleImputer()
    )
    model = make_pipeline(encode, LogisticRegression(max_iter=999))
    nf.evaluate(model, old.drop(columns="y"), old["y"], metric="auc", outer=2, run_dir="study")
    expected = nf.validate(nf.load_model("study"), new, new["y"])
    found = nestfold("validate study new.csv --json").json
    assert found["summary"] == str(expected)
    assert nestfold("predict study cohort.csv --json").json["validation"]["shared_rows"] == 60


def test_a_model_without_names_takes_the_columns_in_their_order(nestfold, save):
    new = save(**NEW, labels=None, change=lambda frame: frame.dropna()[["y", "age", "marker"]])
    X = np.random.default_rng(0).normal(size=(30, 2))
    nf.evaluate(Ridge(), X, X[:, 0], metric="mse", outer=2, run_dir="study")
    assert "fitted on 2 columns without names" in nestfold("validate study new.csv").err
    errors = nf.load_model("study").predict(new[["age", "marker"]].to_numpy()) - new["y"]
    found = nestfold("validate study new.csv --target y --json").json
    assert found["estimate"] == pytest.approx((errors**2).mean())


def test_predict_adds_the_probability_by_a_horizon(nestfold, save):
    pytest.importorskip("sksurv")

    def censored(frame):
        return frame.assign(y=np.exp(-frame["y"] / 1000).round(3), dead=np.arange(60) % 4 > 0)

    save(labels=None, change=censored)
    new = save(**NEW, labels=None, change=censored)
    line = f"{RUN} --drop patient --event dead --models cox"
    assert "horizon 900 is past follow-up" in nestfold(f"{line} --horizon 900").err
    assert not Path("study").exists()
    nestfold(f"{line} --horizon 1")
    model = nf.load_model("study")
    for flag, time in {"": 1, "--horizon 2": 2}.items():
        found = pd.DataFrame(nestfold(f"predict study new.csv --json {flag}").json["predictions"])
        assert list(found) == ["row", "risk", "in_training", "proba_event"]
        np.testing.assert_allclose(
            found["proba_event"], spreadsheet.risk(nf.equation(model, times=[time]), new)
        )
    other = pd.DataFrame(nestfold("validate study new.csv --horizon 2 --json").json["metrics"])
    assert other["nested"].notna().tolist() == [True] + [False] * 5
    new.assign(y=new["y"] - 0.5).to_csv("new.csv", index=False)
    assert "times are negative" in nestfold("validate study new.csv").err
    new.assign(y=new["y"].clip(upper=0.5)).to_csv("new.csv", index=False)
    assert (
        "past the new rows' follow-up, which ends at 0.5" in nestfold("validate study new.csv").err
    )


@pytest.mark.slow
def test_predict_gives_cv_plus_intervals_where_the_models_were_kept(nestfold, save):
    save(labels=None)
    new, line = save(**NEW, labels=None), f"{RUN} --drop patient --models ridge"
    nestfold(line)
    assert "low" not in nestfold("predict study new.csv --json").json["predictions"][0]
    assert "--extras models" in nestfold("predict study new.csv --level 0.9").err
    nestfold(f"{line} --extras models")
    found = nestfold("predict study new.csv --level 0.8 --json")
    expected = nf.prediction_intervals(nf.load("study"), new.astype({"stage": object}), level=0.8)
    np.testing.assert_allclose(pd.DataFrame(found.json["predictions"])[["low", "high"]], expected)
    assert "80% CV+ interval" in found.err
    assert "no promise for one row" in found.err
    nestfold(f"{RUN}2 --group patient --models ridge --extras models")
    grouped = nestfold("predict study2 new.csv")
    assert (grouped.status, "this run has groups" in grouped.err) == (0, True)
