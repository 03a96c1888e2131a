"""The path shortcuts read each estimator's settings as its own fit does, or decline."""

import itertools

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression
from sklearn.svm import LinearSVC

from nestfold.estimators.elastic_net_logistic import ElasticNetLogistic
from nestfold.shortcuts import SHORTCUTS
from nestfold.shortcuts.base import DeclinedError
from nestfold.shortcuts.linear import logistic_path
from tests.shortcuts.cases import Sample, by_member
from tests.solvers.cases import logistic_regression, make_case

TIGHT = {"tol": 1e-9, "max_iter": 20_000, "random_state": 0}


def shortcut_for(estimator):
    return next(one for one in SHORTCUTS if one.guarantee != "exact" and one.handles(estimator))


def make_fold(classes, weighted=True, kind="tall"):
    X, y, weight, X_test = make_case(kind, classes)
    y = np.array(["sick", "healthy", "unsure"])[y] if classes else y
    for array in (X, y, weight, X_test):
        array.flags.writeable = False
    return Sample(X, y, weight if weighted else None, X_test)


def predict(members, fold):
    return by_member(shortcut_for(members[0])(members, fold.fold(members[0])).solve(fold.y_train))


def assert_matches_plain_fits(members, fold):
    assert not any(shortcut_for(member).declines(member) for member in members)
    for member, outputs in zip(members, predict(members, fold), strict=True):
        weight = None if fold.weight is None else fold.weight.copy()
        plain = clone(member).fit(fold.X_train, fold.y_train, sample_weight=weight)
        for method, output in outputs.items():
            expected = getattr(plain, method)(fold.X_test)
            assert output.shape == expected.shape
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(output, expected, atol=1e-4)
            else:
                np.testing.assert_array_equal(output, expected)


@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("kind", ["tall", "wide"])
def test_regression_members_in_any_order(kind, weighted):
    fold, alphas = make_fold(0, weighted, kind), (0.05, 9, 0.3, 0.05)
    assert_matches_plain_fits([Lasso(alpha, **TIGHT) for alpha in alphas], fold)
    grid = itertools.product(alphas, (1, 0.3))
    members = [ElasticNet(a, l1_ratio=r, fit_intercept=False, **TIGHT) for a, r in grid]
    assert_matches_plain_fits(members, fold)


# saga's step size ignores the weights, so it would not converge on larger ones.
@pytest.mark.parametrize("class_weight", [None, "balanced", {"sick": 0.4}])
@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize(
    ("classes", "l1_ratios", "options"),
    [
        (2, [0], {"solver": "lbfgs"}),
        (3, [0], {"solver": "newton-cg", "fit_intercept": False}),
        (2, [0, 1], {"solver": "liblinear", "intercept_scaling": 0.7}),
        (2, [0], {"solver": "liblinear", "dual": True}),
        (2, [1], {"solver": "liblinear", "fit_intercept": False}),
        (3, [0.5, 0, 1], {"solver": "saga"}),
    ],
)
def test_logistic_regression(classes, l1_ratios, options, weighted, class_weight):
    members = [
        logistic_regression(l1_ratio, C=C, class_weight=class_weight, **options, **TIGHT)
        for C, l1_ratio in itertools.product((1, 0.2), l1_ratios)
    ]
    fold = make_fold(classes, weighted)
    if weighted and class_weight == "balanced" and not logistic_path.BALANCES_WEIGHTS:
        with pytest.raises(DeclinedError, match="balanced"):
            predict(members, fold)
    else:
        assert_matches_plain_fits(members, fold)


@pytest.mark.parametrize(
    ("classes", "kind", "options"),
    [
        (2, "wide", {"class_weight": "balanced", "intercept_scaling": 2.5}),
        (3, "wide", {"class_weight": {"sick": 0.4}}),
        (3, "tall", {"class_weight": "balanced", "fit_intercept": False}),
        (2, "tall", {"penalty": "l1", "class_weight": {"sick": 3}}),
        (3, "wide", {"penalty": "l1"}),
    ],
)
def test_linear_svc(classes, kind, options):
    members = [LinearSVC(C=C, **options, **TIGHT) for C in (0.5, 0.001, 0.05)]
    assert_matches_plain_fits(members, make_fold(classes, kind=kind))


