"""What the Newton solvers share: a point with its objective, and the line search."""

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
    value: float


class Objective(NamedTuple):
    """The objective on some columns, with penalties column by column."""

    loss: Loss
    columns: Floats
    l2: Floats
    l1: Floats | None = None

    def at(self, coef: Floats) -> Point:
        scores = coef @ self.columns
        value = self.loss.value(scores) + np.vdot(coef, self.l2 * coef) / 2
        if self.l1 is not None:
            value += (abs(coef) @ self.l1).sum()
        return Point(coef, scores, float(value))

    def search(self, start: Point, step: Floats, gradient: Floats) -> Point | None:
        """Halve the step until the objective falls enough. None if it never does."""
        promised = float(np.vdot(gradient, step))
        if self.l1 is not None:
            promised += ((abs(start.coef + step) - abs(start.coef)) @ self.l1).sum()
        ceiling = start.value + ROUNDING * self.loss.unit**2
        for _ in range(HALVINGS):
            point = self.at(start.coef + step)
            if point.value <= ceiling + SUFFICIENT_DECREASE * promised:
                return point
            step, promised = step / 2, promised / 2
        return None
