"""Newton steps for a smooth objective. Each is None where the Hessian is numerically singular."""

import numpy as np
from scipy.linalg.lapack import dposv, dpotrf, dpotrs

from nestfold.arrays import Floats
from nestfold.solvers.losses import Curvature
from nestfold.solvers.problem import sample_blocks

MOST_STEPS = 200
EXPECTED_STEPS = 2  # even fresh blocks take about this many
FORCING = 1e-3  # how far the squared residual must fall


def direct_step(
    columns: Floats, gradient: Floats, curvature: Curvature, l2: Floats
) -> Floats | None:
    """The exact step, for a single output."""
    hessian = (columns * curvature.diagonal) @ columns.T
    hessian.ravel()[:: len(l2) + 1] += l2
    _, step, failed = dposv(hessian.T, -gradient[0], lower=True, overwrite_a=True)
    return None if failed else step[None]


class ConjugateGradients:
    """Approximate steps, preconditioned by each output's own block of an earlier Hessian."""

    def __init__(self, columns: Floats) -> None:
        self.columns = columns
        self.grams: list[Floats] = []
        self.factors: list[Floats] = []
        self.factored_l2: Floats = np.empty(0)
        self.extra_steps = 0

    def step(self, gradient: Floats, curvature: Curvature, l2: Floats) -> Floats | None:
        if not self._prepare(curvature, l2):
            return None
        step, residual = np.zeros_like(gradient), -gradient
        direction = self._precondition(residual)
        size = np.vdot(residual, direction)
        goal = FORCING * size
        self.extra_steps -= EXPECTED_STEPS
        for _ in range(MOST_STEPS):
            if not size > goal:
                break
            self.extra_steps += 1
            product = curvature.times(direction @ self.columns) @ self.columns.T + l2 * direction
            length = size / np.vdot(direction, product)
            step, residual = step + length * direction, residual - length * product
            conditioned = self._precondition(residual)
            size, previous = np.vdot(residual, conditioned), size
            direction = conditioned + size / previous * direction
        return step

    def _prepare(self, curvature: Curvature, l2: Floats) -> bool:
        # Old blocks serve until the extra steps that they cause have cost as much as new ones.
        if not self.grams or self.extra_steps > 5 + len(l2) / 8:
            self.grams = [_weighted_gram(self.columns, own) for own in curvature.per_output()]
            self.factors, self.extra_steps = [], 0
        if not self.factors or not np.array_equal(l2, self.factored_l2):
            self.factors, self.factored_l2 = [], l2
            for gram in self.grams:
                lower, failed = dpotrf((gram + np.diag(l2)).T, lower=True, overwrite_a=True)
                if failed:
                    self.grams = []
                    return False
                self.factors.append(lower)
        return True

    def _precondition(self, residual: Floats) -> Floats:
        pairs = zip(self.factors, _centred(residual), strict=True)
        return _centred(np.array([dpotrs(lower, row, lower=True)[0] for lower, row in pairs]))


def _centred(coef: Floats) -> Floats:
    """Multinomial L2 solutions sum to zero over the classes, so steps are kept that way too."""
    return coef if len(coef) == 1 else coef - coef.sum(axis=0) / len(coef)


def _weighted_gram(columns: Floats, weight: Floats) -> Floats:
    root = np.sqrt(weight)
    gram = np.zeros((len(columns), len(columns)))
    for samples in sample_blocks(*columns.shape):
        block = columns[:, samples] * root[samples]
        gram += block @ block.T
    return gram
