"""LinearSVC and logistic regression by scikit-learn's binding of liblinear."""

import importlib
import warnings
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC
from sklearn.utils import check_random_state

from nestfold.arrays import Array, Estimator
from nestfold.shortcuts.base import Answers, DeclinedError, Outlook, Shortcut
from nestfold.shortcuts.linear.logistic_settings import LogisticShortcut, penalty_of
from nestfold.shortcuts.linear.repeated import Fit, RepeatedFits, Training, class_weights

LARGEST_VALUE = 1e30  # LogisticRegression refuses more, on which liblinear would hang
SEVERAL_CLASSES = "liblinear with more than two classes"
# liblinear's numbers for its solvers, by loss and penalty and then by whether they are dual.
_SOLVERS = {
    ("logistic", "l1"): {False: 6},
    ("logistic", "l2"): {False: 0, True: 7},
    ("hinge", "l2"): {True: 3},
    ("squared_hinge", "l1"): {False: 5},
    ("squared_hinge", "l2"): {False: 2, True: 1},
}


def _solver(model: Estimator, wide: bool) -> int | None:
    able = _SOLVERS.get((getattr(model, "loss", "logistic"), penalty_of(model) or ""), {})
    return able.get(wide, able.get(not wide)) if model.dual == "auto" else able.get(model.dual)


def _route(first: Estimator, data: Training) -> Fit:
    binding = importlib.import_module("sklearn.svm._liblinear")
    binding.set_verbosity_wrap(0)
    X, y, solver = data.X, data.codes.astype(np.float64), _solver(first, data.wide)
    by_class = class_weights(first.class_weight, data.classes, data.codes, data.weight)
    weight = np.ones(len(y)) if data.weight is None else data.weight.copy()
    bias = first.intercept_scaling if first.fit_intercept else -1.0

    def fit(model: Estimator) -> tuple[Array, Any]:
        state = model.random_state
        seed = _seed_from(state) if isinstance(state, int) else _draw_seed(state)
        settings = solver, model.tol, bias, model.C, by_class, model.max_iter, seed
        coef, iterations = binding.train_wrap(X, y, data.is_sparse, *settings, 0.1, weight)
        if iterations.max() >= model.max_iter:
            message = "Liblinear failed to converge, increase the number of iterations."
            warnings.warn(message, ConvergenceWarning, stacklevel=1)
        return (coef[:, :-1], bias * coef[:, -1]) if first.fit_intercept else (coef, 0.0)

    return fit


def _draw_seed(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(np.iinfo("i").max))


_seed_from = lru_cache(maxsize=64)(_draw_seed)  # starting a generator outlasts a small fit


class _Liblinear(RepeatedFits):
    routes = (_route,)

    def variant(self) -> object:
        return _solver(self.first, wide=False), _solver(self.first, wide=True)


class LiblinearLogistic(_Liblinear, LogisticShortcut):
    name = "logistic regression by liblinear"
    allowed = {"solver": ("liblinear",)}

    @classmethod
    def foresees(cls, estimator: Estimator, outlook: Outlook) -> str | None:
        return SEVERAL_CLASSES if outlook.n_classes > 2 else super().foresees(estimator, outlook)

    def prepare(self) -> None:
        super().prepare()
        if self.train.max() > LARGEST_VALUE:
            raise DeclinedError("values too large for liblinear")

    def solve(self, y: Array) -> Answers:
        if len(np.unique(y)) > 2:
            raise DeclinedError(SEVERAL_CLASSES)
        return super().solve(y)


class LinearSVCSettings(Shortcut):
    classes = (LinearSVC,)
    options = """C class_weight dual fit_intercept intercept_scaling loss max_iter multi_class
        penalty random_state tol verbose"""
    allowed = {"multi_class": ("ovr",)}

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        if _solver(estimator, wide=False) is None:
            return "liblinear does not support these settings"
        return super().declines(estimator)


class LinearSVCShortcut(_Liblinear, LinearSVCSettings):
    name = "linear SVC"
    keeps_float32 = False
