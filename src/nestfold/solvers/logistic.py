"""Logistic regression, and classifiers by other losses, with any mix of L1 and L2 penalties."""

from collections.abc import Iterator, Sequence

from nestfold.arrays import Floats, Positions
from nestfold.solvers.losses import Loss, log_loss
from nestfold.solvers.problem import Penalty, Problem, Solution
from nestfold.solvers.ridge_logistic import ridge_logistic_path

LARGEST_NEWTON = 2000  # the shorter side of X


def logistic_path(
    X: Floats,
    labels: Positions,
    weight: Floats,
    penalties: Sequence[Penalty],
    *,
    penalised_constant: float | None,
    tol: float,
    max_iter: int,
    factors: Floats | None = None,
) -> Iterator[Solution]:
    """Minimise the weighted mean log loss plus each penalty."""
    loss = log_loss(labels, weight)
    return classifier_path(
        X,
        loss,
        penalties,
        penalised_constant=penalised_constant,
        tol=tol,
        max_iter=max_iter,
        factors=factors,
    )


def classifier_path(
    X: Floats,
    loss: Loss,
    penalties: Sequence[Penalty],
    *,
    penalised_constant: float | None,
    tol: float,
    max_iter: int,
    factors: Floats | None = None,
) -> Iterator[Solution]:
    """Minimise the loss plus each penalty. See `Problem` for the intercept."""
    problem = Problem(X, loss, penalised_constant, factors)
    if not any(penalty.l1 for penalty in penalties) and min(X.shape) <= LARGEST_NEWTON:
        return ridge_logistic_path(problem, penalties, tol, max_iter)
    from nestfold.solvers.elastic_net import elastic_net_path  # loads numba

    return elastic_net_path(problem, penalties, tol, max_iter)
