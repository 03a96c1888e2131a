"""The paths' quick routes hold on data that strain them."""

import numpy as np
import pytest

from nestfold.solvers import kernels, l1_kernels
from nestfold.solvers.problem import Penalty
from tests.solvers.cases import make_case
from tests.solvers.test_paths import solve

LAYOUTS = {
    "column-major": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("classes", "l1_ratio"), [(0, 1), (2, 0.5), (3, 0)])
def test_the_layout_of_x_does_not_matter(layout, classes, l1_ratio):
    X, y, weight, X_test = make_case("wide", classes)
    other, path = LAYOUTS[layout](X), [Penalty.mixed(0.05, l1_ratio)]
    [expected], [found] = solve(X, y, weight, path), solve(other, y, weight, path)
    np.testing.assert_allclose(found.scores(X_test), expected.scores(X_test), atol=1e-6)
    assert other.flags.writeable
    assert len(l1_kernels.gather.signatures) <= 1  # each would be compiled anew
    assert len(kernels.conjugate_gradients.signatures) <= 1


@pytest.mark.parametrize("unit", [1, 10, 100, 1e4, 1e8])
@pytest.mark.parametrize("twins", [False, True])
def test_a_solution_in_the_span_is_optimal_on_the_original_columns(unit, twins):
    X, y, weight, _ = make_case("wide", 3)
    X[:, :3] *= unit
    if twins:
        X[1] = X[0] + 1e-7 * X[1]
    strengths = [1, 1e-2, 1e-4]
    solutions = solve(X, y, weight, [Penalty(0.0, one) for one in strengths], tol=1e-4)
    for strength, solution in zip(strengths, solutions, strict=True):
        odds = np.exp(solution.scores(X))
        slope = (odds.T / odds.sum(axis=1) - np.eye(3)[:, y]) * weight / weight.sum()
        gradient = slope @ (X - np.average(X, axis=0, weights=weight)) + strength * solution.coef
        assert solution.converged
        assert (abs(gradient) <= 1e-4 * strength + 1e-12 * abs(X).max(axis=0)).all()
