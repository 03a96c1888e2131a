"""Lasso and elastic-net regression."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg.lapack import dpstrf

from nestfold.arrays import Floats
from nestfold.solvers.losses import SquaredLoss
from nestfold.solvers.problem import Penalty, Problem, Solution

MAX_ITER = 50
COLUMNS_PER_PENALTY = 100  # beyond this, X.T @ X costs more than it saves


def least_squares_path(
    X: Floats,
    y: Floats,
    weight: Floats,
    penalties: Sequence[Penalty],
    *,
    fit_intercept: bool,
    tol: float,
) -> Iterator[Solution]:
    """Minimise half the weighted mean squared error plus each penalty, which needs an L1 term."""
    from nestfold.solvers.elastic_net import elastic_net_path  # loads numba

    weight = weight / weight.sum()
    offset = float(weight @ y) if fit_intercept else 0.0
    samples, features = X.shape
    if samples > 2 * features and features <= COLUMNS_PER_PENALTY * len(penalties):
        means = weight @ X if fit_intercept else np.zeros(features)
        rows = _equivalent_rows(X, means, y - offset, weight)
        problem = Problem(rows[:, :-1].copy(), SquaredLoss(rows[:, -1], np.ones(len(rows))), 0.0)
    else:
        means = None
        problem = Problem(X, SquaredLoss(y - offset, weight), None if fit_intercept else 0.0)
    for used, coef, intercept, converged, steps in elastic_net_path(
        problem, penalties, tol, MAX_ITER
    ):
        shift = offset if means is None else offset - coef @ means[used]
        yield Solution(used, coef, intercept + shift, converged, steps)


def factored_path(
    X: Floats, y: Floats, weight: Floats, penalties: Sequence[Penalty], factors: Floats, tol: float
) -> Iterator[Solution]:
    """The same with an intercept and a factor for each feature. All have an L1 term, or none has.

    The free features are regressed out first, which leaves the others' coefficients as they are.
    """
    from nestfold.solvers.elastic_net import elastic_net_path  # loads numba

    weight, free = weight / weight.sum(), factors == 0
    root, means = np.sqrt(weight), weight @ X
    both = np.column_stack([X[:, ~free] - means[~free], y - weight @ y])
    forced = X[:, free] - means[free]
    on_forced = np.linalg.pinv(forced * root[:, None], rtol=1e-10) * root @ both
    both -= forced @ on_forced
    rest, target, own = np.ascontiguousarray(both[:, :-1]), both[:, -1], factors[~free]
    if penalties[0].l1 and len(own):
        problem = Problem(rest, SquaredLoss(target.copy(), weight), 0.0, own)
        solutions = elastic_net_path(problem, penalties, tol, MAX_ITER)
    else:
        solutions = _ridge_path(rest * root[:, None], target * root, penalties, own)
    for found in solutions:
        shrunk, coef = np.zeros(len(own)), np.empty(len(factors))
        shrunk[found.features] = found.coef[0]
        coef[~free], coef[free] = shrunk, on_forced[:, -1] - on_forced[:, :-1] @ shrunk
        intercept = np.array([weight @ y - means @ coef])
        yield Solution(slice(None), coef[None], intercept, found.converged, found.iterations)


def _ridge_path(
    X: Floats, y: Floats, penalties: Sequence[Penalty], factors: Floats
) -> Iterator[Solution]:
    left, values, right = np.linalg.svd(X / np.sqrt(factors), full_matrices=False)
    for penalty in penalties:
        coef = (values / (values**2 + penalty.l2) * (y @ left)) @ right / np.sqrt(factors)
        yield Solution(slice(None), coef[None], np.zeros(1), True, 1)


def _equivalent_rows(X: Floats, means: Floats, y: Floats, weight: Floats) -> Floats:
    """A few rows with the weighted cross-products of [X - means, y], so with the same loss."""
    data = np.empty((len(X), X.shape[1] + 1))
    np.subtract(X, means, out=data[:, :-1])
    data[:, -1] = y
    data *= np.sqrt(weight)[:, None]
    gram = data.T @ data
    # On a common scale, no column is mistaken for rounding error in a larger one.
    size = np.sqrt(gram.diagonal())
    divisor = np.where(size > 0, size, 1.0)
    upper, pivots, rank, _ = dpstrf(gram / divisor / divisor[:, None])
    rows: Floats = np.triu(upper[: max(rank, 1)])[:, np.argsort(pivots)] * size
    return rows
