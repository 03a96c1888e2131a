"""Checks that several shortcuts make before they trust their own arithmetic."""

import numpy as np
from numpy.typing import ArrayLike

from nestfold.arrays import Array, Estimator, Floats, Positions
from nestfold.shortcuts.base import DeclinedError, Fold


def unknown_option(estimator: Estimator, known: str) -> str | None:
    """Name a parameter outside the space-separated `known`, such as one a later release adds."""
    unknown = estimator.get_params(deep=False).keys() - known.split()
    return f"unknown option {min(unknown)}" if unknown else None


def unsupported(estimator: Estimator, **allowed: tuple[object, ...]) -> str | None:
    """Name the first parameter whose value is not among those allowed for it."""
    for name, values in allowed.items():
        value = getattr(estimator, name)
        if value not in values:
            return f"{name} is a function" if callable(value) else f"{name}={value!r}"
    return None


def numeric_target(fold: Fold) -> Floats:
    y = fold.y_train
    if y.dtype != np.float64 and y.dtype.kind not in "iu":
        raise DeclinedError(f"{y.dtype} outcome")
    if not np.isfinite(y).all():
        raise DeclinedError("missing or infinite outcome")
    return y.astype(np.float64, copy=False)


def class_codes(fold: Fold) -> tuple[Array, Positions]:
    """The sorted classes and each row's position among them."""
    y = fold.y_train
    if y.dtype.kind == "f":
        are_labels = bool(np.all((np.abs(y) < 2**53) & (y == np.floor(y))))
    elif y.dtype.kind == "O":
        are_labels = all(isinstance(label, str) for label in y)
    else:
        are_labels = y.dtype.kind in "biuU"
    if not are_labels:
        raise DeclinedError("the outcome is not class labels")
    classes = np.unique(y)
    if len(classes) < 2:
        raise DeclinedError("a single class")
    return classes, classes.searchsorted(y)


def row_weights(fold: Fold) -> Floats | None:
    if fold.weight is None:
        return None
    weight = np.asarray(fold.weight, dtype=np.float64)
    if weight.min() < 0 or not 0 < weight.sum() < np.inf:
        raise DeclinedError("negative, missing or all-zero weights")
    return weight


def flagged(flags: ArrayLike, reason: str) -> dict[int, str]:
    """The same reason for each member whose flag is set."""
    return dict.fromkeys(np.flatnonzero(flags).tolist(), reason)


def weight_argument(fold: Fold) -> dict[str, Floats]:
    """The keyword that hands the fold's weights to a real estimator's `fit`."""
    return {} if fold.weight is None else {"sample_weight": fold.weight}
