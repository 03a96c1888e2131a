"""One small result of every kind, each made once."""

import html
import re
from functools import cache
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform
from sklearn.linear_model import LassoCV, Ridge, RidgeClassifier
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import ShuffleSplit, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import nestfold as nf
from nestfold.report.contents import contents_of

MARKUP = "<img src=x onerror=alert(1)>&amp;"
LABELS = ["_$a^$", "=再発"]
ALPHAS = {"alpha": [0.1, 10.0, 1000.0]}
SMOOTHINGS = {"var_smoothing": [1e-9, 0.1, 10.0]}


def page_of(result):
    """With blank figures. Laying them out is slow, so that is left to a few tests."""
    from nestfold.report.page import charts_of, render_page  # which loads matplotlib

    contents = contents_of(result)
    return render_page(contents, {one.name: "<svg></svg>" for one in charts_of(contents.sections)})


def page_words(result):
    body = page_of(result).partition("<body>")[2]
    return html.unescape(" ".join(re.sub("<.*?>", " ", body).split()))


def methods_of(result):
    return " ".join(text for _, text in contents_of(result).methods)


def numbers(n=90, width=4, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, width))
    return X, X[:, 0] + X[:, 1] + random.normal(size=n)


def classes(n=90, count=2):
    X, y = numbers(n)
    return X, pd.qcut(y, count, labels=False)


def run(candidates, metric, data, procedure=(), **options):
    procedure = nf.Procedure(candidates, metric=metric, **{"inner": 2, **dict(procedure)})
    return stored(procedure, *data, **options)


def stored(procedure, X, y, **options):
    """A result as `load` gives it, because a report must need nothing else."""
    with TemporaryDirectory() as folder:
        nf.evaluate(procedure, X, y, **{"outer": 3, **options}, run_dir=f"{folder}/run")
        return nf.load(f"{folder}/run")


def bayes(**options):
    return nf.grid(GaussianNB(), SMOOTHINGS, **options)


def ridge():
    return nf.grid(Ridge(), ALPHAS)


def survival():
    X, risk = numbers()
    y = np.empty(90, dtype=[("event", bool), ("time", float)])
    y["event"], y["time"] = np.arange(90) % 4 > 0, np.ceil(20 * np.exp(-risk / 2))
    cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis()
    return nf.grid(cox, {"alpha": [0.1, 10.0]}), X, y


def _survival(metric, **procedure):
    family, X, y = survival()
    return run(family, metric, (X, y), procedure)


def _odd_text():
    X, y = classes()
    X = pd.DataFrame(X, columns=[MARKUP, "_$x$", "身長", "w" * 300])
    X["@id"] = np.arange(90)
    return run(
        {f"_{MARKUP}$": nf.grid(RidgeClassifier(), ALPHAS), "$\\frac$": bayes()},
        "roc_auc",
        (X, pd.Series(np.array(LABELS)[y], name=MARKUP)),
        groups=pd.Series(np.resize(["_a", "$b^$", "東京", MARKUP, "w" * 300], 90), name="$s" * 50),
        extras={"importance": {"shuffles": 1}},
    )


def _optuna():
    pytest.importorskip("optuna")
    return run(
        nf.optuna_search(Ridge(), {"alpha": loguniform(0.01, 100)}, trials=5), "r2", numbers()
    )


def _worst_error(y_true, y_pred):
    return np.abs(y_true - y_pred).max()


def _scorer(model, X, y):
    return -mean_absolute_error(y, model.predict(X))


DAYS = pd.Series(pd.date_range("2020-01-01", periods=45).repeat(2), name="day")
WEIGHTS = np.resize([0.0, 1, 2, 0.5], 90)
PATIENTS = pd.Series(np.arange(90) // 3, name="patient")

KINDS = {
    "binary": lambda: run(bayes(), "roc_auc", classes(), repeats=2, also=["accuracy"]),
    "every question": lambda: run(
        {"bayes": bayes(), "near": KNeighborsClassifier(15)},
        "roc_auc",
        classes(),
        groups=np.arange(90) % 3,
        interval="jackknife",
        against={MARKUP: [0]},
        by={"_$a": np.resize(LABELS, 90)},
        risk_thresholds=[0.3],
        also=["f1"],
        extras={"families": {}, "centres": {}, "learning_curve": {"sizes": 2}},
    ),
    "multiclass": lambda: run(bayes(), "log_loss", classes(count=3)),
    "many classes": lambda: run(GaussianNB(), "accuracy", classes(300, 25)),
    "multiclass without probabilities": lambda: run(
        RidgeClassifier(), "accuracy", classes(count=3)
    ),
    "regression": lambda: run(ridge(), "mse", numbers(), extras=["gap_split"]),
    "survival": lambda: _survival("c_index"),
    "survival curves": lambda: _survival("integrated_brier_score"),
    "horizon": lambda: _survival("c_index", horizon=20),
    "time": lambda: run(ridge(), "mae", numbers(), time=DAYS),
    "time zone": lambda: run(bayes(), "accuracy", classes(), time=DAYS.dt.tz_localize("UTC")),
    "row order": lambda: run(ridge(), "mae", numbers(), outer=TimeSeriesSplit(3)),
    "subsamples": lambda: run(ridge(), "r2", numbers(), outer=ShuffleSplit(1, test_size=0.3)),
    "leave one out": lambda: run(
        GaussianNB(), "roc_auc", classes(24), {"aggregate": "pooled"}, outer="loo"
    ),
    "many candidates": lambda: run(
        nf.grid(Ridge(), {"alpha": np.logspace(-3, 3, 1000)}), "mse", numbers()
    ),
    "random": lambda: run(
        nf.random_search(Ridge(), {"alpha": loguniform(0.01, 100)}, trials=15), "rmse", numbers()
    ),
    "optuna": _optuna,
    "black box": lambda: stored(LassoCV(cv=2), *numbers(), metric="mae"),
    "custom metric": lambda: run(
        ridge(), make_scorer(_worst_error, greater_is_better=False), numbers()
    ),
    "scorer": lambda: run(ridge(), _scorer, numbers(), groups=PATIENTS),
    "weights": lambda: run(bayes(), "roc_auc", classes(), {"positive": 0}, sample_weight=WEIGHTS),
    "decision scores": lambda: run(RidgeClassifier(), "roc_auc", classes(), {"positive": 0}),
    "thresholds": lambda: run(bayes(thresholds=[0.3, 0.5], calibrate="sigmoid"), "f1", classes()),
    "per group": lambda: run(
        bayes(),
        "accuracy",
        (np.repeat(classes(30)[0], 3, axis=0), np.repeat(classes(30)[1], 3)),
        {"per_group": True},
        groups=PATIENTS,
    ),
    "failures": lambda: run(
        {"near": nf.grid(KNeighborsClassifier(), {"n_neighbors": [3, 500]}), "bayes": GaussianNB()},
        "accuracy",
        classes(),
    ),
    "one standard error": lambda: run(
        {
            "ridge": nf.grid(Ridge(), ALPHAS, simpler={"alpha": "high"}, columns=[0, 1]),
            "near": nf.grid(
                KNeighborsRegressor(),
                {"n_neighbors": [3, 9], "weights": ["uniform", "distance"]},
                simpler={"n_neighbors": "high", "weights": ["uniform", "distance"]},
            ),
        },
        "mse",
        numbers(),
        {"rule": "one_se"},
    ),
    "odd text": _odd_text,
}


@cache
def result_of(kind):
    return KINDS[kind]()
