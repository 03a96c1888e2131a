"""The tables behind the contract test: kinds of data, and a grid or two for each shortcut."""

import importlib.util
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import ensemble, feature_selection, impute, preprocessing
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE, SelectKBest, SelectPercentile, chi2, f_regression
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from nestfold import ElasticNetLinear
from nestfold.estimators.elastic_net_logistic import ElasticNetLogistic
from nestfold.presets.pls_classifier import PLSClassifier
from nestfold.shortcuts.base import Declined, Fold


@dataclass(frozen=True)
class Sample:
    X_train: object
    y_train: np.ndarray
    weight: object
    X_test: object

    def fold(self, estimator, **asked):
        return Fold(self.X_train, self.X_test, self.weight, methods_of(estimator), **asked)


def methods_of(estimator):
    names = ("predict", "predict_proba", "decision_function")
    return frozenset(name for name in names if hasattr(estimator, name))


def by_member(answers):
    """Each member's outputs by method, or the reason that it goes back to a plain fit."""
    found = [
        (member, answer.reason)
        if isinstance(answer, Declined)
        else (member, {name: stack[place] for name, stack in answer.outputs.items()})
        for answer in answers
        for place, member in enumerate(answer.members)
    ]
    assert sorted(member for member, _ in found) == list(range(len(found)))
    return [dict(found)[member] for member in range(len(found))]


def draw(labels, rows=48, columns=8, classes=2, held_out=11, change=lambda X: X, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows + held_out, columns)) + rng.normal(size=columns)
    y = X[:, :3] @ [1.0, -0.7, 0.4] + rng.normal(size=len(X))
    if labels:
        y = np.digitize(y, np.quantile(y, np.linspace(0.15, 1, classes + 1)[1:-1]))
    X = change(X)
    return Sample(X[:rows], y[:rows], None, X[rows:])


def weighted(fold, zeros=0):
    weight = np.random.default_rng(1).uniform(0.2, 3, len(fold.y_train))
    weight[:zeros] = 0
    return replace(fold, weight=weight)


def relabelled(fold, names):
    return replace(fold, y_train=names[fold.y_train])


def with_cell(X, row, value):
    X[row, 1] = value
    return X


def with_degenerate_columns(X):
    nearly_constant = 1e3 + 1e-13 * (X[:, 0] > 0)
    return np.column_stack([X, X[:, :4], np.zeros(len(X)), np.full(len(X), 0.1), nearly_constant])


def as_mixed_frame(X):
    frame = pd.DataFrame(X).add_prefix("x").astype({"x1": "Float64", "x2": "float32"})
    return frame.assign(x3=frame["x3"] > 0, x4=frame["x4"].round().astype("Int64"))


def with_twin_rows(X):
    X[-3:], X[5:8] = X[[0, 1, 1]], X[8:11]
    return X


