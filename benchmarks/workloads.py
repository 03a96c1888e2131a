"""The searches that are timed, each as a scikit-learn user would write it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn import datasets
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Lasso, LassoCV, LogisticRegression, LogisticRegressionCV, Ridge
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

MSE = "neg_mean_squared_error"


def regression(n, p):
    """Ten real effects, and noise of a third of the variance."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n, p))
    return X, X[:, :10].sum(axis=1) / np.sqrt(15) + random.normal(0, np.sqrt(1 / 3), n)


def classification(n, p):
    """Two even classes that differ by one standard deviation in twenty columns."""
    y = np.arange(n) % 2
    X = np.random.default_rng(0).normal(size=(n, p))
    X[:, :20] += y[:, None]
    return X, y


def expression(n=79, p=12_625):
    """Like a microarray study: genes in correlated modules, and a few that tell classes apart."""
    random, y = np.random.default_rng(0), (np.arange(n) % 79 < 37).astype(int)
    loadings = random.normal(size=(15, p)) * (random.random((15, p)) < 0.25)
    X = 0.6 * random.normal(size=(n, 15)) @ loadings + random.normal(size=(n, p))
    X[:, :150] += y[:, None] * random.normal(0, 1, 150)
    return X + 6, y


def spectra(n=60, p=401):
    """Mixtures of 25 smooth peaks."""
    random, axis = np.random.default_rng(0), np.linspace(0, 1, p)
    peaks = np.exp(-(((axis - random.random((25, 1))) / 0.05) ** 2))
    amounts = random.random((n, 25))
    return amounts @ peaks + random.normal(0, 0.01, (n, p)), amounts[:, :3].sum(axis=1)


def jittered_digits():
    X, y = datasets.load_digits(return_X_y=True)
    return X + np.random.default_rng(0).normal(0, 0.01, X.shape), y


def cancer():
    return datasets.load_breast_cancer(return_X_y=True)


def scaled(model, **before):
    return Pipeline([("scale", StandardScaler()), *before.items(), ("model", model)])


@dataclass(frozen=True, eq=False)
class Workload:
    name: str
    data: Callable
    estimator: object
    params: dict
    scoring: str
    target: float | tuple
    shortcuts: str = "exact"
    # scikit-learn's own path estimator, from the inner folds, with the grid that is left over.
    # It sits behind the scaler, so its inner folds leak: it is timed, and not compared.
    built_in: Callable | None = None
    cached: bool = False  # also time Pipeline(memory=)
    inner_seed: int = 1

    def folds(self, seed):
        kind = KFold if self.scoring == MSE else StratifiedKFold
        return kind(5, shuffle=True, random_state=seed)


ALPHAS = {"model__alpha": np.logspace(-2, 5, 50)}
CS = np.logspace(-3, 2, 8)
KS = {"filter__k": [10, 20, 50, 100, 200, 500]}
PENALTIES = np.geomspace(0.5, 0.005, 30)


def filter_logistic(name, target, **options):
    estimator = scaled(LogisticRegression(), filter=SelectKBest())
    params = KS | {"model__C": CS}
    return Workload(
        name, lambda: classification(100, 10_000), estimator, params, "roc_auc", target, **options
    )


def logistic_cv(folds):
    return scaled(
        LogisticRegressionCV(Cs=CS, cv=folds, scoring="roc_auc"), filter=SelectKBest()
    ), KS


WORKLOADS = [
    Workload(
        "ridge-wide", lambda: regression(200, 5_000), scaled(Ridge()), ALPHAS, MSE, 70, cached=True
    ),
    Workload("ridge-tall", lambda: regression(10_000, 100), scaled(Ridge()), ALPHAS, MSE, 60),
    filter_logistic("filter-logistic", 14, cached=True),
    filter_logistic("filter-logistic-all", 50, shortcuts="all", built_in=logistic_cv),
    Workload(
        "knn",
        jittered_digits,
        scaled(KNeighborsClassifier()),
        {"model__n_neighbors": range(1, 31), "model__weights": ["uniform", "distance"]},
        "accuracy",
        55,
    ),
    Workload(
        "svc",
        lambda: classification(200, 2_000),
        scaled(SVC()),
        {"model__C": np.logspace(-2, 3, 6), "model__gamma": np.logspace(-6, -1, 6)},
        "roc_auc",
        12,
    ),
    Workload(
        "lasso",
        lambda: regression(100, 2_000),
        scaled(Lasso()),
        {"model__alpha": PENALTIES},
        MSE,
        18,
        shortcuts="all",
        built_in=lambda folds: (scaled(LassoCV(alphas=PENALTIES, cv=folds)), None),
    ),
    Workload("pls", spectra, PLSRegression(), {"n_components": range(1, 21)}, MSE, 10),
    Workload(
        "boosting",
        lambda: datasets.load_diabetes(return_X_y=True),
        GradientBoostingRegressor(random_state=0),
        {"max_depth": [2, 3], "n_estimators": range(20, 201, 20)},
        MSE,
        4,
    ),
    Workload(
        "forest-sizes",
        cancer,
        RandomForestClassifier(random_state=0),
        {"max_features": ["sqrt", 0.3], "n_estimators": [25, 50, 100, 200]},
        "roc_auc",
        1.7,
    ),
    Workload(
        "tree",
        cancer,
        scaled(DecisionTreeClassifier(random_state=0)),
        {"model__max_depth": [1, 2, 3, 5, 8], "model__min_samples_leaf": [1, 5, 10, 20]},
        "roc_auc",
        2.3,
    ),
    Workload("iris", lambda: datasets.load_iris(return_X_y=True), SVC(), {"C": [1]}, "accuracy", 1),
]
