"""Kernel ridge: one kernel matrix serves every penalty."""

from functools import partial

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import pairwise_kernels

from nestfold.arrays import Array, Floats
from nestfold.shortcuts.base import DeclinedError, Fold
from nestfold.shortcuts.linear.penalised import LinearProblem, kernel_solver
from nestfold.shortcuts.linear.ridge import RidgeShortcut
from nestfold.shortcuts.linear.shifted import Solver, condition_limit

# scikit-learn takes distances from inner products, so the RBF kernel errs by gamma |x|^2 roundings.
LARGEST_EXPONENT = 1e4


class KernelRidgeShortcut(RidgeShortcut):
    name = "kernel ridge"
    classes = (KernelRidge,)
    options = "alpha coef0 degree gamma kernel kernel_params"
    allowed = {"kernel": ("linear", "rbf", "laplacian", "poly", "polynomial", "cosine", "chi2")}
    smallest_group = 2
    can_standardise = False

    def solver_for(self, fold: Fold) -> Solver:
        (X, X_test), weight, model = fold.floats(), fold.checked_weight(), self.first
        root = np.ones(len(X)) if weight is None else np.sqrt(weight)
        limit = condition_limit(fold)
        if model.kernel == "linear" and X.shape[1] < len(X):
            primal = LinearProblem(fold, self.alphas, intercept=False)
            # The estimator solves the dual system, which is singular but for the penalty.
            singular = self.alphas * limit < np.vecdot(X, X) @ root**2 / X.shape[1]

            def solve(targets: Floats) -> tuple[Floats, Array]:
                predictions, ill = primal.solve(targets)
                return predictions, ill | singular

            return solve
        gamma = 1 / X.shape[1] if model.gamma is None else model.gamma
        radial = fold.leave_one_out and model.kernel == "rbf"
        if radial and gamma * np.vecdot(X, X).max() > LARGEST_EXPONENT:
            raise DeclinedError("rows too far from the origin")
        settings = {"gamma": model.gamma, "degree": model.degree, "coef0": model.coef0}
        kernel = partial(pairwise_kernels, metric=model.kernel, filter_params=True, **settings)
        cross = None if fold.leave_one_out else kernel(X_test, X).astype(np.float64, copy=False)
        return kernel_solver(
            kernel(X).astype(np.float64, copy=False), cross, root, self.alphas, limit
        )
