"""Ridge regression and classification: one Gram matrix serves every penalty."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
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
LABEL_MARGIN, SINGLE_LABEL_MARGIN = 1e-7, 1e-5
RANK_MARGIN = 1e-12
# In float32: a share of the largest score, and the share of pairs of rows that may lie so close.
SINGLE_RANK_MARGIN, CLOSE_PAIRS = 1e-6, 1e-5
MOST_WEIGHTS = 2**23


class RidgeShortcut(Shortcut):
    name = "ridge"
    classes = (Ridge,)
    varies = frozenset({"alpha"})
    options = "alpha class_weight copy_X fit_intercept max_iter positive random_state solver tol"
    allowed = {"solver": ("auto", "cholesky", "svd"), "positive": (False,)}
    smallest_group = 1
    only_reads_members = can_leave_one_out = can_standardise = serves_many = True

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

    def solve_each(self, outcomes: Array) -> tuple[Mapping[str, Array], Array]:
        predictions, ill = self._for_each(numeric_target(outcomes))
        return {"predict": predictions}, np.full(len(outcomes), ill.any())

    def _for_each(self, targets: Floats) -> tuple[Floats, Array]:
        """Predictions are linear in the targets, so one matrix a member gives those of any."""
        weights, ill = self._weights_of_targets
        return targets @ weights, ill

    @cached_property
    def _weights_of_targets(self) -> tuple[Floats, Array]:
        n_rows, n_tested = len(self.fold.X_train), len(self.fold.X_test)
        if len(self.members) * n_rows * (n_rows + n_tested) > MOST_WEIGHTS:
            raise DeclinedError("too many rows")
        weights, ill = self.solver(np.eye(n_rows))
        return np.ascontiguousarray(weights.transpose(0, 2, 1)), ill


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
        solver = self._class_weighted(classes, codes) if self.first.class_weight else self.solver
        scores, ill = solver(_signs(codes, len(classes)))
        outputs, doubts = self._read(scores, classes)
        return self.answers(outputs, (ill, "ill-conditioned"), *doubts)

    def solve_each(self, outcomes: Array) -> tuple[Mapping[str, Array], Array]:
        if self.first.class_weight:
            raise DeclinedError("the rows' weights depend on the outcome")
        classes, _ = class_codes(outcomes[0])
        signs = _signs(classes.searchsorted(outcomes), len(classes))
        scores, ills = zip(*map(self._for_each, np.moveaxis(signs, -1, 0)), strict=True)
        outputs, doubts = self._read(np.stack(scores, axis=-1), classes)
        return outputs, np.any([flags.any(axis=0) for flags, _ in doubts], axis=0) | ills[0].any()

    def _read(
        self, scores: Floats, classes: Array
    ) -> tuple[dict[str, Array], list[tuple[Any, str]]]:
        """From scores whose last axes are rows and classes: outputs, and where rounding decides."""
        binary, outputs, doubts = len(classes) == 2, {}, []
        if "predict" in self.fold.methods:
            if binary:
                called, lead = (scores[..., 0] > 0).astype(np.intp), 2 * abs(scores[..., 0])
            else:
                called, lead = scores.argmax(axis=-1), np.diff(np.sort(scores)[..., -2:])[..., 0]
            outputs["predict"] = classes[called]
            margin = SINGLE_LABEL_MARGIN if self.fold.single else LABEL_MARGIN
            doubts.append(((lead < margin).any(axis=-1), "a row lies on the decision boundary"))
        if "decision_function" in self.fold.methods:
            outputs["decision_function"] = scores[..., 0] if binary else scores
            # AUC turns on the order of the rows, which rounding settles where scores tie.
            gaps = np.diff(np.sort(scores.swapaxes(-1, -2)))
            tied = (gaps < RANK_MARGIN).any(axis=(-1, -2))
            if self.fold.single:
                close = gaps < SINGLE_RANK_MARGIN * abs(scores).max(axis=(-1, -2), keepdims=True)
                tied |= close.sum(axis=(-1, -2)) > CLOSE_PAIRS * gaps.shape[-1] ** 2 / 2
            doubts.append((tied, "tied decision scores"))
        return outputs, doubts

    def _class_weighted(self, classes: Array, codes: Positions) -> Solver:
        weight = self.fold.checked_weight()
        by_class = compute_class_weight(self.first.class_weight, classes=classes, y=classes[codes])
        if not np.all((by_class > 0) & np.isfinite(by_class)):
            raise DeclinedError("a class weight is not positive")
        weight = by_class[codes] * (1 if weight is None else weight)
        return self.solver_for(replace(self.fold, weight=weight))


def _signs(codes: Positions, n_classes: int) -> Floats:
    """A last axis of -1 and +1 for each class, or for the second of two."""
    coded = np.array([1]) if n_classes == 2 else np.arange(n_classes)
    return np.where(codes[..., None] == coded, 1.0, -1.0)
