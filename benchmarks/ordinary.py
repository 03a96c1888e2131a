"""Pipelines and inputs as people commonly write them, at both levels of shortcuts."""

from dataclasses import replace
from statistics import geometric_mean

import numpy as np
import pandas as pd
from sklearn import ensemble, preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

from benchmarks.speed import agreement, ours, theirs
from benchmarks.timing import header, row, timed
from benchmarks.workloads import Workload, scaled


def frame(n_rows, n_columns, n_classes=2):
    X, y = make_classification(
        n_rows, n_columns, n_informative=10, n_classes=n_classes, random_state=0
    )
    return pd.DataFrame(X).add_prefix("x"), y


def genes(n_columns=2_000, dtype=float, n_classes=2):
    X, y = frame(80, 2_000, n_classes)
    return X.to_numpy(dtype)[:, :n_columns], y


def records(n_rows=300):
    return tuple(part[:n_rows] for part in frame(300, 40))


def records_with_gaps_and_text():
    X, y = records()
    gaps = np.random.default_rng(0).random(X.shape) < 0.05
    return X.mask(gaps).assign(site=np.resize(list("abcd"), len(X))), y


def behind(model, **steps):
    return Pipeline([*steps.items(), ("model", model)])


def names(start, stop):
    return [f"x{number}" for number in range(start, stop)]


def workload(name, data, estimator, params, targets, scoring="roc_auc"):
    return Workload(name, data, estimator, params, scoring, targets, inner_seed=0)


Scaler = preprocessing.StandardScaler
RIDGES, CS = {"model__alpha": np.logspace(0, 5, 20)}, {"model__C": np.logspace(-3, 2, 10)}
BOOSTS = {"model__max_depth": [2, 4], "model__learning_rate": [0.03, 0.1, 0.3]}
FORCED = [
    ("genes", make_pipeline(Scaler(), SelectKBest()), names(3, 2_000)),
    ("kept", Scaler(), names(0, 3)),
]
MIXED = [
    ("numbers", make_pipeline(SimpleImputer(), Scaler()), names(0, 40)),
    ("text", preprocessing.OneHotEncoder(), ["site"]),
]
SPARSE = LogisticRegression(solver="liblinear", l1_ratio=1, class_weight="balanced", random_state=0)
ORDINARY = [
    workload(
        "float32", lambda: genes(dtype="float32"), scaled(RidgeClassifier()), RIDGES, (30, 30)
    ),
    workload(
        "pandas-output",
        lambda: frame(80, 2_000),
        scaled(RidgeClassifier()).set_output(transform="pandas"),
        RIDGES,
        (50, 50),
    ),
    workload(
        "filter-in-a-branch",
        lambda: frame(80, 2_000),
        behind(LogisticRegression(), columns=ColumnTransformer(FORCED)),
        {"columns__genes__selectkbest__k": [10, 30, 100, 300], "model__C": [0.01, 0.1, 1, 10]},
        (25, 30),
    ),
    workload(
        "mixed-columns",
        records_with_gaps_and_text,
        behind(LogisticRegression(class_weight="balanced"), columns=ColumnTransformer(MIXED)),
        CS,
        (8, 15),
    ),
    workload(
        "multiclass",
        lambda: genes(n_classes=4),
        scaled(LogisticRegression()),
        CS,
        (2.5, 15),
        "neg_log_loss",
    ),
    workload(
        "liblinear",
        genes,
        behind(SPARSE, varying=VarianceThreshold(), scale=preprocessing.MinMaxScaler()),
        CS,
        (2.5, 15),
    ),
    workload(
        "linear-svc",
        lambda: genes(500),
        behind(LinearSVC(random_state=0), scale=preprocessing.RobustScaler()),
        CS,
        (10, 15),
    ),
    workload(
        "default-pca",
        genes,
        scaled(LogisticRegression(), axes=PCA(random_state=0)),
        {"axes__n_components": [5, 10, 20, 40], "model__C": [0.01, 0.1, 1]},
        (5, 15),
    ),
    workload(
        "forest",
        lambda: records(150),
        behind(ensemble.RandomForestClassifier(random_state=0)),
        {"model__max_features": ["sqrt", 0.3], "model__min_samples_leaf": [1, 5]},
        (4, 4),
    ),
    workload(
        "histogram-boosting",
        records,
        behind(ensemble.HistGradientBoostingClassifier(max_iter=50)),
        BOOSTS,
        (1.4, 1.4),
    ),
    workload(
        "xgboost", records, behind(XGBClassifier(n_estimators=50, n_jobs=1)), BOOSTS, (1.4, 1.4)
    ),
]
SHARING = ORDINARY[-3:]


def main(workloads):
    header("workload", "scikit-learn, s", "exact, s", "times faster", "all, s", "times faster",
           "targets", "exact: apart; same winner", "all", "shared folds, times again")  # fmt: skip
    means = map(geometric_mean, zip(*map(measure, workloads), strict=True))
    row("geometric mean", "", *(cell for mean in means for cell in ("", f"{mean:.1f}")), "6, 11")


def measure(workload):
    X, y = workload.data()
    slow, reference = timed(lambda: theirs(workload, X, y, workload.estimator, workload.params))
    seconds, agreements = [], []
    for own in (replace(workload, shortcuts=level) for level in ("exact", "all")):
        if workload not in SHARING:
            ours(own, X, y)  # loads compiled code, once a process
        fast, result = timed(lambda own=own: ours(own, X, y))
        seconds.append(fast)
        agreements.append(agreement(own, X, y, result, reference))
    shared = ""
    if workload in SHARING:
        shared = f"{seconds[0] / timed(lambda: ours(workload, X, y, 'shared'))[0]:.1f}"
    cells = (cell for fast in seconds for cell in (f"{fast:.3f}", f"{slow / fast:.1f}"))
    row(
        workload.name,
        f"{slow:.2f}",
        *cells,
        ", ".join(map(str, workload.target)),
        *agreements,
        shared,
    )
    return [slow / fast for fast in seconds]
