"""Paths with an L1 term: proximal Newton on a working set, checked against every feature."""

from collections.abc import Iterator, Sequence

import numpy as np

from nestfold.arrays import Floats, Positions
from nestfold.solvers.newton import Objective, Point
from nestfold.solvers.problem import Penalty, Problem, Solution

LONGEST_STRIDE = 3.0  # the L1 term falls by at most this factor between warm starts
WAYPOINT_TOL = 0.05
FEWEST_NEWCOMERS = 30
FORCING = 0.03  # how far each Newton step's quadratic is solved, relative to the violation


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
        self.l1, self.stride = problem.steepest, 0.0
        self.support: Positions = np.empty(0, dtype=np.intp)
        self.coef = problem.null_intercept[:, None]  # for the support, then the constant
        self.trend = np.zeros_like(self.coef)  # how the latest stride changed them
        self.pull = _largest(problem.null_gradient)

    def solve(self, penalty: Penalty, tol: float) -> Solution:
        threshold = self.problem.threshold(penalty, tol)
        stride = max(self.l1 - penalty.l1, 0.0)
        features, coef = self.support, self._extrapolate(stride)
        # The strong rule: a feature's gradient seldom moves faster than the penalty.
        newcomers = self._newcomers(features, penalty.l1 - stride)
        iterations = 0
        while True:
            features = np.concatenate([features, newcomers])
            coef = _widen(coef, len(features))
            point, used, solved = _newton(
                self.problem, features, coef, penalty, threshold, self.max_iter - iterations
            )
            coef, iterations = point.coef, iterations + used
            self.pull = _largest(self.problem.gradient(point.scores))
            newcomers = self._newcomers(features, penalty.l1 + threshold)
            if not solved or not len(newcomers) or iterations >= self.max_iter:
                break
        kept = np.asarray(coef.any(axis=0))
        kept[-1] = True
        self.trend = (coef - _widen(self.coef, len(features)))[:, kept]
        self.support, self.coef = features[kept[:-1]], coef[:, kept]
        self.l1, self.stride = min(penalty.l1, self.problem.steepest), stride
        converged = solved and not len(newcomers)
        return self.problem.solution(self.support, self.coef, converged, iterations)

    def _extrapolate(self, stride: float) -> Floats:
        """Carry the coefficients on in a straight line, stopping each at zero."""
        if not 0 < stride <= 1.5 * self.stride:
            return self.coef
        guess = self.coef + self.trend * (stride / self.stride)
        return np.where(guess * self.coef > 0, guess, 0.0)

    def _newcomers(self, features: Positions, cutoff: float) -> Positions:
        """Other features whose gradients exceed the cutoff: the largest, if there are many."""
        promising = self.pull > cutoff
        promising[features] = False
        (newcomers,) = promising.nonzero()
        room = max(FEWEST_NEWCOMERS, len(features))
        if len(newcomers) > room:
            return newcomers[np.argpartition(self.pull[newcomers], -room)[-room:]]
        return newcomers


def _widen(coef: Floats, n_features: int) -> Floats:
    """Add zeros for new features, ahead of the constant's coefficient."""
    wider = np.zeros((len(coef), n_features + 1))
    wider[:, : coef.shape[1] - 1] = coef[:, :-1]
    wider[:, -1] = coef[:, -1]
    return wider


def _largest(gradient: Floats) -> Floats:
    """Each feature's largest absolute gradient over the outputs."""
    return np.asarray(abs(gradient[0]) if len(gradient) == 1 else abs(gradient).max(axis=0))


def _newton(
    problem: Problem,
    features: Positions,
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
        if loss.quadratic and not steps and max_iter:  # one step solves it, with no search
            target = minimise_quadratic(columns, coef, slope, curvature, l1, l2, allowance / 2)
            point = objective.at(target)
            continue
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
