import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, roc_auc_score

import nestfold as nf

RUN = "run cohort.csv --target y --group patient --outer 2 --inner 2 --out study"
NEW = {"name": "new.csv", "seed": 1, "first_patient": 100, "n": 30}


def test_columns_are_matched_by_name_and_outcomes_are_scored_apart(nestfold, save):
    save()
    nestfold(f"{RUN} --models logistic")
    new = save(**NEW, change=lambda frame: frame.iloc[:, ::-1].assign(extra=1))
    found = nestfold("predict study new.csv --out predicted.csv")
    predicted = pd.read_csv("predicted.csv")
    expected = nf.load_model("study").predict_proba(new.astype({"stage": object}))[:, 1]
    np.testing.assert_allclose(predicted["proba_yes"], expected)
    assert f"ROC AUC {roc_auc_score(new['y'], expected):.3f}" in found.out
    assert "External validation" in found.out
    assert "No row or group was found" in found.out

    for refused in ("--out predicted.csv", "--out new.csv --overwrite"):
        assert "left as it is" in nestfold(f"predict study new.csv {refused}").err
    assert nestfold("predict study new.csv --out predicted.csv --overwrite").status == 0
    new.drop(columns="y").to_csv("new.csv", index=False)
    bare = nestfold("predict study new.csv")
    assert list(pd.read_csv(io.StringIO(bare.out))["y_pred"]) == list(predicted["y_pred"])
    assert "External" not in bare.err
    new.assign(y="maybe").to_csv("new.csv", index=False)
    assert "does not know the class 'maybe'" in nestfold("predict study new.csv").err
    new.assign(y="yes").to_csv("new.csv", index=False)
    assert nestfold("predict study new.csv --json").json["validation"]["estimate"] is None
    new.assign(age=np.nan).to_csv("new.csv", index=False)
    assert "No row has a value for 'age'" in nestfold("predict study new.csv").err
    new.drop(columns="age").to_csv("new.csv", index=False)
    assert "lacks 1 predictor" in nestfold("predict study new.csv").err


@pytest.mark.parametrize("written", ["{}.0", "{:03}"])
def test_a_numbered_group_is_known_however_a_program_writes_it(nestfold, save, written):
    patients = np.arange(60) // 2
    save(change=lambda frame: frame.assign(patient=patients))
    nestfold(f"{RUN} --models logistic")
    save(**NEW, change=lambda frame: frame.assign(patient=[*map(written.format, range(20, 50))]))
    predicted = pd.DataFrame(nestfold("predict study new.csv --json").json["predictions"])
    assert predicted["in_training"].tolist() == [True] * 10 + [False] * 20


def test_shared_rows_and_groups_are_noted_and_scored_without(nestfold, save):
    def weighed(frame):
        return frame.assign(w=np.arange(len(frame)) % 3 + 1)

    old = save(labels=None, change=weighed)
    nestfold(f"{RUN} --models ridge --metric mae --weight w")
    new = save(**NEW, labels=None, change=weighed)
    new.loc[0, "patient"], new.loc[1, "y"] = "P3", np.nan
    both = pd.concat([new, old.head(2).assign(patient="renamed")], ignore_index=True)
    both.to_csv("new.csv", index=False)
    found = nestfold("predict study new.csv --json")
    facts, predicted = found.json["validation"], pd.DataFrame(found.json["predictions"])
    assert (facts["n_rows"], facts["shared_rows"], facts["rows_in_shared_groups"]) == (31, 2, 1)
    assert list(np.flatnonzero(predicted["in_training"])) == [0, 30, 31]
    for key, left_out in {"estimate": [1], "estimate_without_shared": [0, 1, 30, 31]}.items():
        rest = both.assign(predicted=predicted["y_pred"]).drop(index=left_out)
        error = mean_absolute_error(rest["y"], rest["predicted"], sample_weight=rest["w"])
        assert facts[key] == pytest.approx(error)
    assert "'P3'" in found.err


def test_coarse_predictors_match_by_chance_and_other_columns_show_true_copies(nestfold, save):
    old = save(labels=None)
    Path("s.toml").write_text(
        'format = 1\ndata = "cohort.csv"\ntarget = "y"\ndrop = ["patient"]\nouter = 2\n'
        '[families.stage]\ncolumns = ["stage"]\npreprocess = true\n'
        'steps = [{ class = "sklearn.linear_model.Ridge" }]'
    )
    nestfold("run s.toml --out study")
    new = save(**NEW, labels=None)
    found = nestfold("predict study new.csv --json")
    assert not any(row["in_training"] for row in found.json["predictions"])
    assert "Not counted as overlap: 30 rows" in found.err
    assert "Warning" not in found.err
    pd.concat([new, old.iloc[[5, 20]].assign(y=0)]).to_csv("new.csv", index=False)
    both = nestfold("predict study new.csv --json").json
    assert [row["row"] for row in both["predictions"] if row["in_training"]] == [30, 31]
    assert both["validation"]["estimate_without_shared"] == found.json["validation"]["estimate"]


