"""One vote per group, at both levels, against a plain nested loop."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold
from sklearn.neighbors import KNeighborsClassifier

import nestfold as nf
from tests.analyses.plain_refits import table, words

FOLDS = GroupKFold(3)


def patients(classes):
    """36 patients with one to six noisy samples each, in no order."""
    X, y = table(36)
    random = np.random.default_rng(3)
    groups = random.permutation(np.arange(36).repeat(random.integers(1, 7, 36)))
    if classes:
        y = pd.qcut(y, classes, labels=False)
    return X.to_numpy()[groups] + random.normal(size=(len(groups), 8)), y[groups], groups


def majority(labels):
    return np.bincount(labels).argmax()


def mean(values):
    return values.mean(axis=0)


CASES = {  # classes, method, vote, score, sign, whether folds count by their size
    "mse": (0, "predict", mean, metrics.mean_squared_error, -1, True),
    "r2": (0, "predict", mean, metrics.r2_score, 1, False),
    "roc_auc": (2, "decision_function", mean, metrics.roc_auc_score, 1, False),
    "log_loss": (2, "predict_proba", mean, metrics.log_loss, -1, True),
    "accuracy": (3, "predict", majority, metrics.accuracy_score, 1, True),
}


@pytest.mark.parametrize(
    ("metric", "weighted"), [*((metric, True) for metric in CASES), ("roc_auc", False)]
)
def test_both_levels_score_one_vote_per_group(metric, weighted):
    classes, method, vote, score, sign, by_size = CASES[metric]
    X, y, groups = patients(classes)
    weight = np.random.default_rng(4).uniform(0.5, 2, len(y)) if weighted else np.ones(len(y))
    estimator, name = (LogisticRegression(), "C") if classes else (Ridge(), "alpha")

    def scored(value, train, test):
        model = clone(estimator).set_params(**{name: value}).fit(X[train], y[train], weight[train])
        members = [test[groups[test] == group] for group in np.unique(groups[test])]
        response = getattr(model, method)(X)
        votes = [vote(response[rows]) for rows in members]
        shares = [weight[rows].mean() for rows in members]
        truth = [y[rows[0]] for rows in members]
        return score(truth, votes, sample_weight=shares), sum(shares) if by_size else 1

    def combined(folds):
        scores, sizes = zip(*folds, strict=True)
        return np.average(scores, weights=sizes)

    values, inner, outer = [0.02, 30], [], []
    for train, test in FOLDS.split(X, y, groups):
        splits = list(FOLDS.split(train, groups=groups[train]))
        means = [combined(scored(v, train[a], train[b]) for a, b in splits) for v in values]
        inner += means
        outer.append(scored(values[np.argmax(sign * np.round(means, 12))], train, test))

    family = nf.grid(estimator, {name: values})
    procedure = nf.Procedure(family, metric=metric, inner=FOLDS, per_group=True)
    weights = {"sample_weight": weight} if weighted else {}
    result = nf.evaluate(procedure, X, y, groups=groups, outer=FOLDS, **weights)
    assert result.inner_scores["score"].tolist() == pytest.approx(inner)
    assert result.folds["outer_score"].tolist() == pytest.approx([own for own, _ in outer])
    assert result.estimate == pytest.approx(combined(outer))
    assert "one vote per group" in words(result)


def test_leaving_one_group_out_pools_the_votes():
    X, y, groups = patients(0)
    X, y, groups = (part[groups < 10] for part in (X, y, groups))
    procedure = nf.Procedure(Ridge(), metric="r2", aggregate="pooled", inner=2, per_group=True)
    votes = [
        Ridge().fit(X[groups != g], y[groups != g]).predict(X[groups == g]).mean()
        for g in range(10)
    ]
    expected = metrics.r2_score([y[groups == g][0] for g in range(10)], votes)
    result = nf.evaluate(procedure, X, y, groups=groups, outer="loo")
    assert result.estimate == pytest.approx(expected)


@pytest.mark.parametrize("neighbours", [1, 5])
def test_equal_votes_tie_whatever_the_sizes_of_their_groups(neighbours):
    X, y = table(60)
    groups = np.arange(60).repeat(np.arange(60) % 11 + 1)
    X, y = X.to_numpy()[groups], (y > np.median(y)).astype(int)[groups]
    procedure = nf.Procedure(
        KNeighborsClassifier(neighbours), metric="roc_auc", inner=2, per_group=True
    )
    result = nf.evaluate(procedure, X, y, groups=groups, outer=2)
    rows = result.predictions
    votes = rows.groupby(groups[rows["row"]]).first().groupby("fold")
    expected = [metrics.roc_auc_score(own["y_true"], own["score"]) for _, own in votes]
    assert result.folds["outer_score"].tolist() == pytest.approx(expected)
    assert result.baseline == 0.5


def test_an_outcome_that_varies_within_a_group_is_refused():
    X, y, groups = patients(0)
    procedure = nf.Procedure(Ridge(), metric="mse", per_group=True)
    with pytest.raises(nf.NestfoldError, match="one outcome per group"):
        nf.evaluate(procedure, X, y + X[:, 0], groups=groups)
