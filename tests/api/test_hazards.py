"""Inputs on which hand-made loops give a wrong number and no error."""

import copy
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics as sk
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestRegressor, StackingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_info

import nestfold as nf
from tests.helpers import (
    Fussy,
    assert_same_tables,
    classification,
    logistic,
    note,
    numbered,
    regression,
    ridge,
)

FOLDS = ms.KFold(3)


def inner_scores(candidates, X, y, metric="r2", **structure):
    procedure = nf.Procedure(candidates, metric=metric, inner=FOLDS, aggregate="mean")
    return procedure.fit(X, y, **structure).inner_scores_["score"].to_numpy()


def assert_scores_as_alone(estimators, X, y):
    expected = [ms.cross_val_score(e, X.copy(), y, cv=FOLDS).mean() for e in estimators]
    np.testing.assert_allclose(inner_scores(dict(enumerate(estimators)), X, y), expected, rtol=1e-9)


def test_series_pair_by_position_unless_labels_contradict_it():
    X, y = regression()
    groups, index = np.arange(60) // 3, np.random.default_rng(0).permutation(60)
    frame = pd.DataFrame(X, index=index)
    shuffled = nf.evaluate(
        ridge(), frame, pd.Series(y, index), groups=pd.Series(groups, index + 100)
    )
    assert shuffled.estimate == nf.evaluate(ridge(), X, y, groups=groups).estimate
    with pytest.raises(nf.NestfoldError, match="different order"):
        nf.evaluate(ridge(), frame, pd.Series(y))


def test_a_candidate_that_fails_in_one_inner_fold_cannot_win_that_split():
    X, y = regression()
    families = {"good but fussy": Fussy(on_row=0), "poor": Ridge(alpha=1e5)}
    result = nf.evaluate(nf.Procedure(families, metric="mse"), numbered(X), y, outer=FOLDS)
    assert result.folds["selected"].tolist() == ["good but fussy", "poor", "poor"]
    assert "2 of 3 selections: 'good but fussy'. RuntimeError: cannot fit" in note(
        result, "candidate-failed"
    )
    with pytest.raises(
        nf.NestfoldError, match=r"No candidate.*outer fold 1.*cannot fit these rows"
    ):
        nf.evaluate(nf.Procedure(Fussy(on_row=0), metric="mse"), numbered(X), y, outer=FOLDS)


@pytest.mark.parametrize("aggregate", ["mean", "pooled"])
def test_nan_made_by_a_step_and_bad_parameters_are_failures_not_numbers(aggregate):
    families = {
        "log": make_pipeline(FunctionTransformer(np.log), Ridge()),
        "nan": TransformedTargetRegressor(
            Ridge(), func=np.negative, inverse_func=np.sqrt, check_inverse=False
        ),
        "ridge": nf.grid(Ridge(), {"alpha": [-1, 1, 2]}),
    }
    result = nf.evaluate(
        nf.Procedure(families, metric="r2", aggregate=aggregate), *regression(), outer=2
    )
    assert result.inner_scores["eligible"].tolist() == [False, False, False, True, True] * 2


def test_a_failed_refit_is_an_error():
    with pytest.raises(nf.NestfoldError, match="failed when refitted in outer fold 0"):
        nf.evaluate(nf.Procedure(Fussy(on_size=40), metric="mse"), *regression(), outer=3)


def test_probabilities_stay_aligned_when_a_training_fold_lacks_a_class():
    X, y = load_iris(return_X_y=True)
    test = np.r_[0:50, 50:55, 100:105]
    train = np.setdiff1d(np.arange(150), test)
    procedure = nf.Procedure(LogisticRegression(), metric="log_loss", inner=2)
    result = nf.evaluate(procedure, X, y, outer=[(train, test)])
    expected = LogisticRegression().fit(X[train], y[train]).predict_proba(X[test])
    assert (result.predictions["proba_0"] == 0).all()
    np.testing.assert_allclose(result.predictions[["proba_1", "proba_2"]], expected)
    assert "outer fold 0 lacks 0" in note(result, "class-missing-in-training")


