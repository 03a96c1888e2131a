"""What the Newton solvers share: the objective on some columns, and the line search."""

from typing import NamedTuple

import numpy as np

from nestfold.arrays import Floats
from nestfold.solvers.losses import Loss
from nestfold.solvers.problem import ROUNDING

HALVINGS = 40
SUFFICIENT_DECREASE = 1e-4


class Point(NamedTuple):
    coef: Floats
    scores: Floats


class Objective(NamedTuple):
    """The penalties are given column by column."""

    loss: Loss
    columns: Floats
    l2: Floats
    l1: Floats | None = None

    def at(self, coef: Floats) -> Point:
        return Point(coef, coef.dot(self.columns))

    def value(self, point: Point) -> float:
        smooth = self.loss.value(point.scores) + np.vdot(point.coef, self.l2 * point.coef) / 2
        return float(smooth) + self._l1_term(point.coef)

    def search(self, start: Point, step: Floats, gradient: Floats) -> Point | None:
        """Halve a Newton step until the objective falls enough. None if it never does."""
        point = self.at(start.coef + step)
        trusted = self.loss.trusted_change
        if self.loss.quadratic or abs(point.scores - start.scores).max() <= trusted:
            return point
        promised = np.vdot(gradient, step) + self._l1_term(point.coef) - self._l1_term(start.coef)
        ceiling = self.value(start) + ROUNDING
        for _ in range(HALVINGS):
            if self.value(point) <= ceiling + SUFFICIENT_DECREASE * promised:
                return point
            step, promised = step / 2, promised / 2
            point = self.at(start.coef + step)
        return None

    def _l1_term(self, coef: Floats) -> float:
        return 0.0 if self.l1 is None else float((abs(coef) @ self.l1).sum())
