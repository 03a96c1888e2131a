"""Wide data in an orthonormal basis of the samples' own span, which holds every L2 solution.

A span's `columns` are at most one for each sample, then the constant. `expand` turns each row of
coefficients in that basis into coefficients of the original features, and writes them in `out`.
"""

import numpy as np
from scipy.linalg import qr
from scipy.linalg.lapack import dpstrf, dtrtrs

from nestfold.arrays import Floats
from nestfold.solvers.problem import ROUNDING


class GramSpan:
    """From the samples' inner products. Quick, but it squares the condition number."""

    def __init__(self, columns: Floats) -> None:
        self.features = columns[:-1]
        upper, pivots, rank, _ = dpstrf(self.features.T @ self.features)
        upper = np.triu(upper[:rank])
        self.basis, self.triangle = pivots[:rank] - 1, upper[:, :rank]
        self.columns = np.concatenate([upper.take(np.argsort(pivots), axis=1), columns[-1:]])

    def error(self, rank: int) -> float:
        """Roughly the relative error in the basis, given the most dimensions that it may have."""
        if len(self.basis) != rank or not rank:
            return np.inf  # what was left out may be real
        return float(ROUNDING * (self.triangle[0, 0] / self.triangle[-1, -1]) ** 2)

    def expand(self, reduced: Floats, out: Floats) -> None:
        per_sample = np.zeros((len(reduced), self.features.shape[1]))
        if len(self.basis):
            per_sample[:, self.basis] = dtrtrs(self.triangle, reduced.T)[0].T
        np.matmul(per_sample, self.features.T, out=out)


class QRSpan:
    """Accurate to rounding, for several times the work and another copy of the data."""

    def __init__(self, columns: Floats) -> None:
        features = np.array(columns[:-1], order="F")
        self.basis, upper = qr(features, mode="economic", overwrite_a=True, check_finite=False)
        self.columns = np.concatenate([upper, columns[-1:]])

    def expand(self, reduced: Floats, out: Floats) -> None:
        np.matmul(reduced, self.basis.T, out=out)
