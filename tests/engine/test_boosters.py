"""LightGBM and XGBoost: rounds, text labels, and early stopping on carved rows."""

import numpy as np
import pytest
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, TimeSeriesSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import nestfold as nf
from tests.helpers import (
    Spy,
    assert_fold_ignores_its_outcomes,
    classification,
    numbered,
    plain_nested_loop,
    spied,
)

pytestmark = pytest.mark.filterwarnings("ignore")

X, Y = classification(150)
FOLDS = StratifiedKFold(2)


@pytest.fixture(params=["lightgbm", "xgboost"])
def booster(request):
    library = pytest.importorskip(request.param)
    common = {"n_jobs": 1, "random_state": 0, "learning_rate": 0.5}
    if request.param == "xgboost":
        return lambda **params: library.XGBClassifier(**common, **params)
    return lambda **params: library.LGBMClassifier(
        verbose=-1, min_child_samples=3, **common, **params
    )


def negated_loss(model, train, test):
    return -log_loss(Y[test], model.predict_proba(X[test]).astype(float))


def assert_no_leak(procedure):
    outer, changed = list(FOLDS.split(X, Y)), Y.copy()
    changed[outer[0][1]] = 1 - Y[outer[0][1]]
    assert_fold_ignores_its_outcomes(procedure, X, Y, changed, outer)


def test_rounds_are_a_shortcut_and_labels_may_be_text(booster):
    rounds = [2, 5, 9]
    procedure = nf.Procedure(
        nf.grid(booster(), {"n_estimators": rounds}),
        metric="log_loss",
        inner=FOLDS,
        aggregate="mean",
    )
    labels = np.array(["healthy", "ill"])[Y]
    result = nf.evaluate(procedure, X, labels, outer=FOLDS)
    inner, outer = plain_nested_loop(
        X,
        Y,
        rounds,
        lambda n, rows: booster(n_estimators=n).fit(X[rows], Y[rows]),
        negated_loss,
        FOLDS,
        FOLDS,
    )
    np.testing.assert_allclose(result.inner_scores["score"], -inner, rtol=1e-6)
    np.testing.assert_allclose(result.folds["outer_score"], -outer, rtol=1e-6)
    assert result.table("shortcuts")[["declined", "fits"]].to_numpy().tolist() == [["", 12]]
    assert (procedure.fit(X, labels).predict(X) == labels).mean() > 0.8
    assert_no_leak(procedure)


def test_early_stopping_watches_the_latest_training_rows(booster):
    def fit(depth, rows):
        cut = len(rows) - len(rows) // 6
        scaler = StandardScaler().fit(X[rows[:cut]])
        early, late = ((scaler.transform(X[part]), Y[part]) for part in np.split(rows, [cut]))
        model = booster(max_depth=depth, early_stopping_rounds=2, n_estimators=50)
        return make_pipeline(scaler, model.fit(*early, eval_set=[late]))

    pipeline = Pipeline(
        [("scale", StandardScaler()), ("model", booster(early_stopping_rounds=2, n_estimators=50))]
    )
    procedure = nf.Procedure(
        nf.grid(pipeline, {"model__max_depth": [1, 3]}),
        metric="log_loss",
        inner=2,
        aggregate="mean",
    )
    result = nf.evaluate(procedure, X, Y + 1, time=np.arange(150), outer=2)
    forward = TimeSeriesSplit(2)
    inner, outer = plain_nested_loop(X, Y, [1, 3], fit, negated_loss, forward, forward)
    np.testing.assert_allclose(result.inner_scores["score"], -inner, rtol=1e-6)
    np.testing.assert_allclose(result.folds["outer_score"], -outer, rtol=1e-6)
    assert_no_leak(procedure)


def test_the_watched_rows_are_whole_groups_of_the_training_rows(booster):
    groups = np.arange(150) % 30
    pipeline = make_pipeline(Spy(), booster(early_stopping_rounds=2, n_estimators=20))
    procedure = nf.Procedure(pipeline, metric="roc_auc", inner=2)
    labels, weight = np.array(["no", "yes"])[Y], np.linspace(1, 2, 150)
    seen = spied(
        lambda: nf.evaluate(
            procedure, numbered(X), labels, groups=groups, outer=2, sample_weight=weight
        )
    )
    passed = {}
    for train, other in seen:
        passed.setdefault(tuple(train), set()).add(frozenset(groups[other]))
    assert len(passed) == 6
    for train, (one, other) in passed.items():
        assert not one & other
        assert not (one | other) & set(groups[list(train)])
