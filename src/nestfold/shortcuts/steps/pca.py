"""Principal components: one exact decomposition holds every smaller one."""

from copy import copy
from numbers import Integral

import numpy as np
from sklearn.decomposition import PCA

from nestfold.arrays import Array, Estimator
from nestfold.shortcuts.base import Answers, Declined, Outlook, Shortcut, transformed


class PCAShortcut(Shortcut):
    name = "principal components"
    classes = (PCA,)
    varies = frozenset({"n_components"})
    options = """copy iterated_power n_components n_oversamples power_iteration_normalizer
        random_state svd_solver tol whiten"""
    allowed = {"svd_solver": ("auto", "full", "covariance_eigh")}
    transforms = True

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        count = estimator.n_components
        return f"n_components={count!r}" if count in ("mle", 0) else super().declines(estimator)

    @classmethod
    def foresees(cls, estimator: Estimator, outlook: Outlook) -> str | None:
        if outlook.obstacle or outlook.n_columns is None:
            return outlook.obstacle
        shape = outlook.n_rows, outlook.n_columns
        return _reason(estimator, _exact_solver(estimator, *shape), *shape)

    def prepare(self) -> None:
        self.train, self.test = self.fold.floats()
        solver = _exact_solver(self.first, *self.train.shape)
        self.reasons = [_reason(member, solver, *self.train.shape) for member in self.members]
        pairs = zip(self.members, self.reasons, strict=True)
        if wanted := [member.n_components for member, reason in pairs if not reason]:
            self.whole = copy(self.first)
            self.whole.svd_solver, self.whole.copy = solver, True
            counted = all(isinstance(count, Integral) for count in wanted)
            self.whole.n_components = max(wanted) if counted else None
            self.scores = self.whole.fit_transform(self.train)

    def solve(self, y: Array) -> Answers:
        for place, reason in enumerate(self.reasons):
            yield Declined([place], reason) if reason else transformed(place, *self._outputs(place))

    def _outputs(self, place: int) -> tuple[Array, Array]:
        part = _leading(self.whole, self.members[place].n_components)
        # Each solver's own route to the training scores, so that even noise comes out alike.
        if part.svd_solver == "full":
            return np.array(self.scores[:, : part.n_components_]), part.transform(self.test)
        return part.transform(self.train), part.transform(self.test)


def _exact_solver(model: Estimator, n_rows: int, n_features: int) -> str:
    if model.svd_solver != "auto":
        return str(model.svd_solver)
    return "covariance_eigh" if n_features <= 1000 and n_rows >= 10 * n_features else "full"


def _reason(member: Estimator, solver: str, n_rows: int, n_features: int) -> str | None:
    smaller, larger = sorted((n_rows, n_features))
    count = member.n_components or smaller
    if count > smaller:
        return "more components than rows or features"
    left_to_shape = member.svd_solver == "auto" and solver == "full"
    if left_to_shape and larger > 500 and 1 <= count < 0.8 * smaller:
        return "svd_solver='auto' is randomized at this shape"
    return None


def _leading(whole: Estimator, count: float | None) -> Estimator:
    if count is not None and count < 1:
        count = int(np.searchsorted(whole.explained_variance_ratio_.cumsum(), count, "right")) + 1
    part = copy(whole)
    part.components_ = np.array(whole.components_[:count])
    part.explained_variance_ = whole.explained_variance_[:count]
    part.n_components_ = len(part.components_)
    return part
