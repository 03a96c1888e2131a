"""How loops are compiled, and those of the L2 paths. Scalar operations keep compilation short.

numba's cache watches one file at a time: touch `l1_kernels.py` after changing what it calls here.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import numba
import numpy as np

from nestfold.arrays import Floats

TILE = 1024
Kernel = TypeVar("Kernel", bound=Callable[..., object])


def inlined(function: Kernel) -> Kernel:
    """For a part of one compiled function, which would otherwise be optimised twice."""
    return cast(Kernel, numba.njit(inline="always")(function))


def compiled(function: Kernel) -> Kernel:
    # Reordering sums lets them vectorise. Unlike full fastmath, it leaves NaN meaningful.
    options = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "nogil": True}
    try:
        return cast(Kernel, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # nowhere to write the cache, as in a read-only container
        return cast(Kernel, numba.njit(**options)(function))


@compiled
def solve_factored(factor: Floats, vector: Floats) -> None:
    """Divide in place by factor.T @ factor, of which the leading upper triangle is read."""
    size = np.uintp(len(vector))
    for a in range(size):
        solved = vector[a] / factor[a, a]
        vector[a] = solved
        for b in range(np.uintp(a + 1), size):  # unsigned positions let these loops vectorise
            vector[b] -= solved * factor[a, b]
    for a in range(len(vector) - 1, -1, -1):
        total = vector[a]
        for b in range(np.uintp(a + 1), size):
            total -= factor[a, b] * vector[b]
        vector[a] = total / factor[a, a]


@compiled
def conjugate_gradients(
    columns: Floats,
    diagonal: Floats,
    coupling: Floats,
    l2: Floats,
    factors: Floats,
    work: Floats,
    scores: Floats,
    forcing: float,
    most: int,
) -> int:
    """An approximate Newton step, preconditioned by a factor for each output. Counts its rounds.

    `work` holds the step, minus the gradient, and two more such arrays. All but the second start
    as zeros. `scores` is overwritten.
    """
    step, residual, direction, other = work[0], work[1], work[2], work[3]
    (outputs, samples), width = scores.shape, len(columns)
    previous, goal = 1.0, 0.0
    for rounds in range(most):
        for k in range(outputs):
            for j in range(width):
                other[k, j] = residual[k, j]
        _centre(other)
        for k in range(outputs):
            solve_factored(factors[k], other[k])
        _centre(other)
        size = 0.0
        for k in range(outputs):
            for j in range(width):
                size += residual[k, j] * other[k, j]
        if rounds == 0:
            goal = forcing * size
        if not size > goal:
            return rounds

        for k in range(outputs):
            for j in range(width):
                direction[k, j] = other[k, j] + size / previous * direction[k, j]
                other[k, j] = l2[j] * direction[k, j]
        for first in range(0, samples, TILE):  # both passes over these samples find them cached
            own = range(np.uintp(first), np.uintp(min(first + TILE, samples)))
            for k in range(outputs):
                for i in own:
                    scores[k, i] = 0.0
            for j in range(width):
                for k in range(outputs):
                    along = direction[k, j]
                    for i in own:
                        scores[k, i] += along * columns[j, i]
            for i in own:
                shared = 0.0
                for k in range(outputs):
                    shared += coupling[k, i] * scores[k, i]
                for k in range(outputs):
                    scores[k, i] = diagonal[k, i] * scores[k, i] - coupling[k, i] * shared
            for j in range(width):
                for k in range(outputs):
                    total = 0.0
                    for i in own:
                        total += columns[j, i] * scores[k, i]
                    other[k, j] += total
        bend = 0.0
        for k in range(outputs):
            for j in range(width):
                bend += other[k, j] * direction[k, j]
        for k in range(outputs):
            for j in range(width):
                step[k, j] += size / bend * direction[k, j]
                residual[k, j] -= size / bend * other[k, j]
        previous = size
    return most


@compiled
def _centre(coef: Floats) -> None:
    """Multinomial L2 solutions sum to zero over the classes, so steps are kept that way too."""
    outputs, width = coef.shape
    if outputs > 1:
        for j in range(width):
            total = 0.0
            for k in range(outputs):
                total += coef[k, j]
            for k in range(outputs):
                coef[k, j] -= total / outputs
