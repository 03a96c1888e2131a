"""L2 paths by Newton's method, in the span of the samples where the data are wide."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from nestfold.arrays import Floats
from nestfold.solvers.newton import Objective, Point
from nestfold.solvers.problem import BLOCK_SIZE, Penalty, Problem, Solution
from nestfold.solvers.ridge_steps import ConjugateGradients, direct_step
from nestfold.solvers.span import GramSpan, QRSpan

SPAN_ERROR = 1e-5  # as a share of the tolerance; below this a solution needs no second check
FREE = 1e-9  # the factor that keeps Newton's step defined where free features are collinear
SMALL_HESSIAN = 2e6  # multiplications; below this it is cheapest to form one at every step


def ridge_logistic_path(
    problem: Problem, penalties: Sequence[Penalty], tol: float, max_iter: int
) -> Iterator[Solution]:
    """Solve for each penalty in turn. Fastest where they run from strong to weak."""
    samples, features = problem.X.shape
    if problem.factors is not None:
        yield from _with_factors(problem, problem.factors, penalties, tol, max_iter)
        return
    if features <= samples:
        newton = _Newton(problem, problem.columns("F"), tol, max_iter)
        for penalty in penalties:
            yield problem.solution(slice(None), *newton.solve(penalty))
        return
    columns = problem.columns("K")
    span: GramSpan | QRSpan = (gram := GramSpan(columns))
    accurate = gram.error(samples - problem.free_intercept) < SPAN_ERROR * tol
    newton = _Newton(problem, span.columns, tol, max_iter)
    batch_size = 1 + BLOCK_SIZE // (features * problem.loss.outputs)
    done = 0
    while batch := penalties[done : done + batch_size]:
        reduced, converged, iterations = zip(*map(newton.solve, batch), strict=True)
        flat = np.concatenate(reduced)
        full = np.empty((len(flat), len(columns)))
        span.expand(flat[:, :-1], out=full[:, :-1])
        full[:, -1] = flat[:, -1]
        coefs = full.reshape(len(batch), -1, len(columns))
        if not (accurate and all(converged)):
            converged = _stationary(problem, columns, coefs, batch, tol)
        if isinstance(span, GramSpan) and not all(converged):
            span = QRSpan(columns)
            newton = _Newton(problem, span.columns, tol, max_iter)
            continue
        for result in zip(coefs, converged, iterations, strict=True):
            yield problem.solution(slice(None), *result)
        done += len(batch)


def _with_factors(
    problem: Problem, factors: Floats, penalties: Sequence[Penalty], tol: float, max_iter: int
) -> Iterator[Solution]:
    """Scaling evens out the penalised features' factors. The free ones stand beside their span."""
    columns, free = problem.columns("K"), factors == 0
    roots = np.sqrt(factors[~free])
    span = QRSpan(np.vstack([columns[:-1][~free] / roots[:, None], columns[-1:]]))
    reduced = np.vstack([columns[:-1][free], span.columns])
    own = np.where(np.arange(len(reduced) - 1) < free.sum(), FREE, 1.0)
    constant = None if problem.free_intercept else problem.constant
    newton = _Newton(Problem(reduced[:-1].T, problem.loss, constant, own), reduced, tol, max_iter)
    for penalty in penalties:
        found, converged, iterations = newton.solve(penalty)
        coef = np.empty((len(found), len(columns)))
        coef[:, np.r_[free, True]] = np.delete(found, np.flatnonzero(own == 1), axis=1)
        coef[:, np.r_[~free, False]] = found[:, free.sum() : -1] @ span.basis.T / roots
        yield problem.solution(slice(None), coef, converged, iterations)


def _stationary(
    problem: Problem, columns: Floats, coefs: Floats, penalties: Sequence[Penalty], tol: float
) -> tuple[bool, ...]:
    """Check the gradient on the original columns, as a span may have lost digits."""
    scores = (coefs.reshape(-1, len(columns)) @ columns).reshape(*coefs.shape[:2], -1)
    slopes = np.concatenate([problem.loss.derivatives(one)[0] for one in scores])
    l2 = np.array([penalty.l2 for penalty in penalties])[:, None, None]
    threshold = np.array([problem.threshold(penalty, tol) for penalty in penalties])[:, None, None]
    gradient = (slopes @ columns.T).reshape(coefs.shape)
    gradient += l2 * problem.by_column(1.0, len(columns)) * coefs
    allowance = np.maximum(threshold, 10 * problem.rounding(columns))
    return tuple((abs(gradient) <= allowance).all(axis=(1, 2)).tolist())


class _Newton:
    """The latest solutions and Hessian blocks, from which the next solve starts."""

    def __init__(self, problem: Problem, columns: Floats, tol: float, max_iter: int) -> None:
        columns = np.ascontiguousarray(columns)
        self.problem, self.columns, self.tol, self.max_iter = problem, columns, tol, max_iter
        self.rounding = problem.rounding(columns)
        self.history: list[tuple[float, Point]] = []
        small = problem.loss.outputs == 1 and len(columns) * columns.size <= SMALL_HESSIAN
        self.step = partial(direct_step, columns) if small else ConjugateGradients(columns).step

    def solve(self, penalty: Penalty) -> tuple[Floats, bool, int]:
        """The coefficients, whether they converged, and the iterations used."""
        loss, l2 = self.problem.loss, self.problem.by_column(penalty.l2, len(self.columns))
        objective = Objective(loss, self.columns, l2)
        allowance = np.maximum(self.rounding, self.problem.threshold(penalty, self.tol))
        point = self._start(objective, penalty.l2)
        for steps in range(self.max_iter + 1):
            slope, curvature = loss.derivatives(point.scores)
            gradient = slope @ self.columns.T + l2 * point.coef
            relative = gradient / allowance
            converged = bool(np.vdot(relative, relative) <= 1)  # the same in any basis
            if converged or steps == self.max_iter:
                break
            step = self.step(gradient, curvature, l2)
            better = None if step is None else objective.search(point, step, gradient)
            if better is None:
                break
            point = better
        self.history = [*self.history[-1:], (penalty.l2, point)] if converged else []
        return point.coef, converged, max(steps, 1)

    def _start(self, objective: Objective, l2: float) -> Point:
        """The latest solution or, if it is better, a straight line on from there in log(l2)."""
        if not self.history:
            coef = np.zeros((self.problem.loss.outputs, len(self.columns)))
            coef[:, -1] = self.problem.null_intercept
            return objective.at(coef)
        (older_l2, older), (latest_l2, latest) = self.history[0], self.history[-1]
        if not older_l2 > latest_l2 > l2 > 0:
            return latest
        reach = min(math.log(latest_l2 / l2) / math.log(older_l2 / latest_l2), 1.0)
        guess = Point(*(new + reach * (new - old) for new, old in zip(latest, older, strict=True)))
        return min(latest, guess, key=objective.value)
