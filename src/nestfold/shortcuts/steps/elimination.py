"""Recursive feature elimination: the run to the smallest size passes by every larger one."""

from numbers import Integral

import numpy as np
from sklearn.base import clone
from sklearn.feature_selection import RFE
from sklearn.utils import check_array

from nestfold.arrays import Array, Estimator, Matrix
from nestfold.shortcuts.base import Answers, Declined, Shortcut, transformed


class EliminationShortcut(Shortcut):
    name = "recursive elimination"
    classes = (RFE,)
    varies = frozenset({"n_features_to_select"})
    options = "estimator importance_getter n_features_to_select step verbose"
    transforms = True
    needs_dense = False

    def solve(self, y: Array) -> Answers:
        train, test = self.fold.X_train, self.fold.X_test
        X = check_array(train, accept_sparse="csc", ensure_all_finite=False)
        sizes = [_size(member, X.shape[1]) for member in self.members]
        if served := [size for size in sizes if 0 < size <= X.shape[1]]:
            selector = self._fit(train, y, n_features_to_select=min(served))
        for place, size in enumerate(sizes):
            if size not in served:
                yield Declined([place], "keeps no features, or more than there are")
                continue
            selector.support_ = self._support(selector, size, X, y)
            yield transformed(place, selector.transform(train), selector.transform(test))

    def _support(self, selector: Estimator, size: int, X: Matrix, y: Array) -> Array:
        """Resume from the last round that left at least `size` features, by one short step."""
        support: Array = selector.ranking_ <= np.sort(selector.ranking_)[size - 1]
        if size > selector.n_features_:
            # Also where no step is left to take: RFE ends with a fit, and that fit may fail.
            columns = np.flatnonzero(support)
            last = self._fit(X[:, columns], y, n_features_to_select=size, step=len(columns))
            support[columns] = last.support_
        return support

    def _fit(self, X: Matrix, y: Array, **settings: int) -> Estimator:
        return self.fold.fit(clone(self.first).set_params(**settings), X, y)


def _size(member: Estimator, n_features: int) -> int:
    wanted = member.n_features_to_select
    if wanted is None:
        return n_features // 2
    return int(wanted if isinstance(wanted, Integral) else n_features * wanted)
