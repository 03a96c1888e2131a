"""Paths with an L1 term: proximal Newton on a working set, checked against every feature."""

from collections.abc import Iterator, Sequence

import numpy as np

from nestfold.arrays import Floats, Rows
from nestfold.solvers.newton import Objective, Point
from nestfold.solvers.problem import Penalty, Problem, Solution

LONGEST_STRIDE = 3.0  # the L1 term falls by at most this factor between warm starts
WAYPOINT_TOL = 0.05
FEWEST_NEWCOMERS = 30
FORCING = 0.01  # how far each Newton step's quadratic is solved, relative to the violation


def elastic_net_path(
    problem: Problem, penalties: Sequence[Penalty], tol: float, max_iter: int
) -> Iterator[Solution]:
    """Solve for each penalty in turn. Fastest where they run from strong to weak."""
    path = _Path(problem, max_iter)
    for penalty in penalties:
        while path.l1 > LONGEST_STRIDE * penalty.l1 > 1e-12 * problem.steepest:
            scale = path.l1 / LONGEST_STRIDE / penalty.l1
            path.solve(Penalty(penalty.l1 * scale, penalty.l2 * scale), WAYPOINT_TOL)
        solution = path.solve(penalty, tol)
        yield solution
        if not solution.converged:
            path = _Path(problem, max_iter)


class _Path:
    """The latest solution, from which the next one starts."""

    def __init__(self, problem: Problem, max_iter: int) -> None:
        self.problem, self.max_iter = problem, max_iter
        self.l1 = problem.steepest
        self.support: Rows = np.empty(0, dtype=np.intp)
        self.coef = problem.null_intercept[:, None]  # for the support, then the constant
        self.pull = abs(problem.null_gradient).max(axis=0)

    def solve(self, penalty: Penalty, tol: float) -> Solution:
        threshold = self.problem.threshold(penalty, tol)
        # The strong rule: a feature's gradient seldom moves faster than the penalty.
        cutoff = min(2 * penalty.l1 - self.l1, penalty.l1)
        self.l1 = min(penalty.l1, self.problem.steepest)
        iterations, converged = 0, False
        while not converged and iterations < self.max_iter:
            features, coef = self._working_set(cutoff)
            point, used, solved = _newton(
                self.problem, features, coef, penalty, threshold, self.max_iter - iterations
            )
            iterations += used
            kept = point.coef.any(axis=0)
            kept[-1] = True
            self.support, self.coef = features[kept[:-1]], point.coef[:, kept]
            self.pull = abs(self.problem.gradient(point.scores)).max(axis=0)
            if not solved:
                break
            outside = self.pull > penalty.l1 + threshold
            outside[features] = False
            converged = not outside.any()
        return self.problem.solution(self.support, self.coef, converged, iterations)

    def _working_set(self, cutoff: float) -> tuple[Rows, Floats]:
        """The support and the most promising other features, with their coefficients."""
        promising = self.pull > cutoff
        promising[self.support] = False
        newcomers = np.flatnonzero(promising)
        room = max(FEWEST_NEWCOMERS, len(self.support))
        if len(newcomers) > room:
            newcomers = newcomers[np.argpartition(self.pull[newcomers], -room)[-room:]]
        zeros = np.zeros((len(self.coef), len(newcomers)))
        coef = np.concatenate([self.coef[:, :-1], zeros, self.coef[:, -1:]], axis=1)
        return np.concatenate([self.support, newcomers]), np.ascontiguousarray(coef)


def _newton(
    problem: Problem,
    features: Rows,
    coef: Floats,
    penalty: Penalty,
    threshold: float,
    max_iter: int,
) -> tuple[Point, int, bool]:
    """The best point on these features, the iterations used, and whether it converged."""
    from nestfold.solvers.quadratic import minimise_quadratic  # loads numba

    loss, columns = problem.loss, problem.columns(features)
    penalised = problem.penalised(len(columns))
    l1, l2 = penalty.l1 * penalised, penalty.l2 * penalised
    objective = Objective(loss, columns, l2, l1)
    allowance = np.maximum(problem.rounding(columns), threshold)
    point = objective.at(coef)
    for steps in range(max_iter + 1):
        slope, curvature = loss.derivatives(point.scores)
        gradient = slope @ columns.T + l2 * point.coef
        violation = abs(gradient + l1 * np.sign(point.coef)) - l1 * (point.coef == 0)
        excess = (violation / allowance).max()
        if excess <= 1 or steps == max_iter:
            break
        accuracy = allowance * (0.5 if loss.quadratic else max(0.5, FORCING * excess))
        target = minimise_quadratic(columns, point.coef, slope, curvature, l1, l2, accuracy)
        better = objective.search(point, target - point.coef, gradient)
        if better is None:
            break
        point = better
    return point, max(steps, 1), bool(excess <= 1)
