"""Solving `(gram + alpha I) x = right` for many alphas.

The alphas whose system is too ill-conditioned for two solvers to agree are flagged.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import lapack

from nestfold.arrays import Array, Floats
from nestfold.shortcuts.base import DeclinedError, Fold

MAX_CONDITION = 1e7
MAX_SINGLE_CONDITION = 1e4  # where the estimator's own solver works in float32
# A reduction to tridiagonal form costs about as much as this many Cholesky solves.
FEW_PENALTIES = 5

Solver = Callable[[Floats], tuple[Floats, Array]]  # gives a stack, one item an alpha, and the flags


def condition_limit(fold: Fold) -> float:
    return MAX_SINGLE_CONDITION if fold.single else MAX_CONDITION


def shifted_solver(gram: Floats, alphas: Floats, limit: float) -> Solver:
    _require_finite(gram)
    if len(alphas) > FEW_PENALTIES and len(gram) > 1:
        return _tridiagonal(gram, alphas, limit)
    return partial(_cholesky, gram, alphas, limit)


def spectrum(gram: Floats, alphas: Floats, limit: float) -> tuple[Floats, Floats, Array]:
    """Eigenvectors, the inverted eigenvalues for each alpha, and the flags."""
    _require_finite(gram)
    values, vectors = np.linalg.eigh(gram)
    ill = _ill(values, alphas, limit)
    return vectors, 1 / np.where(ill[:, None], 1, values + alphas[:, None]), ill


def _require_finite(gram: Floats) -> None:
    if not np.isfinite(gram.trace()):
        raise DeclinedError("values overflow")


def _ill(ascending: Floats, alphas: Floats, limit: float) -> Array:
    return np.asarray((ascending[0] + alphas) * limit <= ascending[-1] + alphas)


def _cholesky(gram: Floats, alphas: Floats, limit: float, right: Floats) -> tuple[Floats, Array]:
    """The factors are not kept, since each is as large as `gram`."""
    solutions, ill = np.zeros((len(alphas), *right.shape)), np.ones(len(alphas), dtype=bool)
    for i, alpha in enumerate(alphas):
        system = np.array(gram.T, order="F")
        system.flat[:: len(gram) + 1] += alpha
        norm = lapack.dlange("1", system)
        factor, solution, failed = lapack.dposv(system, right, lower=True, overwrite_a=True)
        if not failed and lapack.dpocon(factor, norm, uplo="L")[0] * limit > 1:
            solutions[i], ill[i] = solution, False
    return solutions, ill


def _tridiagonal(gram: Floats, alphas: Floats, limit: float) -> Solver:
    """As good as an eigendecomposition here, at under half its cost."""
    packed, diagonal, beside, scales, _ = lapack.dsytrd(gram.T, lower=True, lwork=32 * len(gram))
    reflectors = np.asfortranarray(packed[1:, :-1])
    # Gershgorin's bounds often clear every alpha, which spares the eigenvalues.
    reach = np.convolve(abs(beside), [1, 1])
    ill = _ill(np.array([(diagonal - reach).min(), (diagonal + reach).max()]), alphas, limit)
    if ill.any():
        values, failed = lapack.dsterf(diagonal, beside)
        ill = _ill(values, alphas, limit) | bool(failed)
    # The systems of all alphas form one, with zeros between them.
    sound = np.flatnonzero(~ill)
    system = (diagonal + alphas[sound, None]).ravel(), np.tile(np.r_[beside, 0], len(sound))[:-1]

    def rotate(columns: Floats, transpose: str) -> Floats:
        work = 64 * columns.shape[1]
        columns[1:] = lapack.dormqr("L", transpose, reflectors, scales, columns[1:], work)[0]
        return columns

    def solve(right: Floats) -> tuple[Floats, Array]:
        rotated = rotate(right.copy(), "T")
        solutions = np.zeros((len(right), len(alphas), right.shape[1]))
        if len(sound):
            found = lapack.dptsv(*system, np.tile(rotated.T, len(sound)).T, overwrite_b=True)[2]
            solutions[:, sound] = found.T.reshape(-1, len(sound), len(right)).T
        rotate(solutions.reshape(len(right), -1), "N")
        return solutions.transpose(1, 0, 2), ill

    return solve
