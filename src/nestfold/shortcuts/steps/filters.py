"""Univariate filters: the features are scored once for every k or percentile."""

from copy import copy

import numpy as np
from sklearn import feature_selection
from sklearn.feature_selection import SelectKBest, SelectPercentile, f_classif, f_regression

from nestfold.arrays import Array, Estimator, Floats
from nestfold.shortcuts.base import Answers, Declined, DeclinedError, Fold, Shortcut, transformed
from nestfold.shortcuts.blocks import blocks
from nestfold.shortcuts.outcomes import class_codes, numeric_target

EMPTY = "keeps no features"


class FilterShortcut(Shortcut):
    name = "univariate filter"
    classes = (SelectKBest, SelectPercentile)
    varies = frozenset({"k", "percentile"})
    options = "k percentile score_func"
    smallest_group = 1
    transforms = True
    needs_dense = False

    def solve(self, y: Array) -> Answers:
        try:
            scores = _lean_scores(self.first.score_func, self.fold, y)
        except DeclinedError:
            return self._by_real_selector(y)
        return self._by_scores(scores)

    def _by_scores(self, scores: Floats) -> Answers:
        scores[np.isnan(scores)] = np.finfo(np.float64).min
        ascending, train, test = np.sort(scores), self.fold.X_train, self.fold.X_test
        for place, member in enumerate(self.members):
            if reason := _out_of_range(member, len(scores)):
                yield Declined([place], reason)
            elif len(columns := np.flatnonzero(_support(member, scores, ascending))):
                yield transformed(place, train[:, columns], test[:, columns])
            else:
                yield Declined([place], EMPTY)

    def _by_real_selector(self, y: Array) -> Answers:
        train, test = self.fold.X_train, self.fold.X_test
        selector = copy(self.first).fit(train, y)
        size = "k" if isinstance(selector, SelectKBest) else "percentile"
        for place, member in enumerate(self.members):
            setattr(selector, size, getattr(member, size))
            if reason := _out_of_range(member, selector.n_features_in_):
                yield Declined([place], reason)
            else:
                yield transformed(place, selector.transform(train), selector.transform(test))


def _out_of_range(member: Estimator, n_features: int) -> str | None:
    if not _has_count(member) or 0 < member.k <= n_features:
        return None
    return "k exceeds the number of features" if member.k else EMPTY


def _has_count(member: Estimator) -> bool:
    return isinstance(member, SelectKBest) and member.k != "all"


def _support(member: Estimator, scores: Floats, ascending: Floats) -> Array:
    if not _has_count(member):
        selector = copy(member)
        selector.scores_ = scores
        return np.asarray(selector.get_support())
    k = int(member.k)
    support: Array = scores >= ascending[-k]
    if surplus := np.count_nonzero(support) - k:
        # SelectKBest sorts stably, so the later columns win a tie.
        support[np.flatnonzero(scores == ascending[-k])[:surplus]] = False
    return support


def _lean_scores(score_func: object, fold: Fold, y: Array) -> Floats:
    """The two F statistics to the last bit, without the p-values that take most of their time."""
    if score_func not in (f_classif, f_regression):
        raise DeclinedError("another score function")
    if not isinstance(fold.X_train, np.ndarray) or fold.X_train.dtype != np.float64:
        raise DeclinedError("other input may be scored in single precision")
    X, _ = fold.dense()
    with np.errstate(divide="ignore", invalid="ignore"):
        if score_func is f_regression:
            numeric_target(y)
            explained = feature_selection.r_regression(X, y) ** 2
            scores: Floats = explained / (1 - explained) * (len(X) - 2)
            largest = np.finfo(np.float64).max
            return np.nan_to_num(scores, posinf=largest, neginf=largest)
        classes, codes = class_codes(y)
        rows = [codes == code for code in range(len(classes))]
        # Never a lone column, which NumPy would sum in another order.
        pieces = blocks(X.shape[1], len(X), at_least=16)
        return np.concatenate([_anova([X[:, piece][r] for r in rows]) for piece in pieces])


def _anova(groups: list[Floats]) -> Floats:
    """Overwrites `groups`. The order of the operations is that of `f_classif`."""
    n_rows = sum(map(len, groups))
    sums = [group.sum(axis=0) for group in groups]
    squares = sum(np.square(group, out=group).sum(axis=0) for group in groups)
    grand = sum(sums) ** 2 / n_rows
    between = sum(total**2 / len(group) for total, group in zip(sums, groups, strict=True)) - grand
    within = squares - grand - between
    return np.asarray((between / (len(groups) - 1)) / (within / (n_rows - len(groups))))
