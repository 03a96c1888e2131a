"""Warm-started paths: the estimator's own objective, solved at least to its tolerance."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from nestfold.arrays import Array, Estimator, Floats
from nestfold.solvers.problem import Penalty, Solution

MAX_ITER = 100
PLAIN_IS_CHEAPER = "plain fits are cheaper at this size"
LOOSEST_TOL = 1e-4  # any looser, and a member's score would depend on where its warm start lay


def follow_paths(
    solve: Callable[[list[Penalty]], Iterator[Solution]],
    settings: Sequence[tuple[float, float]],
    X_test: Floats,
    outputs: int,
) -> tuple[Floats, tuple[Array, str]]:
    """Test scores (members, rows, outputs) for each (strength, l1_ratio), and those declined."""
    paths = defaultdict(list)
    for member in sorted(range(len(settings)), key=lambda member: -settings[member][0]):
        paths[settings[member][1]].append(member)
    scores = np.zeros((len(settings), len(X_test), outputs))
    unsolved = np.ones(len(settings), dtype=bool)
    for members in paths.values():
        solutions = solve([Penalty.mixed(*settings[member]) for member in members])
        for member, solution in zip(members, solutions, strict=True):
            if solution.converged:
                scores[member], unsolved[member] = solution.scores(X_test), False
    return scores, (unsolved, "the path did not converge")


def stops_early(estimator: Estimator, fewest_iterations: int) -> str | None:
    """A very low max_iter asks for an unconverged fit, which no other solver can reproduce."""
    if estimator.max_iter is None or estimator.max_iter < fewest_iterations:
        return f"max_iter={estimator.max_iter} may stop the fit early"
    return None
