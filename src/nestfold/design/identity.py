"""Typed, canonical descriptions of estimators and their settings.

Equal descriptions mean interchangeable objects. They decide which pipeline steps are shared, and
whether a run directory holds this procedure. `repr` truncates and pickles vary, so neither will do.
"""

import abc
import argparse
import dataclasses
import enum
import functools
import hashlib
import inspect
import logging
import re
import sys
import sysconfig
import types
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

from nestfold.data import WEIGHT, digest, is_frame
from nestfold.design import private_api
from nestfold.design.requests import APPLYING, FITTING

# Marks a field that fingerprints leave out, since it changes no fit and no score.
UNSTORED = {"nestfold_unstored": True}
_DEEPEST = 40
_PRINTED_IN_FULL = (
    bytes, complex, range, slice, date, timedelta, enum.Enum, PurePath, np.generic, np.dtype,
    types.EllipsisType, type(pd.NA),
)  # fmt: skip


def describe(value: Any) -> Any:
    """A description that holds within this process. An unknown object equals only itself."""
    return Describer().describe(value)


def short_digest(plain: object) -> str:
    """A digest of plain Python values, such as a description."""
    return hashlib.sha256(repr(plain).encode()).hexdigest()[:12]


class Describer:
    def __init__(self) -> None:
        self._within: list[int] = []  # the objects being described, outermost first

    def describe(self, value: Any, *, cloned: bool = True) -> Any:
        """A JSON-able description. The fitted state of a `cloned` estimator does not count."""
        if value is None or type(value) in (bool, int, str):
            return value
        if isinstance(value, float):
            return float(value) if np.isfinite(value) else {"float": repr(float(value))}
        if isinstance(value, np.bool_ | np.integer | np.str_):
            return value.item()
        if isinstance(value, type | types.FunctionType) and len(self._within) < _DEEPEST:
            return self.code(value)
        if id(value) in self._within or len(self._within) >= _DEEPEST:
            return self.unknown(value)
        self._within.append(id(value))
        description = self._object(value, cloned)
        self._within.pop()
        return description or self.unknown(value)

    def unknown(self, value: Any) -> Any:
        return {"unknown": type(value).__qualname__, "id": id(value)}

    def code(self, value: type | types.FunctionType) -> Any:
        return {"code": value.__qualname__, "id": id(value)}

    def state(self, kind: type, state: Mapping[str, Any], *, cloned: bool) -> dict[str, Any]:
        return {name: self.describe(state[name], cloned=cloned) for name in sorted(state)}

    def _object(self, value: Any, cloned: bool) -> Any:
        kind = type(value)
        if cloned and hasattr(value, "get_params") and _clones_plainly(kind):
            state = self.state(kind, value.get_params(deep=False), cloned=True)
            asked: dict[str, Any] = {
                "set_output": private_api.output_container(value),
                "weights": private_api.weight_request(value),
            }
            asked["requests"] = _further_requests(value) or None
            asked = {name: item for name, item in asked.items() if item not in (None, "default")}
            return {"type": self.code(kind), "with": state, **asked}
        if plain := self._plain(value, cloned):
            if is_library(kind.__module__):
                return plain
            own = {} if isinstance(value, enum.Enum) else getattr(value, "__dict__", {})
            return {"type": self.code(kind), **plain, "with": self.state(kind, own, cloned=False)}
        if (known := _known_state(value)) is not None:
            return {"type": self.code(kind), "with": self.state(kind, known, cloned=False)}
        name, stated = getattr(value, "__name__", ""), getattr(value, "__module__", None)
        for home in [stated] if stated else ["numpy", "scipy.special"]:  # ufuncs may state none
            if is_library(home) and getattr(sys.modules.get(home), name, None) is value:
                return {"compiled": f"{home}.{name}"}
        owner = getattr(value, "__objclass__", None) or getattr(value, "__self__", None)
        if inspect.isroutine(value) and isinstance(owner, type) and is_library(owner.__module__):
            return {"compiled": f"{owner.__name__}.{name}"}
        if wrapped := getattr(value, "__wrapped__", None):  # by lru_cache or numba
            return {"type": self.code(kind), "wraps": self.describe(wrapped)}
        return None

    def _plain(self, value: Any, cloned: bool) -> dict[str, Any] | None:
        each, kind = functools.partial(self.describe, cloned=cloned), type(value).__name__
        if isinstance(value, list | tuple):
            as_they_are = set(map(type, value)) <= {bool, int, str}  # such as thousands of columns
            return {kind: list(value if as_they_are else map(each, value))}
        if isinstance(value, set | frozenset):
            return {kind: sorted(map(each, value), key=repr)}
        if isinstance(value, dict | types.MappingProxyType):
            pairs = {"dict": [[each(key), each(item)] for key, item in value.items()]}
            missing = getattr(value, "default_factory", None)
            return pairs | {"missing": each(missing)} if missing else pairs
        if isinstance(value, np.ma.MaskedArray | pd.Index) or (
            isinstance(value, np.ndarray) and value.dtype.kind == "O"
        ):
            return {"array": each(value.tolist())}
        if isinstance(value, pd.DataFrame | pd.Series):
            return {kind: [digest(pd.DataFrame(value)), short_digest(value.index.tolist())]}
        if isinstance(value, np.ndarray) or sparse.issparse(value) or is_frame(value):
            return {kind: digest(np.atleast_1d(value) if isinstance(value, np.ndarray) else value)}
        if isinstance(value, types.ModuleType):
            return {"module": value.__name__} if is_library(value.__name__) else None
        return {kind: repr(value)} if isinstance(value, _PRINTED_IN_FULL) else None


