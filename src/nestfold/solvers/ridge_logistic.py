"""L2 logistic paths by Newton's method, in the span of the samples where the data are wide."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg.lapack import dposv, dpotrf, dpotrs, dpstrf, dtrtrs

from nestfold.arrays import Floats
from nestfold.solvers.losses import Curvature
from nestfold.solvers.newton import Objective, Point
from nestfold.solvers.problem import Penalty, Problem, Solution, weighted_gram

BATCH = 16  # solutions mapped back from the span at once
SMALL_HESSIAN = 2e6  # multiplications; below this it is cheapest to form one at every step
MOST_CG_STEPS = 200


def ridge_logistic_path(
    problem: Problem, penalties: Sequence[Penalty], tol: float, max_iter: int
) -> Iterator[Solution]:
    """Solve for each penalty in turn. Fastest where they run from strong to weak."""
    samples, features = problem.X.shape
    columns = problem.columns(np.arange(features))
    if features <= samples or problem.steepest == 0:
        newton = _Newton(problem, columns, tol, max_iter)
        for penalty in penalties:
            yield problem.solution(slice(None), *newton.solve(penalty))
        return
    span = _Span(columns)
    newton = _Newton(problem, span.columns, tol, max_iter)
    for first in range(0, len(penalties), BATCH):
        batch = penalties[first : first + BATCH]
        reduced, _, iterations = zip(*map(newton.solve, batch), strict=True)
        coefs = span.expand(np.stack(reduced))
        converged = _stationary(problem, columns, coefs, batch, tol)
        for result in zip(coefs, converged, iterations, strict=True):
            yield problem.solution(slice(None), *result)


class _Span:
    """The samples in an orthonormal basis of their own span, which holds every L2 solution."""

    def __init__(self, columns: Floats) -> None:
        self.features = columns[:-1]
        upper, pivots, rank, _ = dpstrf(self.features.T @ self.features)
        upper = np.triu(upper[: max(rank, 1)])
        self.basis, self.triangle = pivots[: len(upper)] - 1, upper[:, : len(upper)]
        self.columns = np.concatenate([upper[:, np.argsort(pivots)], columns[-1:]])

    def expand(self, reduced: Floats) -> Floats:
        """Coefficients of the original columns."""
        flat = reduced.reshape(-1, len(self.columns))
        per_sample = np.zeros((len(flat), self.features.shape[1]))
        per_sample[:, self.basis] = dtrtrs(self.triangle, flat[:, :-1].T)[0].T
        coef = np.concatenate([per_sample @ self.features.T, flat[:, -1:]], axis=1)
        return coef.reshape(*reduced.shape[:2], -1)


def _stationary(
    problem: Problem, columns: Floats, coefs: Floats, penalties: Sequence[Penalty], tol: float
) -> list[bool]:
    """Check the gradient on the original columns, as the span loses digits to uneven scales."""
    scores = (coefs.reshape(-1, len(columns)) @ columns).reshape(*coefs.shape[:2], -1)
    slopes = np.concatenate([problem.loss.derivatives(one)[0] for one in scores])
    l2 = np.array([penalty.l2 for penalty in penalties])[:, None, None]
    threshold = np.array([problem.threshold(penalty, tol) for penalty in penalties])[:, None, None]
    gradient = (slopes @ columns.T).reshape(coefs.shape)
    gradient += l2 * problem.penalised(len(columns)) * coefs
    allowance = np.maximum(threshold, 10 * problem.rounding(columns))
    return [bool(fine) for fine in (abs(gradient) <= allowance).all(axis=(1, 2))]


class _Newton:
    """The latest solution and Hessian blocks, from which the next solve starts."""

    def __init__(self, problem: Problem, columns: Floats, tol: float, max_iter: int) -> None:
        self.problem, self.columns, self.tol, self.max_iter = problem, columns, tol, max_iter
        self.penalised = problem.penalised(len(columns))
        self.rounding = problem.rounding(columns)
        self.coef = np.zeros((problem.loss.outputs, len(columns)))
        self.coef[:, -1] = problem.null_intercept
        self.direct = problem.loss.outputs == 1 and len(columns) * columns.size <= SMALL_HESSIAN
        self.grams: list[Floats] = []
        self.steps_since_grams = 0

    def solve(self, penalty: Penalty) -> tuple[Floats, bool, int]:
        """The coefficients, whether they converged, and the iterations used."""
        loss, l2 = self.problem.loss, penalty.l2 * self.penalised
        objective = Objective(loss, self.columns, l2)
        allowance = np.maximum(self.rounding, self.problem.threshold(penalty, self.tol))
        point = objective.at(self.coef)
        for steps in range(self.max_iter + 1):
            slope, curvature = loss.derivatives(point.scores)
            gradient = slope @ self.columns.T + l2 * point.coef
            relative = gradient / allowance
            excess = np.vdot(relative, relative)
            if excess <= 1 or steps == self.max_iter:
                break
            step = self._step(gradient, curvature, l2)
            better = None if step is None else objective.search(point, step, gradient)
            if better is None:
                break
            point = better
        self.coef = point.coef
        return point.coef, bool(excess <= 1), max(steps, 1)

    def _step(self, gradient: Floats, curvature: Curvature, l2: Floats) -> Floats | None:
        """The Newton step, or None where the Hessian is numerically singular."""
        if self.direct:
            hessian = weighted_gram(self.columns, curvature.diagonal[0])
            hessian.flat[:: len(l2) + 1] += l2
            _, step, failed = dposv(hessian.T, -gradient[0], lower=True, overwrite_a=True)
            return None if failed else step[None]
        # Old blocks serve until the steps taken with them have cost as much as new ones.
        if not self.grams or self.steps_since_grams > 5 + len(l2) / 8:
            self.grams = [weighted_gram(self.columns, own) for own in curvature.per_output()]
            self.steps_since_grams = 0
        factors = [dpotrf(gram + np.diag(l2), lower=True) for gram in self.grams]
        if any(failed for _, failed in factors):
            return None
        return self._conjugate_gradients(gradient, curvature, l2, [lower for lower, _ in factors])

    def _conjugate_gradients(
        self, gradient: Floats, curvature: Curvature, l2: Floats, factors: list[Floats]
    ) -> Floats:
        """An approximate Newton step, preconditioned by each output's own block of the Hessian."""

        def precondition(residual: Floats) -> Floats:
            pairs = zip(factors, _centred(residual), strict=True)
            return _centred(np.array([dpotrs(lower, row, lower=True)[0] for lower, row in pairs]))

        step, residual = np.zeros_like(gradient), -gradient
        direction = precondition(residual)
        size = np.vdot(residual, direction)
        goal = FORCING * size
        for _ in range(MOST_CG_STEPS):
            self.steps_since_grams += 1
            product = curvature.times(direction @ self.columns) @ self.columns.T + l2 * direction
            length = size / np.vdot(direction, product)
            step, residual = step + length * direction, residual - length * product
            conditioned = precondition(residual)
            size, previous = np.vdot(residual, conditioned), size
            if not size > goal:
                break
            direction = conditioned + size / previous * direction
        return step


FORCING = 1e-2


def _centred(coef: Floats) -> Floats:
    """Multinomial L2 solutions sum to zero over the classes, so steps are kept that way too."""
    return coef if len(coef) == 1 else coef - coef.sum(axis=0) / len(coef)
