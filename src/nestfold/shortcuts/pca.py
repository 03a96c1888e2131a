"""Principal components: one exact decomposition holds every smaller one."""

from collections.abc import Iterator, Sequence
from copy import copy
from numbers import Integral

import numpy as np
from sklearn.decomposition import PCA

from nestfold.arrays import Estimator, Matrix
from nestfold.shortcuts.base import Fold, StepShortcut
from nestfold.shortcuts.guards import unknown_option, unsupported

OPTIONS = """copy iterated_power n_components n_oversamples power_iteration_normalizer random_state
    svd_solver tol whiten"""


class PCAShortcut(StepShortcut):
    name = "principal components"
    classes = (PCA,)
    varies = frozenset({"n_components"})

    def declines(self, estimator: Estimator) -> str | None:
        if estimator.n_components in ("mle", 0):
            return f"n_components={estimator.n_components!r}"
        return unknown_option(estimator, OPTIONS) or unsupported(
            estimator, svd_solver=("auto", "full", "covariance_eigh")
        )

    def transform(
        self, members: Sequence[Estimator], fold: Fold
    ) -> Iterator[tuple[Matrix, Matrix] | str]:
        train, test = fold.dense()
        solver = _exact_solver(members[0], *train.shape)
        reasons = [_reason(member, solver, *train.shape) for member in members]
        wanted = [m.n_components for m, reason in zip(members, reasons, strict=True) if not reason]
        if wanted:
            whole = copy(members[0])
            whole.svd_solver, whole.copy = solver, True
            counted = all(isinstance(count, Integral) for count in wanted)
            whole.n_components = max(wanted) if counted else None
            scores = whole.fit_transform(train)
        for member, reason in zip(members, reasons, strict=True):
            if reason:
                yield reason
                continue
            part = _leading(whole, member.n_components)
            # Each solver's own route to the training scores, so that even noise comes out alike.
            if solver == "full":
                yield np.array(scores[:, : part.n_components_]), part.transform(test)
            else:
                yield part.transform(train), part.transform(test)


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
