"""Each path against scikit-learn's own fits, solved tightly, and against the stated objective."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy.special import expit, logsumexp, softmax
from sklearn.linear_model import ElasticNet, LogisticRegression

from nestfold.solvers.least_squares import least_squares_path
from nestfold.solvers.logistic import logistic_path
from nestfold.solvers.problem import Penalty
from tests.solvers.cases import KINDS, logistic_regression, make_case

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]


def penalties(strengths, l1_ratio):
    return [Penalty.mixed(strength, l1_ratio) for strength in strengths]


def solve(X, y, weight, path, intercept=True, tol=1e-7, max_iter=100):
    if y.dtype.kind == "f":
        return list(least_squares_path(X, y, weight, path, fit_intercept=intercept, tol=tol))
    constant = None if intercept else 0.0
    options = {"penalised_constant": constant, "tol": tol, "max_iter": max_iter}
    return list(logistic_path(X, y, weight, path, **options))


def full_coef(solution, X):
    coef = np.zeros((len(solution.coef), X.shape[1]))
    coef[:, solution.features] = solution.coef
    return coef


def objective(coef, intercept, X, y, weight, penalty):
    scores = X @ np.atleast_2d(coef).T + intercept
    if y.dtype.kind == "f":
        losses = (scores[:, 0] - y) ** 2 / 2
    else:
        if scores.shape[1] == 1:
            scores = np.hstack([0 * scores, scores])
        losses = logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
    cost = penalty.l1 * abs(coef).sum() + penalty.l2 * (coef**2).sum() / 2
    return np.average(losses, weights=weight) + cost


def assert_no_worse(solution, plain, *problem):
    assert solution.converged
    ours = objective(full_coef(solution, problem[0]), solution.intercept, *problem)
    assert ours <= objective(plain.coef_, plain.intercept_, *problem) + 1e-9


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("l1_ratio", [0.2, 1.0])
@pytest.mark.parametrize("kind", KINDS)
def test_least_squares_matches_scikit_learn(kind, l1_ratio, intercept):
    X, y, weight, X_test = make_case(kind)
    alphas = [50, 0.3, 0.2, 0.01]
    path = penalties(alphas, l1_ratio)
    solutions = solve(X, y, weight, path, intercept)
    for alpha, penalty, solution in zip(alphas, path, solutions, strict=True):
        plain = ElasticNet(alpha, l1_ratio=l1_ratio, fit_intercept=intercept)
        plain.set_params(tol=1e-12, max_iter=100_000).fit(X, y, weight)
        assert_no_worse(solution, plain, X, y, weight, penalty)
        np.testing.assert_allclose(solution.scores(X_test)[:, 0], plain.predict(X_test), atol=1e-4)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_l2_logistic_matches_scikit_learn(kind, classes, intercept):
    X, y, weight, X_test = make_case(kind, classes)
    path = penalties([10, 0.1, 1e-3], 0)
    for penalty, solution in zip(path, solve(X, y, weight, path, intercept), strict=True):
        plain = LogisticRegression(C=1 / (penalty.l2 * weight.sum()), fit_intercept=intercept)
        plain.set_params(solver="newton-cholesky", tol=1e-11).fit(X, y, weight)
        assert_no_worse(solution, plain, X, y, weight, penalty)
        scores = plain.decision_function(X_test).reshape(len(X_test), -1)
        if classes > 2:
            scores -= plain.intercept_.mean()
        np.testing.assert_allclose(solution.scores(X_test), scores, atol=1e-4)


@pytest.mark.parametrize(("classes", "l1_ratio"), [(2, 1.0), (2, 0.3), (3, 1.0), (3, 0.3)])
@pytest.mark.parametrize("kind", KINDS)
def test_sparse_logistic_matches_saga(kind, classes, l1_ratio):
    X, y, weight, X_test = make_case(kind, classes)
    strengths = [0.08, 0.03]
    solutions = solve(X, y, weight, penalties(strengths, l1_ratio))
    for strength, solution in zip(strengths, solutions, strict=True):
        plain = logistic_regression(l1_ratio, C=1 / (strength * weight.sum()), solver="saga")
        plain.set_params(tol=1e-9, max_iter=4000, random_state=0).fit(X, y, weight)
        assert_no_worse(solution, plain, X, y, weight, Penalty.mixed(strength, l1_ratio))
        if kind not in ("spectra", "unscaled"):  # on which saga does not converge
            scores = plain.decision_function(X_test).reshape(len(X_test), -1)
            np.testing.assert_allclose(solution.scores(X_test), scores, atol=2e-3)


@pytest.mark.parametrize("l1_ratio", [0, 0.05, 1])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kind", KINDS)
def test_logistic_meets_the_optimality_conditions_at_very_weak_penalties(kind, classes, l1_ratio):
    X, y, weight, _ = make_case(kind, classes, seed=1)
    path = penalties([1e-2, 1e-5, 1e-7], l1_ratio)
    for penalty, solution in zip(path, solve(X, y, weight, path, tol=1e-4), strict=True):
        scores, coef = solution.scores(X), full_coef(solution, X)
        residual = softmax(scores, 1) - np.eye(4)[y] if classes > 2 else expit(scores) - y[:, None]
        slope = residual.T * weight / weight.sum()
        gradient = slope @ (X - np.average(X, axis=0, weights=weight)) + penalty.l2 * coef
        violation = abs(gradient + penalty.l1 * np.sign(coef)) - penalty.l1 * (coef == 0)
        assert solution.converged
        assert (violation <= 1e-4 * sum(penalty) + 1e-12 * abs(X).max(axis=0)).all()
        assert (abs(slope.sum(axis=1)) <= 1e-4 * sum(penalty)).all()


@pytest.mark.parametrize("kind", KINDS)
def test_lasso_duality_gap_is_within_the_tolerance(kind):
    X, y, _, _ = make_case(kind)
    centred, target = X - X.mean(axis=0), y - y.mean()
    path = penalties(np.geomspace(1, 1e-5, 12), 1)
    for (alpha, _), solution in zip(
        path, solve(X, y, np.ones(len(y)), path, tol=1e-4), strict=True
    ):
        residual = y - solution.scores(X)[:, 0]
        dual = residual / max(1, abs(residual @ centred).max() / (alpha * len(y)))
        primal = np.mean(residual**2) / 2 + alpha * abs(solution.coef).sum()
        assert solution.converged
        assert primal - np.mean(dual * target - dual**2 / 2) <= 1e-4 * np.mean(target**2)


def test_a_feature_that_screening_misses_is_still_found():
    rng = np.random.default_rng(0)
    signal, nuisance = rng.normal(size=(2, 40))
    y = signal - signal.mean()
    nuisance = nuisance - y * (nuisance @ y) / (y @ y)  # useless alone, so its gradient starts at 0
    X = np.column_stack([y + nuisance, 50 * nuisance, 0.01 * rng.normal(size=(40, 60))])
    alpha = 0.6 * np.mean(y**2)
    (solution,) = solve(X, y, np.ones(40), penalties([alpha], 1))
    plain = ElasticNet(alpha, l1_ratio=1, tol=1e-12).fit(X, y)
    assert plain.coef_[1] != 0
    np.testing.assert_allclose(full_coef(solution, X)[0], plain.coef_, atol=1e-6)


@pytest.mark.parametrize(("classes", "l1_ratio"), [(0, 1), (2, 0), (2, 0.5), (3, 0)])
@pytest.mark.parametrize("shape", [(30, 80), (30, 3)])
def test_constant_columns_alone_leave_the_intercept(shape, classes, l1_ratio):
    _, y, weight, _ = make_case("wide", classes)
    X = np.zeros(shape)
    (solution,) = solve(X, y, weight, penalties([0.1], l1_ratio))
    scores = solution.scores(X)[0]
    if classes:
        shares = softmax(scores if classes > 2 else [0, scores[0]])
        np.testing.assert_allclose(shares, np.bincount(y, weight) / weight.sum())
    else:
        np.testing.assert_allclose(scores, np.average(y, weights=weight))
    assert solution.converged


@pytest.mark.parametrize("l1_ratio", [0, 0.5])
def test_running_out_of_iterations_is_reported(l1_ratio):
    X, y, weight, _ = make_case("wide", 2)
    (solution,) = solve(X, y, weight, penalties([1e-3], l1_ratio), max_iter=1)
    assert not solution.converged


@pytest.mark.parametrize(("classes", "l1_ratio"), [(0, 1), (2, 0), (2, 0.5), (3, 0)])
@pytest.mark.parametrize("shape", [(20_000, 100), (100, 20_000)])
def test_large_data_converge_with_one_copy_of_x_at_most(shape, classes, l1_ratio):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape)
    X.flags.writeable = False
    y = X[:, :100].sum(axis=1) + 5 * rng.normal(size=len(X))
    if classes:
        y = np.digitize(y, [-3, 3][: classes - 1])
    weight, path = np.ones(len(y)), penalties([0.05, 0.02], l1_ratio)
    solve(X[:30, :60], y[:30], weight[:30], path)  # loads the compiled loops
    tracemalloc.start()
    try:
        solutions = solve(X, y, weight, path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert all(solution.converged for solution in solutions)
    assert peak < 1.6 * X.nbytes


def test_l2_logistic_does_not_load_numba():
    code = """
import sys
import numpy as np
from nestfold.solvers.logistic import Penalty, logistic_path
X, y = np.eye(4, 6), np.array([0, 1, 0, 1])
options = dict(penalised_constant=None, tol=1e-4, max_iter=50)
(fit,) = logistic_path(X, y, np.ones(4), [Penalty(0, 1)], **options)
assert fit.converged and "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