def _further_requests(estimator: Any) -> list[list[Any]]:
    """Those that can change a fit or a prediction, but for the weights, which stand apart."""
    return [
        [method, argument, alias]
        for method, own in sorted(private_api.stated_requests(estimator).items())
        for argument, alias in sorted(own.items())
        if method in (*FITTING, *APPLYING) and alias and (method, argument) != ("fit", WEIGHT)
    ]


def _clones_plainly(kind: type) -> bool:
    """A custom clone, such as FrozenEstimator's, carries state that parameters do not show."""
    plain = BaseEstimator.__sklearn_clone__
    return getattr(kind, "__sklearn_clone__", plain) is plain


# The attributes that hold all that matters of these types.
_PARTS: dict[type, tuple[str, ...]] = {
    functools.partial: ("func", "args", "keywords"),
    functools.cached_property: ("func",),
    types.MethodType: ("__func__", "__self__"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset"),
    re.Pattern: ("pattern", "flags"),
    logging.Logger: (),
    logging.RootLogger: (),
}


def _known_state(value: Any) -> Mapping[str, Any] | None:
    """The state of those objects that are known to have no other."""
    kind = type(value)
    if kind in _PARTS:
        return {name: getattr(value, name) for name in _PARTS[kind]}
    if isinstance(value, np.random.RandomState):
        return value.get_state(legacy=False)
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if hasattr(value, "dist") and hasattr(value, "rvs"):
        stock = getattr(sys.modules.get("scipy.stats"), value.dist.name, None)
        state = {"name": value.dist.name, "args": value.args, "keywords": value.kwds}
        return state if type(stock) is type(value.dist) else None
    if parts := private_api.scorer_parts(value):
        return vars(parts)
    if dataclasses.is_dataclass(value):
        stored = (field for field in dataclasses.fields(value) if field.metadata != UNSTORED)
        fields = {field.name: getattr(value, field.name) for field in stored}
        return fields if is_library(kind.__module__) else fields | getattr(value, "__dict__", {})
    bases = [base for base in kind.__mro__ if base not in (object, abc.ABC)]
    own = not any(is_library(base.__module__) or "__slots__" in vars(base) for base in bases)
    familiar = hasattr(value, "get_n_splits") or hasattr(value, "get_params")
    bare = kind in (types.SimpleNamespace, argparse.Namespace)
    if own or bare or familiar or kind.__module__.startswith("sklearn."):
        return getattr(value, "__dict__", None)
    return None


@functools.cache
def is_library(module: str | None) -> bool:
    """Whether a module's name and its package's version identify its code."""
    name = (module or "").partition(".")[0]
    package = sys.modules.get(name)
    file = getattr(package, "__file__", None)
    if {"site-packages", "dist-packages"} & set(PurePath(file or "").parts):
        return hasattr(package, "__version__")
    if name in sys.stdlib_module_names:
        return file is None or file.startswith(sysconfig.get_path("stdlib"))
    return name == "nestfold"


def package_versions(names: Iterable[str]) -> dict[str, str]:
    """The versions of those of these packages that are loaded and state one."""
    return {
        name: str(version)
        for name in sorted({*names} - {"__main__", *sys.stdlib_module_names})
        if (version := getattr(sys.modules.get(name), "__version__", None))
    }
