"""imbalanced-learn pipelines resample training rows, and only those."""

import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.preprocessing import StandardScaler

import nestfold as nf
from tests.helpers import assert_fold_ignores_its_outcomes, classification

imblearn = pytest.importorskip("imblearn")

X, Y = classification(150, weights=[0.8])
FOLDS = StratifiedKFold(3)


def search(seed):
    pipeline = imblearn.pipeline.make_pipeline(
        StandardScaler(),
        imblearn.over_sampling.SMOTE(random_state=seed),
        SelectKBest(),
        RidgeClassifier(),
    )
    params = {"selectkbest__k": [2, 5], "ridgeclassifier__alpha": [1, 100]}
    grids = [params | {"smote__k_neighbors": [2, 4]}, params | {"smote": ["passthrough"]}]
    return GridSearchCV(pipeline, grids, scoring="balanced_accuracy", cv=FOLDS)


def test_smote_between_shared_steps_matches_the_plain_loop():
    theirs = cross_validate(search(0), X, Y, cv=FOLDS, return_estimator=True)
    ours = nf.evaluate(search(0), X, Y, outer=FOLDS)
    inner = np.concatenate(
        [fitted.cv_results_["mean_test_score"] for fitted in theirs["estimator"]]
    )
    np.testing.assert_allclose(ours.inner_scores["score"], inner)
    np.testing.assert_allclose(ours.folds["outer_score"], theirs["test_score"])
    assert sorted(ours.predictions["row"]) == list(range(150))
    assert ours.table("shortcuts").set_index("shortcut")["fits"]["standard scaler"] == 9


def test_an_unseeded_sampler_does_not_leak():
    outer, changed = list(FOLDS.split(X, Y)), Y.copy()
    changed[outer[0][1]] = 1 - Y[outer[0][1]]
    assert_fold_ignores_its_outcomes(search(None), X, Y, changed, outer)


def test_weights_that_cannot_follow_a_sampler_are_refused():
    with pytest.raises(nf.NestfoldError, match="sampler"):
        nf.plan(search(0), X, Y, sample_weight=np.ones(150))
