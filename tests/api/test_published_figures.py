import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import nestfold as nf


def test_the_iris_example_of_scikit_learn():
    X, y = load_iris(return_X_y=True)
    params, differences = {"C": [1, 10, 100], "gamma": [0.01, 0.1]}, []
    for seed in range(30):
        folds = KFold(4, shuffle=True, random_state=seed)
        flat = nf.Procedure(
            nf.grid(SVC(), params), metric="accuracy", inner=folds, aggregate="mean"
        )
        nested = nf.evaluate(GridSearchCV(SVC(), params, cv=folds), X, y, outer=folds)
        differences.append(flat.fit(X, y).inner_scores_["score"].max() - nested.estimate)
    assert np.mean(differences) == pytest.approx(0.007581, abs=5e-7)
    assert np.std(differences) == pytest.approx(0.007833, abs=5e-7)


@pytest.mark.slow
def test_screening_noise_before_the_folds_leaks_and_inside_them_does_not():
    """Hastie, Tibshirani and Friedman's experiment: 50 rows, 5,000 noise features, truth 50%."""
    random, y = np.random.default_rng(0), np.arange(50) % 2
    neighbour = KNeighborsClassifier(1)
    before = nf.Procedure(neighbour, metric="accuracy", inner=2)
    inside = nf.Procedure(make_pipeline(SelectKBest(k=100), neighbour), metric="accuracy", inner=2)
    errors = []
    for _ in range(50):
        X = random.normal(size=(50, 5000))
        screened = SelectKBest(k=100).fit_transform(X, y)
        errors.append(
            [1 - nf.evaluate(p, x, y).estimate for p, x in ((before, screened), (inside, X))]
        )
    leaked, honest = np.mean(errors, axis=0)
    assert leaked < 0.06
    assert 0.45 < honest < 0.55


def test_predicting_prevalence_under_leave_one_out_pools_to_an_auc_of_zero():
    procedure = nf.Procedure(DummyClassifier(), metric="roc_auc", aggregate="pooled", inner=2)
    result = nf.evaluate(procedure, np.zeros((12, 1)), np.arange(12) % 2, outer="loo")
    assert result.estimate == 0
    assert result.baseline == 0.5
