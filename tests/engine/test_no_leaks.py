"""Held-out outcomes reach the scoring and nothing else, wherever the work is done."""

import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.feature_selection import (
    RFE,
    SelectKBest,
    VarianceThreshold,
    f_regression,
    mutual_info_classif,
)
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LogisticRegression, Ridge, RidgeClassifier, SGDClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC

import nestfold as nf
from nestfold.presets.pls_classifier import PLSClassifier
from nestfold.shortcuts import SHORTCUTS
from tests.helpers import (
    assert_fold_ignores_its_outcomes,
    assert_same_tables,
    classification,
    regression,
)


def scaled(*steps, **params):
    return nf.grid(make_pipeline(StandardScaler(), *steps), params)


def scaled_target(model, **params):
    return nf.grid(TransformedTargetRegressor(model, transformer=StandardScaler()), params)


CLASSIFIERS = {
    "filter": scaled(
        SelectKBest(),
        LogisticRegression(),
        selectkbest__k=[2, 4],
        logisticregression__C=[0.1, 1, 10],
    ),
    "rfe": scaled(RFE(RidgeClassifier()), RidgeClassifier(), rfe__n_features_to_select=[2, 3]),
    "knn": scaled(
        PCA(),
        KNeighborsClassifier(),
        pca__n_components=[2, 3],
        kneighborsclassifier__n_neighbors=[3, 5],
    ),
    "lbfgs": scaled(LogisticRegression(max_iter=20)),
    "liblinear": scaled(LogisticRegression(solver="liblinear")),
    "linear svc": scaled(LinearSVC(max_iter=20)),
    "linear svc path": scaled(LinearSVC(), linearsvc__C=[0.1, 1, 10]),
    "pls": nf.grid(PLSClassifier(), {"n_components": [1, 2]}),
    "svm": scaled(SVC(), svc__C=[0.1, 1]),
    "forest": nf.grid(RandomForestClassifier(), {"n_estimators": [2, 4]}),
    "net": scaled(nf.ElasticNetLogistic(), elasticnetlogistic__alpha=[0.1, 0.01]),
}
FACTORED = nf.ElasticNetLinear(penalty_factor={0: 0})
REGRESSORS = {
    "ridge": scaled(SelectKBest(f_regression, k=4), Ridge(), ridge__alpha=[1, 10]),
    "prepared": scaled(
        SimpleImputer(),
        VarianceThreshold(),
        RobustScaler(),
        MinMaxScaler(),
        MaxAbsScaler(),
        PCA(svd_solver="randomized"),
        Ridge(),
        pca__n_components=[2, 3],
    ),
    "kernel": nf.grid(KernelRidge(kernel="rbf"), {"alpha": [0.1, 1]}),
    "pls": nf.grid(PLSRegression(), {"n_components": [1, 2]}),
    "lasso": scaled(Lasso(), lasso__alpha=[0.01, 0.1]),
    "factored": scaled(FACTORED, elasticnetlinear__alpha=[0.01, 0.1]),
    "scaled factored": scaled_target(FACTORED, regressor__alpha=[0.01, 0.1]),
    "scaled lasso": scaled_target(Lasso(), regressor__alpha=[0.01, 0.1]),
    "scaled svm": scaled_target(SVR(), regressor__C=[0.1, 1]),
    "binned": nf.grid(HistGradientBoostingRegressor(min_samples_leaf=5), {"max_iter": [2, 4]}),
    "boosting": nf.grid(GradientBoostingRegressor(), {"n_estimators": [2, 4]}),
}
OUTER = list(StratifiedKFold(3).split(*classification()))


@pytest.mark.parametrize("shortcuts", ["off", "exact", "all"])
@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("classifies", [False, True])
def test_changing_held_out_outcomes_changes_nothing_else(shortcuts, grouped, classifies):
    X, y = classification() if classifies else regression()
    test, changed = OUTER[0][1], y.copy()
    changed[test] = 1 - y[test]
    fold_of = np.select([np.isin(np.arange(60), rows) for _, rows in OUTER], [0, 1, 2])
    structure = {"groups": fold_of * 100 + np.arange(60) // 8} if grouped else {}
    families, metric = (CLASSIFIERS, "roc_auc") if classifies else (REGRESSORS, "mse")
    procedure = nf.Procedure(families, metric=metric, inner=3, shortcuts=shortcuts)
    assert_fold_ignores_its_outcomes(procedure, X, y, changed, OUTER[:2], **structure)


def test_that_test_runs_on_every_shortcut_of_scikit_learns_models():
    used = set()
    for families, data, metric, level in (
        (CLASSIFIERS, classification(), "roc_auc", "all"),
        (CLASSIFIERS, classification(), "roc_auc", "exact"),
        (REGRESSORS, regression(), "mse", "all"),
    ):
        result = nf.evaluate(
            nf.Procedure(families, metric=metric, inner=2, shortcuts=level), *data, outer=2
        )
        used |= set(result.table("shortcuts").query("declined == ''")["shortcut"])
    unused = {shortcut.name for shortcut in SHORTCUTS} - used
    # These are tested with their libraries, and the encoders inside a composite.
    others = {"LightGBM rounds", "XGBoost rounds", "Cox elastic-net path"}
    assert unused == others | {"one-hot encoder", "ordinal encoder"}


class ForeignSGD(SGDClassifier):
    """Being foreign, it is sent to the workers however small the job."""


@pytest.mark.slow
def test_one_worker_and_two_give_the_same_result():
    X, y = classification()
    noisy = scaled(SelectKBest(mutual_info_classif, k=3), ForeignSGD(), foreignsgd__alpha=[0.01, 1])
    procedure = nf.Procedure({**CLASSIFIERS, "noisy": noisy}, metric="roc_auc", inner=2)
    one, two = (nf.evaluate(procedure, X, y, outer=3, n_jobs=n) for n in (1, 2))
    assert_same_tables(one, two)


def test_an_unset_seed_does_not_depend_on_the_other_candidates():
    X, y = classification()

    def scores(depths, seed=0, **fixed):
        family = nf.grid(RandomForestClassifier(3, **fixed), {"max_depth": depths})
        procedure = nf.Procedure(family, metric="log_loss", inner=StratifiedKFold(3), seed=seed)
        return procedure.fit(X, y).inner_scores_["score"].iloc[-1]

    assert scores([3]) == scores([1, 2, 3]) != scores([3], seed=1)
    assert scores([3], random_state=7) == scores([3], seed=1, random_state=7)


def test_the_global_generator_is_left_alone():
    np.random.seed(3)
    expected = np.random.random()
    np.random.seed(3)
    family = scaled(SelectKBest(mutual_info_classif, k=3), SVC())
    nf.evaluate(nf.Procedure(family, metric="accuracy", inner=2), *classification(), outer=2)
    assert np.random.random() == expected


def test_a_grid_too_large_to_predict_at_once_gives_the_same_scores(monkeypatch):
    family = scaled(Ridge(), ridge__alpha=np.logspace(-2, 3, 40))
    procedure, data = nf.Procedure(family, metric="mse", inner=2), regression()
    whole = procedure.fit(*data).inner_scores_["score"]
    monkeypatch.setattr("nestfold.engine.walk._MOST_VALUES", 1)
    np.testing.assert_allclose(procedure.fit(*data).inner_scores_["score"], whole, rtol=1e-10)
