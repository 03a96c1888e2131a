"""Logistic regression along a path of penalties."""

import math
from abc import abstractmethod
from functools import partial

from nestfold.arrays import Array, Estimator
from nestfold.errors import NestfoldError
from nestfold.estimators import elastic_net_logistic as logistic
from nestfold.estimators.penalty_factor import BY_NAME, names_columns, penalty_factors
from nestfold.shortcuts.base import Answers, DeclinedError, Outlook, Shortcut
from nestfold.shortcuts.linear.liblinear import LARGEST_VALUE, SEVERAL_CLASSES
from nestfold.shortcuts.linear.logistic_settings import LogisticShortcut, penalty_of
from nestfold.shortcuts.linear.paths import (
    LOOSEST_TOL,
    MAX_ITER,
    PLAIN_IS_CHEAPER,
    follow_paths,
    stops_early,
)
from nestfold.shortcuts.linear.repeated import BALANCES_WEIGHTS
from nestfold.shortcuts.outcomes import class_codes
from nestfold.solvers.logistic import LARGEST_NEWTON, logistic_path

FEWEST_ITERATIONS = 50


class _ClassifierPath(Shortcut):
    guarantee = "tolerance"
    only_reads_members = True

    @abstractmethod
    def setting(self, member: Estimator, total_weight: float) -> tuple[float, float]:
        """The strength of the penalty against the mean loss, and its L1 share."""

    def penalised_constant(self) -> float | None:
        return None if self.first.fit_intercept else 0.0

    def check(self, classes: Array) -> None:
        """Raise DeclinedError where these data rule the members out."""

    def solve(self, y: Array) -> Answers:
        (X_train, X_test), fold = self.fold.dense(), self.fold
        classes, labels = class_codes(y)
        self.check(classes)
        try:
            weight = logistic.row_weights(classes, labels, fold.weight, self.first.class_weight)
        except ValueError as error:
            raise DeclinedError("unusable weights") from error
        solve = partial(
            logistic_path,
            X_train,
            labels,
            weight,
            penalised_constant=self.penalised_constant(),
            tol=min(self.first.tol, LOOSEST_TOL),
            max_iter=MAX_ITER,
            factors=penalty_factors(getattr(self.first, "penalty_factor", None), X_train.shape[1]),
        )
        total_weight = float(weight.sum())
        settings = [self.setting(member, total_weight) for member in self.members]
        outputs = 1 if len(classes) == 2 else len(classes)
        scores, declined = follow_paths(solve, settings, X_test, outputs)
        responses = {method: logistic.respond(method, scores, classes) for method in fold.methods}
        return self.answers(responses, declined)


class LogisticPath(_ClassifierPath, LogisticShortcut):
    name = "logistic path"
    varies = frozenset({"C", "l1_ratio", "penalty"})

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        return super().declines(estimator) or stops_early(estimator, FEWEST_ITERATIONS)

    @classmethod
    def foresees(cls, estimator: Estimator, outlook: Outlook) -> str | None:
        several = estimator.solver == "liblinear" and outlook.n_classes > 2
        return outlook.obstacle or (SEVERAL_CLASSES if several else None)

    def setting(self, member: Estimator, total_weight: float) -> tuple[float, float]:
        l1_ratio = {"l2": 0.0, "l1": 1.0}.get(penalty_of(member) or "", member.l1_ratio)
        return 1 / (float(member.C) * total_weight), l1_ratio

    def penalised_constant(self) -> float | None:
        if self.first.solver == "liblinear" and self.first.fit_intercept:
            return float(self.first.intercept_scaling)
        return super().penalised_constant()

    def check(self, classes: Array) -> None:
        first, fold = self.first, self.fold
        if first.solver == "liblinear" and len(classes) > 2:
            raise DeclinedError(SEVERAL_CLASSES)
        if first.solver == "liblinear" and fold.floats()[0].max() > LARGEST_VALUE:
            raise DeclinedError("values too large for liblinear")
        if first.class_weight == "balanced" and fold.weight is not None and not BALANCES_WEIGHTS:
            raise DeclinedError("balanced classes with sample weights")
        all_l2 = all(penalty_of(member) == "l2" for member in self.members)
        if all_l2 and not _newton_pays(fold.X_train.shape, len(self.members)):
            raise DeclinedError(PLAIN_IS_CHEAPER)


class ElasticNetLogisticPath(_ClassifierPath):
    name = "elastic-net logistic path"
    classes = (logistic.ElasticNetLogistic,)
    varies = frozenset({"alpha", "l1_ratio"})

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        try:
            logistic.check_parameters(estimator)
        except NestfoldError:
            return "an invalid parameter"
        if names_columns(estimator.penalty_factor):
            return BY_NAME
        return stops_early(estimator, FEWEST_ITERATIONS)

    def setting(self, member: Estimator, total_weight: float) -> tuple[float, float]:
        return member.alpha, member.l1_ratio


def _newton_pays(shape: tuple[int, int], members: int) -> bool:
    """Newton's cost is cubic in the shorter side, which only a long side and path repay."""
    rows, columns = shape
    per_member = 25 if rows > columns else 100
    return min(shape) <= min(LARGEST_NEWTON, per_member * members, math.sqrt(160 * max(shape)))
