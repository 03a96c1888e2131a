"""A positive sign means that a higher value raises the positive class's score, or the risk."""

from collections import Counter

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import nestfold as nf
from tests.analyses.plain_refits import counts, refits, run, table, words


def filtered(learner):
    return make_pipeline(SelectKBest(k=2), learner)


FAMILIES = {
    "logistic": filtered(LogisticRegression()),
    "ridge": filtered(RidgeClassifier()),
    "svm": filtered(SVC(kernel="linear")),
    "discriminant": filtered(LinearDiscriminantAnalysis()),
    "one against the rest": filtered(OneVsRestClassifier(LogisticRegression())),
    "calibrated": nf.grid(filtered(RidgeClassifier()), calibrate="isotonic"),
    "calibrated ensemble": CalibratedClassifierCV(filtered(RidgeClassifier()), cv=2),
    "thresholds": nf.grid(filtered(LogisticRegression()), thresholds=[0.3, 0.6]),
    "fixed threshold": FixedThresholdClassifier(filtered(LogisticRegression()), threshold=0.3),
}


@pytest.mark.parametrize(
    ("name", "positive"),
    [*((name, "high") for name in FAMILIES), ("logistic", "low"), ("thresholds", "low")],
)
def test_signs_follow_the_positive_class(name, positive):
    X, _ = table()
    labels = np.where(X["h"] > X["g"], "high", "low")
    result = run(FAMILIES[name], X, labels, "accuracy", options={"positive": positive})
    raises, lowers = ("h", "g") if positive == "high" else ("g", "h")
    assert counts(result, "positive") == {raises: 3}
    assert counts(result, "negative") == {lowers: 3}
    assert f"raises the score of class {positive}" in words(nf.stability(result))


@pytest.mark.parametrize("classes", [2, 3])
def test_elastic_net_logistic_selects_by_its_coefficients(classes):
    X, y = table()
    labels = np.digitize(y, [0] if classes == 2 else [-1, 1])
    estimator = nf.ElasticNetLogistic(alpha=0.08)
    selected, negative = Counter(), Counter()
    for model in refits(estimator, X, labels):
        selected.update(X.columns[model.coef_.any(axis=0)])
        negative.update(X.columns[model.coef_[0] < 0])
    result = run(estimator, X, labels, "log_loss")
    assert counts(result) == selected
    assert selected.total() < 24
    assert counts(result, "negative") == (negative if classes == 2 else {})


class SecondHalf:
    def get_n_splits(self, *_, **__):
        return 1

    def split(self, X, *_, **__):
        yield tuple(np.array_split(np.arange(len(X)), 2))


def test_a_calibrator_that_turns_the_scores_round_turns_the_signs_too():
    X, y = table(180)
    labels = (y > 0) ^ (np.arange(180) >= 60)  # the relation reverses where the calibrator learns
    estimator = CalibratedClassifierCV(filtered(RidgeClassifier()), cv=SecondHalf())
    result = run(estimator, X, labels, "accuracy", outer=[(np.arange(120), np.arange(120, 180))])
    assert result.estimate > 0.7
    assert counts(result, "negative") == {"h": 1}


@pytest.mark.parametrize(
    ("module", "name", "settings"),
    [
        ("linear_model", "CoxPHSurvivalAnalysis", {}),
        ("linear_model", "CoxnetSurvivalAnalysis", {"alphas": [0.9, 0.3], "l1_ratio": 1.0}),
        ("linear_model", "IPCRidge", {}),
        ("svm", "FastSurvivalSVM", {"max_iter": 3}),
        ("ensemble", "ComponentwiseGradientBoostingSurvivalAnalysis", {"n_estimators": 15}),
        (
            "ensemble",
            "ComponentwiseGradientBoostingSurvivalAnalysis",
            {"n_estimators": 15, "loss": "ipcwls", "learning_rate": 1.0},
        ),
    ],
)
def test_survival_signs_point_to_risk_whatever_the_model_predicts(module, name, settings):
    estimator = getattr(pytest.importorskip(f"sksurv.{module}"), name)(**settings)
    X, risk = table()
    y = np.rec.fromarrays([np.arange(90) % 9 > 0, 100 * np.exp(-risk / 3)], names="event,time")
    y["event"][risk < np.quantile(risk, 0.2)] = True
    result = run(estimator, X, np.asarray(y), "c_index")
    assert result.estimate > 0.7
    assert counts(result, "positive")["h"] == counts(result, "negative")["g"] == 3
    if "Coxnet" in name:
        ends = [model.coef_[:, -1] for model in refits(estimator, X, np.asarray(y))]
        assert counts(result) == Counter(name for end in ends for name in X.columns[end != 0])
