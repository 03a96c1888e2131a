"""The compiled loops of the paths with an L1 term."""

import numpy as np

from nestfold.arrays import Array, Floats, Positions
from nestfold.solvers.kernels import compiled, inlined, solve_factored

ROUNDS = 30
LARGEST_DIRECT = 2500
SMALL_SUPPORT = 6e5  # multiplications in its Hessian, below which a plain loop beats LAPACK
SWEEP_COST = 20  # of one multiplication, against one in a direct solve
DAMPING = 1e-12  # makes duplicate columns, and more columns than samples, solvable
TILE = 64  # samples whose rows stay in the cache while their columns are copied


@compiled
def screen(gradient: Floats, features: Positions, cutoff: float, found: Array, pull: Floats) -> int:
    """Count the other features whose gradients exceed the cutoff, and list them and those sizes."""
    for j in range(len(pull)):
        pull[j] = abs(gradient[0, j])
    for k in range(1, len(gradient)):
        for j in range(len(pull)):
            pull[j] = max(pull[j], abs(gradient[k, j]))
    for j in features:
        pull[j] = -np.inf
    count = 0
    for j in range(len(pull)):
        if pull[j] > cutoff:
            found[count], pull[count] = j, pull[j]
            count += 1
    return count


@compiled
def gather(
    flat: Floats,
    strides: tuple[int, int],
    means: Floats,
    constant: float,
    features: Positions,
    weight: Floats,
    rounding: float,
    threshold: float,
    columns: Floats,
    allowance: Floats,
) -> None:
    """Copy centred columns of a flattened matrix into rows, and then the constant.

    Each is allowed the threshold, or its gradient's rounding error if that is larger.
    """
    for j in range(len(features)):
        allowance[j] = 0.0
    for first in range(0, len(weight), TILE):
        for j in range(len(features)):
            start, mean, total = features[j] * strides[1], means[features[j]], 0.0
            for i in range(np.uintp(first), np.uintp(min(first + TILE, len(weight)))):
                columns[j, i] = value = flat[np.uintp(start + np.intp(i) * strides[0])] - mean
                total += weight[i] * value * value
            allowance[j] += total
    for i in range(len(weight)):
        columns[-1, i] = constant
    allowance[-1] = constant * constant
    for j in range(len(allowance)):
        allowance[j] = max(rounding * allowance[j] ** 0.5 + 1e-100, threshold)


@compiled
def excess_of(
    columns: Floats,
    coef: Floats,
    slope: Floats,
    l1: Floats,
    l2: Floats,
    allowance: Floats,
    gradient: Floats,
) -> float:
    """The worst violation of optimality, over its allowance. Writes the smooth part's gradient."""
    outputs, samples = slope.shape
    worst = 0.0
    for j in range(len(columns)):
        for k in range(outputs):
            total = l2[j] * coef[k, j]
            for i in range(samples):
                total += columns[j, i] * slope[k, i]
            gradient[k, j] = total
            share = _violation(total, coef[k, j], l1[j]) / allowance[j]
            if share > worst or share != share:
                worst = share
    return worst


@compiled
def _violation(gradient: float, coef: float, l1: float) -> float:
    return abs(gradient) - l1 if coef == 0.0 else abs(gradient + (l1 if coef > 0.0 else -l1))


@compiled
def descend(
    columns: Floats,
    coef: Floats,
    slope: Floats,
    diagonal: Floats,
    coupling: Floats,
    shared: Floats,
    stiffness: Floats,
    l1: Floats,
    l2: Floats,
    allowance: Floats,
    rounds: int,
) -> int:
    """Alternate `_sweep` with direct solves, until one of those is too large for a plain loop.

    Gives the rounds then left, that one included, or zero if nothing more is to be done.
    """
    (outputs, samples), support = slope.shape, np.empty(coef.size, np.intp)
    for left in range(rounds, 0, -1):
        # Sweeps that cost a fair share of one direct solve, so that neither method wastes much.
        size = min(_list_support(coef, support), LARGEST_DIRECT)
        direct = 1e6 + size * size * (samples + size)
        sweeps = 3 + int(direct / (SWEEP_COST * coef.size * (samples + 30)))
        if _sweep(
            columns, coef, slope, diagonal, coupling, shared, stiffness, l1, l2, allowance, sweeps
        ):
            break
        size = _list_support(coef, support)
        if outputs > 1 or size * size * (samples + size) > SMALL_SUPPORT:
            return left
        _solve_small_support(columns, coef[0], slope[0], diagonal[0], l1, l2, support[:size])
    return 0


@compiled
def _list_support(coef: Floats, support: Array) -> int:
    size = 0
    for k in range(coef.shape[0]):
        for j in range(coef.shape[1]):
            support[size] = j
            size += coef[k, j] != 0.0
    return size


