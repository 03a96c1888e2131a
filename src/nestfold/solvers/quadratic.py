"""The proximal Newton step: the minimum of the loss's quadratic model plus the penalty.

Coordinate descent finds the non-zero coefficients quickly, but crawls where columns are nearly
collinear. So it alternates with a direct solve for the coefficients that it has made non-zero.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf

from nestfold.arrays import Floats, Positions
from nestfold.solvers.l1_kernels import DAMPING, LARGEST_DIRECT, ROUNDS, descend, walk
from nestfold.solvers.losses import Curvature
from nestfold.solvers.problem import sample_blocks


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
    coupling, stiffness, samples = curvature.coupled(), np.zeros(coef.shape), slope.shape[1]
    rounds = ROUNDS
    while True:
        shared = np.zeros(samples)
        state = (columns, coef, moved, curvature.diagonal, coupling, shared, stiffness)
        if (rounds := descend(*state, l1, l2, allowance, rounds) - 1) < 0:
            return coef
        if 0 < np.count_nonzero(coef) <= LARGEST_DIRECT:
            gradient = (moved - coupling * shared) @ columns.T + l2 * coef + l1 * np.sign(coef)
            _solve_support(columns, coef, gradient, curvature, l1, l2)
        moved = slope + curvature.times((coef - start) @ columns)


def _solve_support(
    columns: Floats, coef: Floats, gradient: Floats, curvature: Curvature, l1: Floats, l2: Floats
) -> None:
    """Minimise over the non-zero coefficients, in place, with their signs held."""
    outputs, features = support = coef.nonzero()
    blocks = sample_blocks(len(features), columns.shape[1])
    hessian = _hessian(columns, outputs, features, curvature, blocks[0])
    for samples in blocks[1:]:
        hessian += _hessian(columns, outputs, features, curvature, samples)
    diagonal = hessian.ravel()[:: len(hessian) + 1]
    diagonal += DAMPING * diagonal + l2[features]
    lower, failed = dpotrf(hessian.T, lower=True, overwrite_a=True, clean=False)
    if not failed:
        values = coef[support]
        workspace = np.arange(len(values)), np.empty(len(values))
        walk(lower.T, -gradient[support], values, l1[features], *workspace)
        coef[support] = values


def _hessian(
    columns: Floats, outputs: Positions, features: Positions, curvature: Curvature, samples: slice
) -> Floats:
    """These samples' share of the loss's Hessian, for coordinates that are sorted by output."""
    block, root = columns[features, samples], np.sqrt(curvature.diagonal[:, samples])
    if curvature.coupling is None:
        block *= root
        return block @ block.T
    coupled = block * curvature.coupling[outputs, samples]
    hessian = -(coupled @ coupled.T)
    hessian.ravel()[:: len(hessian) + 1] *= 1 - DAMPING  # outweighs what cancels below
    edges = np.searchsorted(outputs, np.arange(len(root) + 1))
    for output, own in enumerate(map(slice, edges, edges[1:])):
        scaled = block[own] * root[output]
        hessian[own, own] += scaled @ scaled.T
    return hessian