def test_the_loaded_model_agrees_with_the_command_on_what_pandas_reads(nestfold, save):
    def coded(frame):
        codes = frame["stage"].map({"I": "01", "II": "02", "III": "03"})
        return frame.assign(stage=codes, marker=frame["marker"].fillna(-99))

    save(labels=("FALSE", "TRUE"), change=coded)
    nestfold(f"{RUN} --models logistic --categorical stage --missing=-99")
    expected = pd.DataFrame(nestfold("predict study cohort.csv --json").json["predictions"])
    model, frame = nf.load_model("study"), pd.read_csv("cohort.csv")
    for X in (frame, frame[model.feature_names_in_].to_numpy().tolist()):
        np.testing.assert_allclose(model.predict_proba(X)[:, 1], expected["proba_True"])
    assert model.score(frame, frame["y"]) == np.mean((expected["y_pred"] == "True") == frame["y"])
    with pytest.warns(UserWarning, match="not seen in training: '4'"):
        model.predict(frame.assign(stage=4))


def test_rows_keep_their_numbers_where_some_are_excluded(nestfold, save):
    frame = save(labels=None)
    nestfold(f"{RUN} --models ridge --exclude stage=II")
    predicted = nestfold("predict study cohort.csv --json").json["predictions"]
    assert [row["row"] for row in predicted] == list(frame.index[frame["stage"] != "II"])


def test_a_failure_to_predict_names_the_column_to_blame(nestfold, save):
    save(labels=None, change=lambda frame: frame.dropna()[["age", "marker", "y"]])
    Path("s.toml").write_text(
        'format = 1\ndata = "cohort.csv"\ntarget = "y"\nouter = 2\n'
        '[families.own]\nsteps = [{ class = "sklearn.linear_model.Ridge" }]'
    )
    nestfold("run s.toml --out study")
    save(**NEW, labels=None)
    assert "missing values in column 'marker'. Fill" in nestfold("predict study new.csv").err
    facts = Path("study/table.json")
    facts.write_text(facts.read_text().replace('"range": [', '"range": [1', 1))
    assert "table.json is damaged" in nestfold("predict study new.csv").err
    nestfold("run s.toml --out study")
    assert nestfold("predict study cohort.csv").status == 0


@pytest.mark.parametrize("labels", [(0.5, 1.5), (1, 2), ("=1+1", "-x"), ("TRUE", "FALSE")])
def test_labels_ids_and_a_predictor_set_carry_over(nestfold, save, labels):
    save(labels=labels)
    Path("s.toml").write_text(
        'format = 1\ndata = "cohort.csv"\ntarget = "y"\nid = "patient"\nouter = 2\ninner = 2\n'
        'metric = "accuracy"\n[families.age]\npreset = "ridge"\ncolumns = ["AGE"]'
    )
    nestfold("run s.toml --out study")
    new = save(**NEW, labels=labels, change=lambda frame: frame[["patient", "age", "y"]])
    facts = nestfold("predict study new.csv --json --out predicted.csv").json
    predicted = pd.DataFrame(facts["predictions"])
    right = predicted["y_pred"].astype(str).str.upper() == new["y"].astype(str).str.upper()
    assert facts["validation"]["estimate"] == pytest.approx(right.mean())
    assert right.mean() > 0.5
    assert list(predicted["id"]) == list(new["patient"])
    assert '"=' not in Path("predicted.csv").read_text("utf-8")


def test_survival_from_run_to_external_validation(nestfold, save):
    metrics = pytest.importorskip("sksurv.metrics")

    def censored(frame):
        died = np.where(np.arange(len(frame)) % 4, "dead", "alive")
        return frame.assign(y=np.exp(-frame["y"] / 1000).round(3), status=died)

    save(labels=None, change=censored)
    facts = nestfold(f"{RUN} --event status --also integrated_brier_score --json").json
    assert (facts["task"], facts["metric"]) == ("survival", "c_index")
    assert facts["estimate"] > 0.65
    new = save(**NEW, labels=None, change=censored)
    found = nestfold("predict study new.csv --json").json
    risks = [row["risk"] for row in found["predictions"]]
    expected = metrics.concordance_index_censored(new["status"] == "dead", new["y"], risks)[0]
    concordance, brier = found["validation"]["metrics"]
    assert concordance["estimate"] == pytest.approx(expected)
    assert brier["estimate"] < brier["baseline"]
