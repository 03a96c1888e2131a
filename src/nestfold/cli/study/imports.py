"""The only way in which a name in a study file becomes code."""

import importlib
import inspect
from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn import feature_selection
from sklearn.gaussian_process.kernels import Kernel

from nestfold.errors import NestfoldError, require, suggest
from nestfold.presets.survival import cox_scores

# With the extra that installs each.
KNOWN_PACKAGES = {
    "sklearn": None,
    "nestfold": None,
    "chemotools": "spectra",
    "imblearn": "imbalanced",
    "lightgbm": "lightgbm",
    "xgboost": "xgboost",
    "sksurv": "survival",
}
_NOT_THEIR_INTERFACE = {"tests", "testing", "conftest", "externals", "utils", "setup"}
_EXPERIMENTAL = {
    "IterativeImputer": "enable_iterative_imputer",
    "HalvingGridSearchCV": "enable_halving_search_cv",
    "HalvingRandomSearchCV": "enable_halving_search_cv",
}
_OF_SKLEARN = (
    *("f_classif", "f_regression", "r_regression", "chi2"),
    *("mutual_info_classif", "mutual_info_regression"),
)
_OF_NUMPY = ("log", "log1p", "log2", "log10", "exp", "expm1", "sqrt", "square", "arcsinh", "sinh")
FUNCTIONS = {
    **{name: getattr(feature_selection, name) for name in _OF_SKLEARN},
    **{name: getattr(np, name) for name in _OF_NUMPY},
    "cox_scores": cox_scores,
}


def find_function(name: Any) -> Any:
    if not isinstance(name, str) or name not in FUNCTIONS:
        raise NestfoldError(
            f"{name!r} is not a function that a study file can name.", suggest(name, FUNCTIONS)
        )
    return FUNCTIONS[name]


def find_class(path: Any, allowed: Collection[str]) -> type:
    """An estimator's class. Nothing is imported before its package has been checked."""
    parts = path.split(".") if isinstance(path, str) else []
    if len(parts) < 2 or not all(part.isidentifier() and part[0] != "_" for part in parts):
        raise NestfoldError(
            f"{path!r} is not the public name of a class.",
            'Give it in full, such as "sklearn.svm.SVC".',
        )
    package, module, name = parts[0], ".".join(parts[:-1]), parts[-1]
    trusted = {*KNOWN_PACKAGES, *allowed}
    if package not in trusted:
        raise NestfoldError(
            f"{path!r} is not from a known package ({', '.join(KNOWN_PACKAGES)}).",
            f"If you trust that package, add --allow {package} to the command.",
        )
    internal = _NOT_THEIR_INTERFACE.intersection(parts) or module.startswith("nestfold.")
    if internal and package in KNOWN_PACKAGES:
        raise _no_estimator(path)
    if extra := KNOWN_PACKAGES.get(package):
        require(package, extra, path)
    try:
        if package == "sklearn" and name in _EXPERIMENTAL:
            importlib.import_module(f"sklearn.experimental.{_EXPERIMENTAL[name]}")
        home = importlib.import_module(module)
        found = getattr(home, name, None)
    except ImportError as error:
        raise NestfoldError(
            f"{path!r} could not be imported ({error}).",
            "Check its spelling, and that its package is installed or on PYTHONPATH.",
        ) from None
    if found is None:
        classes = [other for other in dir(home) if other[0].isupper()]
        raise NestfoldError(f"{module} has no {name!r}.", suggest(name, classes))
    # A module also holds whatever it imported from other packages.
    if not _is_estimator(found) or found.__module__.partition(".")[0] not in trusted:
        raise _no_estimator(path)
    return found  # type: ignore[no-any-return]


def _is_estimator(found: Any) -> bool:
    if not inspect.isclass(found) or not hasattr(found, "get_params"):
        return False
    return hasattr(found, "fit") or hasattr(found, "fit_resample") or issubclass(found, Kernel)


def _no_estimator(path: str) -> NestfoldError:
    return NestfoldError(
        f"{path!r} is not an estimator, and a study file builds nothing else.",
        "Name a class that has fit and get_params.",
    )
