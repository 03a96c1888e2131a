"""Ridge regression and classification: one Gram matrix serves every penalty."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.utils.class_weight import compute_class_weight

from nestfold.arrays import Array, Estimator, Floats, Positions
from nestfold.shortcuts.base import Answers, DeclinedError, Fold, Shortcut
from nestfold.shortcuts.linear.penalised import LinearProblem
from nestfold.shortcuts.linear.shifted import Solver
from nestfold.shortcuts.outcomes import class_codes, numeric_target

# Scores are on the scale of the -1 and +1 that code the classes.
LABEL_MARGIN = 1e-7
RANK_MARGIN = 1e-12


class RidgeShortcut(Shortcut):
    name = "ridge"
    classes = (Ridge,)
    varies = frozenset({"alpha"})
    options = "alpha class_weight copy_X fit_intercept max_iter positive random_state solver tol"
    allowed = {"solver": ("auto", "cholesky", "svd"), "positive": (False,)}
    smallest_group = 1
    only_reads_members = can_leave_one_out = can_standardise = True

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        if reason := super().declines(estimator):
            return reason
        if not isinstance(estimator.alpha, Real):
            return "a penalty for each target"
        return None if float(estimator.alpha) > 0 else "no penalty"

    @property
    def alphas(self) -> Floats:
        return np.array([member.alpha for member in self.members], dtype=np.float64)

    def prepare(self) -> None:
        self.solver = self.solver_for(self.fold)

    def solver_for(self, fold: Fold) -> Solver:
        return LinearProblem(fold, self.alphas, self.first.fit_intercept).solve

    def solve(self, y: Array) -> Answers:
        predictions, ill = self.solver(numeric_target(y)[:, None])
        return self.answers({"predict": predictions[:, :, 0]}, (ill, "ill-conditioned"))


class RidgeClassifierShortcut(RidgeShortcut):
    name = "ridge classifier"
    classes = (RidgeClassifier,)

    def prepare(self) -> None:
        if self.fold.leave_one_out and self.first.class_weight == "balanced":
            raise DeclinedError("balanced class weights change with the row left out")
        if not self.first.class_weight:  # or the rows' weights depend on the outcome
            super().prepare()

    def solve(self, y: Array) -> Answers:
        classes, codes = class_codes(y)
        if self.fold.leave_one_out and np.bincount(codes).min() < 2:
            raise DeclinedError("a class has a single row")
        binary = len(classes) == 2
        solver = self._class_weighted(classes, codes) if self.first.class_weight else self.solver
        coded = np.array([1]) if binary else np.arange(len(classes))
        scores, ill = solver(np.where(codes[:, None] == coded, 1.0, -1.0))
        outputs = {}
        declined: list[tuple[Any, str]] = [(ill, "ill-conditioned")]
        if "predict" in self.fold.methods:
            votes = np.concatenate([-scores, scores], axis=2) if binary else scores
            outputs["predict"] = classes[votes.argmax(axis=2)]
            ranked = np.sort(votes, axis=2)
            close = ranked[:, :, -1] - ranked[:, :, -2] < LABEL_MARGIN
            declined.append((close.any(axis=1), "a row lies on the decision boundary"))
        if "decision_function" in self.fold.methods:
            outputs["decision_function"] = scores[:, :, 0] if binary else scores
            # AUC turns on the order of the rows, which rounding settles where scores tie.
            gaps = np.diff(np.sort(scores, axis=1), axis=1)
            declined.append(((gaps < RANK_MARGIN).any(axis=(1, 2)), "tied decision scores"))
        return self.answers(outputs, *declined)

    def _class_weighted(self, classes: Array, codes: Positions) -> Solver:
        weight = self.fold.checked_weight()
        by_class = compute_class_weight(self.first.class_weight, classes=classes, y=classes[codes])
        if not np.all((by_class > 0) & np.isfinite(by_class)):
            raise DeclinedError("a class weight is not positive")
        weight = by_class[codes] * (1 if weight is None else weight)
        return self.solver_for(replace(self.fold, weight=weight))
