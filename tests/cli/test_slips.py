"""What a hurried user types, and what the command then says."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import nestfold as nf
from tests.report.cases import methods_of

PLAN = "plan cohort.csv --target y"
STUDY = 'format = 1\ndata = "cohort.csv"\ntarget = "y"\n'


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"{PLAN} --drop age stage", "No flag takes 'stage'.\nWrite a list with commas"),
        (f"{PLAN} --event stage", "but numbers are needed there"),
        (f"{PLAN} --missing agee=0", "There is no column 'agee'"),
        (f"{PLAN} --missing -99,-98", "for the marker '-98'"),
        (f"{PLAN} --missing --per-group", "requires an argument"),
        (f"{PLAN} --outer LOO --drop patient", "Metric: Brier score"),
        ("predict study cohort.csv --out new.xlsx", "not the name of a CSV file"),
        ("init new/study.toml", "Wrote"),
    ],
)
def test_a_slip_is_understood_or_explained(nestfold, save, line, words):
    save()
    assert words in nestfold(line).err


def test_a_study_file_takes_commas_as_the_flags_do(nestfold, save):
    save(labels=None)
    lists = {"models": "ridge,lasso", "also": "mae,r2", "filter": "1,all", "extras": "bbc,bates"}
    Path("study.toml").write_text(STUDY + "".join(f'{k} = "{v}"\n' for k, v in lists.items()))
    repeated = [f"--{key}={one}" for key, typed in lists.items() for one in typed.split(",")]
    assert nestfold("plan study.toml --json").json == nestfold(f"{PLAN} --json", *repeated).json


def test_gap_knows_a_metric_in_any_spelling(nestfold):
    Path("scores.csv").write_text("inner,outer\n0.9,0.7\n0.8,0.7\n")
    assert nestfold("gap scores.csv --metric ROC-AUC --json").json["gap"] == pytest.approx(0.15)
    assert nestfold("gap scores.csv --metric Accuracy --direction lower").status == 1
    own = nestfold("gap scores.csv --metric My-Loss --direction lower --json").json
    assert own["metric"] == "My-Loss"
    assert "--direction higher or --direction lower" in nestfold("gap scores.csv").err


def test_remedies_for_a_study_file_can_be_followed(nestfold, save):
    save()
    Path("study.toml").write_text(STUDY + 'target = "age"\n')
    assert "given twice" in nestfold("plan study.toml").err
    family = '[families.a]\nestimator = "sklearn.svm.SVC"\npreprocess = true\ntune.C = [1, 2]\n'
    Path("study.toml").write_text(STUDY + family)
    refusal = nestfold("plan study.toml --rule one_se").err
    assert """simpler = { PARAMETER = "low" }, or "high", for 'C'""" in refusal
    Path("study.toml").write_text(STUDY + family + 'simpler = { C = "low" }\n')
    assert nestfold("plan study.toml --rule one_se").status == 0


def test_a_forest_refuses_a_target_too_small_to_split(nestfold, save):
    save(labels=None, change=lambda frame: frame.assign(y=frame["y"] * 1e-12))
    assert "smaller unit" in nestfold(f"{PLAN} --models forest").err
    assert nestfold(f"{PLAN} --models ridge").status == 0


def test_survival_takes_weights_only_at_a_horizon(nestfold, save):
    save(change=lambda frame: frame.assign(w=2))
    line = "plan cohort.csv --target age --event y --weight w"
    assert "No survival metric takes weights" in nestfold(line).err
    pytest.importorskip("sksurv")
    assert "Metric: AUC at the horizon" in nestfold(f"{line} --horizon 62 --outer 2 --inner 2").err


def test_leaving_one_out_gives_pooled_r2_and_predict_notices_another_unit(nestfold, save):
    def numeric(frame):
        return frame[["age", "marker", "y"]]

    save(labels=None, n=12, change=numeric)
    flags = "--models pls --outer loo --inner 2 --also r2 --out study"
    printed = nestfold(f"run cohort.csv --target y {flags}").out
    held_out = nf.load("study").table("predictions").sort_values("row")
    pooled = r2_score(pd.read_csv("cohort.csv")["y"], held_out["y_pred"])
    assert np.isclose(float(printed.split("R2 ")[1].split()[0]), pooled, atol=5e-4)

    new = save("new.csv", labels=None, seed=1, change=numeric)
    for factor in (1, 12, 0.1):
        new.assign(age=new["age"] * factor).to_csv("new.csv", index=False)
        warned = "of 'age' lie far outside" in nestfold("predict study new.csv").err
        assert warned == (factor != 1)

    Path("turned.csv").write_text("name,A,B\nage,50,60\nmarker,0.5,1.5\n")
    assert "Give --samples" in nestfold("predict study turned.csv").err
    Path("ids.csv").write_text("sample\nA\nB\n")
    assert nestfold("predict study turned.csv --samples ids.csv --json").json["n_rows"] == 2


def test_predictions_lead_back_to_the_file_past_dropped_rows(nestfold, save):
    def with_gaps(frame):
        return frame[["age"]].assign(y=frame["y"].mask(frame.index % 7 == 0), name=frame.index + 50)

    cohort = save(labels=None, n=20, change=with_gaps)
    nestfold("run cohort.csv --target y --id name --models pls --outer 2 --inner 2 --out study")
    sources = pd.read_csv("study/tables/row_sources.csv")
    joined = nf.load("study").table("predictions").merge(sources, on="row")
    original = cohort.iloc[joined["line"] - 2]
    assert len(joined) == 17
    assert "Of 20 rows read, 3 with no outcome were left out" in methods_of(nf.load("study"))
    assert list(joined["y_true"]) == list(original["y"])
    assert list(joined["id"]) == list(original["name"])