@pytest.mark.parametrize("classes", [2, 3])
def test_elastic_net_logistic(classes):
    members = [
        ElasticNetLogistic(alpha, l1_ratio=l1_ratio, class_weight="balanced", tol=1e-8)
        for alpha, l1_ratio in itertools.product((0.01, 0.2, 0.05), (0, 0.5, 1))
    ]
    assert_matches_plain_fits(members, make_fold(classes, kind="wide"))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("solver", ["lbfgs", "liblinear", "saga"])
def test_every_spelling_of_the_penalty_is_reproduced_or_declined(solver):
    fold, accepted = make_fold(2), 0
    spellings = [{}]
    if "penalty" in LogisticRegression().get_params():
        spellings += [{"penalty": penalty} for penalty in ("l1", "l2", "elasticnet", None)]
    for spelling, l1_ratio, dual in itertools.product(spellings, (None, 0, 0.4, 1), (False, True)):
        member = LogisticRegression(
            solver=solver, l1_ratio=l1_ratio, dual=dual, **spelling, **TIGHT
        )
        if shortcut_for(member).declines(member) is None:
            assert_matches_plain_fits([member], fold)  # raises where the plain fit does
            accepted += 1
    assert accepted >= 2


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (Lasso(positive=True), "positive"),
        (Lasso(alpha=0), "no L1"),
        (ElasticNet(l1_ratio=0), "no L1"),
        (Lasso(precompute=np.eye(2)), "Gram"),
        (Lasso(max_iter=5), "max_iter=5"),
        (LogisticRegression(max_iter=5), "max_iter=5"),
        (LogisticRegression(C=np.inf), "no penalty"),
        (LinearSVC(loss="hinge"), "hinge"),
        (LinearSVC(penalty="l1", dual=True), "does not support"),
        (LinearSVC(multi_class="crammer_singer"), "crammer_singer"),
        (ElasticNetLogistic(max_iter=5), "max_iter=5"),
        (ElasticNetLogistic(alpha=-1), "invalid"),
    ],
)
def test_settings_that_are_declined(estimator, reason):
    assert reason in shortcut_for(estimator).declines(estimator)


@pytest.mark.parametrize("estimator", [Lasso(), LogisticRegression()])
def test_an_option_from_a_later_version_is_declined(estimator, monkeypatch):
    options = estimator.get_params() | {"novelty": 1}
    monkeypatch.setattr(estimator, "get_params", lambda deep: options)
    assert shortcut_for(estimator).declines(estimator) == "unknown option novelty"


X, LABELS, WEIGHT, _ = make_case("tall", 2)


@pytest.mark.parametrize(
    ("estimator", "X_train", "y", "weight", "reason"),
    [
        (Lasso(), csr_array(X), LABELS, None, "sparse"),
        (Lasso(), X, LABELS * np.nan, None, "outcome"),
        (Lasso(), X, LABELS, WEIGHT - 1, "weights"),
        (LogisticRegression(), X, LABELS + 0.5, None, "class labels"),
        (LogisticRegression(), X, LABELS * 0, None, "single class"),
        (LogisticRegression(), X, LABELS, WEIGHT * LABELS, "weights"),
        (LogisticRegression(class_weight={7: 2}), X, LABELS, None, "weights"),
        (LogisticRegression(solver="liblinear"), X, np.arange(60) % 3, None, "two classes"),
        (LogisticRegression(solver="liblinear"), X * 1e31, LABELS, None, "too large"),
        (LogisticRegression(), np.eye(300), np.arange(300) % 2, None, "cheaper"),
        (LinearSVC(), np.broadcast_to(1.0, (2001, 2001)), np.arange(2001) % 2, None, "cheaper"),
        (LinearSVC(), X, LABELS, WEIGHT * LABELS, "without weight"),
    ],
)
def test_data_that_are_declined(estimator, X_train, y, weight, reason):
    with pytest.raises(DeclinedError, match=reason):
        predict([estimator, estimator], Sample(X_train, y, weight, X_train))


def test_only_the_members_that_do_not_converge_are_declined(monkeypatch):
    monkeypatch.setattr(logistic_path, "MAX_ITER", 1)
    members = [ElasticNetLogistic(alpha) for alpha in (0.01, 100)]
    declined, served = predict(members, make_fold(2))
    assert declined == "the path did not converge"
    assert "predict_proba" in served
