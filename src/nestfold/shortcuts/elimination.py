"""Recursive feature elimination: the run to the smallest size passes by every larger one."""

from collections.abc import Iterator, Sequence
from numbers import Integral

import numpy as np
from sklearn.base import clone
from sklearn.feature_selection import RFE
from sklearn.utils import check_array

from nestfold.arrays import Array, Estimator, Matrix
from nestfold.shortcuts.base import Fold, StepShortcut
from nestfold.shortcuts.guards import unknown_option, weight_argument

OPTIONS = "estimator importance_getter n_features_to_select step verbose"


class EliminationShortcut(StepShortcut):
    name = "recursive elimination"
    classes = (RFE,)
    varies = frozenset({"n_features_to_select"})

    def declines(self, estimator: Estimator) -> str | None:
        return unknown_option(estimator, OPTIONS)

    def transform(
        self, members: Sequence[Estimator], fold: Fold
    ) -> Iterator[tuple[Matrix, Matrix] | str]:
        X = check_array(fold.X_train, accept_sparse="csc", ensure_all_finite=False)
        sizes = [_size(member, X.shape[1]) for member in members]
        served = [size for size in sizes if 0 < size <= X.shape[1]]
        if served:
            selector = _fit(members[0], fold.X_train, fold, n_features_to_select=min(served))
        for size in sizes:
            if size not in served:
                yield "keeps no features, or more than there are"
                continue
            selector.support_ = _support(selector, size, X, fold)
            yield selector.transform(fold.X_train), selector.transform(fold.X_test)


def _size(member: Estimator, n_features: int) -> int:
    wanted = member.n_features_to_select
    if wanted is None:
        return n_features // 2
    return int(wanted if isinstance(wanted, Integral) else n_features * wanted)


def _support(selector: Estimator, size: int, X: Matrix, fold: Fold) -> Array:
    """Resume from the last round that left at least `size` features, and take one short step."""
    support: Array = selector.ranking_ <= np.sort(selector.ranking_)[size - 1]
    if size > selector.n_features_:
        # Also where no step is left to take: RFE ends with a fit, and that fit may fail.
        columns = np.flatnonzero(support)
        last = _fit(selector, X[:, columns], fold, n_features_to_select=size, step=len(columns))
        support[columns] = last.support_
    return support


def _fit(template: Estimator, X: Matrix, fold: Fold, **settings: int) -> Estimator:
    return clone(template).set_params(**settings).fit(X, fold.y_train, **weight_argument(fold))
