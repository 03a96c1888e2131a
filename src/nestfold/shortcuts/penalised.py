"""Penalised least squares for many penalties at once, as plain array functions.

Targets are (rows, targets). Each answer is the predictions, (penalties, rows, targets), and for
each penalty whether its system is too ill-conditioned for two solvers to agree.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nestfold.arrays import Array, Floats
from nestfold.shortcuts.base import DeclinedError
from nestfold.shortcuts.blocks import blocks
from nestfold.shortcuts.shifted import MAX_CONDITION, solve, spectrum

# A mean this small beside a row is the rounding error left by an earlier centring.
CENTRED = 1e-13
# With less spread beside its mean, the way a column is summed shows in its standardised values.
NEARLY_CONSTANT = 1e-4
# Narrower blocks would slow the matrix products.
MIN_BLOCK = 256

Answer = tuple[Floats, Array]


@dataclass(frozen=True)
class KernelProblem:
    """Kernel ridge without an intercept."""

    kernel: Floats
    targets: Floats
    root: Floats  # square roots of the row weights

    def predict(self, cross: Floats, alphas: Floats) -> Answer:
        root = self.root[:, None]
        duals, ill = solve(self._weighted(), self.targets * root, alphas)
        return _each(cross, duals * root), ill

    def leave_one_out(self, alphas: Floats, unpenalised: Floats | None = None) -> Answer:
        """`unpenalised` is a unit eigenvector that the model fits freely, as an intercept does."""
        if not self.root.all():
            raise DeclinedError("zero weights")
        root = self.root[:, None]
        vectors, inverses, ill = spectrum(self._weighted(), alphas)
        if unpenalised is not None:
            vectors = vectors - np.outer(unpenalised, unpenalised @ vectors)
        duals = _each(vectors, inverses[:, :, None] * (vectors.T @ (self.targets * root)))
        diagonals = inverses @ (vectors**2).T
        return self.targets - duals / (diagonals[:, :, None] * root), ill

    def _weighted(self) -> Floats:
        if (self.root == 1).all():
            return self.kernel
        return self.kernel * np.outer(self.root, self.root)


class LinearProblem:
    """Ridge, through the smaller of the two Gram matrices. `X` is centred a block at a time."""

    standardise = False

    def __init__(self, X: Floats, targets: Floats, weight: Floats | None, intercept: bool) -> None:
        self.X, self.weighted, self.intercept = X, weight is not None, intercept
        weight = np.ones(len(X)) if weight is None else weight
        self.root, self.share = np.sqrt(weight), weight / weight.sum()
        self.centre = _centre(X, self.share) if intercept else None
        self.level = self.share @ targets if intercept else np.zeros(targets.shape[1])
        self.targets = targets - self.level
        self.wide = X.shape[1] >= len(X)

    def standardised(self) -> Self:
        """The same problem on columns of unit variance, which are never written out whole."""
        if self.weighted or self.centre is None:
            raise DeclinedError("weights, no intercept, or columns that are centred already")
        self.standardise = True
        return self

    def predict(self, X_test: Floats, alphas: Floats) -> Answer:
        if self.wide:
            problem, cross = self._dual(X_test)
            predictions, ill = problem.predict(cross, alphas)
            return predictions + self.level, ill
        gram, moments = self._primal()
        if self.standardise:
            factors = self._factors(gram.diagonal())[:, None]
            coefficients, ill = solve(factors * gram * factors.T, factors * moments, alphas)
            coefficients *= factors
        else:
            coefficients, ill = solve(gram, moments, alphas)
        predictions = np.empty((len(alphas), len(X_test), len(self.level)))
        for rows in _row_blocks(X_test):
            predictions[:, rows] = _each(self._centred(X_test[rows]), coefficients)
        return predictions + self.level, ill

    def leave_one_out(self, alphas: Floats) -> Answer:
        if len(self.X) < 3:
            raise DeclinedError("fewer than three rows")
        if self.wide:
            constant = np.sqrt(self.share) if self.intercept else None
            predictions, ill = self._dual(self.X[:0])[0].leave_one_out(alphas, constant)
            return predictions + self.level, ill
        gram, moments = self._primal()
        vectors, inverses, ill = spectrum(gram, alphas)
        coefficients = inverses[:, :, None] * (vectors.T @ moments)
        residuals = np.empty((len(alphas), *self.targets.shape))
        for rows in _row_blocks(self.X):
            rotated = self._centred(self.X[rows]) @ vectors
            leverage = inverses @ (rotated**2).T * self.root[rows] ** 2
            slack = 1 - leverage - self.intercept * self.share[rows]
            lost = slack < MAX_CONDITION**-0.5
            ill |= lost.any(axis=1)
            slack[lost] = 1
            fitted = _each(rotated, coefficients)
            residuals[:, rows] = (self.targets[rows] - fitted) / slack[:, :, None]
        return self.targets + self.level - residuals, ill

    def _centred(self, X: Floats, columns: slice = slice(None)) -> Floats:
        return X[:, columns] if self.centre is None else X[:, columns] - self.centre[columns]

    def _factors(self, squares: Floats, columns: slice = slice(None)) -> Floats:
        """What scales each column to unit variance, or zero where it is constant."""
        assert self.centre is not None
        spread, size = np.sqrt(squares / len(self.X)), np.abs(self.centre[columns])
        constant = spread <= size * len(self.X) * np.finfo(np.float64).eps / 4
        if (spread < NEARLY_CONSTANT * size)[~constant].any():
            raise DeclinedError("a nearly constant column")
        return 1 / np.where(constant, np.inf, spread)

    def _primal(self) -> tuple[Floats, Floats]:
        width = self.X.shape[1]
        gram, moments = np.zeros((width, width)), np.zeros((width, len(self.level)))
        targets = self.targets * self.root[:, None]
        for rows in _row_blocks(self.X):
            block = self._centred(self.X[rows])
            if self.weighted:
                block = block * self.root[rows, None]
            gram += block.T @ block
            moments += block.T @ targets[rows]
        return gram, moments

    def _dual(self, X_test: Floats) -> tuple[KernelProblem, Floats]:
        n_rows, width = self.X.shape
        kernel, cross = np.zeros((n_rows, n_rows)), np.zeros((len(X_test), n_rows))
        for columns in blocks(width, n_rows, MIN_BLOCK):
            block = self._centred(self.X, columns)
            held_out = self._centred(X_test, columns)
            if self.standardise:
                factors = self._factors(np.einsum("ij,ij->j", block, block), columns)
                block *= factors
                held_out *= factors
            kernel += block @ block.T
            cross += held_out @ block.T
        if self.intercept:
            # Centring leaves a zero eigenvalue in a direction that no prediction uses. Lifting it
            # to the mean eigenvalue keeps it out of the condition number.
            kernel += self.share @ kernel.diagonal() / n_rows
        return KernelProblem(kernel, self.targets, self.root), cross


def _centre(X: Floats, share: Floats) -> Floats | None:
    centre, row = share @ X, X[share.argmax()]
    return None if centre @ centre < CENTRED**2 * (row @ row) else centre


def _row_blocks(X: Floats) -> list[slice]:
    return blocks(len(X), X.shape[1], MIN_BLOCK)


def _each(matrix: Floats, stack: Floats) -> Floats:
    """`matrix @ item` for each item of the stack, as one product."""
    count, depth, width = stack.shape
    product = stack.transpose(0, 2, 1).reshape(-1, depth) @ matrix.T
    return product.reshape(count, width, len(matrix)).transpose(0, 2, 1)
