"""Penalised least squares for many penalties at once, as plain array functions.

Each problem is set up without targets. Given some, (rows, targets), it gives the predictions,
(penalties, rows, targets), and for each penalty whether its system is ill-conditioned.
"""

from functools import cached_property

import numpy as np

from nestfold.arrays import Array, Floats
from nestfold.shortcuts.base import DeclinedError, Fold
from nestfold.shortcuts.blocks import blocks
from nestfold.shortcuts.linear.shifted import Solver, condition_limit, shifted_solver, spectrum

# A mean this small beside a row is the rounding error left by an earlier centring.
CENTRED = 1e-13
# With less spread beside its mean, the way a column is summed shows in its standardised values.
NEARLY_CONSTANT = 1e-4
# The estimator's intercept cancels a mean this many times a column's range, and digits with it.
FARTHEST_SINGLE = 100
# Narrower blocks would slow the matrix products.
MIN_BLOCK = 256
_WIDE_BLOCK = 1_000  # columns


def kernel_solver(
    kernel: Floats,
    cross: Floats | None,
    root: Floats,
    alphas: Floats,
    limit: float,
    free: Floats | None = None,
) -> Solver:
    """Kernel ridge without an intercept. Without `cross`, each row is predicted from the others.

    `root` holds the square roots of the row weights. `free` is a unit eigenvector that the model
    fits without a penalty, as it would an intercept.
    """
    weighted, root = kernel if (root == 1).all() else kernel * np.outer(root, root), root[:, None]
    if cross is not None:
        solve = shifted_solver(weighted, alphas, limit)

        def predict(targets: Floats) -> tuple[Floats, Array]:
            if targets.shape[1] > len(cross):  # the system is symmetric, so solve for the fewer
                weights, ill = solve(cross.T * root)
                return weights.transpose(0, 2, 1) @ (targets * root), ill
            duals, ill = solve(targets * root)
            return _each(cross, duals * root), ill

        return predict
    if not root.all():
        raise DeclinedError("zero weights")
    vectors, inverses, ill = spectrum(weighted, alphas, limit)
    if free is not None:
        vectors = vectors - np.outer(free, free @ vectors)
    divisors = (inverses @ (vectors**2).T)[:, :, None] * root

    def leave_one_out(targets: Floats) -> tuple[Floats, Array]:
        duals = _each(vectors, inverses[:, :, None] * (vectors.T @ (targets * root)))
        return targets - duals / divisors, ill

    return leave_one_out


