"""Small data sets, spies and oracles for the tests of the core."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LogisticRegression, Ridge

import nestfold as nf


def classification(n=60, p=6, classes=2, seed=0, **options):
    return make_classification(
        n, p, n_informative=4, n_redundant=0, n_classes=classes, random_state=seed, **options
    )


def regression(n=60, p=6, seed=0):
    X, y = make_regression(n, p, n_informative=min(p, 4), noise=40, random_state=seed)
    return X, y / 50


def ridge(metric="mean_squared_error", **options):
    return nf.Procedure(nf.grid(Ridge(), {"alpha": [0.1, 10, 100]}), metric=metric, **options)


def logistic(metric="roc_auc", **options):
    return nf.Procedure(nf.grid(LogisticRegression(), {"C": [0.01, 1]}), metric=metric, **options)


def numbered(X):
    """X with each row's number in its first column, for spies to read."""
    return np.column_stack([np.arange(len(X)), X])


class Spy(TransformerMixin, BaseEstimator):
    """Records the numbered rows of each fit, and the other rows that then pass through it."""

    seen: ClassVar[list] = []

    def fit(self, X, y=None):
        self.rows_ = np.asarray(X)[:, 0].astype(int)
        return self

    def fit_transform(self, X, y=None):
        self.fit(X)
        return np.asarray(X)[:, 1:]

    def transform(self, X):
        Spy.seen.append((self.rows_, np.asarray(X)[:, 0].astype(int)))
        return np.asarray(X)[:, 1:]


def spied(run):
    """The (training rows, held-out rows) of every split that `run` makes a Spy see."""
    Spy.seen = []
    run()
    assert Spy.seen
    return Spy.seen


class Lookup(RegressorMixin, BaseEstimator):
    """Predicts one column of X."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.fitted_ = True
        return self

    def predict(self, X):
        return np.asarray(X)[:, self.column]


class Fussy(Ridge):
    """A ridge that fails on a given number of rows, or whenever it trains on a given row."""

    def __init__(self, alpha=1.0, on_size=None, on_row=None):
        super().__init__(alpha=alpha)
        self.on_size, self.on_row = on_size, on_row

    def fit(self, X, y):
        if len(X) == self.on_size or self.on_row in X[:, 0]:
            raise RuntimeError("cannot fit these rows")
        return super().fit(X, y)


def note(result, code):
    [message] = result.notes.query("code == @code")["message"]
    return message


def assert_same_tables(one, other):
    assert one.table_names == other.table_names
    for name in one.table_names:
        pd.testing.assert_frame_equal(one.table(name), other.table(name), check_exact=True)


def assert_fold_ignores_its_outcomes(procedure, X, y, changed, outer, **structure):
    """`changed` differs from y only in the test rows of the first split of `outer`."""
    before, after = (nf.evaluate(procedure, X, t, outer=outer, **structure) for t in (y, changed))
    for name in ("inner_scores", "inner_fold_scores", "predictions"):
        one, other = (
            r.table(name)
            .query("fold == 0 and repeat == 0")
            .drop(columns=["y_true", "event", "row_score"], errors="ignore")
            for r in (before, after)
        )
        assert len(one)
        pd.testing.assert_frame_equal(one, other, check_exact=True)
    assert before.folds["selected"][0] == after.folds["selected"][0]
    assert before.folds["outer_score"][0] != after.folds["outer_score"][0]


def plain_nested_loop(X, y, settings, fit, score, outer, inner):
    """Per outer split: every setting's mean inner score, and the best one's outer score."""
    inner_scores, outer_scores = [], []
    for train, test in outer.split(X, _strata(y)):
        folds = list(inner.split(X[train], _strata(y[train])))
        means = [
            np.mean([score(fit(setting, train[a]), train[a], train[b]) for a, b in folds])
            for setting in settings
        ]
        winner = settings[int(np.argmax(np.round(means, 12)))]
        inner_scores += means
        outer_scores.append(score(fit(winner, train), train, test))
    return np.array(inner_scores), np.array(outer_scores)


def _strata(y):
    return y[y.dtype.names[0]] if y.dtype.names else y


def seeds(quick, total):
    later = (pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, total))
    return [*range(quick), *later]


def preset_family(name, shape, sizes=()):
    """A preset's family for a table of this shape."""
    from nestfold.presets import Preset

    numbers = [f"x{place}" for place in range(shape.columns - len(shape.text))]
    return Preset(name, sizes)._family(pd.DataFrame(columns=[*shape.text, *numbers]), shape, [])
