"""Roughly how long a step takes to fit and apply, from its kind and the size of its input.

The rates were set against the benchmarks, on one core of an ordinary machine.
"""

import math
from numbers import Integral, Real

from sklearn import ensemble, linear_model
from sklearn.compose import ColumnTransformer

from nestfold.arrays import Estimator
from nestfold.design import Step, library_of
from nestfold.design.identity import is_library
from nestfold.design.own_folds import fold_settings

_MS, _NS = 1e-3, 1e-9
_DIRECT = (linear_model.LinearRegression, linear_model.Ridge, linear_model.RidgeClassifier)
_BOOSTED = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)


def seconds_of(step: Step, n_rows: int, n_columns: int) -> float:
    own = sum(_seconds(part, n_rows, n_columns) for part in (step.estimator, *step.parts))
    settings = fold_settings(step.estimator) if step.draws_folds else ()
    folds = (getattr(holder, name) for holder, name in settings)
    return own * math.prod(1 + (int(one) if isinstance(one, Integral) else 5) for one in folds)


def is_guessed(step: Step) -> bool:
    """The user's own code may take any time."""
    return not all(is_library(type(part).__module__) for part in (step.estimator, *step.parts))


def width_behind(step: Step, n_columns: int) -> int:
    names = "k", "n_components", "n_features_to_select"
    kept = (getattr(part, name, None) for part in (step.estimator, *step.parts) for name in names)
    return min(n_columns, *(int(one) for one in kept if isinstance(one, Integral)), n_columns)


def _seconds(model: Estimator, n: int, p: int) -> float:
    cells, home = n * p, _home(model)
    if home in ("tree", "ensemble", "lightgbm", "xgboost"):
        return _MS + _trees(model, n, p)
    if home in ("decomposition", "kernel_ridge") or isinstance(model, _DIRECT):
        return 2 * _MS + cells * (10 + min(n, p) * (1 if home == "decomposition" else 0.05)) * _NS
    if home == "neighbors":
        return 3 * _MS + n * n * (2 + p / 20) * _NS
    if home == "svm" and hasattr(model, "kernel"):
        return 2 * _MS + n * n * (15 + p / 2) * _NS
    if isinstance(model, ColumnTransformer):
        return 5 * _MS + p * 10_000 * _NS
    if home == "cross_decomposition":
        return 2 * _MS + cells * 5 * getattr(model, "n_components", 1) * _NS
    if hasattr(model, "predict"):  # an iterative solver
        return 3 * _MS + cells * 150 * _NS
    return _MS + cells * 12 * _NS


def _home(model: Estimator) -> str:
    library, _, rest = type(model).__module__.partition(".")
    return rest.partition(".")[0] if library in ("sklearn", "sksurv") else library


def _trees(model: Estimator, n: int, p: int) -> float:
    share = getattr(model, "max_features", None)
    if isinstance(share, Real):
        p = int(share) if isinstance(share, Integral) else math.ceil(float(share) * p)
    elif share:
        p = math.ceil(math.sqrt(p))
    if library_of(model) in ("lightgbm", "xgboost") or hasattr(model, "max_bins"):
        count = getattr(model, "n_estimators", None) or getattr(model, "max_iter", 100)
        return float(count * (0.4 * _MS + (n + 500) * p * 25 * _NS))
    levels = min(getattr(model, "max_depth", None) or math.inf, math.log2(n + 1))
    each = (0.5 if isinstance(model, _BOOSTED) else 1.1) * _MS + n * p * levels * 50 * _NS
    return float(getattr(model, "n_estimators", 1) * each)