class LinearProblem:
    """Ridge, through the smaller of the two Gram matrices.

    `X` is widened to float64, centred, and standardised if the fold asks for it, a block at a time.
    """

    def __init__(self, fold: Fold, alphas: Floats, intercept: bool) -> None:
        self.fold, self.alphas, self.intercept = fold, alphas, intercept
        (self.X, self.X_test), weight = fold.floats(), fold.checked_weight()
        weight = np.ones(len(self.X)) if weight is None else weight
        self.root, self.share = np.sqrt(weight), weight / weight.sum()
        self.centre = _centre(self.X, self.share) if intercept else None
        if fold.standardise and (fold.weight is not None or self.centre is None):
            raise DeclinedError("weights, no intercept, or columns that are centred already")
        self.limit = condition_limit(fold)
        if fold.single and intercept and not fold.standardise and _far_from_origin(self.X):
            raise DeclinedError("rows too far from the origin for single precision")
        if fold.leave_one_out and len(self.X) < 3:
            raise DeclinedError("fewer than three rows")
        self._dual = self._dual_solver() if self.X.shape[1] >= len(self.X) else None
        self._gram: Floats | None = None

    def solve(self, targets: Floats) -> tuple[Floats, Array]:
        level = self.share @ targets if self.intercept else np.zeros(targets.shape[1])
        targets = targets - level
        if self._dual:
            predictions, ill = self._dual(targets)
        elif self.fold.leave_one_out:
            residuals, ill = self._residuals_left_out(targets)
            return targets + level - residuals, ill
        else:
            moments = self._moments(targets)
            coefficients, ill = self._primal(moments)
            predictions = np.empty((len(self.alphas), len(self.X_test), len(level)))
            for rows in _row_blocks(self.X_test):
                predictions[:, rows] = _each(self._centred(self.X_test[rows]), coefficients)
        return predictions + level, ill

    def _moments(self, targets: Floats) -> Floats:
        """The first targets' pass over X also builds the Gram matrix, which spares another."""
        width, targets = self.X.shape[1], targets * self.root[:, None]
        gram = np.zeros((width, width)) if self._gram is None else None
        moments = np.zeros((width, targets.shape[1]))
        for rows in _row_blocks(self.X):
            block = self._centred(self.X[rows])
            if self.fold.weight is not None:
                block = block * self.root[rows, None]
            if gram is not None:
                gram += block.T @ block
            moments += block.T @ targets[rows]
        self._gram = self._gram if gram is None else gram
        return moments

    @cached_property
    def _primal(self) -> Solver:
        assert self._gram is not None
        if not self.fold.standardise:
            return shifted_solver(self._gram, self.alphas, self.limit)
        factors = self._factors(self._gram.diagonal())[:, None]
        solve = shifted_solver(factors * self._gram * factors.T, self.alphas, self.limit)

        def unscaled(moments: Floats) -> tuple[Floats, Array]:
            coefficients, ill = solve(factors * moments)
            return coefficients * factors, ill

        return unscaled

    def _residuals_left_out(self, targets: Floats) -> tuple[Floats, Array]:
        moments = self._moments(targets)
        assert self._gram is not None
        vectors, inverses, ill = spectrum(self._gram, self.alphas, self.limit)
        coefficients = inverses[:, :, None] * (vectors.T @ moments)
        residuals = np.empty((len(self.alphas), *targets.shape))
        for rows in _row_blocks(self.X):
            rotated = self._centred(self.X[rows]) @ vectors
            leverage = inverses @ (rotated**2).T * self.root[rows] ** 2
            slack = 1 - leverage - self.intercept * self.share[rows]
            lost = slack < self.limit**-0.5
            ill |= lost.any(axis=1)
            slack[lost] = 1
            residuals[:, rows] = (targets[rows] - _each(rotated, coefficients)) / slack[:, :, None]
        return residuals, ill

    def _centred(self, X: Floats) -> Floats:
        return X.astype(np.float64, copy=False) if self.centre is None else X - self.centre

    def _factors(self, squares: Floats, columns: slice = slice(None)) -> Floats:
        """What scales each column to unit variance, or zero where it is constant."""
        assert self.centre is not None
        spread, size = np.sqrt(squares / len(self.X)), np.abs(self.centre[columns])
        constant = spread <= size * len(self.X) * np.finfo(np.float64).eps / 4
        if (spread < NEARLY_CONSTANT * size)[~constant].any():
            raise DeclinedError("a nearly constant column")
        return 1 / np.where(constant, np.inf, spread)

    def _dual_solver(self) -> Solver:
        n_rows, width = self.X.shape
        X_test = self.X[:0] if self.fold.leave_one_out else self.X_test
        kernel, cross = np.zeros((n_rows, n_rows)), np.zeros((len(X_test), n_rows))
        pieces = blocks(width, n_rows, _WIDE_BLOCK)
        buffer = np.empty((n_rows + len(X_test)) * -(-width // len(pieces)))
        for columns in pieces:
            size = columns.stop - columns.start
            both = buffer[: (n_rows + len(X_test)) * size].reshape(-1, size)
            block, held_out = both[:n_rows], both[n_rows:]
            block[:], held_out[:] = self.X[:, columns], X_test[:, columns]
            if self.centre is not None:
                both -= self.centre[columns]
            if self.fold.standardise:
                both *= self._factors(np.einsum("ij,ij->j", block, block), columns)
            kernel += block @ block.T
            cross += held_out @ block.T
        if self.intercept:
            # Centring leaves a zero eigenvalue in a direction that no prediction uses. Lifting it
            # to the mean eigenvalue keeps it out of the condition number.
            kernel += self.share @ kernel.diagonal() / n_rows
        if not self.fold.leave_one_out:
            return kernel_solver(kernel, cross, self.root, self.alphas, self.limit)
        constant = np.sqrt(self.share) if self.intercept else None
        return kernel_solver(kernel, None, self.root, self.alphas, self.limit, constant)


def _centre(X: Floats, share: Floats) -> Floats | None:
    centre = share @ X if X.dtype == np.float64 else np.einsum("i,ij", share, X)  # makes no copy
    row = X[share.argmax()].astype(np.float64)
    return None if centre @ centre < CENTRED**2 * (row @ row) else centre


def _far_from_origin(X: Floats) -> bool:
    mean, spread = X.mean(axis=0), np.ptp(X, axis=0)
    return bool((abs(mean) > FARTHEST_SINGLE * spread)[spread > 0].any())


def _row_blocks(X: Floats) -> list[slice]:
    return blocks(len(X), X.shape[1], MIN_BLOCK)


def _each(matrix: Floats, stack: Floats) -> Floats:
    """`matrix @ item` for each item of the stack, as one product."""
    count, depth, width = stack.shape
    product = stack.transpose(0, 2, 1).reshape(-1, depth) @ matrix.T
    return product.reshape(count, width, len(matrix)).transpose(0, 2, 1)
