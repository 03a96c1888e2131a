"""L2 logistic regression by SciPy's L-BFGS-B and scikit-learn's compiled losses."""

import importlib
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from nestfold.arrays import Array, Estimator, Floats
from nestfold.shortcuts.base import DeclinedError
from nestfold.shortcuts.linear.logistic_settings import LogisticShortcut
from nestfold.shortcuts.linear.repeated import Fit, RepeatedFits, Training, class_weights

# What scikit-learn asks of the optimiser, and SciPy's defaults.
_LINE_SEARCHES, _ROUNDINGS, _MEMORY, _MOST_EVALUATIONS = 50, 64.0, 10, 15_000
_NEW_POINT, _EVALUATE, _CONVERGED = 1, 3, 4

_Objective = Callable[[Array, Array], float]  # at a point; it writes the gradient
_Minimiser = Callable[[_Objective, Array, Estimator], tuple[Floats, bool]]


def _bare(objective: _Objective, start: Array, model: Estimator) -> tuple[Floats, bool]:
    """The last point, and whether it converged. This is SciPy's loop around its private routine."""
    advance = importlib.import_module("scipy.optimize._lbfgsb").setulb
    size = len(start)
    point, gradient, no_bounds = np.zeros(size), np.zeros(size), np.zeros(size)
    problem = _MEMORY, point, no_bounds, no_bounds, np.zeros(size, np.int32)
    floats = np.zeros((2 * _MEMORY + 5) * size + 11 * _MEMORY**2 + 8 * _MEMORY)
    integers, task, flags, counts, search = (np.zeros(n, np.int32) for n in (3 * size, 2, 4, 44, 2))
    state = floats, integers, task, flags, counts, np.zeros(29), _LINE_SEARCHES, search
    value, iterations = 0.0, 0
    for _ in range(_MOST_EVALUATIONS):
        advance(*problem, value, gradient, _ROUNDINGS, model.tol, *state)
        if (asked := task.item(0)) == _EVALUATE:
            value = objective(point.astype(start.dtype, copy=False), gradient)
        elif asked != _NEW_POINT or (iterations := iterations + 1) >= model.max_iter:
            return point, asked == _CONVERGED
    raise DeclinedError("the optimiser's limit on evaluations is near")


def _public(objective: _Objective, start: Array, model: Estimator) -> tuple[Floats, bool]:
    def both(point: Array) -> tuple[float, Array]:
        gradient = np.empty(len(point))
        return objective(point, gradient), gradient

    options = {"maxiter": model.max_iter, "gtol": model.tol, "maxls": _LINE_SEARCHES}
    options["ftol"] = _ROUNDINGS * np.finfo(np.float64).eps
    found = minimize(both, start, method="L-BFGS-B", jac=True, options=options)
    return found.x, not found.status


class _Problem:
    """scikit-learn's objective. A point holds each feature's coefficients, then the intercepts."""

    def __init__(self, minimiser: _Minimiser, first: Estimator, data: Training) -> None:
        X, several = data.X, len(data.classes) > 2
        self.minimiser, self.X, self.y = minimiser, X, data.codes.astype(X.dtype)
        weight = None if data.weight is None else data.weight.astype(X.dtype)
        if first.class_weight is not None:
            by_class = class_weights(first.class_weight, data.classes, data.codes, weight)
            weight = by_class[data.codes].astype(X.dtype) * (1 if weight is None else weight)
        self.weight, self.total = weight, len(self.y) if weight is None else weight.sum()
        losses = importlib.import_module("sklearn._loss._loss")
        kind = losses.CyHalfMultinomialLoss if several else losses.CyHalfBinomialLoss
        self.pointwise = kind().loss_gradient
        self.shape = (-1, len(data.classes)) if several else (-1,)
        self.outputs = len(data.classes) if several else 1
        self.has_intercept = bool(first.fit_intercept)
        self.losses = np.empty_like(self.y)
        self.residuals = np.empty(len(self.y) * self.outputs, X.dtype).reshape(self.shape)

    def fit(self, model: Estimator) -> tuple[Array, Any]:
        width, strength = self.X.shape[1], 1.0 / (model.C * float(self.total))
        start = np.zeros((width + self.has_intercept) * self.outputs, self.X.dtype)
        point, converged = self.minimiser(partial(self._objective, strength), start, model)
        if not converged:
            message = "lbfgs failed to converge. Raise max_iter, or scale the data."
            warnings.warn(message, ConvergenceWarning, stacklevel=1)
        coef = point.astype(start.dtype, copy=False).reshape(-1, self.outputs)
        return coef[:width].T, coef[width] if self.has_intercept else 0

    def _objective(self, strength: float, point: Array, gradient: Array) -> float:
        X, residuals, width = self.X, self.residuals, self.X.shape[1]
        coef, slope = point.reshape(self.shape), gradient.reshape(self.shape)
        scores = X @ (slopes := coef[:width])
        if self.has_intercept:
            scores += coef[width]
        self.pointwise(self.y, scores, self.weight, self.losses, residuals, 1)
        residuals /= self.total
        pull = X.T @ residuals if self.outputs == 1 else (residuals.T @ X).T
        slope[:width] = (pull + strength * slopes).astype(X.dtype, copy=False)
        if self.has_intercept:
            slope[width] = np.add.reduce(residuals)
        flat = slopes.ravel()
        return float(np.add.reduce(self.losses) / self.total) + float(
            0.5 * strength * (flat @ flat)
        )


def _route(minimiser: _Minimiser, first: Estimator, data: Training) -> Fit:
    return _Problem(minimiser, first, data).fit


class LbfgsShortcut(RepeatedFits, LogisticShortcut):
    name = "logistic regression"
    allowed = {"solver": ("lbfgs",)}
    only_reads_members = True
    routes = (partial(_route, _bare), partial(_route, _public))
