import re
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler

import nestfold as nf
from nestfold.cli.study.loading import load_study
from nestfold.design.identity import describe

FIXTURE = Path(__file__).with_name("study-format-1.toml")
HEAD = 'format = 1\ndata = "cohort.csv"\ntarget = "y"\ngroup = "patient"\nouter = 2\ninner = 2\n'


def write(text):
    Path("study.toml").write_text(HEAD + text, "utf-8")


def test_format_1_runs_with_paths_relative_to_the_file(nestfold, save):
    Path("project").mkdir()
    save("project/cohort.csv")
    as_notepad_saves_it = FIXTURE.read_text("utf-8").replace("\n", "\r\n").encode("utf-8-sig")
    Path("project/study.toml").write_bytes(as_notepad_saves_it)
    facts = nestfold("run project/study.toml --json").json
    families = {one["name"]: one for one in nf.load("project/run").info.families}
    assert list(families) == ["logistic", "clinical", "pipeline", "searched"]
    assert families["clinical"]["columns"] == ["age", "stage"]
    assert families["pipeline"]["steps"][-3:] == ["StandardScaler", "SelectKBest", "SVC"]
    assert (families["pipeline"]["candidates"], families["searched"]["candidates"]) == (6, 2)
    assert families["searched"]["calibrate"] == "sigmoid"
    assert facts["estimate"] > 0.55


def test_flags_and_keys_make_the_same_run(nestfold, save):
    save()
    write('models = "ridge"\nfilter = [2, "all"]\nseed = 5\nout = "run"')
    first = nestfold("run study.toml")
    flags = "--group patient --outer 2 --inner 2 --models ridge --filter 2,all --seed 5 --out run"
    assert nestfold(f"run cohort.csv --target y {flags}").out == first.out != ""
    assert "replace the study file's 'seed'" in nestfold("plan study.toml --seed 6").err


def test_nested_estimators_and_special_values(save):
    write("""
[families.own]
[[families.own.steps]]
class = "sklearn.compose.ColumnTransformer"
transformers = [["gaps", { class = "sklearn.impute.SimpleImputer" }, ["age", "marker"]]]
[[families.own.steps]]
class = "sklearn.preprocessing.MinMaxScaler"
feature_range = [1, 2]
[[families.own.steps]]
name = "log"
class = "sklearn.preprocessing.FunctionTransformer"
func = { function = "log" }
[[families.own.steps]]
class = "sklearn.linear_model.LogisticRegression"
class_weight = { 0 = 1, 1 = 5 }
random_state = { none = true }
""")
    built = load_study(Path("study.toml"), {}, ()).families["own"].own_family(()).estimator
    steps = {
        "columntransformer": ColumnTransformer([("gaps", SimpleImputer(), ["age", "marker"])]),
        "minmaxscaler": MinMaxScaler((1, 2)),
        "log": FunctionTransformer(np.log),
        "logisticregression": LogisticRegression(class_weight={0: 1, 1: 5}),
    }
    assert describe(built) == describe(Pipeline(list(steps.items())))


def test_a_tuned_sampler_and_threshold(nestfold, save):
    pytest.importorskip("imblearn")
    save(labels=None, change=lambda frame: frame.assign(y=(frame["y"] > 500) * 1))
    write("""metric = "f1"
[families.smote]
preprocess = true
steps = [{ name = "sampler", class = "passthrough" }, "nestfold.ElasticNetLogistic"]
tune.sampler = ["passthrough", { class = "imblearn.over_sampling.SMOTE", k_neighbors = 1 }]
thresholds = [0.3, 0.5]
""")
    facts = nestfold("run study.toml --out run --json").json
    assert facts["n_candidates"] == 4
    assert nf.load("run").inner_scores["score"].notna().all()
    assert "threshold=" in facts["folds"][0]["selected"]


@pytest.mark.parametrize("labels", [("no", "yes"), (1, 2, 3)])
def test_the_presets_imputer_can_be_tuned_beside_text_columns(nestfold, save, labels):
    save(labels=labels)
    write("""[families.a]
preprocess = true
steps = ["sklearn.svm.SVC"]
tune.encode__remainder__strategy = ["mean", "median"]
""")
    assert nestfold("plan study.toml --json").json["n_candidates"] == 2


def test_optuna_and_the_task_from_the_estimator(nestfold, save):
    pytest.importorskip("optuna")
    save(labels=(1, 2, 3))
    write("""[families.ridge]
preprocess = true
estimator = "sklearn.linear_model.Ridge"
search = "optuna"
trials = 3
tune.alpha = { loguniform = [0.01, 100] }
""")
    facts = nestfold("run study.toml --json").json
    assert (facts["task"], facts["n_candidates"]) == ("regression", 3)


