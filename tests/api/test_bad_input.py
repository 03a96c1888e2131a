"""Each fault is refused before any fitting, with its cause and then a remedy."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import nestfold as nf
from nestfold.execution.coordinator import Coordinator
from tests.helpers import classification

X, Y = classification(40)
RARE = (np.arange(40) < 3).astype(int)
PIPELINE = make_pipeline(StandardScaler(), SVC())
HUGE = dict.fromkeys(["C", "gamma", "tol"], np.linspace(0.1, 1, 200))

FAULTS = [
    ({"y": Y[:-1]}, "different lengths: 40 and 39"),
    ({"groups": np.arange(39)}, "X and groups"),
    ({"groups": "patient"}, "one value for each row"),
    ({"groups": [None, *range(39)]}, "groups is missing"),
    ({"time": ["01/02/2020"] * 40}, "order is not certain"),
    ({"time": np.arange(40) % 2}, "distinct times"),
    ({"sample_weight": -np.ones(40)}, "negative"),
    ({"y": None}, "y is None"),
    ({"y": np.where(np.arange(40) == 7, np.nan, Y)}, "positions 7"),
    ({"y": ["a", "b"] * 19 + ["a", np.nan]}, "missing"),
    ({"y": np.ones(40)}, "constant"),
    ({"y": X[:, 0]}, "continuous"),
    ({"y": np.c_[Y, Y]}, "one outcome a row"),
    ({"y": [[0], [0, 1]] * 20}, "holds lists"),
    ({"extras": 3}, "Unknown extra 3"),
    ({"y": ["a", "b"] * 20, "candidates": Ridge(), "metric": "r2"}, "not numeric"),
    ({"X": X[:4], "y": [0, 1, 0, 1]}, "at least 5 rows"),
    ({"X": pd.DataFrame(X, columns=list("aabcde"))}, "more than one column named 'a'"),
    ({"groups": np.arange(40) % 3, "outer": 5}, "(?s)only 3.*outer=3"),
    ({"groups": np.arange(40) % 2}, "training rows have only 1"),
    ({"y": RARE}, "(?s)Only 3 of the 40 rows.*outer=3"),
    ({"y": RARE, "outer": 3, "metric": "roc_auc"}, "(?s)Inner fold.*no row of class 1.*inner=2"),
    (
        {"y": np.arange(40) < 8, "groups": np.arange(40) // 2, "metric": "roc_auc"},
        "(?s)4 of the 20 groups.*outer=4",
    ),
    ({"outer": 1}, "does not describe folds"),
    ({"outer": [(np.arange(30), np.arange(20, 40))]}, "also trains on"),
    ({"outer": [(np.arange(30), np.arange(30, 50))]}, "not row positions"),
    ({"repeats": 0}, "no count"),
    ({"repeats": 10**9}, "past the limit"),
    ({"seed": -1}, "not a seed"),
    ({"metric": "acuracy"}, "Did you mean 'accuracy'"),
    ({"metric": "r2"}, "does not apply to a binary target"),
    ({"metric": lambda y, predicted: 0}, "higher or lower"),
    ({"candidates": SVC(), "metric": "log_loss"}, "needs predict_proba"),
    ({"candidates": SVC(), "also": ["brier"]}, "needs predict_proba"),
    ({"candidates": nf.grid(PIPELINE, {"C": [1]})}, "Did you mean 'svc__C'"),
    ({"candidates": nf.grid(PIPELINE, {"svc__gama": [1]})}, "Did you mean 'svc__gamma'"),
    ({"candidates": nf.grid(SVC(), {"C": 1})}, "not a list"),
    ({"candidates": nf.grid(SVC(), {"C": [-1]})}, "'C' parameter"),
    ({"candidates": nf.grid(SVC(), HUGE)}, "past the limit"),
    ({"candidates": nf.grid(SVC(), columns=["age"])}, "no column 'age'"),
    ({"candidates": {"a": SVC(), "b": Ridge()}}, "mix a classifier"),
    ({"candidates": SVC}, "not a scikit-learn estimator"),
    ({"candidates": StandardScaler()}, "cannot predict"),
    ({"candidates": {}}, "no candidates"),
    ({"candidates": nf.grid(SVC(), {"C": [1, 2]}), "rule": "one_se"}, "simpler"),
    ({"candidates": nf.grid(SVC(), {"C": [1, 2]}, simpler={"c": "low"})}, "does not tune"),
    (
        {"candidates": nf.grid(LogisticRegression(), thresholds=[0.3]), "metric": "roc_auc"},
        "thresholds",
    ),
    ({"rule": "worst"}, "Unknown rule"),
    ({"aggregate": "median"}, "Unknown aggregate"),
    ({"shortcuts": "fast"}, "Unknown shortcuts"),
    ({"positive": "yes"}, "not a class of y"),
    ({"per_group": True}, "needs groups"),
    ({"extras": ["gap-split"]}, "Did you mean 'gap_split'"),
    ({"repeats": True}, "repeats=True"),
    ({"positive": [1]}, r"label \[1\]"),
    ({"metric": "neg_accuracy"}, "Unknown metric 'neg_"),
    ({"candidates": Pipeline([])}, "End its pipeline"),
    ({"candidates": make_pipeline(StandardScaler, SVC())}, r"Write StandardScaler\(\)"),
    ({"n_jobs": 0}, "number of workers"),
]


@pytest.mark.parametrize(("fault", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_a_fault_is_refused_before_fitting(fault, message, monkeypatch):
    monkeypatch.setattr(Coordinator, "perform", lambda *_: pytest.fail("fitting began"))
    own = {"candidates", "metric", "rule", "aggregate", "shortcuts", "positive", "per_group"}
    given = {"candidates": LogisticRegression(), "metric": "accuracy", "X": X, "y": Y} | fault
    procedure = nf.Procedure(**{name: given.pop(name) for name in own & given.keys()})
    with pytest.raises(nf.NestfoldError, match=message) as raised:
        nf.evaluate(procedure, **given)
    cause, remedy = str(raised.value).split("\n")
    assert cause
    assert remedy


@pytest.mark.parametrize("columns", [[False, True], np.arange(6) > 1, [0, 0], 3, slice(2), "a", []])
def test_a_predictor_set_is_a_list_of_distinct_columns(columns):
    with pytest.raises(nf.NestfoldError, match="not a list of columns"):
        nf.grid(SVC(), columns=columns)
