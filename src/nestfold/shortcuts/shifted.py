"""Solving `(gram + alpha I) x = right` for many alphas.

Each function also flags the alphas whose system is too ill-conditioned for two solvers to agree.
"""

import numpy as np
from scipy.linalg import lapack

from nestfold.arrays import Array, Floats
from nestfold.shortcuts.base import DeclinedError

MAX_CONDITION = 1e7
# A reduction to tridiagonal form costs about as much as this many Cholesky solves.
FEW_PENALTIES = 5


def solve(gram: Floats, right: Floats, alphas: Floats) -> tuple[Floats, Array]:
    """The solutions, stacked along a first axis, and the flags."""
    _require_finite(gram)
    if len(alphas) > FEW_PENALTIES and len(gram) > 1:
        return _tridiagonal(gram, right, alphas)
    solutions, ill = zip(*(_cholesky(gram, right, alpha) for alpha in alphas), strict=True)
    return np.array(solutions), np.array(ill)


def spectrum(gram: Floats, alphas: Floats) -> tuple[Floats, Floats, Array]:
    """Eigenvectors, the inverted eigenvalues for each alpha, and the flags."""
    _require_finite(gram)
    values, vectors = np.linalg.eigh(gram)
    ill = _ill(values, alphas)
    return vectors, 1 / np.where(ill[:, None], 1, values + alphas[:, None]), ill


def _require_finite(gram: Floats) -> None:
    if not np.isfinite(gram.trace()):
        raise DeclinedError("values overflow")


def _ill(ascending: Floats, alphas: Floats) -> Array:
    return np.asarray((ascending[0] + alphas) * MAX_CONDITION <= ascending[-1] + alphas)


def _cholesky(gram: Floats, right: Floats, alpha: float) -> tuple[Floats, bool]:
    system = np.array(gram.T, order="F")
    system.flat[:: len(gram) + 1] += alpha
    norm = lapack.dlange("1", system)
    factor, solution, failed = lapack.dposv(system, right, lower=True, overwrite_a=True)
    if failed or not lapack.dpocon(factor, norm, uplo="L")[0] * MAX_CONDITION > 1:
        return np.zeros_like(right), True
    return solution, False


def _tridiagonal(gram: Floats, right: Floats, alphas: Floats) -> tuple[Floats, Array]:
    """As good as an eigendecomposition here, at under half its cost."""
    size, width = right.shape
    packed, diagonal, beside, scales, _ = lapack.dsytrd(gram.T, lower=True, lwork=32 * size)
    reflectors = np.asfortranarray(packed[1:, :-1])

    def rotate(columns: Floats, transpose: str) -> Floats:
        work = 64 * columns.shape[1]
        columns[1:] = lapack.dormqr("L", transpose, reflectors, scales, columns[1:], work)[0]
        return columns

    values, failed = lapack.dsterf(diagonal, beside)
    ill = _ill(values, alphas) | bool(failed)
    rotated = rotate(right.copy(), "T")
    solutions = np.zeros((size, len(alphas), width))
    for i in np.flatnonzero(~ill).tolist():
        solutions[:, i] = lapack.dptsv(diagonal + alphas[i], beside, rotated)[2]
    rotate(solutions.reshape(size, -1), "N")
    return solutions.transpose(1, 0, 2), ill
