"""Kernel ridge: one kernel matrix serves every penalty."""

from collections.abc import Sequence

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import pairwise_kernels

from nestfold.arrays import Estimator, Floats
from nestfold.shortcuts.base import DeclinedError, Fold, LeaveOneOutShortcut, Predictions, as_dense
from nestfold.shortcuts.guards import numeric_target, row_weights, unknown_option, unsupported
from nestfold.shortcuts.penalised import KernelProblem, LinearProblem
from nestfold.shortcuts.ridge import penalties, regression, unsupported_penalty
from nestfold.shortcuts.shifted import MAX_CONDITION

KERNELS = ("linear", "rbf", "laplacian", "poly", "polynomial", "cosine", "chi2")
# scikit-learn takes distances from inner products, so the RBF kernel errs by gamma |x|^2 roundings.
LARGEST_EXPONENT = 1e4


class KernelRidgeShortcut(LeaveOneOutShortcut):
    name = "kernel ridge"
    classes = (KernelRidge,)
    varies = frozenset({"alpha"})

    def declines(self, estimator: Estimator) -> str | None:
        return (
            unknown_option(estimator, "alpha coef0 degree gamma kernel kernel_params")
            or unsupported(estimator, kernel=KERNELS)
            or unsupported_penalty(estimator)
        )

    def predict(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        return _answer(members, fold, as_dense(fold.X_test))

    def leave_one_out(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        X, model = as_dense(fold.X_train), members[0]
        gamma = 1 / X.shape[1] if model.gamma is None else model.gamma
        if model.kernel == "rbf" and gamma * np.vecdot(X, X).max() > LARGEST_EXPONENT:
            raise DeclinedError("rows too far from the origin")
        return _answer(members, fold, None)


def _answer(members: Sequence[Estimator], fold: Fold, X_test: Floats | None) -> Predictions:
    """Predict `X_test`, or without one each training row from the others."""
    model, alphas = members[0], penalties(members)
    X, targets, weight = as_dense(fold.X_train), numeric_target(fold)[:, None], row_weights(fold)
    root = np.ones(len(X)) if weight is None else np.sqrt(weight)
    if model.kernel == "linear" and X.shape[1] < len(X):
        primal = LinearProblem(X, targets, weight, intercept=False)
        predictions, ill = (
            primal.leave_one_out(alphas) if X_test is None else primal.predict(X_test, alphas)
        )
        # The estimator solves the dual system, which is singular but for the penalty.
        ill |= alphas * MAX_CONDITION < np.vecdot(X, X) @ root**2 / X.shape[1]
        return regression((predictions, ill))
    dual = KernelProblem(_kernel(model, X, None), targets, root)
    if X_test is None:
        return regression(dual.leave_one_out(alphas))
    return regression(dual.predict(_kernel(model, X_test, X), alphas))


def _kernel(model: Estimator, X: Floats, Y: Floats | None) -> Floats:
    settings = {"gamma": model.gamma, "degree": model.degree, "coef0": model.coef0}
    kernel: Floats = pairwise_kernels(X, Y, metric=model.kernel, filter_params=True, **settings)
    return kernel
