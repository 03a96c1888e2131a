"""Two-class L2 logistic regression, by the optimiser that scikit-learn calls, minus its checks.

On a few hundred rows the checks outlast the solver. L-BFGS stops short of the optimum and magnifies
rounding on its way, so the objective here must agree with scikit-learn's to the last bit. One real
fit confirms that in each process.
"""

import math
import warnings
from functools import cache

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from nestfold.arrays import Array, Estimator, Floats
from nestfold.estimators.elastic_net_logistic import respond
from nestfold.shortcuts.base import Answers, DeclinedError, Outlook
from nestfold.shortcuts.linear.logistic_settings import LogisticShortcut, penalty_of
from nestfold.shortcuts.outcomes import class_codes

MOST_ROWS = 1000
_LINE_SEARCH = {"maxls": 50, "ftol": 64 * np.finfo(np.float64).eps}


class LbfgsShortcut(LogisticShortcut):
    name = "logistic regression"
    varies = frozenset({"C"})
    allowed = {"solver": ("lbfgs",), "class_weight": (None,)}
    smallest_group = 1

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        other = None if penalty_of(estimator) == "l2" else "a penalty other than L2"
        return super().declines(estimator) or other

    @classmethod
    def foresees(cls, estimator: Estimator, outlook: Outlook) -> str | None:
        return _unsuited(outlook.n_rows, outlook.n_classes, outlook.weighted) or outlook.obstacle

    def solve(self, y: Array) -> Answers:
        (classes, codes), fold = class_codes(y), self.fold
        if reason := _unsuited(len(codes), len(classes), fold.weight is not None):
            raise DeclinedError(reason)
        train, test = fold.dense()
        if train is not fold.X_train:
            raise DeclinedError("integer input")
        if not _reproduces_scikit_learn():
            raise DeclinedError("this build of scikit-learn rounds differently")
        train, y = np.ascontiguousarray(train), codes.astype(np.float64)
        scores = np.stack([_decisions(member, train, y, test) for member in self.members])
        return self.answers({one: respond(one, scores[..., None], classes) for one in fold.methods})


def _unsuited(n_rows: int, n_classes: int, weighted: bool) -> str | None:
    if n_classes > 2 or weighted:
        return "over two classes, or sample weights"
    return "plain fits are cheaper at this size" if n_rows > MOST_ROWS else None


def _decisions(model: Estimator, X: Floats, y: Floats, X_test: Floats) -> Floats:
    n_rows, width = X.shape
    strength, other = 1 / (model.C * n_rows), 1 - y

    def objective(point: Floats) -> tuple[float, Floats]:
        slopes = point[:width]
        losses, residuals = _pointwise(X @ slopes + point[width:].sum(), y, other)
        residuals /= n_rows
        gradient = np.empty_like(point)
        gradient[:width] = X.T @ residuals + strength * slopes
        gradient[width:] = residuals.sum()
        return losses.sum() / n_rows + 0.5 * strength * (slopes @ slopes), gradient

    options = {"maxiter": model.max_iter, "gtol": model.tol, **_LINE_SEARCH}
    start = np.zeros(width + bool(model.fit_intercept))
    found = minimize(objective, start, method="L-BFGS-B", jac=True, options=options)
    if found.status:
        message = f"lbfgs failed to converge ({found.message}). Raise max_iter, or scale the data."
        warnings.warn(message, ConvergenceWarning, stacklevel=1)
    return np.asarray(X_test @ found.x[:width] + found.x[width:].sum())


def _pointwise(scores: Floats, y: Floats, other: Floats) -> tuple[Floats, Floats]:
    """Each row's loss and its derivative, each by the formula that is stable at that score."""
    low = scores <= -2
    # The C library's functions: NumPy's vectorised ones differ from them in the last bit.
    powers = list(map(math.exp, np.where(low, scores, -scores).tolist()))
    power, logarithm = np.array(powers), np.array(list(map(math.log1p, powers)))
    losses = np.where(scores > 18, power, logarithm) + np.where(low, -y, other) * scores
    return losses, np.where(low, other * power - y, other - y * power) / (1 + power)


@cache
def _reproduces_scikit_learn() -> bool:
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 6)) * [30, 1, 1, 1, 5, 0.1]
    y = (X[:, 0] + 10 * random.normal(size=40) > 0).astype(np.float64)
    model = LogisticRegression(C=50, max_iter=15)
    with warnings.catch_warnings(action="ignore"):
        return np.array_equal(model.fit(X, y).decision_function(X), _decisions(model, X, y, X))