@pytest.mark.parametrize(
    "labels", [("no", "yes"), ("No", "YES"), (False, True), (-1, 1), (0.0, 1.0)]
)
def test_a_natural_positive_label_serves_every_metric(labels):
    X, y = classification()
    coded, named = (
        nf.evaluate(
            logistic("f1", inner=2), X, t, outer=2, also=["average_precision", "brier", "jaccard"]
        )
        for t in (y, np.array(labels)[y])
    )
    np.testing.assert_allclose(named.metrics["estimate"], coded.metrics["estimate"])
    assert f"positive class {labels[1]!r}" in " ".join(str(named).split())


def test_other_labels_need_a_positive_only_where_a_metric_depends_on_it():
    X, y = classification(weights=[0.3])
    labels = np.array(["case", "control"])[y]
    with pytest.raises(nf.NestfoldError, match="which class is positive"):
        nf.evaluate(logistic("f1"), X, labels)
    assert nf.evaluate(logistic("roc_auc"), X, labels).info.positive == "case"
    scorer = sk.make_scorer(sk.f1_score, pos_label="control")
    search = ms.GridSearchCV(LogisticRegression(), {}, scoring=scorer)
    assert nf.evaluate(search, X, labels).info.positive == "control"


@pytest.mark.parametrize("positive", [1, 2])
def test_average_precision_and_auc_together_on_labels_one_and_two(positive):
    X, y = classification()
    procedure = nf.Procedure(SVC(), metric="average_precision", positive=positive)
    partial = sk.make_scorer(
        sk.roc_auc_score, response_method=("decision_function", "predict_proba"), max_fpr=1
    )
    result = nf.evaluate(procedure, X, y + 1, outer=FOLDS, also=["roc_auc", partial])
    precision = sk.make_scorer(
        sk.average_precision_score, response_method="decision_function", pos_label=positive
    )
    for column, scoring in (
        ("score", precision),
        ("roc_auc", "roc_auc"),
        ("roc_auc_score", "roc_auc"),
    ):
        expected = ms.cross_val_score(SVC(), X, y + 1, cv=FOLDS, scoring=scoring)
        np.testing.assert_allclose(result.folds[f"outer_{column}"], expected)


def test_a_scorer_in_the_wrong_direction_is_refused_and_auc_of_labels_is_noted():
    with pytest.raises(nf.NestfoldError, match="select the worst"):
        nf.evaluate(ridge(sk.make_scorer(sk.mean_squared_error)), *regression())
    result = nf.evaluate(
        logistic(sk.make_scorer(sk.roc_auc_score), inner=2), *classification(), outer=2
    )
    assert "predicted labels" in note(result, "scorer-uses-labels")


def test_weights_fit_and_score_alike_at_both_levels():
    X, y = regression()
    weight = np.random.default_rng(0).uniform(0.1, 5, 60)

    def pooled_error(rows):
        predicted = np.empty(len(rows))
        for train, test in FOLDS.split(rows):
            a, b = rows[train], rows[test]
            model = make_pipeline(StandardScaler(), Ridge(9))
            model.fit(
                X[a], y[a], standardscaler__sample_weight=weight[a], ridge__sample_weight=weight[a]
            )
            predicted[test] = model.predict(X[b])
        return sk.mean_squared_error(y[rows], predicted, sample_weight=weight[rows])

    procedure = nf.Procedure(make_pipeline(StandardScaler(), Ridge(9)), metric="mse", inner=FOLDS)
    result = nf.evaluate(procedure, X, y, sample_weight=weight, outer=FOLDS)
    assert result.estimate == pytest.approx(pooled_error(np.arange(60)))
    assert result.folds["inner_score"][0] == pytest.approx(pooled_error(np.arange(20, 60)))
    unable = nf.evaluate(
        nf.Procedure(KNeighborsRegressor(), metric="mse"), X, y, sample_weight=weight
    )
    assert "KNeighborsRegressor cannot take sample weights" in note(
        unable, "fitted-without-weights"
    )


def test_the_task_comes_from_the_candidates_when_the_last_step_is_set_by_the_grid():
    pipeline = Pipeline([("scale", StandardScaler()), ("model", "passthrough")])
    search = ms.GridSearchCV(pipeline, {"model": [SVC(), LogisticRegression()]}, cv=3)
    result = nf.evaluate(search, *load_iris(return_X_y=True), outer=3)
    assert min(result.estimate, result.inner_scores["score"].min()) > 0.85


