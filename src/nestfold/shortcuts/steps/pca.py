"""Principal components: one exact decomposition holds every smaller one, but no randomized one."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from numbers import Integral
from typing import ClassVar

import numpy as np
from sklearn.decomposition import PCA

from nestfold.arrays import Array, Estimator
from nestfold.shortcuts.base import Answers, Declined, Outlook, Shortcut, transformed
from nestfold.shortcuts.steps.randomized import Randomized, confirm

TOO_MANY = "more components than rows or features"
MOST_KEPT = 2**20  # values

Route = Callable[[Estimator], tuple[Array, Array]]


class PCAShortcut(Shortcut):
    name = "principal components"
    classes = (PCA,)
    varies = frozenset({"n_components"})
    options = """copy iterated_power n_components n_oversamples power_iteration_normalizer
        random_state svd_solver tol whiten"""
    allowed: ClassVar[Mapping[str, tuple[object, ...]]] = {
        "svd_solver": ("auto", "full", "covariance_eigh", "randomized")
    }
    smallest_group = 1
    transforms = True

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        count = estimator.n_components
        uncounted = estimator.svd_solver == "randomized" and not isinstance(count, Integral)
        if uncounted or count in ("mle", 0):
            return f"n_components={count!r}"
        return super().declines(estimator)

    @classmethod
    def foresees(cls, estimator: Estimator, outlook: Outlook) -> str | None:
        if outlook.obstacle or outlook.n_columns is None:
            return outlook.obstacle
        return None if solver_of(estimator, outlook.n_rows, outlook.n_columns) else TOO_MANY

    def prepare(self) -> None:
        self.train, self.test = self.fold.floats()
        solvers = [solver_of(member, *self.train.shape) for member in self.members]
        self.solvers = {place: solver for place, solver in enumerate(solvers) if solver}
        self.routes = self.find_routes()
        self.kept: dict[int, tuple[Array, Array]] = {}  # for later outcomes

    def find_routes(self) -> dict[int, Route]:
        """How each member that can be fitted gets its outputs."""
        routes: dict[int, Route] = {}
        for solver in set(self.solvers.values()):
            own = {i: self.members[i] for i, one in self.solvers.items() if one == solver}
            if solver == "randomized":
                confirm(self.first, self.train.dtype)
                route: Route = Randomized([*own.values()], self.train, self.test).outputs
            else:
                route = _Whole([*own.values()], solver, self.train, self.test).outputs
            routes |= dict.fromkeys(own, route)
        return routes

    def solve(self, y: Array) -> Answers:
        room = MOST_KEPT
        for place, member in enumerate(self.members):
            if place not in self.routes:
                yield Declined([place], TOO_MANY)
                continue
            made = self.kept.get(place) or self.routes[place](member)
            if (room := room - made[0].size - made[1].size) >= 0:
                self.kept[place] = made
            yield transformed(place, *made)


class _Whole:
    def __init__(
        self, members: Sequence[Estimator], solver: str, train: Array, test: Array
    ) -> None:
        wanted = [member.n_components for member in members]
        self.train, self.test, self.whole = train, test, copy(members[0])
        self.whole.svd_solver, self.whole.copy = solver, True
        counted = all(isinstance(count, Integral) for count in wanted)
        self.whole.n_components = max(wanted) if counted else None
        self.scores = self.whole.fit_transform(train)

    def outputs(self, member: Estimator) -> tuple[Array, Array]:
        part = _leading(self.whole, member.n_components)
        # Each solver's own route to the training scores, so that even noise comes out alike.
        if part.svd_solver == "full":
            return np.array(self.scores[:, : part.n_components_]), part.transform(self.test)
        return part.transform(self.train), part.transform(self.test)


def solver_of(model: Estimator, n_rows: int, n_features: int) -> str | None:
    """The solver that scikit-learn takes, or None if there are not so many components."""
    smaller, larger = sorted((n_rows, n_features))
    count = model.n_components or smaller
    if count > smaller:
        return None
    if model.svd_solver != "auto":
        return str(model.svd_solver)
    if n_features <= 1000 and n_rows >= 10 * n_features:
        return "covariance_eigh"
    return "randomized" if larger > 500 and 1 <= count < 0.8 * smaller else "full"


def _leading(whole: Estimator, count: float | None) -> Estimator:
    if count is not None and count < 1:
        count = int(np.searchsorted(whole.explained_variance_ratio_.cumsum(), count, "right")) + 1
    part = copy(whole)
    part.components_ = np.array(whole.components_[:count])
    part.explained_variance_ = whole.explained_variance_[:count]
    part.n_components_ = len(part.components_)
    return part