@inlined
def _sweep(
    columns: Floats,
    coef: Floats,
    slope: Floats,
    diagonal: Floats,
    coupling: Floats,
    shared: Floats,
    stiffness: Floats,
    l1: Floats,
    l2: Floats,
    allowance: Floats,
    sweeps: int,
) -> bool:
    """Coordinate descent on a penalised quadratic. Says whether a sweep found nothing to mend.

    Updates `coef`, and with it the quadratic's slope in the scores, `slope - coupling * shared`.
    `stiffness` caches each coordinate's curvature, and is zero until that is needed.
    """
    outputs, samples = slope.shape
    for _ in range(sweeps):
        settled = True
        for j in range(len(columns)):
            for k in range(outputs):
                old = coef[k, j]
                gradient = l2[j] * old
                for i in range(samples):
                    gradient += columns[j, i] * slope[k, i]
                if outputs > 1:
                    for i in range(samples):
                        gradient -= columns[j, i] * coupling[k, i] * shared[i]
                if _violation(gradient, old, l1[j]) <= allowance[j]:
                    continue
                settled = False
                if stiffness[k, j] == 0.0:
                    total = 0.0
                    for i in range(samples):
                        # The small excess keeps the curvature positive where a class is certain.
                        own = diagonal[k, i] * (1.0 + 1e-14) - coupling[k, i] * coupling[k, i]
                        total += columns[j, i] * columns[j, i] * own
                    stiffness[k, j] = total + l2[j] + 1e-100
                pull = stiffness[k, j] * old - gradient
                new = 0.0
                if abs(pull) > l1[j]:
                    new = (pull - (l1[j] if pull > 0.0 else -l1[j])) / stiffness[k, j]
                coef[k, j] = new
                change = new - old
                for i in range(samples):
                    slope[k, i] += change * columns[j, i] * diagonal[k, i]
                if outputs > 1:
                    for i in range(samples):
                        shared[i] += change * columns[j, i] * coupling[k, i]
        if settled:
            return True
    return False


@compiled
def walk(factor: Floats, pull: Floats, coef: Floats, l1: Floats, live: Array, step: Floats) -> None:
    """Move `coef` to a quadratic's minimum, fixing at zero each entry that would change sign.

    The Hessian is factor.T @ factor, with `factor` upper triangular, and `pull` is minus the
    gradient. `live` starts as 0, 1, ... All but `l1` are overwritten.
    """
    size = len(coef)
    while size > 0:
        for a in range(size):
            step[a] = pull[a]
        solve_factored(factor, step[:size])

        length, blocked = 1.0, -1
        for a in range(size):
            old = coef[live[a]]
            if l1[live[a]] > 0.0 and old * (old + length * step[a]) <= 0.0 and step[a] != 0.0:
                length, blocked = -old / step[a], a
        for a in range(size):
            coef[live[a]] += length * step[a]
            pull[a] *= 1.0 - length
        if blocked < 0:
            return
        coef[live[blocked]] = 0.0

        # Delete that column of the factor, and rotate rows until it is triangular again.
        size -= 1
        for a in range(size + 1):
            row = factor[a, max(blocked, a - 1) : size + 1]
            for b in range(len(row) - 1):
                row[b] = row[b + 1]
        for a in range(blocked, size):
            live[a], pull[a] = live[a + 1], pull[a + 1]
            row, rest = factor[a, a:size], factor[a + 1, a:size]
            radius = (row[0] * row[0] + rest[0] * rest[0]) ** 0.5
            cosine, sine = row[0] / radius, rest[0] / radius
            for b in range(len(row)):
                row[b], rest[b] = cosine * row[b] + sine * rest[b], cosine * rest[b] - sine * row[b]


@inlined
def _solve_small_support(
    columns: Floats,
    coef: Floats,
    slope: Floats,
    curvature: Floats,
    l1: Floats,
    l2: Floats,
    support: Array,
) -> None:
    """Minimise a single output's quadratic over `support`, updating `coef` and `slope`."""
    size, samples = len(support), len(slope)
    factor, vectors = np.empty((size, size + 3)), np.empty((5, max(size, samples)))
    pull, values, own_l1, scaled = vectors[0], vectors[1, :size], vectors[2], vectors[3]
    live, last = np.empty(size, np.intp), size - 1
    for a in range(size):  # a row of the Hessian, and from it a row of Cholesky's factor
        j, rest = support[a], range(np.uintp(a), np.uintp(size))
        gradient = l2[j] * coef[j] + (l1[j] if coef[j] > 0.0 else -l1[j])
        for i in range(samples):
            gradient += columns[j, i] * slope[i]
            scaled[i] = columns[j, i] * curvature[i]
        pull[a], values[a], own_l1[a], live[a] = -gradient, coef[j], l1[j], a
        for b in range(a, size, 4):  # four at a time, since starting a loop outlasts a short one
            p, q = support[b], support[min(b + 1, last)]
            r, s = support[min(b + 2, last)], support[min(b + 3, last)]
            first = second = third = fourth = 0.0
            for i in range(samples):
                first += scaled[i] * columns[p, i]
                second += scaled[i] * columns[q, i]
                third += scaled[i] * columns[r, i]
                fourth += scaled[i] * columns[s, i]
            factor[a, b], factor[a, b + 1] = first, second
            factor[a, b + 2], factor[a, b + 3] = third, fourth
        factor[a, a] += DAMPING * factor[a, a] + l2[j]
        for above in range(a):
            share = factor[above, a]
            for c in rest:
                factor[a, c] -= share * factor[above, c]
        if not factor[a, a] > 0.0:
            return
        scale = factor[a, a] ** -0.5
        for c in rest:
            factor[a, c] *= scale
    walk(factor, pull, values, own_l1, live, vectors[4])
    for a in range(size):
        j = support[a]
        change, coef[j] = values[a] - coef[j], values[a]
        for i in range(samples):
            slope[i] += change * columns[j, i] * curvature[i]
