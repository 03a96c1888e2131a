"""Lasso and elastic-net regression along a path of penalties."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.linear_model import ElasticNet, Lasso

from nestfold.arrays import Estimator
from nestfold.shortcuts.base import DeclinedError, Fold, ModelShortcut, Predictions
from nestfold.shortcuts.guards import unknown_option
from nestfold.shortcuts.paths.common import LOOSEST_TOL, follow_paths, stops_early
from nestfold.solvers.least_squares import least_squares_path

OPTIONS = """alpha copy_X fit_intercept l1_ratio max_iter positive precompute random_state selection
    tol warm_start"""


class LassoPath(ModelShortcut):
    name = "lasso path"
    guarantee = "tolerance"
    classes = (Lasso, ElasticNet)
    varies = frozenset({"alpha", "l1_ratio"})

    def declines(self, estimator: Estimator) -> str | None:
        if estimator.positive:
            return "positive=True"
        if not isinstance(estimator.precompute, bool | np.bool_):
            return "a precomputed Gram matrix"
        if estimator.alpha == 0 or estimator.l1_ratio == 0:
            return "no L1 penalty"
        return unknown_option(estimator, OPTIONS) or stops_early(estimator, 100)

    def predict(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        X_train, X_test = fold.dense()
        if fold.y_train.dtype.kind not in "biuf" or not np.isfinite(fold.y_train).all():
            raise DeclinedError("the outcome is not all finite numbers")
        weight = np.ones(len(X_train)) if fold.weight is None else fold.weight.astype(np.float64)
        if not (weight.min() >= 0 and 0 < weight.sum() < np.inf):
            raise DeclinedError("weights are negative, all zero or not finite")
        solve = partial(
            least_squares_path,
            X_train,
            fold.y_train.astype(np.float64),
            weight,
            fit_intercept=members[0].fit_intercept,
            tol=min(members[0].tol, LOOSEST_TOL),
        )
        settings = [(member.alpha, member.l1_ratio) for member in members]
        scores, declined = follow_paths(solve, settings, X_test, outputs=1)
        return Predictions({"predict": scores[..., 0]}, declined)
