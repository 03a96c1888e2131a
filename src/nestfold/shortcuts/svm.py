"""Support vector machines: one matrix of inner products serves every C, gamma and epsilon.

libsvm stops at a loose tolerance, so a kernel that differs in its last bit can send it down another
path. The kernels here are built with libsvm's own operations, one pair of rows at a time.
"""

from collections.abc import Sequence
from copy import copy

import numpy as np
from scipy.linalg.blas import ddot
from scipy.special import inv_boxcox
from sklearn import config_context
from sklearn.svm import SVC, SVR

from nestfold.arrays import Array, Estimator, Floats
from nestfold.design.private_api import SharedLabelChecks
from nestfold.shortcuts.base import DeclinedError, Fold, ModelShortcut, Predictions
from nestfold.shortcuts.blocks import blocks
from nestfold.shortcuts.guards import (
    class_codes,
    numeric_target,
    row_weights,
    unknown_option,
    unsupported,
    weight_argument,
)

OPTIONS = """C break_ties cache_size class_weight coef0 decision_function_shape degree epsilon gamma
    kernel max_iter probability random_state shrinking tol verbose"""
# Kernels up to this many values are always held; larger ones only if small beside X.
KERNEL_VALUES = 2000**2
# libsvm computes only the entries it needs. With many rows and few features, that beats a whole
# kernel unless several members share it.
MANY_ROWS, FEW_FEATURES, SEVERAL = 256, 100, 4
# libsvm calibrates probabilities with a second formula for distances between training rows. The two
# differ by rounding times gamma times a row's squared norm, which must stay below this.
FARTHEST = 1e5


class SVMShortcut(ModelShortcut):
    name = "support vector machine"
    classes = (SVC, SVR)
    varies = frozenset({"C", "coef0", "degree", "epsilon", "gamma"})

    def declines(self, estimator: Estimator) -> str | None:
        by_class = getattr(estimator, "class_weight", None)
        if isinstance(by_class, dict) and not all(weight > 0 for weight in by_class.values()):
            return "a class weight is not positive"
        return unknown_option(estimator, OPTIONS) or unsupported(
            estimator, kernel=("rbf", "linear", "poly")
        )

    def predict(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        train, test = map(np.ascontiguousarray, fold.dense())
        _check(members[0], fold, train)
        groups = _by_kernel(members, train)
        narrow = len(train) > MANY_ROWS and train.shape[1] < FEW_FEATURES
        if narrow and len(members) < SEVERAL * len(groups):
            raise DeclinedError("plain fits are cheaper at this size")
        radial = members[0].kernel == "rbf"
        calibrated = radial and getattr(members[0], "probability", False) == 1
        if calibrated and max(groups)[0] * np.vecdot(train, train).max() > FARTHEST:
            raise DeclinedError("probabilities for rows far from the origin")
        pairs = _pairs(train, test, radial)
        answers: dict[int, dict[str, Array]] = {}
        checks = SharedLabelChecks()
        for settings, positions in groups.items():
            kernel = _kernel(pairs, members[0].kernel, *settings)
            for position in positions:
                model = copy(members[position])
                checks.lend(model)
                answers[position] = _fit(model, kernel, fold, methods)
        order = range(len(members))
        return Predictions({name: np.stack([answers[i][name] for i in order]) for name in methods})


def _check(model: Estimator, fold: Fold, train: Floats) -> None:
    (class_codes if isinstance(model, SVC) else numeric_target)(fold)
    weight = row_weights(fold)
    if weight is not None and not weight.all():
        # libsvm drops these rows, and then misreads a precomputed kernel.
        raise DeclinedError("zero weights")
    if len(train) * (len(train) + len(fold.X_test)) > max(KERNEL_VALUES, train.size // 8):
        raise DeclinedError("too many rows to hold the kernel")
    if np.vecdot(train[:8], train[-1]).tolist() != [ddot(row, train[-1]) for row in train[:8]]:
        raise DeclinedError("NumPy and SciPy round inner products differently")


def _pairs(train: Floats, test: Floats, radial: bool) -> Floats:
    """Inner products or squared distances to the training rows: theirs, then the test rows'."""
    n_rows = len(train)
    pairs = np.empty((n_rows + len(test), n_rows))
    own, cross = pairs[:n_rows], pairs[n_rows:]
    for rows in blocks(n_rows, 2 * train.shape[1]):
        own[rows.start :, rows] = np.vecdot(train[rows.start :, None], train[rows], order="C")
        own[rows, rows.stop :] = own[rows.stop :, rows].T
        if not radial:
            cross[:, rows] = np.vecdot(test[:, None], train[rows], order="C")
            continue
        difference = np.empty_like(train[rows])
        for row, distances in zip(test, cross, strict=True):
            np.subtract(train[rows], row, out=difference)
            np.vecdot(difference, difference, out=distances[rows])
    if radial:
        own[:] = own.diagonal()[:, None] + own.diagonal() - 2 * own
    return pairs


def _by_kernel(
    members: Sequence[Estimator], train: Floats
) -> dict[tuple[float, float, int], list[int]]:
    """The members' positions under each (gamma, coef0, degree)."""
    named = {"auto": 1 / train.shape[1]}
    if any(member.gamma == "scale" for member in members):
        variance = float(train.var())
        named["scale"] = 1 / (train.shape[1] * variance) if variance else 1.0
    groups: dict[tuple[float, float, int], list[int]] = {}
    for position, member in enumerate(members):
        gamma = float(named.get(member.gamma, member.gamma))
        groups.setdefault((gamma, float(member.coef0), member.degree), []).append(position)
    return groups


def _kernel(pairs: Floats, name: str, gamma: float, coef0: float, degree: int) -> Floats:
    kernel = pairs
    if name == "rbf":
        # This is the C library's exp. NumPy's vectorised one differs from it in the last bit.
        kernel = inv_boxcox(-gamma * pairs, 0.0)
    elif name == "poly":
        kernel, square = np.ones_like(pairs), gamma * pairs + coef0
        for bit in range(int(degree).bit_length()):
            square = square * square if bit else square
            if degree >> bit & 1:
                kernel *= square
    if not np.isfinite(kernel.sum()):
        raise DeclinedError("values overflow")
    return kernel


def _fit(model: Estimator, kernel: Floats, fold: Fold, methods: frozenset[str]) -> dict[str, Array]:
    n_rows = kernel.shape[1]
    # Unlike "precomputed", a function spares scikit-learn's input checks, which outlast the solver.
    model.kernel = lambda rows, _: rows
    with config_context(assume_finite=True, skip_parameter_validation=True):
        model.fit(kernel[:n_rows], fold.y_train, **weight_argument(fold))
        return {name: _answer(model, name, kernel[n_rows:]) for name in methods}


def _answer(model: Estimator, method: str, cross: Floats) -> Array:
    """A two-class decision is one short sum, in libsvm's order; the rest is left to the model."""
    if method != "decision_function" or len(model.classes_) > 2 or not len(model.support_):
        return np.asarray(getattr(model, method)(cross))
    terms = cross[:, model.support_] * model.dual_coef_
    return np.asarray(terms.cumsum(axis=1)[:, -1] + model.intercept_)
