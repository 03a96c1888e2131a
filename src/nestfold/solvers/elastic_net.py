"""Paths with an L1 term: proximal Newton on a working set, checked against every feature."""

from collections.abc import Iterator, Sequence

import numpy as np

from nestfold.arrays import Floats, Positions
from nestfold.solvers.l1_kernels import excess_of, gather, screen
from nestfold.solvers.newton import Objective
from nestfold.solvers.problem import ROUNDING, Penalty, Problem, Solution
from nestfold.solvers.quadratic import minimise_quadratic

STRIDE = 3.0  # the L1 term falls by this factor from one waypoint to the next
LONGEST_STRIDE = 4.0  # from one of the penalties to the next, without a waypoint
WAYPOINT_TOL = 0.05
FEWEST_NEWCOMERS = 30
FORCING = 0.03  # how far each Newton step's quadratic is solved, relative to the violation


def elastic_net_path(
    problem: Problem, penalties: Sequence[Penalty], tol: float, max_iter: int
) -> Iterator[Solution]:
    """Solve for each penalty in turn. Fastest where they run from strong to weak."""
    path, longest = _Path(problem, max_iter), STRIDE
    for penalty in penalties:
        while path.l1 > longest * penalty.l1 > 1e-12 * problem.steepest:
            scale = path.l1 / STRIDE / penalty.l1
            path.solve(Penalty(penalty.l1 * scale, penalty.l2 * scale), WAYPOINT_TOL)
        yield (solution := path.solve(penalty, tol))
        if problem.loss.trusted_change:  # where the curvature jumps, a long stride costs more
            longest = LONGEST_STRIDE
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
        self.gradient = problem.per_penalty(problem.null_gradient)
        # One form for every layout, so that the loop that reads it is compiled once.
        X, (rows, width) = problem.X, problem.X.shape
        self.flat, self.strides = X.ravel("A"), (1, rows) if X.flags.f_contiguous else (width, 1)
        self.flat.flags.writeable = False
        self.found, self.pull = np.empty(width, np.intp), np.empty(width)

    def solve(self, penalty: Penalty, tol: float) -> Solution:
        threshold = float(self.problem.threshold(penalty, tol))
        stride = max(self.l1 - penalty.l1, 0.0)
        coef, iterations = self._extrapolate(stride), 0
        # The strong rule: a feature's gradient seldom moves faster than the penalty.
        wanted = self._with_newcomers(self.support, penalty.l1 - stride)
        while True:
            features, start = wanted, _widen(coef, len(wanted))
            coef, slope, used, solved = _newton(
                *self._restricted(features, penalty, threshold), start, self.max_iter - iterations
            )
            iterations += used
            self.gradient = self.problem.per_penalty(self.problem.gradient(slope))
            wanted = self._with_newcomers(features, penalty.l1 + threshold)
            if not solved or len(wanted) == len(features) or iterations >= self.max_iter:
                break
        used_by_any = coef[0] != 0 if len(coef) == 1 else np.asarray(coef.any(axis=0))
        used_by_any[-1] = True
        (kept,) = used_by_any.nonzero()
        self.trend = (coef - _widen(self.coef, len(features))).take(kept, axis=1)
        self.support, self.coef = features[kept[:-1]], coef.take(kept, axis=1)
        self.l1, self.stride = min(penalty.l1, self.problem.steepest), stride
        converged = solved and len(wanted) == len(features)
        return self.problem.solution(self.support, self.coef, converged, iterations)

    def _restricted(
        self, features: Positions, penalty: Penalty, threshold: float
    ) -> tuple[Objective, Floats]:
        """The objective on these features and the constant, and the violation allowed in each."""
        problem, weight, size = self.problem, self.problem.loss.weight, len(features) + 1
        columns, allowance = np.empty((size, len(weight))), np.empty(size)
        X = self.flat, self.strides, problem.means, problem.constant
        gather(*X, features, weight, ROUNDING * problem.loss.unit, threshold, columns, allowance)
        l1, l2 = (problem.by_column(strength, size, features) for strength in penalty)
        return Objective(problem.loss, columns, l2, l1), allowance

    def _extrapolate(self, stride: float) -> Floats:
        """Carry the coefficients on in a straight line, stopping each at zero."""
        if not 0 < stride <= 1.5 * self.stride:
            return self.coef
        guess = self.coef + self.trend * (stride / self.stride)
        return guess * (guess * self.coef > 0)

    def _with_newcomers(self, features: Positions, cutoff: float) -> Positions:
        """Add the features whose gradients exceed the cutoff: the largest, if there are many."""
        room = max(FEWEST_NEWCOMERS, len(features))
        if self.problem.loss.quadratic:  # a missed feature costs it only one more step
            room //= 2
        count = screen(self.gradient, features, cutoff, self.found, self.pull)
        if not count:
            return features
        chosen = self.pull[:count].argpartition(-room)[-room:] if count > room else slice(count)
        return np.concatenate([features, self.found[chosen]])


def _widen(coef: Floats, n_features: int) -> Floats:
    """Add zeros for new features, ahead of the constant's coefficient."""
    wider = np.zeros((len(coef), n_features + 1))
    wider[:, : coef.shape[1] - 1] = coef[:, :-1]
    wider[:, -1] = coef[:, -1]
    return wider


def _newton(
    objective: Objective, allowance: Floats, coef: Floats, max_iter: int
) -> tuple[Floats, Floats, int, bool]:
    """The best coefficients, the slope there, the iterations used, and whether they converged."""
    loss, columns, l2, l1 = objective
    assert l1 is not None
    point, gradient = objective.at(coef), np.empty(coef.shape)
    for steps in range(max_iter + 1):
        slope, curvature = loss.derivatives(point.scores)
        excess = excess_of(columns, point.coef, slope, l1, l2, allowance, gradient)
        if excess <= 1 or steps == max_iter:
            break
        accuracy = allowance * (0.5 if loss.quadratic else max(0.5, FORCING * excess))
        target = minimise_quadratic(columns, point.coef, slope, curvature, l1, l2, accuracy)
        better = objective.search(point, target - point.coef, gradient)
        if better is None:
            break
        point = better
    return point.coef, slope, max(steps, 1), bool(excess <= 1)
