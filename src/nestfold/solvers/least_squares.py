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
