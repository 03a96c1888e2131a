"""The outcome as a shortcut's own arithmetic needs it. Any other is left to the estimator."""

import numpy as np

from nestfold.arrays import Array, Floats, Positions
from nestfold.shortcuts.base import DeclinedError


def numeric_target(y: Array) -> Floats:
    if y.dtype not in (np.float32, np.float64) and y.dtype.kind not in "iu":
        raise DeclinedError(f"{y.dtype} outcome")
    if not np.isfinite(y).all():
        raise DeclinedError("missing or infinite outcome")
    return y.astype(np.float64, copy=False)


def class_codes(y: Array) -> tuple[Array, Positions]:
    """The sorted classes and each row's position among them."""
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
