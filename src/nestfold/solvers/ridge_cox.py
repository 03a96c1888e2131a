"""A small Cox regression that reaches its optimum.

scikit-survival's Newton steps can stall far from it when skewed columns have strong effects.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from nestfold.arrays import Array, Floats


def ridge_cox(
    X: Floats, event: Array, time: Floats, penalty: float
) -> tuple[Floats, Callable[[Floats], Floats]]:
    """The slopes and the cumulative baseline hazard, with Breslow's ties."""
    order = np.argsort(time)
    X, event, time = X[order], event[order], time[order]
    first_at_risk = time.searchsorted(time[event])

    def log_totals(scores: Floats) -> Floats:
        return np.logaddexp.accumulate(scores[::-1])[::-1][first_at_risk]

    def log_hazard(totals: Floats, at: Floats) -> Floats:
        steps = np.append(-np.inf, np.logaddexp.accumulate(-totals))
        return steps[time[event].searchsorted(at, "right")]

    def loss(slopes: Floats) -> tuple[float, Floats]:
        totals = log_totals(scores := X @ slopes)
        expected = np.exp(scores + log_hazard(totals, time))
        value = totals.sum() - scores[event].sum() + penalty * slopes @ slopes / 2
        return value, (expected - event) @ X + penalty * slopes

    slopes = minimize(loss, np.zeros(X.shape[1]), jac=True, method="BFGS").x
    return slopes, lambda at: np.exp(log_hazard(log_totals(X @ slopes), at))
