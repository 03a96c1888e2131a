"""Thresholds and calibration are learned inside the training rows."""

from itertools import product

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, f1_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import nestfold as nf
from tests.helpers import (
    Spy,
    assert_fold_ignores_its_outcomes,
    classification,
    numbered,
    plain_nested_loop,
    spied,
)

X, Y = classification(120, weights=[0.75], flip_y=0.1)
FOLDS = StratifiedKFold(3)
THRESHOLDS = [0.15, 0.3, 0.5]


def assert_no_leak(procedure):
    outer, changed = list(FOLDS.split(X, Y)), Y.copy()
    changed[outer[0][1]] = 1 - Y[outer[0][1]]
    assert_fold_ignores_its_outcomes(procedure, X, Y, changed, outer)


@pytest.mark.parametrize("positive", [1, 0])
def test_the_threshold_is_selected_with_the_other_settings_and_counts_in_the_gap(positive):
    def fit(setting, rows):
        return LogisticRegression(C=setting[0]).fit(X[rows], Y[rows]), setting[1]

    def score(fitted, train, test):
        model, threshold = fitted
        return f1_score(Y[test] == positive, model.predict_proba(X[test])[:, positive] >= threshold)

    family = nf.grid(LogisticRegression(), {"C": [0.05, 1]}, thresholds=THRESHOLDS)
    procedure = nf.Procedure(family, metric="f1", inner=FOLDS, positive=positive)
    result = nf.evaluate(procedure, X, Y, outer=FOLDS)
    inner, outer = plain_nested_loop(
        X, Y, list(product([0.05, 1], THRESHOLDS)), fit, score, FOLDS, FOLDS
    )
    np.testing.assert_allclose(result.inner_scores["score"], inner)
    np.testing.assert_allclose(result.folds["gap"], inner.reshape(3, 6).max(axis=1) - outer)
    assert "6 candidates" in str(nf.gap(result))
    called = procedure.fit(X, Y).predict_proba(X)[:, positive] >= procedure.params_["threshold"]
    np.testing.assert_array_equal(procedure.predict(X) == positive, called)
    assert_no_leak(procedure)


@pytest.mark.slow
def test_calibration_matches_the_plain_loop():
    def fit(C, rows):
        pipeline = make_pipeline(StandardScaler(), SVC(C=C))
        return CalibratedClassifierCV(pipeline, ensemble=False).fit(X[rows], Y[rows])

    def score(model, train, test):
        return -brier_score_loss(Y[test], model.predict_proba(X[test])[:, 1])

    family = nf.grid(
        make_pipeline(StandardScaler(), SVC()), {"svc__C": [0.1, 3]}, calibrate="sigmoid"
    )
    procedure = nf.Procedure(family, metric="brier", inner=FOLDS, aggregate="mean")
    result = nf.evaluate(procedure, X, Y, outer=FOLDS)
    inner, outer = plain_nested_loop(X, Y, [0.1, 3], fit, score, FOLDS, FOLDS)
    np.testing.assert_allclose(result.inner_scores["score"], -inner)
    np.testing.assert_allclose(result.folds["outer_score"], -outer)
    assert_no_leak(procedure)


@pytest.mark.parametrize("structure", ["groups", "time"])
def test_the_calibrators_folds_follow_the_structure(structure):
    X, y = np.random.default_rng(0).normal(size=(240, 2)), np.arange(240) % 2
    values = np.random.default_rng(1).permutation(120).repeat(2)
    family = nf.grid(make_pipeline(Spy(), SVC()), calibrate="isotonic", thresholds=[0.5])
    procedure = nf.Procedure(family, metric="accuracy", inner=2)
    seen = spied(lambda: nf.evaluate(procedure, numbered(X), y, outer=2, **{structure: values}))
    assert len(seen) > 30
    for train, test in seen:
        assert not set(values[train]) & set(values[test])
        assert structure == "groups" or values[train].max() < values[test].min()
