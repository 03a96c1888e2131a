"""The proximal Newton step: the minimum of the loss's quadratic model plus the penalty.

Coordinate descent finds the non-zero coefficients quickly, but crawls where columns are nearly
collinear. So it alternates with a direct solve for the coefficients that it has made non-zero.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf

from nestfold.arrays import Floats, Rows
from nestfold.solvers import kernels
from nestfold.solvers.losses import Curvature
from nestfold.solvers.problem import BLOCK_SIZE, weighted_gram

ROUNDS = 30
LARGEST_DIRECT = 2500
DAMPING = 1e-12  # makes duplicate columns, and more columns than samples, solvable


def minimise_quadratic(
    columns: Floats,
    start: Floats,
    slope: Floats,
    curvature: Curvature,
    l1: Floats,
    l2: Floats,
    allowance: Floats,
) -> Floats:
    """New coefficients, given the loss's slope and curvature in the scores at `start`."""
    coef, moved = start.copy(), slope.copy()
    coupling = np.zeros(slope.shape) if curvature.coupling is None else curvature.coupling
    stiffness = np.full(coef.shape, -1.0)
    for _ in range(ROUNDS):
        shared = np.zeros(slope.shape[1])
        state = (columns, coef, moved, curvature.diagonal, coupling, shared, stiffness)
        if kernels.sweep(*state, l1, l2, allowance, _sweeps_worth_trying(coef, slope.shape[1])):
            break
        if 0 < np.count_nonzero(coef) <= LARGEST_DIRECT:
            gradient = (moved - coupling * shared) @ columns.T + l2 * coef + l1 * np.sign(coef)
            _solve_support(columns, coef, gradient, curvature, l1, l2)
        moved = slope + curvature.times((coef - start) @ columns)
    return coef


def _sweeps_worth_trying(coef: Floats, samples: int) -> int:
    """Sweeps that cost a fair share of one direct solve, so that neither method wastes much."""
    size = min(int(np.count_nonzero(coef)), LARGEST_DIRECT)
    direct = 5e5 + size**2 * (samples + size)
    return 3 + int(direct / (SHARE * coef.size * (samples + 30)))


SHARE = 30


def _solve_support(
    columns: Floats, coef: Floats, gradient: Floats, curvature: Curvature, l1: Floats, l2: Floats
) -> None:
    """Minimise over the non-zero coefficients, in place, with their signs held."""
    outputs, features = support = np.nonzero(coef)
    size = len(features)
    hessian = _hessian(columns, outputs, features, curvature)
    hessian.flat[:: size + 1] += l2[features]
    lower, failed = dpotrf(hessian.T, lower=True, overwrite_a=True, clean=False)
    if not failed:
        values = coef[support]
        workspace = np.arange(size), np.empty(size)
        kernels.walk(lower.T, -gradient[support], values, l1[features], *workspace)
        coef[support] = values


def _hessian(columns: Floats, outputs: Rows, features: Rows, curvature: Curvature) -> Floats:
    """The damped Hessian of the loss for these coordinates, which are sorted by output."""
    size = len(features)
    hessian = np.zeros((size, size))
    edges = np.searchsorted(outputs, np.arange(len(curvature.diagonal) + 1))
    width = max(BLOCK_SIZE // size, 256)
    for first in range(0, columns.shape[1], width):
        samples = slice(first, first + width)
        block = columns[features, samples]
        for output, weight in enumerate(curvature.diagonal):
            own = slice(edges[output], edges[output + 1])
            gram = weighted_gram(block[own], weight[samples])
            gram.flat[:: len(gram) + 1] *= 1 + DAMPING
            hessian[own, own] += gram
        if curvature.coupling is not None:
            block *= curvature.coupling[outputs, samples]
            hessian -= block @ block.T
    return hessian