def test_all_faults_are_reported_at_once(nestfold):
    write("""metrik = "auc"
models = ["lasoo"]
repeats = "two"
jobs = 4
[families.a]
steps = ["sklearn.svm.SVD", { class = "sklearn.svm.SVC", kernal = "rbf" }]
seed = 1
[families.b]
estimator = "sklearn.svm.SVC"
tune = { c = [1], gama = [1] }
[families.c]
estimator = { class = "sklearn.svm.SVC", kernel = "rfb" }
[families.d]
preset = "svm"
tune.C = { geomspace = [0, 1, 5] }
[families.e]
""")
    found = nestfold("run study.toml")
    assert found.status == 1
    for said in (
        "metrik: Unknown key. Did you mean 'metric'?",
        "Did you mean 'lasso'?",
        "repeats: This should be",
        "Give it --jobs",
        "families.a.steps (item 1): sklearn.svm has no 'SVD'",
        "Did you mean 'kernel'?",
        "Move it above",
        "Unknown parameter 'c'",
        "Unknown parameter 'gama'",
        "'rfb'",
        "0 < low < high",
        "families.e: Give exactly one",
    ):
        assert said in found.err


@pytest.mark.parametrize(
    ("estimator", "said"),
    [
        ('"pathlib.Path"', "--allow pathlib"),
        ('"sklearn.datasets.load_iris"', "not an estimator"),
        ('"sklearn.base.defaultdict"', "not an estimator"),
        ('"sklearn.tests.test_base.MyEstimator"', "not an estimator"),
        ('"nestfold.__main__.main"', "not the public name"),
        ('{ class = "sklearn.pipeline.Pipeline", steps = 3 }', "families.a: "),
        ('"sklearn.svm.SVC"\ntune.C = { uniform = [1, 2] }', "A distribution needs search"),
        ('"sklearn.impute.IterativeImputer"', "cannot predict"),
        ('"sklearn.svm.SVC()"', "not the public name"),
        ('{ class = "sklearn.svm.SVC", kernel = { function = "eval" } }', "not a function that"),
        ('{ class = "sklearn.pipeline.Pipeline", steps = [], memory = "." }', "cannot set memory"),
    ],
)
def test_it_builds_estimators_and_nothing_else(nestfold, estimator, said):
    write(f"[families.a]\nestimator = {estimator}")
    assert said in nestfold("plan study.toml").err


def test_another_package_is_not_imported_until_it_is_allowed(nestfold, save, monkeypatch):
    save()
    Path("our_lab.py").write_text("from sklearn.svm import SVC\nclass Model(SVC): pass")
    monkeypatch.syspath_prepend(Path.cwd())
    write('[families.a]\nestimator = "our_lab.Model"')
    assert nestfold("plan study.toml").status == 1
    assert "our_lab" not in sys.modules
    allowed = nestfold("plan study.toml --allow other,our_lab")
    del sys.modules["our_lab"]
    assert allowed.status == 0


def test_a_model_without_preprocessing_is_warned_of_text(nestfold, save):
    save()
    write('[families.a]\nestimator = "sklearn.svm.SVC"')
    assert "set preprocess = true" in nestfold("plan study.toml").err


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"format = 2\nnew_key = 1", "study format 2"),
        (b'data = "a.csv"\ntarget = "y"', "Put format = 1"),
        (b"format = 1\ntarget = y", "line 2"),
        (rb'data = "C:\new\table.csv"', "Put a Windows path in single quotes"),
        (HEAD.replace("cohort", "~$cohort").encode(), "Cannot open '~$cohort.csv'"),
        (HEAD.encode() + b"out = 3", "out: This should be text, not 3."),
        (HEAD.encode() + b"families.a.columns = []", "a list with something in it, not []."),
        (HEAD.encode() + b"samples_sheet = 1", "`samples_sheet` needs"),
        ("format = 1".encode("utf-16"), "not in UTF-8"),
        (HEAD.replace("outer = 2", "outer = 99").encode(), "Use outer = 30."),
    ],
)
def test_files_that_cannot_be_run(nestfold, save, content, said):
    save()
    Path("study.toml").write_bytes(content)
    assert said in nestfold("plan study.toml").err


def test_init_writes_a_file_whose_every_example_works_and_never_overwrites(nestfold, save):
    save()
    Path("plans").mkdir()
    assert nestfold("init plans/a.toml --data cohort.csv --target y").status == 0
    path = Path("plans/a.toml")
    assert nestfold("plan plans/a.toml").status == 0
    absent = "time|event|horizon|weight|drop|sheet"
    path.write_text(re.sub(rf"(?m)^# (?!{absent})", "", path.read_text("utf-8")), "utf-8")
    found = nestfold("plan plans/a.toml")
    assert "from lasso, boosting, clinical, pca_svm, trees" in found.out, found.err
    before = path.read_bytes()
    assert nestfold("init plans/a.toml").status == 1
    assert path.read_bytes() == before
