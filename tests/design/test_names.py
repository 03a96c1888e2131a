"""A name is only a name: none changes a number, and settings that differ are told apart."""

from functools import partial
from itertools import count

import numpy as np
import pytest
from scipy.signal import savgol_filter
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import median_absolute_error
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, SplineTransformer
from sklearn.svm import SVC

import nestfold as nf
from nestfold.design.metrics.resolve import BUILT_IN
from tests.helpers import classification, logistic, regression, ridge

X, Y = regression()
SMOOTHING = {"window_length": 5, "polyorder": 2, "mode": "nearest"}
SKEWED = np.exp(Y / 2)


def test_a_metric_called_score_leaves_the_main_scores_alone():
    found = nf.evaluate(ridge(), X, Y, also={"score": "mae", "score_2": "r2"}).folds
    expected = nf.evaluate(ridge(), X, Y, also=["mae", "r2"]).folds
    np.testing.assert_array_equal(found.to_numpy(), expected.to_numpy())
    assert found.columns[-3:].tolist() == ["outer_score_2", "outer_score_2_2", "baseline"]


@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_renamed_metrics_keep_their_numbers_and_notes(task):
    names = [name for name, metric in BUILT_IN.items() if task in metric.tasks]
    if task == "regression":
        procedure, data = ridge(aggregate="pooled"), (X, SKEWED)
        names += ["median_absolute_error"]
    else:
        procedure = logistic("accuracy", aggregate="pooled")
        data = classification(classes=2 + (task == "multiclass"), weights=[0.5, 0.3])
    figures = ["estimate", "pooled", "mean_of_folds", "baseline"]
    renamed = nf.evaluate(procedure, *data, also={f"m{i}": name for i, name in enumerate(names)})
    plain = nf.evaluate(procedure, *data, also=names)
    expected = plain.metrics.set_index("metric").loc[[one.standard for one in renamed.info.also]]
    np.testing.assert_array_equal(renamed.metrics[figures][1:], expected[figures])
    assert set(renamed.notes["code"]) == set(plain.notes["code"])


def test_a_function_has_the_baseline_that_it_states_whatever_it_is_called():
    def error(y, predicted):
        return np.abs(y - predicted).mean()

    def baseline(metric):
        return nf.evaluate(ridge(metric), X, SKEWED).baseline

    of_the_mean = baseline(nf.metric(error, direction="lower"))
    assert baseline(nf.metric(error, direction="lower", name="absolute")) == of_the_mean
    of_the_median = baseline(nf.metric(error, direction="lower", baseline="median"))
    assert of_the_median == pytest.approx(baseline("mae"))
    assert of_the_median < of_the_mean
    named = nf.metric(median_absolute_error, direction="lower", name="typical")
    assert baseline(named) == baseline("median_absolute_error")
    with pytest.raises(nf.NestfoldError, match="Unknown baseline"):
        nf.metric(error, direction="lower", baseline="mode")


def test_a_function_that_borrows_a_known_name_borrows_no_note():
    X, y = classification()
    borrowed = nf.metric(lambda y, found: np.mean(y == found), direction="higher", name="roc_auc")
    procedure = nf.Procedure(LogisticRegression(), metric=borrowed, aggregate="pooled")
    assert "pooled-ranking" not in set(nf.plan(procedure, X, y).notes["code"])


def squash(X):
    return np.tanh(X)


def square(X):
    return X**2