def test_the_users_objects_are_never_touched():
    model, scaler = DecisionTreeRegressor(), StandardScaler()
    pipeline = Pipeline([("scale", scaler), ("model", Ridge())])
    params = {"model": [model], "model__max_depth": [1, 2]}
    before = copy.deepcopy([vars(model), vars(scaler)])
    procedure = nf.Procedure(nf.grid(pipeline, params), metric="mse")
    nf.evaluate(procedure, *regression())
    assert not hasattr(procedure, "estimator_")
    procedure.fit(*regression())
    assert [vars(model), vars(scaler)] == before
    assert type(pipeline[-1]) is Ridge


def cube_in_place(X):
    X **= 3
    return X


def test_steps_that_write_to_their_input_harm_nobody():
    X, y = regression()
    X = 5 * X + 3
    original = X.copy()
    estimators = [
        make_pipeline(StandardScaler(copy=False), KNeighborsRegressor()),
        make_pipeline(FunctionTransformer(cube_in_place), Ridge()),
        Ridge(copy_X=False, solver="svd"),
        Ridge(50, fit_intercept=False),
    ]
    assert_scores_as_alone(estimators, X, y)
    np.testing.assert_array_equal(X, original)


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_a_target_encoder_is_cross_fitted():
    random = np.random.default_rng(0)
    X, y = random.integers(0, 30, (90, 1)), random.normal(size=90)
    assert_scores_as_alone([make_pipeline(TargetEncoder(shuffle=False), Ridge())], X, y)


class Weigh(TransformerMixin, BaseEstimator):
    def __init__(self, by=None):
        self.by = by

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X * self.by[1000:1006]


def test_settings_that_look_alike_are_kept_apart():
    X, y = regression()
    one, other = np.ones(2000), np.ones(2000)
    other[1000:1003] = 0
    assert repr(Weigh(one)) == repr(Weigh(other))
    trees = [DecisionTreeRegressor(max_features=value, random_state=0) for value in (1, 1.0)]
    pipelines = [make_pipeline(Weigh(by), Ridge()) for by in (one, other)]
    closures = [
        make_pipeline(FunctionTransformer(lambda X, k=k: X[:, :k]), Ridge()) for k in (1, 4)
    ]
    frozen = [make_pipeline(FrozenEstimator(StandardScaler().fit(X * k)), Ridge()) for k in (1, 9)]
    with pytest.warns(UserWarning, match="is frozen"):
        assert_scores_as_alone(trees + pipelines + closures + frozen, X, y)
    labels = nf.evaluate(
        nf.Procedure(nf.grid(trees[0], {"max_features": [1, 1.0]}), metric="r2"), X, y
    ).candidates.index
    assert [label.split("=")[1] for label in labels] == ["1", "1.0"]


def test_a_precomputed_kernel_is_sliced_on_both_axes():
    X, y = classification()
    on_kernel, on_rows = (
        nf.evaluate(
            nf.Procedure(nf.grid(SVC(kernel=kernel), {"C": [0.01, 1]}), metric="roc_auc"), x, y
        )
        for kernel, x in (("precomputed", X @ X.T), ("linear", X))
    )
    np.testing.assert_allclose(on_kernel.inner_scores["score"], on_rows.inner_scores["score"])
    assert on_kernel.estimate == pytest.approx(on_rows.estimate)


def insist_on_sparse(X):
    assert sparse.issparse(X)
    return X


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_matrix])
def test_sparse_input_stays_sparse(kind):
    X, y = regression()
    family = nf.grid(make_pipeline(FunctionTransformer(insist_on_sparse), Ridge()), columns=[0, 2])
    assert (
        nf.evaluate(nf.Procedure(family, metric="mse"), kind(X), y).inner_scores["eligible"].all()
    )


