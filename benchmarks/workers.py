"""Two workers against one, with the start of the pool included, and a permutation test."""

from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline

import nestfold as nf
from benchmarks import workloads
from benchmarks.timing import header, row, timed


def compare(name, procedure, X, y):
    (one, first), (two, second) = (
        timed(lambda n=n: nf.evaluate(procedure, X, y, n_jobs=n, progress=False)) for n in (1, 2)
    )
    if not first.folds.equals(second.folds):
        raise SystemExit(f"{name}: two workers changed the result")
    row(name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}")


def main():
    header("run", "one worker, s", "two workers, s", "times faster")
    ridge = nf.grid(workloads.scaled(Ridge()), workloads.ALPHAS)
    compare("ridge-wide", nf.Procedure(ridge, metric="mse"), *workloads.regression(200, 5_000))
    forest = nf.grid(
        RandomForestClassifier(250), {"max_features": [3, 6], "max_depth": [3, 6, None]}
    )
    compare("six forests of 250 trees", nf.Procedure(forest, metric="roc_auc"), *workloads.cancer())


def permutations():
    X, y = workloads.classification(38, 3_051)[0], (np.arange(38) < 11).astype(int)
    params = {
        "selectkbest__k": [10, 50, 200, 1000],
        "ridgeclassifier__alpha": np.logspace(-1, 4, 10),
    }
    family = nf.grid(make_pipeline(SelectKBest(), RidgeClassifier()), params)
    procedure = nf.Procedure(family, metric="roc_auc")
    seconds, _ = timed(
        lambda: nf.permutation_test(procedure, X, y, n_jobs=2, progress=False), most=1
    )
    print(f"\n999 permutations of 40 candidates in 5 x 5 folds, two workers: {seconds:.1f} s")


def on_fixed_folds():
    header(
        "scaler and ridge, 50 penalties, 200 x 5,000",
        "one evaluation, s",
        "with 999 permutations, s",
        "evaluations",
    )
    for name, model, (X, y), metric, inner in [
        ("numbers", Ridge(), workloads.regression(200, 5_000), "mse", None),
        (
            "classes, shared folds",
            RidgeClassifier(),
            workloads.classification(200, 5_000),
            "roc_auc",
            "shared",
        ),
    ]:
        procedure = nf.Procedure(
            nf.grid(workloads.scaled(model), workloads.ALPHAS), metric=metric, inner=inner
        )
        one, many = (
            timed(partial(call, procedure, X, y, progress=False))[0]
            for call in (nf.evaluate, nf.permutation_test)
        )
        row(name, f"{one:.2f}", f"{many:.2f}", f"{many / one:.1f}")