@pytest.mark.parametrize(
    ("parameter", "values", "shown"),
    [
        (
            "pre",
            [FunctionTransformer(squash), FunctionTransformer(square)],
            ["FunctionTransformer(func=squash)", "FunctionTransformer(func=square)"],
        ),
        (
            "pre",
            [SplineTransformer(degree=d, extrapolation="linear", order="F") for d in (1, 2)],
            [f"SplineTransformer(degree={d}, extrapolation=linear, order=F)" for d in (1, 2)],
        ),
        ("pre__func", [lambda X: X, lambda X: -X], ["<lambda> #1", "<lambda> #2"]),
        (
            "pre",
            [FunctionTransformer(savgol_filter, kw_args=SMOOTHING | {"deriv": d}) for d in (1, 2)],
            [
                f"FunctionTransformer(func=savgol_filter, kw_args=dict) with deriv={d}"
                for d in (1, 2)
            ],
        ),
        (
            "pre__func",
            [partial(savgol_filter, **SMOOTHING, deriv=d) for d in (1, 2)],
            ["partial with deriv=1", "partial with deriv=2"],
        ),
        (
            "pre__func",
            [lambda X, power=p: X**power for p in (1, 3)],
            ["<lambda> with power=1", "<lambda> with power=3"],
        ),
        (
            "pre",
            [make_column_transformer(("passthrough", [0, last])) for last in (1, 2)],
            [
                f"ColumnTransformer(transformers=[('passthrough', 'passthrough', [0, {last}])])"
                for last in (1, 2)
            ],
        ),
        ("model__alpha", [0.10001, 0.10002, 5.0], ["0.10001", "0.10002", "5.0"]),
    ],
)
def test_settings_that_differ_are_told_apart(parameter, values, shown):
    model = Pipeline([("pre", FunctionTransformer()), ("model", Ridge())])
    result = nf.evaluate(nf.Procedure(nf.grid(model, {parameter: values}), metric="mse"), X, Y)
    assert [label.partition("=")[2] for label in result.candidates.index] == shown
    assert nf.stability(result).settings["value"].tolist() == shown


def test_a_metric_that_borrows_a_label_hides_no_need_for_probabilities():
    procedure = nf.Procedure(SVC(), metric="log_loss")
    with pytest.raises(nf.NestfoldError, match="log loss needs predict_proba"):
        nf.plan(procedure, *classification(), also={"log loss": "accuracy"})


def test_so_are_the_trials_of_different_outer_splits():
    pytest.importorskip("optuna")
    calls = count()  # the first trial is a rehearsal
    family = nf.optuna_search(Ridge(), lambda _: {"alpha": 1 + next(calls) * 1e-6}, trials=1)
    result = nf.evaluate(nf.Procedure(family, metric="mse", inner=2), X, Y, outer=3)
    assert result.candidates["wins"].tolist() == [1, 1, 1]
    assert result.folds["selected"].tolist() == [f"Ridge: alpha=1.00000{n}" for n in (1, 2, 3)]


def test_a_family_may_be_named_as_another_familys_candidate():
    families = {"a": nf.grid(Ridge(), {"alpha": [1e6]}), "a: alpha=1000000.0": Ridge()}
    procedure = nf.Procedure(families, metric="mse", rule=lambda table: table["score"].idxmin())
    assert nf.evaluate(procedure, X, Y, outer=2).candidates["wins"].tolist() == [0, 2]


def test_a_parameter_may_be_called_threshold():
    model = FixedThresholdClassifier(LogisticRegression())
    family = nf.grid(model, {"threshold": [0.9]}, thresholds=[0.2])
    procedure = nf.Procedure(family, metric="f1", inner=2).fit(*classification())
    assert procedure.params_ == {"threshold": 0.9, "thresholds": 0.2}


@pytest.mark.parametrize("name", ["SequentialModel", "OneVsAll", "FrozenEstimator"])
def test_the_name_of_a_class_does_not_decide_whether_it_gets_weights(name):
    class Wrapper(RegressorMixin, BaseEstimator):
        def __init__(self, estimator):
            self.estimator = estimator

        def fit(self, X, y, **options):
            self.model_ = clone(self.estimator).fit(X, y, **options)
            return self

        def predict(self, X):
            return self.model_.predict(X)

    found, expected = (
        nf.evaluate(model, X, Y, sample_weight=SKEWED, outer=2).estimate
        for model in (type(name, (Wrapper,), {})(Ridge()), Ridge())
    )
    assert found == pytest.approx(expected)
