"""Lasso and elastic-net regression along a path of penalties."""

from functools import partial

import numpy as np
from sklearn.linear_model import ElasticNet, Lasso

from nestfold.arrays import Array, Estimator
from nestfold.estimators.elastic_net_linear import ElasticNetLinear
from nestfold.estimators.elastic_net_logistic import check_parameters
from nestfold.estimators.penalty_factor import BY_NAME, names_columns
from nestfold.shortcuts.base import Answers, DeclinedError, Shortcut
from nestfold.shortcuts.linear.paths import LOOSEST_TOL, follow_paths, stops_early
from nestfold.shortcuts.outcomes import numeric_target
from nestfold.solvers.least_squares import least_squares_path


class LassoPath(Shortcut):
    name = "lasso path"
    guarantee = "tolerance"
    classes = (Lasso, ElasticNet)
    varies = frozenset({"alpha", "l1_ratio"})
    options = """alpha copy_X fit_intercept l1_ratio max_iter positive precompute random_state
        selection tol warm_start"""
    allowed = {"positive": (False,)}
    only_reads_members = True

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        if not isinstance(estimator.precompute, bool | np.bool_):
            return "a precomputed Gram matrix"
        if estimator.alpha == 0 or estimator.l1_ratio == 0:
            return "no L1 penalty"
        return super().declines(estimator) or stops_early(estimator, 100)

    def solve(self, y: Array) -> Answers:
        (X_train, X_test), weight = self.fold.dense(), self.fold.checked_weight()
        if y.dtype.kind not in "biuf" or not np.isfinite(y).all():
            raise DeclinedError("the outcome is not all finite numbers")
        solve = partial(
            least_squares_path,
            X_train,
            y.astype(np.float64),
            np.ones(len(y)) if weight is None else weight,
            fit_intercept=self.first.fit_intercept,
            tol=min(self.first.tol, LOOSEST_TOL),
        )
        settings = [(member.alpha, member.l1_ratio) for member in self.members]
        scores, declined = follow_paths(solve, settings, X_test, outputs=1)
        return self.answers({"predict": scores[..., 0]}, declined)


class ElasticNetLinearPath(Shortcut):
    name = "elastic-net linear path"
    guarantee = "tolerance"
    classes = (ElasticNetLinear,)
    varies = frozenset({"alpha", "l1_ratio"})
    options = "alpha l1_ratio penalty_factor tol"
    only_reads_members = True

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        check_parameters(estimator)  # which raises a ValueError
        if names_columns(estimator.penalty_factor):
            return BY_NAME
        loose = estimator.tol > LOOSEST_TOL
        return super().declines(estimator) or (f"tol={estimator.tol}" if loose else None)

    def solve(self, y: Array) -> Answers:
        (X_train, X_test), weight = self.fold.dense(), self.fold.checked_weight()
        solve = partial(self.first.path, X_train, numeric_target(y), weight)
        settings = [(member.alpha, member.l1_ratio) for member in self.members]
        scores, declined = follow_paths(solve, settings, X_test, outputs=1)
        return self.answers({"predict": scores[..., 0]}, declined)