# Each takes whether the outcome is class labels. Data that only make sense with labels give None.
DATA = {
    "tall": draw,
    "very tall": lambda labels: draw(labels, rows=120),
    "wide": lambda labels: draw(labels, rows=44, columns=70),
    "weights": lambda labels: weighted(draw(labels)),
    "wide weights": lambda labels: weighted(draw(labels, rows=24, columns=40)),
    "multiclass": lambda labels: draw(labels, classes=3) if labels else None,
    "text labels": lambda labels: (
        relabelled(draw(labels, classes=3), np.array(["b", "c", "a"], dtype=object))
        if labels
        else None
    ),
    "one held-out row": lambda labels: draw(labels, held_out=1),
    "column-major": lambda labels: draw(labels, change=np.asfortranarray),
    "zero weights": lambda labels: weighted(draw(labels), zeros=5),
    "ties": lambda labels: draw(labels, change=lambda X: np.digitize(X, [-0.5, 0.5]) * 1.0),
    "integers": lambda labels: draw(labels, change=lambda X: np.abs(X * 9).astype(np.int32)),
    "twin rows": lambda labels: draw(labels, change=with_twin_rows),
    "degenerate columns": lambda labels: draw(labels, change=with_degenerate_columns),
    "low rank": lambda labels: draw(labels, change=lambda X: X[:, :3] @ X[:3]),
    "float32": lambda labels: draw(labels, change=lambda X: X.astype(np.float32)),
    "sparse": lambda labels: draw(labels, change=lambda X: sparse.csr_matrix(X * (X > 0))),
    "missing in training": lambda labels: draw(labels, change=lambda X: with_cell(X, 0, np.nan)),
    "missing held out": lambda labels: draw(labels, change=lambda X: with_cell(X, -1, np.nan)),
    "infinite held out": lambda labels: draw(labels, change=lambda X: with_cell(X, -1, np.inf)),
    "missing outcome": lambda labels: replace(draw(labels), y_train=np.resize([0, 1, np.nan], 48)),
    "constant outcome": lambda labels: replace(draw(labels), y_train=np.ones(48, dtype=int)),
    "continuous labels": lambda labels: draw(False) if labels else None,
    "four rows": lambda labels: replace(draw(labels, rows=4), y_train=np.array([0, 1, 1, 0])),
}
ORDINARY = frozenset(list(DATA)[: list(DATA).index("zero weights")])
# Iterative solvers cannot be run to a tight tolerance on these in good time.
EXACT_DATA = {
    "mixed units": lambda labels: draw(labels, change=lambda X: X * 10.0 ** np.arange(-3, 5)),
    "far from zero": lambda labels: draw(labels, change=lambda X: X + 1e4),
    "constant columns": lambda labels: draw(
        labels, columns=70, change=lambda X: np.column_stack([X, X[:, :3] * 0 + [0, 0.1, 1e3]])
    ),
    "a column for one row": lambda labels: draw(
        labels, change=lambda X: np.column_stack([X, np.arange(len(X)) == 2])
    ),
    "float32, wide": lambda labels: draw(labels, columns=70, change=np.float32),
    "float32, far from zero": lambda labels: draw(labels, change=lambda X: np.float32(X + 1e4)),
    "float32 outcome": lambda labels: (
        None if labels else replace(draw(False), y_train=np.float32(draw(False).y_train))
    ),
    "booleans": lambda labels: draw(labels, columns=30, change=lambda X: X > 0),
    "mixed frame": lambda labels: draw(labels, change=as_mixed_frame),
    "objects": lambda labels: draw(labels, change=lambda X: X.astype(object)),
    "many blocks": lambda labels: draw(labels, rows=30, columns=4500),
}
# How a model takes or refuses these does not turn on its settings, so its first case suffices.
FORMS = frozenset({"booleans", "mixed frame", "objects", "column-major", "integers", "many blocks"})
FORMS |= {"sparse", "missing in training", "missing held out", "infinite held out"}
FORMS |= {"missing outcome", "continuous labels"}
WEIGHTED = frozenset({"weights", "wide weights"})
WIDE = frozenset({"wide", "wide weights"})
MULTICLASS = frozenset({"multiclass", "text labels"})


@dataclass(frozen=True)
class Case:
    shortcut: str
    estimator: object
    grid: dict
    labels: bool = False  # for steps; a model says for itself whether it takes labels
    may_decline: frozenset = frozenset()  # among the ordinary data
    also_serves: frozenset = frozenset()
    skips: frozenset = frozenset()  # where the plain fits are too slow, or no oracle
    tight: dict = field(default_factory=dict)  # settings of the oracle for a path


def optional(library, name, **settings):
    if importlib.util.find_spec(library) is None:
        return None
    return getattr(importlib.import_module(library), name)(random_state=0, n_jobs=1, **settings)


def coxnet():
    if importlib.util.find_spec("sksurv") is None:
        return None
    kind = importlib.import_module("sksurv.linear_model").CoxnetSurvivalAnalysis
    return kind(n_alphas=8, alpha_min_ratio=0.1)


def logistic(l1_ratio, **settings):
    if LogisticRegression().penalty == "l2":  # before scikit-learn 1.8
        settings["penalty"] = {0: "l2", 1: "l1"}.get(l1_ratio, "elasticnet")
        l1_ratio = l1_ratio if 0 < l1_ratio < 1 else None
    return LogisticRegression(l1_ratio=l1_ratio, random_state=0, **settings)


