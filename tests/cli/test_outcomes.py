import numpy as np
import pandas as pd

import nestfold as nf
from nestfold.runs.evaluation import carry_out

RUN = "run cohort.csv --drop patient --models lasso --outer 3 --inner 2"


def test_no_target_predicts_another_and_each_keeps_its_task_and_rows(nestfold, save):
    save()
    found = nestfold(f"{RUN} --target y,marker --target age --out study --json").json
    table = pd.DataFrame(found["table"])
    assert table["metric"].tolist() == ["roc_auc", *["root_mean_squared_error"] * 2]
    assert table["n_rows"].tolist() == [60, 54, 60]
    alone = nestfold(f"{RUN} --target marker --drop y,age --json").json
    assert found["outcomes"]["marker"]["estimate"] == alone["estimate"]
    assert nf.load_model("study/outcomes/age").columns == ["stage"]
    assert nestfold("report study --json").json["table"] == found["table"]
    assert nestfold("predict study/outcomes/y cohort.csv").status == 0
    assert "several outcomes" in nestfold("predict study cohort.csv").err


def test_a_comma_may_belong_to_the_target(nestfold, save):
    save(change=lambda frame: frame.rename(columns={"y": "age,y"}))
    assert nestfold("plan cohort.csv --drop patient --json --target age,y").json["n_rows"] == 60


def test_several_targets_are_planned_and_refuse_one_event(nestfold, save):
    save()
    line = "plan cohort.csv --drop patient --target age,marker"
    assert list(nestfold(f"{line} --json").json["outcomes"]) == ["age", "marker"]
    assert "only one --event" in nestfold(f"{line} --event y").err


def test_an_analyte_among_the_points_of_a_spectrum_is_named(nestfold, save):
    names = [*(f"nm{900 + point}" for point in range(30)), "water", "fat"]
    pd.DataFrame(np.random.default_rng(0).random((40, 32)), columns=names).to_csv(
        "s.csv", index=False
    )
    assert "in name: 'water'" in nestfold("plan s.csv --target fat").err
    assert "in name" not in nestfold("plan s.csv --target fat,water").err


def test_targets_with_the_same_rows_hold_one_copy_of_the_predictors(nestfold, monkeypatch):
    frame = pd.DataFrame(np.random.default_rng(0).random((30, 4)), columns=list("abuv"))
    frame.to_csv("s.csv", index=False)
    held = []

    def note(design, *_):
        held.append(design.data.numbers)
        return carry_out(design, *_)

    monkeypatch.setattr("nestfold.runs.several.carry_out", note)
    nestfold("run s.csv --target a,b --models ridge --outer 2 --inner 2")
    assert held[0] is held[1] is not None
