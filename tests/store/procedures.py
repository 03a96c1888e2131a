"""Procedures of every kind. As a script, this evaluates them all into the folder it is given."""

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import nestfold as nf

RANDOM = np.random.RandomState(0)
X = pd.DataFrame(RANDOM.normal(size=(60, 4)), columns=["age", "dose", "mass", "pulse"])
Y = X["age"].to_numpy() + RANDOM.normal(size=60)
SICK = Y > 0.3
WANTED = {"age", "dose", "mass"}


def tuned(family, metric):
    return nf.Procedure(family, metric=metric, inner=2)


def random_search():
    return tuned(nf.random_search(Ridge(), {"alpha": stats.loguniform(0.1, 99)}, trials=3), "r2"), Y


def optuna():
    def space(trial):
        return {"alpha": trial.suggest_float("alpha", 0.1, 99, log=True)}

    # Twelve, since the first ten trials do not depend on the scores before them.
    return tuned(nf.optuna_search(Ridge(), space, trials=12), "mse"), Y


def lightgbm():
    booster = import_module("lightgbm").LGBMClassifier(n_estimators=5, min_child_samples=2)
    booster.set_params(verbose=-1, subsample=0.7, subsample_freq=1)
    return tuned(nf.grid(booster, {"num_leaves": [2, 4]}), "log_loss"), SICK


def imblearn():
    sampler = import_module("imblearn.over_sampling").SMOTE(k_neighbors=2)
    pipeline = import_module("imblearn.pipeline").make_pipeline(sampler, LogisticRegression())
    return tuned(nf.grid(pipeline, {"logisticregression__C": [0.1, 1]}), "roc_auc"), SICK


def thresholds():
    return tuned(nf.grid(LogisticRegression(), thresholds=[0.3, 0.5]), "balanced_accuracy"), SICK


def sksurv():
    cox = import_module("sksurv.linear_model").CoxPHSurvivalAnalysis()
    y = np.rec.fromarrays([np.arange(60) % 4 > 0, np.exp(-Y)], names="dead,days")
    return tuned(nf.grid(cox, {"alpha": [0.1, 9]}), "c_index"), np.array(y)


def own_code():
    def pick(table):
        return table[[name for name in table if name in WANTED and name not in {"a", "b", "c"}]]

    pipeline = make_pipeline(FunctionTransformer(), Ridge())
    params = {"functiontransformer__func": [pick, np.tanh, lambda table: table**2]}
    scorer = make_scorer(lambda y, guess: np.abs(y - guess).max(), greater_is_better=False)
    return GridSearchCV(pipeline, params, scoring=scorer, cv=KFold(2, shuffle=True)), Y


ALWAYS = (random_search, thresholds, own_code)
OPTIONAL = (optuna, lightgbm, imblearn, sksurv)  # each named for its package


def available():
    cases = [*ALWAYS, *(case for case in OPTIONAL if find_spec(case.__name__))]
    return {case.__name__: case for case in cases}


def evaluate(name, folder):
    procedure, y = available()[name]()
    return nf.evaluate(procedure, X, y, outer=2, run_dir=folder)


if __name__ == "__main__":
    for name in available():
        evaluate(name, Path(sys.argv[1], name, "run"))