FEW = {"alpha": [10, 1e-3, 0.5]}
MANY = {"alpha": list(np.logspace(-2, 3, 13))}
NEIGHBOURS = {"n_neighbors": [7, 1, 2, 24], "weights": ["uniform", "distance"]}
SIZES = {"n_estimators": [2, 4, 1]}
ANY_MATRIX = frozenset({"float32", "sparse", "ties", "degenerate columns"})
LARGE = frozenset({"many blocks"})
# These probe arithmetic, which the shortcuts for ensembles and elimination leave to the estimator.
ARITHMETIC = frozenset(EXACT_DATA) | {"very tall", "wide weights", "column-major", "integers"}
ARITHMETIC |= {"twin rows", "low rank", "four rows", "multiclass", "zero weights"}
TREES = {"also_serves": ANY_MATRIX, "skips": ARITHMETIC}
HISTOGRAM = {"min_samples_leaf": 3, "max_features": 0.5, "max_bins": 16, "random_state": 0}
LIGHTGBM = {"min_child_samples": 2, "verbose": -1, "colsample_bytree": 0.7}
TIGHT = {"tol": 1e-11, "max_iter": 100_000}
GAPS = {"missing in training", "missing held out", "float32", "ties"}
# A shortcut, the further data that it must serve, and its steps.
CLEANING = [
    (
        "min-max scaler",
        {"degenerate columns", "float32"},
        preprocessing.MinMaxScaler(),
        preprocessing.MinMaxScaler((-1, 3), clip=True),
    ),
    ("max-abs scaler", {"degenerate columns", "float32"}, preprocessing.MaxAbsScaler()),
    (
        "robust scaler",
        {"degenerate columns", "float32", "many blocks"},
        preprocessing.RobustScaler(),
        preprocessing.RobustScaler(with_centering=False, quantile_range=(10, 80)),
    ),
    (
        "variance threshold",
        {"degenerate columns", "float32"},
        feature_selection.VarianceThreshold(),
        feature_selection.VarianceThreshold(0.9),
    ),
    (
        "simple imputer",
        GAPS,
        impute.SimpleImputer(),
        impute.SimpleImputer(strategy="median", add_indicator=True),
        impute.SimpleImputer(strategy="most_frequent"),
        impute.SimpleImputer(strategy="constant", fill_value=-1),
    ),
    (
        "one-hot encoder",
        GAPS,
        preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    ),
    (
        "ordinal encoder",
        GAPS,
        preprocessing.OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
        ),
    ),
]

