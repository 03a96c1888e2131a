"""The proximal Newton step: the minimum of the loss's quadratic model plus the penalty.

Coordinate descent finds the non-zero coefficients quickly, but crawls where columns are nearly
collinear. So it alternates with a direct solve for the coefficients that it has made non-zero.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf

from nestfold.arrays import Floats, Positions
from nestfold.solvers.l1_kernels import solve_small_support, sweep, walk
from nestfold.solvers.losses import Curvature
from nestfold.solvers.problem import sample_blocks

ROUNDS = 30
LARGEST_DIRECT = 2500
SMALL_SUPPORT = 6e5  # multiplications in its Hessian, below which a plain loop beats LAPACK
SWEEP_COST = 20  # of one multiplication, against one in a direct solve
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
    coupling, stiffness, samples = curvature.coupled(), np.zeros(coef.shape), slope.shape[1]
    for _ in range(ROUNDS):
        shared = np.zeros(samples)
        state = (columns, coef, moved, curvature.diagonal, coupling, shared, stiffness)
        if sweep(*state, l1, l2, allowance, _sweeps_worth_trying(coef, samples)):
            break
        support = coef.ravel().nonzero()[0]
        if len(coef) == 1 and len(support) ** 2 * (len(support) + samples) <= SMALL_SUPPORT:
            single = coef[0], moved[0], curvature.diagonal[0]
            solve_small_support(columns, *single, l1, l2, support, DAMPING)
            continue
        if 0 < len(support) <= LARGEST_DIRECT:
            gradient = (moved - coupling * shared) @ columns.T + l2 * coef + l1 * np.sign(coef)
            _solve_support(columns, coef, gradient, curvature, l1, l2)
        moved = slope + curvature.times((coef - start) @ columns)
    return coef


def _sweeps_worth_trying(coef: Floats, samples: int) -> int:
    """Sweeps that cost a fair share of one direct solve, so that neither method wastes much."""
    size = min(int(np.count_nonzero(coef)), LARGEST_DIRECT)
    direct = 1e6 + size**2 * (samples + size)
    return 3 + int(direct / (SWEEP_COST * coef.size * (samples + 30)))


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
