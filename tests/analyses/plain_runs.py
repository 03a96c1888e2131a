"""Quick procedures, and the same procedures written as plain loops."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import KFold

import nestfold as nf

ALPHAS = [0.1, 30]


def numeric(n=40, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 4))
    return X, X[:, 0] + random.normal(size=n)


def labelled(n=60, share=0.5, seed=0):
    X, y = numeric(n, seed)
    return X, (y > np.quantile(y, 1 - share)).astype(int)


def ridge(metric="mse", alphas=ALPHAS, inner=KFold(2), **options):  # noqa: B008
    return nf.Procedure(nf.grid(Ridge(), {"alpha": alphas}), metric=metric, inner=inner, **options)


def classifier(metric="accuracy", alphas=ALPHAS, **options):
    family = nf.grid(RidgeClassifier(), {"alpha": alphas})
    return nf.Procedure(family, metric=metric, inner=2, **options)


def squared_errors(X, y, train, test, alpha):
    centre, mean = X[train].mean(axis=0), y[train].mean()
    centred = X[train] - centre
    w = np.linalg.solve(centred.T @ centred + alpha * np.eye(X.shape[1]), centred.T @ y[train])
    return ((X[test] - centre) @ w + mean - y[test]) ** 2


def plain_run(X, y, train, test):
    """The held-out squared errors of `ridge()`."""

    def inner_total(alpha):
        pairs = KFold(2).split(train)
        return sum(squared_errors(X, y, train[a], train[b], alpha).sum() for a, b in pairs)

    return squared_errors(X, y, train, test, min(ALPHAS, key=inner_total))


def with_tables(result, **tables):
    return replace(result, _tables={n: result.table(n) for n in result.table_names} | tables)


def with_scores(result, scores):
    """The result as it would be if its outer splits had these scores."""
    folds, metrics = result.folds, result.metrics
    return with_tables(
        result,
        folds=folds.assign(outer_score=scores),
        metrics=metrics.assign(estimate=np.mean(scores)),
    )


def words(found):
    return " ".join(str(found).split())
