"""Partial least squares: each component adds a term to the prediction of those before it."""

from copy import copy

import numpy as np
from sklearn.cross_decomposition import PLSRegression

from nestfold.arrays import Array, Floats
from nestfold.shortcuts.base import Answers, DeclinedError, Shortcut
from nestfold.shortcuts.outcomes import numeric_target

# Past the rank of X, components are made of rounding error and stop being nested.
SMALLEST_SCORE = 1e-6
LARGEST_LEAK = 1e-10
LARGEST_COUPLING = 1e4


class PLSShortcut(Shortcut):
    name = "partial least squares"
    classes = (PLSRegression,)
    varies = frozenset({"n_components"})
    options = "copy max_iter n_components scale tol"

    def solve(self, y: Array) -> Answers:
        (train, test), y = self.fold.dense(), numeric_target(y)
        counts = np.array([member.n_components for member in self.members])
        model = copy(self.first)
        model.n_components = min(counts.max(), *train.shape)
        model.copy = not self.fold.single  # whose rows were just copied into float64
        model.fit(train, y.copy())
        coupling = model.x_loadings_.T @ model.x_weights_
        sound = _count_sound(coupling, model.x_scores_)
        if not sound:
            raise DeclinedError("no component can be extracted")
        # The coupling is triangular, so the leading rotations are those of each smaller model.
        model.x_rotations_ = model.x_weights_[:, :sound] @ np.linalg.inv(coupling[:sound, :sound])
        terms = model.transform(test) * model.y_loadings_[0, :sound]
        spread = y.std(ddof=1) if model.scale else 1
        predictions = terms.cumsum(axis=1).T * spread + model.intercept_
        return self.answers(
            {"predict": predictions[np.minimum(counts, sound) - 1]},
            (counts > sound, "more components than the data support"),
        )


def _count_sound(coupling: Floats, scores: Floats) -> int:
    sizes = np.linalg.norm(scores, axis=0)
    leaks = np.abs(np.tril(coupling) - np.eye(len(coupling))).max(axis=1)
    sound = (
        (sizes > SMALLEST_SCORE * sizes[0])
        & (leaks < LARGEST_LEAK)
        & (np.abs(np.triu(coupling)).max(axis=0) < LARGEST_COUPLING)
    )
    return int(np.logical_and.accumulate(sound).sum())