def test_a_frozen_step_and_a_search_behind_a_selector_are_named():
    X, y = classification()
    families = {
        "a": Pipeline([("chosen", FrozenEstimator(SelectKBest(k=2).fit(X, y))), ("svm", SVC())]),
        "b": Pipeline([("filter", SelectKBest(k=2)), ("tuned", ms.GridSearchCV(SVC(), {}, cv=2))]),
    }
    result = nf.evaluate(nf.Procedure(families, metric="accuracy", inner=2), X, y, outer=2)
    assert "'chosen'" in note(result, "frozen-step")
    assert "'tuned'" in note(result, "search-behind-step")


def test_a_category_seen_only_in_held_out_rows_fails_only_the_candidate_that_cannot_cope():
    X = pd.DataFrame({"site": ["rare", *["a", "b"] * 15]})
    families = {
        how: make_pipeline(OneHotEncoder(handle_unknown=how), Ridge())
        for how in ("error", "ignore")
    }
    with pytest.warns(UserWarning, match="unknown categories"):
        scores = inner_scores(families, X, np.arange(31.0))
    assert np.isnan(scores).tolist() == [True, False]


class Noisy(Ridge):
    def fit(self, X, y):
        warnings.warn(f"sum is {X.sum()}", RuntimeWarning, stacklevel=1)
        return super().fit(X, y)


@pytest.mark.slow
def test_equal_warnings_are_counted_once_from_workers_too(recwarn):
    procedure = nf.Procedure(nf.grid(Noisy(), {"alpha": [1, 2]}), metric="mse")
    one, two = (nf.evaluate(procedure, *regression(), n_jobs=n) for n in (1, 2))
    assert one.notes.query("code == 'fit-warning'")["count"].tolist() == [55]
    assert_same_tables(one, two)
    assert not recwarn


class Greedy(RandomForestRegressor):
    def fit(self, X, y):
        assert self.n_jobs == joblib.effective_n_jobs(-1) == 1
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}
        return super().fit(X, y)


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.slow
def test_there_is_one_pool(n_jobs):
    search = ms.GridSearchCV(Greedy(2, n_jobs=-1), {"max_depth": [1, 2]}, cv=2, n_jobs=-1)
    assert nf.evaluate(search, *regression(), outer=2, n_jobs=n_jobs).inner_scores["eligible"].all()


def test_a_stack_with_its_default_final_model_is_accepted():
    X, y = classification()
    stack = StackingClassifier([("ridge", RidgeClassifier())], cv=2)
    result = nf.evaluate(nf.Procedure(stack, metric="roc_auc", inner=2), X, y, outer=ms.KFold(2))
    expected = ms.cross_val_score(stack, X, y, cv=ms.KFold(2), scoring="roc_auc")
    assert result.folds["outer_score"].tolist() == pytest.approx(expected)
    grouped = nf.plan(stack, X, y, groups=np.arange(len(y)) // 2)
    assert "own-folds-ignore-structure" not in set(grouped.notes["code"])
    beyond_reach = nf.plan(stack, X, y, time=np.arange(len(y)), outer=2)
    assert "own-folds-ignore-structure" in set(beyond_reach.notes["code"])


def test_a_metric_that_rejects_pooled_predictions_fails_only_that_candidate():
    X, y = regression()
    y = np.exp(2 * y / y.std())  # a line predicts below zero, and neighbours cannot
    scorer = sk.make_scorer(sk.mean_gamma_deviance, greater_is_better=False)
    near = KNeighborsRegressor()
    procedure = nf.Procedure({"line": Ridge(), "near": near}, metric=scorer, aggregate="pooled")
    result = nf.evaluate(procedure, X, y, outer=FOLDS)
    expected = sk.mean_gamma_deviance(y, ms.cross_val_predict(near, X, y, cv=FOLDS))
    assert result.estimate == pytest.approx(expected)
    assert "'line'. Scoring failed. ValueError" in note(result, "candidate-failed")


class LabelsOnly(RidgeClassifier):
    def predict_proba(self, X):
        raise NotImplementedError


def test_probabilities_that_no_metric_needs_may_be_unimplemented():
    X, y = classification()
    expected = ms.cross_val_score(RidgeClassifier(), X, y, cv=FOLDS).mean()
    assert nf.evaluate(LabelsOnly(), X, y, outer=FOLDS).estimate == pytest.approx(expected)