CASES = {
    "scaler": Case(
        "standard scaler",
        StandardScaler(),
        {},
        may_decline=WEIGHTED,
        also_serves=frozenset({"degenerate columns", "integers", "objects", "many blocks"}),
    ),
    "scaler, in place, uncentred": Case(
        "standard scaler", StandardScaler(with_mean=False, copy=False), {}, may_decline=WEIGHTED
    ),
    "scaler, unscaled": Case(
        "standard scaler", StandardScaler(with_std=False), {}, may_decline=WEIGHTED
    ),
    "k best": Case(
        "univariate filter",
        SelectKBest(),
        {"k": [3, 1, 7, "all"]},
        labels=True,
        also_serves=ANY_MATRIX | LARGE,
    ),
    "k best, regression": Case(
        "univariate filter", SelectKBest(f_regression), {"k": [1, 3, 8]}, also_serves=ANY_MATRIX
    ),
    "k best, out of range": Case(
        "univariate filter", SelectKBest(), {"k": [0, 13, 99]}, labels=True, may_decline=ORDINARY
    ),
    "k best, chi2": Case(
        "univariate filter",
        SelectKBest(chi2),
        {"k": [1, 3]},
        labels=True,
        may_decline=ORDINARY,
        also_serves=frozenset({"sparse", "integers"}),
    ),
    "percentile": Case(
        "univariate filter",
        SelectPercentile(),
        {"percentile": [50, 20, 92.5, 100]},
        labels=True,
        also_serves=ANY_MATRIX,
    ),
    "elimination": Case(
        "recursive elimination",
        RFE(Ridge(), step=0.4),
        {"n_features_to_select": [5, 1, None, 0.8]},
        **TREES,
    ),
    "elimination, tied importances": Case(
        "recursive elimination",
        RFE(DecisionTreeClassifier(max_depth=1, random_state=0), step=3),
        {"n_features_to_select": [4, 2, 8]},
        labels=True,
        skips=ARITHMETIC | WIDE,
    ),
    "pca": Case(
        "principal components",
        PCA(),
        {"n_components": [3, 1, 8]},
        also_serves=frozenset({"low rank", "degenerate columns"}),
    ),
    "pca, whitened": Case(
        "principal components", PCA(whiten=True, copy=False), {"n_components": [0.8, 2, None]}
    ),
    "pca, randomized": Case(
        "principal components",
        PCA(svd_solver="randomized", n_oversamples=2, random_state=0),
        {"n_components": [3, 1, 7]},
    ),
    # Where it takes the Gram matrix, its outputs are not identical: see test_preprocessing.py.
    "pca, exact solver among the paths": Case(
        "principal components by Gram matrix",
        PCA(),
        {"n_components": [3, 1]},
        skips=LARGE,
    ),
    **{
        f"{shortcut}, {number}": Case(
            shortcut,
            step,
            {},
            also_serves=frozenset(served),
            skips=frozenset() if served >= LARGE else LARGE,  # no other works in blocks
        )
        for shortcut, served, *steps in CLEANING
        for number, step in enumerate(steps)
    },
    "ridge": Case("ridge", Ridge(), MANY, also_serves=LARGE | {"far from zero", "zero weights"}),
    "ridge, no intercept": Case("ridge", Ridge(fit_intercept=False, solver="svd"), FEW),
    "ridge, next to no penalty": Case("ridge", Ridge(), {"alpha": [1e-12, 1e-9]}),
    "ridge, many small penalties": Case("ridge", Ridge(), {"alpha": list(np.logspace(-13, -3, 6))}),
    "ridge classifier": Case("ridge classifier", RidgeClassifier(), FEW, also_serves=LARGE),
    "ridge classifier, balanced": Case(
        "ridge classifier", RidgeClassifier(class_weight="balanced"), FEW
    ),
    "ridge classifier, class weights": Case(
        "ridge classifier",
        RidgeClassifier(class_weight={1: 3}),
        FEW,
        may_decline=frozenset({"text labels"}),
    ),
    "kernel ridge, linear": Case("kernel ridge", KernelRidge(), FEW),
    "kernel ridge, rbf": Case("kernel ridge", KernelRidge(kernel="rbf"), FEW),
    "kernel ridge, poly": Case("kernel ridge", KernelRidge(kernel="poly", degree=2), FEW),
    "pls": Case("partial least squares", PLSRegression(), {"n_components": [3, 1, 8, 5]}),
    "pls, unscaled": Case(
        "partial least squares", PLSRegression(scale=False, copy=False), {"n_components": [2, 4]}
    ),
    "neighbours": Case("nearest neighbours", KNeighborsClassifier(), NEIGHBOURS),
    "neighbours, manhattan": Case(
        "nearest neighbours", KNeighborsClassifier(p=1), {"n_neighbors": [4, 3]}
    ),
    "neighbours, regression": Case("nearest neighbours", KNeighborsRegressor(), NEIGHBOURS),
    "svc": Case(
        "support vector machine",
        SVC(class_weight="balanced"),
        {"C": [0.1, 30], "gamma": ["scale", "auto", 3.0]},
        also_serves=LARGE | {"ties", "twin rows"},
    ),
    "svc, probabilities": Case(
        "support vector machine",
        SVC(probability=True, random_state=0, decision_function_shape="ovo"),
        {"C": [0.1, 30]},
    ),
    "svc, poly": Case(
        "support vector machine",
        SVC(kernel="poly", coef0=1, break_ties=True, max_iter=5000),
        {"degree": [2, 5]},
    ),
    "svr": Case("support vector machine", SVR(), {"C": [1, 30], "epsilon": [0.01, 0.5]}),
    "svr, linear": Case(
        "support vector machine", SVR(kernel="linear", max_iter=5000), {"C": [0.1, 1]}
    ),
    "random forest": Case(
        "forest sizes", ensemble.RandomForestClassifier(random_state=0), SIZES, **TREES
    ),
    "extra trees": Case(
        "forest sizes", ensemble.ExtraTreesRegressor(random_state=0), SIZES, **TREES
    ),
    "boosting": Case(
        "boosting stages",
        ensemble.GradientBoostingClassifier(subsample=0.7, max_features=2, random_state=0),
        SIZES,
        **TREES,
    ),
    "boosting, regression": Case(
        "boosting stages", ensemble.GradientBoostingRegressor(random_state=0), SIZES, **TREES
    ),
    "histogram boosting": Case(
        "histogram boosting stages",
        ensemble.HistGradientBoostingClassifier(**HISTOGRAM),
        {"max_iter": [3, 1]},
        skips=ARITHMETIC | WIDE,
    ),
    "histogram boosting, regression": Case(
        "histogram boosting stages",
        ensemble.HistGradientBoostingRegressor(**HISTOGRAM),
        {"max_iter": [3, 1]},
        skips=ARITHMETIC | WIDE,
    ),
    "lightgbm": Case(
        "LightGBM rounds",
        optional("lightgbm", "LGBMClassifier", **LIGHTGBM),
        SIZES,
        skips=ARITHMETIC,
    ),
    "lightgbm, idle rounds": Case(
        "LightGBM rounds",
        optional("lightgbm", "LGBMRegressor", **LIGHTGBM | {"colsample_bytree": 0.1}),
        {"n_estimators": [3, 12], "min_split_gain": [20]},
        may_decline=ORDINARY,
        skips=ARITHMETIC,
    ),
    "xgboost": Case(
        "XGBoost rounds",
        optional("xgboost", "XGBClassifier", subsample=0.7, colsample_bytree=0.5),
        {"n_estimators": [3, 1]},
        may_decline=frozenset({"text labels"}),
        skips=ARITHMETIC,
    ),
    "xgboost, regression": Case(
        "XGBoost rounds",
        optional("xgboost", "XGBRegressor"),
        {"n_estimators": [3, 1]},
        skips=ARITHMETIC,
    ),
    "lbfgs": Case(
        "logistic regression",
        LogisticRegression(),
        {"C": [1, 0.01, 1e4]},
        also_serves=frozenset({"mixed units", "far from zero", "ties", "integers", "zero weights"}),
    ),
    "lbfgs, balanced, no intercept, unconverged": Case(
        "logistic regression",
        LogisticRegression(fit_intercept=False, max_iter=3, class_weight="balanced"),
        {"C": [10]},
    ),
    "liblinear": Case(
        "logistic regression by liblinear",
        logistic(1, solver="liblinear", class_weight="balanced", max_iter=10),
        {"C": [3, 0.01]},
        may_decline=MULTICLASS,
        also_serves=frozenset({"mixed units", "ties", "integers", "zero weights"}),
    ),
    "linear svc": Case(
        "linear SVC",
        LinearSVC(random_state=0, intercept_scaling=3, max_iter=30),
        {"C": [3, 0.01]},
        also_serves=frozenset({"mixed units", "ties", "integers", "zero weights"}),
    ),
    "svr, standardised target": Case(
        "SVM kernel, standardised target",
        TransformedTargetRegressor(SVR(), transformer=StandardScaler()),
        {"regressor__C": [0.3, 3]},
    ),
    "lasso, standardised target": Case(
        "lasso path, standardised target",
        TransformedTargetRegressor(Lasso(), transformer=StandardScaler()),
        {"regressor__alpha": [0.03, 0.2]},
        tight={f"regressor__{name}": value for name, value in TIGHT.items()},
    ),
    "factored, standardised target": Case(
        "elastic-net linear path, standardised target",
        TransformedTargetRegressor(
            ElasticNetLinear(penalty_factor={0: 0}), transformer=StandardScaler()
        ),
        {"regressor__alpha": [0.03, 0.2]},
        tight={"regressor__tol": 1e-10},
    ),
    "factored": Case(
        "elastic-net linear path",
        ElasticNetLinear(penalty_factor={0: 0}),
        {"alpha": [0.05, 0.3], "l1_ratio": [0.0, 0.8]},
        tight={"tol": 1e-10},
    ),
    "lasso": Case("lasso path", Lasso(), {"alpha": [0.05, 5, 0.3]}, tight=TIGHT),
    "elastic net": Case(
        "lasso path", ElasticNet(), {"alpha": [0.05, 0.3], "l1_ratio": [0.2, 0.8]}, tight=TIGHT
    ),
    "logistic": Case(
        "logistic path", logistic(0), {"C": [1, 0.01, 0.1]}, tight=TIGHT | {"solver": "newton-cg"}
    ),
    "logistic, balanced": Case(
        "logistic path",
        logistic(0, class_weight="balanced"),
        {"C": [1]},
        may_decline=WEIGHTED,
        tight=TIGHT | {"solver": "newton-cg"},
    ),
    "logistic, l1": Case(
        "logistic path",
        logistic(1, solver="liblinear"),
        {"C": [1, 0.2]},
        may_decline=MULTICLASS,
        tight={"tol": 1e-8, "max_iter": 1000},
    ),
    "logistic, elastic net": Case(
        "logistic path",
        logistic(0.5, solver="saga"),
        {"C": [0.5, 0.2]},
        # saga is too slow on wide or large values, and stops at once if all coefficients are zero.
        skips=frozenset({"integers", "degenerate columns", "four rows"}) | WIDE,
        tight={"tol": 1e-8, "max_iter": 20_000},
    ),
    "linear svc, path": Case(
        "linear SVC path",
        LinearSVC(class_weight="balanced", dual=False),
        {"C": [1, 0.01]},
        tight={"tol": 1e-10},
        skips=frozenset(DATA),  # it has no probabilities. See test_svc_path.py.
    ),
    "pls for classes": Case(
        "partial least squares for classes",
        PLSClassifier(),
        {"n_components": [5, 1]},
    ),
    # These data have no censored times. See test_coxnet_path.py.
    "coxnet": Case("Cox elastic-net path", coxnet(), {}, skips=frozenset(DATA | EXACT_DATA)),
    "elastic-net logistic": Case(
        "elastic-net logistic path",
        ElasticNetLogistic(),
        {"alpha": [0.02, 0.1], "l1_ratio": [0.3, 0.9]},
        tight={"tol": 1e-9, "max_iter": 1000},
    ),
}
