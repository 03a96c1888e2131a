"""scikit-learn's private binding of libsvm, used only where it repeats a real fit to the bit."""

import importlib
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from nestfold.arrays import Array, Estimator

_Outputs = dict[str, Array]
_SETTINGS = ("cache_size", "max_iter", "shrinking", "tol")


def bare_libsvm(
    fitted: Estimator, own: Array, cross: Array, y: Array, weight: Array | None, known: _Outputs
) -> Callable[[float, Array, Array], _Outputs | None] | None:
    """An SVC's outputs for any C and kernel, without its checks of y, which outlast the solver.

    None unless that gives the real model's coefficients and its `known` outputs for this kernel.
    """

    def outputs(C: float, own: Array, cross: Array, dual: Array | None = None) -> _Outputs | None:
        *model, stopped_early, _ = libsvm.fit(own, codes, C=C, kernel="precomputed", **settings)
        if stopped_early or not all(np.isfinite(part).all() for part in model):
            return None  # the real model warns or raises
        if dual is not None and not np.array_equal(abs(model[3]), abs(dual)):
            return None  # labels alone can agree by chance
        raw = {name: getattr(libsvm, name)(cross, *model, kernel="precomputed") for name in known}
        return {
            name: classes[out.astype(np.intp)] if name == "predict" else -out.ravel()
            for name, out in raw.items()
        }

    with suppress(AttributeError, ImportError, TypeError, ValueError):
        classes = fitted.classes_
        able = {"predict", "decision_function"} if len(classes) == 2 else {"predict"}
        if known.keys() - able or fitted.break_ties:
            return None
        libsvm = importlib.import_module("sklearn.svm._libsvm")
        codes = classes.searchsorted(y).astype(np.float64)
        settings = {name: getattr(fitted, name) for name in _SETTINGS}
        settings["class_weight"] = fitted.class_weight_
        settings["sample_weight"] = np.empty(0) if weight is None else weight
        found = outputs(fitted.C, own, cross, fitted.dual_coef_)
        if found and all(np.array_equal(found[name], known[name]) for name in known):
            return outputs
    return None
