"""Logistic regression along a path of penalties."""

import inspect
import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import type_of_target

from nestfold.arrays import Array, Estimator, Floats
from nestfold.errors import NestfoldError
from nestfold.estimators.elastic_net_logistic import (
    ElasticNetLogistic,
    check_parameters,
    likeliest,
    probabilities,
    row_weights,
)
from nestfold.shortcuts.base import DeclinedError, Fold, ModelShortcut, Predictions
from nestfold.shortcuts.logistic_settings import penalty_of, unusable_settings
from nestfold.shortcuts.paths.common import LOOSEST_TOL, follow_paths, stops_early
from nestfold.solvers.logistic import LARGEST_NEWTON, logistic_path

MAX_ITER = 100
FEWEST_ITERATIONS = 50
LABEL_TYPES = ("binary", "multiclass")
# scikit-learn 1.6 balances the classes by their counts, and later versions by their weights.
BALANCES_WEIGHTS = "sample_weight" in inspect.signature(compute_class_weight).parameters


class _ClassifierPath(ModelShortcut):
    guarantee = "tolerance"

    @abstractmethod
    def setting(self, member: Estimator, total_weight: float) -> tuple[float, float]:
        """The strength of the penalty against the mean loss, and its L1 share."""

    def penalised_constant(self, member: Estimator) -> float | None:
        return None if member.fit_intercept else 0.0

    def check(self, members: Sequence[Estimator], fold: Fold, classes: Array) -> None:
        """Raise DeclinedError where these data rule the members out."""
        if classes.dtype.kind not in "biuU" and type_of_target(classes) not in LABEL_TYPES:
            raise DeclinedError("the outcome is not class labels")

    def predict(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        X_train, X_test = fold.dense()
        classes, labels = np.unique(fold.y_train, return_inverse=True)
        self.check(members, fold, classes)
        try:
            weight = row_weights(classes, labels, fold.weight, members[0].class_weight)
        except ValueError as error:
            raise DeclinedError("a single class, or unusable weights") from error
        solve = partial(
            logistic_path,
            X_train,
            labels,
            weight,
            penalised_constant=self.penalised_constant(members[0]),
            tol=min(members[0].tol, LOOSEST_TOL),
            max_iter=MAX_ITER,
        )
        total_weight = float(weight.sum())
        settings = [self.setting(member, total_weight) for member in members]
        outputs = 1 if len(classes) == 2 else len(classes)
        scores, declined = follow_paths(solve, settings, X_test, outputs)
        answers = {method: _answer(method, scores, classes) for method in methods}
        return Predictions(answers, declined)


class LogisticPath(_ClassifierPath):
    name = "logistic path"
    classes = (LogisticRegression,)
    varies = frozenset({"C", "l1_ratio", "penalty"})

    def declines(self, estimator: Estimator) -> str | None:
        return unusable_settings(estimator) or stops_early(estimator, FEWEST_ITERATIONS)

    def setting(self, member: Estimator, total_weight: float) -> tuple[float, float]:
        l1_ratio = {"l2": 0.0, "l1": 1.0}.get(penalty_of(member) or "", member.l1_ratio)
        return 1 / (float(member.C) * total_weight), l1_ratio

    def penalised_constant(self, member: Estimator) -> float | None:
        if member.solver == "liblinear" and member.fit_intercept:
            return float(member.intercept_scaling)
        return super().penalised_constant(member)

    def check(self, members: Sequence[Estimator], fold: Fold, classes: Array) -> None:
        super().check(members, fold, classes)
        first = members[0]
        if first.solver == "liblinear" and len(classes) > 2:
            raise DeclinedError("liblinear with more than two classes")
        if first.solver == "liblinear" and fold.X_train.max() > 1e30:
            raise DeclinedError("values too large for liblinear")
        if first.class_weight == "balanced" and fold.weight is not None and not BALANCES_WEIGHTS:
            raise DeclinedError("balanced classes with sample weights")
        all_l2 = all(penalty_of(member) == "l2" for member in members)
        if all_l2 and not _newton_pays(fold.X_train.shape, len(members)):
            raise DeclinedError("plain fits are cheaper at this size")


class ElasticNetLogisticPath(_ClassifierPath):
    name = "elastic-net logistic path"
    classes = (ElasticNetLogistic,)
    varies = frozenset({"alpha", "l1_ratio"})

    def declines(self, estimator: Estimator) -> str | None:
        try:
            check_parameters(estimator)
        except NestfoldError:
            return "an invalid parameter"
        return stops_early(estimator, FEWEST_ITERATIONS)

    def setting(self, member: Estimator, total_weight: float) -> tuple[float, float]:
        return member.alpha, member.l1_ratio


def _newton_pays(shape: tuple[int, int], members: int) -> bool:
    """Newton's cost is cubic in the shorter side, which only a long side and path repay."""
    rows, columns = shape
    per_member = 25 if rows > columns else 100
    return min(shape) <= min(LARGEST_NEWTON, per_member * members, math.sqrt(160 * max(shape)))


def _answer(method: str, scores: Floats, classes: Array) -> Array:
    if method == "predict":
        return classes[likeliest(scores)]
    if method == "predict_proba":
        return probabilities(scores)
    return scores[..., 0] if scores.shape[-1] == 1 else scores
