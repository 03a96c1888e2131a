"""Linear classifiers fitted by scikit-learn's own compiled code, without its checks and wrappers.

On a few hundred rows those outlast the solvers. The solvers stop short of the optimum and magnify
rounding on their way, so every operation must be scikit-learn's to the last bit. The code is
private, so a real fit confirms each kind of problem once in each process.
"""

import inspect
import warnings
from collections.abc import Callable
from copy import copy
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_class_weight

from nestfold.arrays import Array, Estimator, Floats, Matrix, Positions
from nestfold.estimators.elastic_net_logistic import respond
from nestfold.shortcuts.base import (
    NOT_FINITE,
    SPARSE,
    Answers,
    DeclinedError,
    Fold,
    Outlook,
    Shortcut,
)
from nestfold.shortcuts.outcomes import class_codes

# scikit-learn 1.6 balances the classes by their counts, and later versions by their weights.
BALANCES_WEIGHTS = "sample_weight" in inspect.signature(compute_class_weight).parameters


class Training(NamedTuple):
    X: Matrix  # row-major or CSR, in the precision of the fit
    classes: Array
    codes: Positions
    weight: Floats | None

    @property
    def wide(self) -> bool:
        return len(self.codes) < int(self.X.shape[1])

    @property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.X))


Fit = Callable[[Estimator], tuple[Array, Any]]  # a member's `coef_` and `intercept_`
Route = Callable[[Estimator, Training], Fit]  # does what the members share

_ROUTES: dict[object, Route | None] = {}  # by kind of problem, of which there are a few dozen


class RepeatedFits(Shortcut):
    varies = frozenset({"C"})
    smallest_group = 1
    first_half_counts = False
    cost = (0.0, 0.3)
    routes: ClassVar[tuple[Route, ...]]  # the first that repeats a real fit is taken
    keeps_float32: ClassVar[bool] = True

    @classmethod
    def foresees(cls, estimator: Estimator, outlook: Outlook) -> str | None:
        return None if outlook.obstacle == SPARSE else outlook.obstacle

    def variant(self) -> object:
        """The settings that choose among the solver's methods."""
        return None

    def prepare(self) -> None:
        kinds = (np.float64, np.float32) if self.keeps_float32 else (np.float64,)
        sides = self.fold.X_train, self.fold.X_test
        if all(map(sparse.issparse, sides)):
            self.train, self.test = (_compressed_rows(X, kinds) for X in sides)
        else:
            train, self.test = self.fold.floats()
            self.train = np.ascontiguousarray(train, None if train.dtype in kinds else np.float64)

    def solve(self, y: Array) -> Answers:
        data = Training(self.train, *weighed_classes(y, self.fold))
        fit = self._route(data)(self.first, data)
        scores = np.stack([_scores(fit, member, self.test) for member in self.members])
        outputs = {method: respond(method, scores, data.classes) for method in self.fold.methods}
        return self.answers(outputs, (~np.isfinite(scores).all(axis=(1, 2)), "scores overflow"))

    def _route(self, data: Training) -> Route:
        first = self.first
        n_classes, weighted = min(len(data.classes), 3), data.weight is not None
        form = data.wide, data.is_sparse, n_classes, data.X.dtype, weighted
        kind = type(self), self.variant(), first.fit_intercept, type(first.class_weight), form
        if kind not in _ROUTES:
            trial = _trial(first, *form)
            _ROUTES[kind] = next((route for route in self.routes if _repeats(route, *trial)), None)
        if (route := _ROUTES[kind]) is None:
            raise DeclinedError("it does not repeat this version of scikit-learn")
        return route


def weighed_classes(y: Array, fold: Fold) -> tuple[Array, Positions, Floats | None]:
    """The classes, each row's position among them, and the rows' own weights."""
    (classes, codes), weight = class_codes(y), fold.checked_weight()
    if weight is not None and not np.bincount(codes, weight).all():
        raise DeclinedError("a class without weight")
    return classes, codes, weight


def class_weights(setting: Any, classes: Array, codes: Positions, weight: Array | None) -> Floats:
    """What `compute_class_weight` gives. Its checks are skipped for the common settings."""
    if not setting:
        return np.ones(len(classes))
    if setting == "balanced":
        totals = np.bincount(codes, weight if BALANCES_WEIGHTS else None)
        return np.asarray(totals.sum() / (len(classes) * totals))
    by_class: Floats = compute_class_weight(setting, classes=classes, y=classes)
    if not (np.isfinite(by_class).all() and by_class.min() > 0):
        raise DeclinedError("a class without weight")
    return by_class


def _compressed_rows(X: Matrix, kinds: tuple[type, ...]) -> Matrix:
    """A copy, since even taking a sparse matrix's maximum sorts it in place."""
    if not np.isfinite(X.tocsr().data).all():
        raise DeclinedError(NOT_FINITE)
    return check_array(X, "csr", accept_large_sparse=False, dtype=kinds, copy=True)


def _scores(fit: Fit, member: Estimator, X: Matrix) -> Array:
    coef, intercept = fit(member)
    return np.asarray(X @ coef.T + intercept)


def _trial(
    like: Estimator, wide: bool, is_sparse: bool, n_classes: int, dtype: Any, weighted: bool
) -> tuple[Estimator, Training]:
    """A small problem of one kind, on which an unfinished fit shows any difference in rounding."""
    random, codes = np.random.default_rng(0), np.arange(40) % 7 % n_classes
    X = random.normal(size=(40, 50 if wide else 6))
    X[:, 0] = 20 * (X[:, 0] + codes)
    weight = random.uniform(0.5, 2, 40) if weighted else None
    model = copy(like)
    model.C, model.max_iter, model.tol, model.random_state, model.verbose = 50.0, 15, 1e-4, 0, 0
    if isinstance(model.class_weight, dict):
        model.class_weight = {1: 1.7}
    table = sparse.csr_matrix(X * (X > 0)) if is_sparse else X
    return model, Training(table.astype(dtype), np.arange(n_classes), codes, weight)


def _repeats(route: Route, model: Estimator, data: Training) -> bool:
    with warnings.catch_warnings(action="ignore"):
        try:
            real = Fold(data.X, data.X, data.weight).fit(copy(model), data.X, data.codes)
            ours = _scores(route(model, data), model, data.X)
        except (AttributeError, ImportError, TypeError, ValueError):
            return False
        return np.array_equal(ours.squeeze(), real.decision_function(data.X))
