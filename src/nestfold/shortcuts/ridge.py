"""Ridge regression and classification: one Gram matrix serves every penalty."""

from collections.abc import Sequence
from numbers import Real

import numpy as np
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.utils.class_weight import compute_class_weight

from nestfold.arrays import Array, Estimator, Floats
from nestfold.shortcuts.base import (
    DeclinedError,
    Fold,
    LeaveOneOutShortcut,
    Predictions,
    ScalingShortcut,
    as_dense,
)
from nestfold.shortcuts.guards import (
    class_codes,
    flagged,
    numeric_target,
    row_weights,
    unknown_option,
    unsupported,
)
from nestfold.shortcuts.penalised import Answer, LinearProblem

OPTIONS = "alpha class_weight copy_X fit_intercept max_iter positive random_state solver tol"
# Scores are on the scale of the -1 and +1 that code the classes.
LABEL_MARGIN = 1e-7
RANK_MARGIN = 1e-12


class RidgeShortcut(LeaveOneOutShortcut, ScalingShortcut):
    name = "ridge"
    classes = (Ridge,)
    varies = frozenset({"alpha"})
    smallest_group = 1
    only_reads_members = True

    def declines(self, estimator: Estimator) -> str | None:
        return (
            unknown_option(estimator, OPTIONS)
            or unsupported(estimator, solver=("auto", "cholesky", "svd"), positive=(False,))
            or unsupported_penalty(estimator)
        )

    def predict(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        problem = self._problem(members[0], fold)
        return regression(problem.predict(as_dense(fold.X_test), penalties(members)))

    def scale_and_predict(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        problem = self._problem(members[0], fold).standardised()
        return regression(problem.predict(as_dense(fold.X_test), penalties(members)))

    def leave_one_out(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        return regression(self._problem(members[0], fold).leave_one_out(penalties(members)))

    def _problem(self, model: Estimator, fold: Fold) -> LinearProblem:
        X, targets = as_dense(fold.X_train), numeric_target(fold)[:, None]
        return LinearProblem(X, targets, row_weights(fold), model.fit_intercept)


class RidgeClassifierShortcut(LeaveOneOutShortcut, ScalingShortcut):
    name = "ridge classifier"
    classes = (RidgeClassifier,)
    varies = RidgeShortcut.varies
    smallest_group = 1
    only_reads_members = True

    def declines(self, estimator: Estimator) -> str | None:
        return RidgeShortcut().declines(estimator)

    def predict(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        problem, classes = self._problem(members[0], fold)
        answer = problem.predict(as_dense(fold.X_test), penalties(members))
        return _classification(answer, classes, methods)

    def scale_and_predict(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        problem, classes = self._problem(members[0], fold)
        answer = problem.standardised().predict(as_dense(fold.X_test), penalties(members))
        return _classification(answer, classes, methods)

    def leave_one_out(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        if members[0].class_weight == "balanced":
            raise DeclinedError("balanced class weights change with the row left out")
        problem, classes = self._problem(members[0], fold)
        if np.unique_counts(fold.y_train).counts.min() < 2:
            raise DeclinedError("a class has a single row")
        return _classification(problem.leave_one_out(penalties(members)), classes, methods)

    def _problem(self, model: Estimator, fold: Fold) -> tuple[LinearProblem, Array]:
        classes, codes = class_codes(fold)
        coded = np.arange(len(classes)) if len(classes) > 2 else np.array([1])
        targets = np.where(codes[:, None] == coded, 1.0, -1.0)
        weight = row_weights(fold)
        if model.class_weight:
            by_class = compute_class_weight(model.class_weight, classes=classes, y=fold.y_train)
            if not np.all((by_class > 0) & np.isfinite(by_class)):
                raise DeclinedError("a class weight is not positive")
            weight = by_class[codes] * (1 if weight is None else weight)
        return LinearProblem(as_dense(fold.X_train), targets, weight, model.fit_intercept), classes


def unsupported_penalty(estimator: Estimator) -> str | None:
    if not isinstance(estimator.alpha, Real):
        return "a penalty for each target"
    return None if float(estimator.alpha) > 0 else "no penalty"


def penalties(members: Sequence[Estimator]) -> Floats:
    return np.array([member.alpha for member in members], dtype=np.float64)


def regression(answer: Answer) -> Predictions:
    predictions, ill = answer
    return Predictions({"predict": predictions[:, :, 0]}, flagged(ill, "ill-conditioned"))


def _classification(answer: Answer, classes: Array, methods: frozenset[str]) -> Predictions:
    scores, ill = answer
    binary = len(classes) == 2
    outputs: dict[str, Array] = {}
    declined: dict[int, str] = {}
    if "decision_function" in methods:
        outputs["decision_function"] = scores[:, :, 0] if binary else scores
        # AUC turns on the order of the rows, which rounding settles where scores tie.
        gaps = np.diff(np.sort(scores, axis=1), axis=1)
        declined |= flagged((gaps < RANK_MARGIN).any(axis=(1, 2)), "tied decision scores")
    if "predict" in methods:
        votes = np.concatenate([-scores, scores], axis=2) if binary else scores
        outputs["predict"] = classes[votes.argmax(axis=2)]
        ranked = np.sort(votes, axis=2)
        close = ranked[:, :, -1] - ranked[:, :, -2] < LABEL_MARGIN
        declined |= flagged(close.any(axis=1), "a row lies on the decision boundary")
    return Predictions(outputs, declined | flagged(ill, "ill-conditioned"))
