"""Principal components from the smaller Gram matrix, equal to scikit-learn's but for rounding.

Among that matrix's eigenvectors, the randomized solver's power iterations only scale the rows of
its random start. So its approximations are repeated too, at the size of the smaller side.
"""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
from scipy.linalg import lapack

from nestfold.arrays import Array, Estimator, Floats
from nestfold.shortcuts.steps.pca import PCAShortcut, Route, solver_of
from nestfold.shortcuts.steps.randomized import Starts, n_rounds, signs_of

LARGEST_GRAM = 1000
# Shares of the first component's variance: where squaring loses digits, and where it loses all.
FAINT, LOST = 1e-8, 1e-14
MOST_ROUNDS = 20  # after which the faintest directions underflow


class GramPCAShortcut(PCAShortcut):
    name = "principal components by Gram matrix"
    guarantee = "tolerance"
    allowed = {
        "svd_solver": ("auto", "randomized"),
        "iterated_power": ("auto", *range(MOST_ROUNDS)),
        "power_iteration_normalizer": ("auto", "LU", "QR"),
    }

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        counted = isinstance(estimator.n_components, Integral)
        return super().declines(estimator) if counted else "n_components is not a count"

    def find_routes(self) -> dict[int, Route]:
        if "randomized" in self.solvers.values() and min(self.train.shape) <= LARGEST_GRAM:
            members = [self.members[place] for place in self.solvers]
            spectrum = _Spectrum(members, self.train, self.test)
            if max(member.n_components for member in members) <= spectrum.n_sound:
                return dict.fromkeys(self.solvers, spectrum.outputs)
        return super().find_routes()


class _Spectrum:
    def __init__(self, members: Sequence[Estimator], train: Array, test: Array) -> None:
        mean, self.wide = train.mean(axis=0, dtype=np.float64), train.shape[1] > len(train)
        self.train, self.kind = train - mean, train.dtype
        tall = self.train.T if self.wide else self.train
        variances, vectors = np.linalg.eigh(tall.T @ tall)
        self.n_sound = np.count_nonzero(variances > FAINT * variances[-1])
        kept = np.flatnonzero(variances > LOST * variances[-1])[::-1]
        self.lengths, self.vectors = np.sqrt(variances[kept])[:, None], vectors[:, kept]
        self.across = (test - mean) @ tall if self.wide else test - mean
        self.starts = Starts(members, len(vectors))

    def outputs(self, member: Estimator) -> tuple[Array, Array]:
        lengths, vectors, start = self.lengths, self.vectors, self.starts.of(member)
        found: Floats = np.eye(len(lengths))
        if solver_of(member, *self.train.shape) == "randomized" and start.shape[1] < len(lengths):
            power = 2 * n_rounds(member, len(vectors)) + 1
            found = _leading((lengths / lengths[0]) ** power * (vectors.T @ start), lengths)
        found = found[:, : member.n_components]
        # The singular vectors of the longer side, as weights, and of the shorter, times the values.
        weights, shorter = vectors @ (found / lengths), vectors @ (found * lengths)
        values = np.linalg.norm(shorter, axis=0)
        if self.wide:
            scores, axes = shorter, weights.T @ self.train
        else:
            scores, axes = self.train @ (weights * values), (shorter / values).T
        factors = signs_of(axes) * ((len(scores) - 1) ** 0.5 / values if member.whiten else 1)
        held_out = self.across @ (weights if self.wide else axes.T) * factors
        return (scores * factors).astype(self.kind), held_out.astype(self.kind)


def _leading(reached: Floats, lengths: Floats) -> Floats:
    """Within the span that the iterations reach, the directions of most variance, in order."""
    packed, scales, *_ = lapack.dgeqrf(reached)  # accurate in every row, as the largest come first
    basis = lapack.dorgqr(packed, scales)[0]
    scaled = basis * lengths
    return np.asarray(basis @ np.linalg.eigh(scaled.T @ scaled)[1][:, ::-1])
