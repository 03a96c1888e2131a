"""Newton steps for a smooth objective. Each is None where the Hessian is numerically singular."""

import numpy as np
from scipy.linalg.lapack import dposv, dpotrf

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
        self.factors: Floats = np.empty(0)
        self.factored_l2 = np.nan
        self.extra_steps = 0

    def step(self, gradient: Floats, curvature: Curvature, l2: Floats) -> Floats | None:
        from nestfold.solvers.kernels import conjugate_gradients  # loads numba

        if not self._prepare(curvature, l2):
            return None
        work, scores = np.zeros((4, *gradient.shape)), np.empty_like(curvature.diagonal)
        np.negative(gradient, out=work[1])
        hessian = self.columns, curvature.diagonal, curvature.coupled(), l2
        used = conjugate_gradients(*hessian, self.factors, work, scores, FORCING, MOST_STEPS)
        self.extra_steps += used - EXPECTED_STEPS
        return np.asarray(work[0])

    def _prepare(self, curvature: Curvature, l2: Floats) -> bool:
        # Old blocks serve until the extra steps that they cause have cost as much as new ones.
        if not self.grams or self.extra_steps > 5 + len(l2) / 8:
            self.grams = [_weighted_gram(self.columns, own) for own in curvature.per_output()]
            self.factored_l2, self.extra_steps = np.nan, 0
        if l2[0] != self.factored_l2:
            self.factors, self.factored_l2 = np.array(self.grams), l2[0]
            self.factors.reshape(len(self.grams), -1)[:, :: len(l2) + 1] += l2
            if any(dpotrf(one.T, lower=True, overwrite_a=True)[1] for one in self.factors):
                self.grams = []
                return False
        return True


def _weighted_gram(columns: Floats, weight: Floats) -> Floats:
    root = np.sqrt(weight)
    gram = np.zeros((len(columns), len(columns)))
    for samples in sample_blocks(*columns.shape):
        block = columns[:, samples] * root[samples]
        gram += block @ block.T
    return gram
