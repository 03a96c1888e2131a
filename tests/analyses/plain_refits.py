"""Small data sets and hand-written loops for the tests of stability and calibration."""

from collections import Counter
from functools import lru_cache

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import KFold

import nestfold as nf

OUTER = KFold(3, shuffle=True, random_state=0)
NAMES = list("hgfedcba")  # out of order, so that sorting by name would show

stability = lru_cache(maxsize=1)(nf.stability)


def table(n=90, seed=0):
    """Eight named columns, and an outcome that rises with h and e and falls with g."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n, len(NAMES))), columns=NAMES)
    return X, (2 * X["h"] - 1.5 * X["g"] + 0.6 * X["e"]).to_numpy() + random.normal(size=n)


def run(candidates, X, y, metric, *, options=(), **arguments):
    procedure = nf.Procedure(candidates, metric=metric, **{"inner": 2, **dict(options)})
    return nf.evaluate(procedure, X, y, **{"outer": OUTER, **arguments})


def refits(estimator, X, y):
    for train, _ in OUTER.split(X):
        yield clone(estimator).fit(X.iloc[train] if hasattr(X, "iloc") else X[train], y[train])


def counts(result, column="selected"):
    features = stability(result).features
    return +Counter(dict(zip(features["feature"], features[column], strict=True)))


def words(thing):
    return " ".join(str(thing).split())
