import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nestfold as nf
from tests.helpers import ridge

RUN = "run cohort.csv --target y --models ridge --outer 2 --inner 2 --out run --drop patient"
ONE_RUN = "--permutations", "1"


def measured(frame):
    random = np.random.default_rng(len(frame))
    site = np.arange(len(frame)) % 2 + 1
    noise = random.normal(size=(2, len(frame))).round(2)
    return frame.assign(site=site, a=noise[0] + site, b=noise[1] + frame["age"] / 10)


@pytest.fixture
def new(save):
    save(labels=None, change=measured)
    return save("new.csv", labels=None, change=measured, n=30, seed=1, first_patient=100)


def flat(text):
    return " ".join(text.split())


def test_a_corrected_model_is_applied_to_new_tables(nestfold, new):
    pytest.importorskip("combatlearn")
    ran = nestfold(f"{RUN} --confound age,stage --adjust --batch site --stratify site", *ONE_RUN)
    assert ran.status == 0, ran.err
    assert "than age and stage alone" in flat(ran.out)
    assert "balanced for site" in flat(ran.out)
    model = nf.load_model("run")
    assert list(model.feature_names_in_) == ["marker", "a", "b"]
    given = {"confounds": new[["stage", "age"]], "params": {"batch": new["site"]}}
    predicted = pd.read_csv(io.StringIO(nestfold("predict run new.csv").out))["y_pred"]
    np.testing.assert_allclose(predicted, model.predict(new, **given))
    validated = nestfold("validate run new.csv")
    found = nf.validate(model, new, new["y"], **given)
    for text in (validated.out, str(found)):
        assert "confounds alone" in flat(text)
        assert "left out" not in flat(text)
    for table, words in [
        (new.drop(columns="age"), "lacks 1 column that the model needs: 'age'"),
        (new.assign(site=3), "'3' in some rows, which training lacked"),
        (new.assign(site=new["site"].mask(new.index == 0)), "'site' is missing"),
    ]:
        table.to_csv("other.csv", index=False)
        for command in ("predict", "validate"):
            refused = nestfold(f"{command} run other.csv")
            assert refused.status
            assert words in flat(refused.err)
    new.assign(age=12 * new["age"]).to_csv("months.csv", index=False)
    assert "'age' lie far outside" in flat(nestfold("predict run months.csv").err)
    with pytest.raises(nf.NestfoldError, match="requests 'batch'"):
        model.predict(new, confounds=given["confounds"])


@pytest.mark.slow
def test_the_folds_choose_whether_to_adjust(nestfold, new):
    ran = nestfold(f"{RUN} --confound age --adjust none,spline --permutations 0 --extras models")
    assert ran.status == 0, ran.err
    result = nf.load("run")
    assert "permutation" not in result.table_names
    assert result.table("candidates").to_csv().count("spline")
    assert len(nestfold("predict run new.csv --json").json["predictions"]) == len(new)


@pytest.mark.slow
def test_a_model_that_does_not_adjust_needs_no_confound(nestfold, new):
    assert nestfold(f"{RUN} --confound age --stratify y --permutations 0").status == 0
    new.drop(columns="age").to_csv("new.csv", index=False)
    assert nestfold("predict run new.csv").status == 0
    assert "'confounds alone' is left out" in flat(nestfold("validate run new.csv").out)


@pytest.mark.slow
def test_a_comparator_that_adjusts_gets_the_new_confounds(nestfold, new):
    Path("study.toml").write_text(
        """format = 1
        data = "cohort.csv"
        target = "y"
        drop = ["patient"]
        confound = ["age"]
        models = ["ridge"]
        [against.adjusted]
        steps = [{class = "nestfold.RemoveConfounds"}, {class = "sklearn.linear_model.Ridge"}]
        columns = ["a", "b"]"""
    )
    ran = nestfold("run study.toml --outer 2 --inner 2 --out run --permutations 0")
    assert ran.status == 0, ran.err
    validated = nestfold("validate run new.csv")
    assert "adjusted: " in flat(validated.out)
    assert "left out" not in flat(validated.out)


@pytest.mark.slow
def test_a_run_from_python_is_validated(nestfold, new):
    old, names = pd.read_csv("cohort.csv"), ["a", "b"]
    extras = {"permutation": {"n_permutations": 0}}
    given = {"confounds": old[["age", "stage"]], "outer": 2, "extras": extras, "run_dir": "run"}
    nf.evaluate(ridge(inner=2), old[names], old["y"], **given)
    validated = nestfold("validate run new.csv --target y")
    assert validated.status == 0, validated.err
    assert "confounds alone" in flat(validated.out)
    found = nf.validate(nf.load_model("run"), new[names], new["y"], confounds=new[["stage", "age"]])
    assert "left out" not in flat(str(found))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--confound y", "both --target and --confound"),
        ("--confound agee", "'age'"),
        ("--adjust", "--confound"),
        ("--confound age --adjust cubic", "spline"),
        ("--permutations 0", "1"),
        ("--batch stage --group stage", "hold out whole groups"),
    ],
)
def test_slips_are_refused_before_any_fit(nestfold, new, flags, words):
    if "--batch" in flags:
        pytest.importorskip("combatlearn")
    refused = nestfold(f"{RUN.replace('--outer 2', '')} {flags}")
    assert refused.status
    assert words in flat(refused.err.rpartition("Error")[2])
    assert not Path("run").exists()


@pytest.mark.slow
def test_the_page_answers_the_question(nestfold, pages, save):
    pytest.importorskip("combatlearn")
    save(change=measured)
    line = RUN.replace("ridge", "logistic,knn").replace("--drop", "--group")
    ran = nestfold(f"{line} --confound age,site --adjust --batch site --stratify site", *ONE_RUN)
    assert ran.status == 0, ran.err
    page = Path("run/report.html").read_text(encoding="utf-8")
    for words in ("More than the confounds?", "confounds alone", "control for leakage", "ComBat"):
        assert words in page
