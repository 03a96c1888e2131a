"""What the solvers minimise: loss(scores) + l1 * sum(|coef|) + l2 / 2 * sum(coef ** 2)."""

from typing import Literal, NamedTuple

import numpy as np

from nestfold.arrays import Floats, Positions
from nestfold.solvers.losses import Loss

ROUNDING = 1e-13
BLOCK_SIZE = 2**17  # numbers in a temporary array, so that none is as large as X


class Penalty(NamedTuple):
    l1: float
    l2: float

    @classmethod
    def mixed(cls, strength: float, l1_ratio: float) -> "Penalty":
        return cls(float(strength) * float(l1_ratio), float(strength) * (1.0 - float(l1_ratio)))


class Solution(NamedTuple):
    features: Positions | slice  # all other coefficients are zero
    coef: Floats  # outputs by features
    intercept: Floats
    converged: bool
    iterations: int

    def scores(self, X: Floats) -> Floats:
        """Samples by outputs."""
        used = X[:, self.features] if isinstance(self.features, slice) else X.take(self.features, 1)
        return used @ self.coef.T + self.intercept


class Problem:
    """Data and a loss. X is only read, and is centred as its columns are taken.

    The intercept is the coefficient of a last, constant column. It is free of the penalty, unless
    `penalised_constant` gives that column's value: zero for no intercept, or liblinear's scaling.
    `factors` multiply each feature's penalty.
    """

    def __init__(
        self,
        X: Floats,
        loss: Loss,
        penalised_constant: float | None = None,
        factors: Floats | None = None,
    ) -> None:
        self.X, self.loss, self.factors = X, loss, factors
        self.free_intercept = penalised_constant is None
        self.constant = 1.0 if penalised_constant is None else float(penalised_constant)
        self.means = loss.weight @ X if self.free_intercept else np.zeros(X.shape[1])
        self.null_intercept = loss.best_constant() * self.free_intercept
        slope, _ = loss.derivatives(self.null_intercept[:, None] + np.zeros(len(X)))
        self.null_gradient = self.gradient(slope)
        pulls = abs(self.per_penalty(self.null_gradient))
        self.steepest = float((pulls if factors is None else pulls[:, factors > 0]).max(initial=0))
        if factors is not None and not self.steepest:  # as when no feature is penalised
            self.steepest = 1.0

    def per_penalty(self, gradient: Floats) -> Floats:
        """Against which an L1 penalty decides whether a feature enters. A free one always does."""
        return gradient if self.factors is None else gradient / np.maximum(self.factors, 1e-30)

    def gradient(self, slope: Floats) -> Floats:
        """The loss's gradient, outputs by features, from its slope in the scores."""
        # Taking the intercept's share from the slope is the same as centring X.
        if self.free_intercept:
            slope = slope - np.add.reduce(slope, 1, keepdims=True).dot(self.loss.weight[None])
        return slope @ self.X

    def columns(self, order: Literal["F", "K"]) -> Floats:
        """A centred copy of the columns and the constant one, a row each. "F" is contiguous."""
        rows = np.empty_like(self.X, order=order, shape=(len(self.X), self.X.shape[1] + 1))
        np.subtract(self.X, self.means, out=rows[:, :-1])
        rows[:, -1] = self.constant
        return rows.T

    def by_column(
        self, strength: float, n_columns: int, features: Positions | slice = slice(None)
    ) -> Floats:
        """A penalty for each of these features, and for the constant if that is not free."""
        penalties = np.empty(n_columns)
        penalties.fill(strength)
        if self.factors is not None:
            penalties[:-1] *= self.factors[features]
        penalties[-1] = 0.0 if self.free_intercept else strength
        return penalties

    def threshold(self, penalty: Penalty, tol: float) -> float:
        """The largest violation of the optimality conditions that counts as converged."""
        if self.loss.quadratic:
            # This keeps the duality gap below tol * mean(y ** 2), which is scikit-learn's rule.
            return tol * penalty.l1
        return tol * min(1.0, penalty.l1 + penalty.l2, self.steepest)

    def rounding(self, columns: Floats) -> Floats:
        """How much of each column's gradient may be rounding error. Never zero."""
        size = np.sqrt(np.einsum("ji,ji,i->j", columns, columns, self.loss.weight))
        floor: Floats = ROUNDING * self.loss.unit * size + 1e-100
        return floor

    def solution(
        self, features: Positions | slice, coef: Floats, converged: bool, iterations: int
    ) -> Solution:
        """Turn coefficients of centred features and the constant into coefficients of X."""
        if self.factors is not None and len(coef) > 1:
            # No penalty settles what the classes share of a free feature, so it sums to zero.
            coef = coef - coef.mean(axis=0) * np.r_[self.factors[features] == 0, False]
        intercept = coef[:, -1] * self.constant - coef[:, :-1] @ self.means[features]
        if len(intercept) > 1:
            intercept -= intercept.sum() / len(intercept)
        return Solution(features, coef[:, :-1], intercept, converged, iterations)


def sample_blocks(n_columns: int, n_samples: int) -> list[slice]:
    """Runs of samples short enough that a copy of these columns is small, or square."""
    width = max(BLOCK_SIZE // n_columns, n_columns)
    return [slice(first, first + width) for first in range(0, n_samples, width)]
