"""Typed, canonical descriptions of estimators and their settings.

Equal descriptions mean interchangeable objects. They decide which pipeline steps are shared, and
whether a run directory holds this procedure. `repr` truncates and pickles vary, so neither will do.
"""

import dataclasses
import enum
import functools
import hashlib
import sys
import sysconfig
import types
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from pathlib import PurePath
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from nestfold.data import matrix
from nestfold.data.dataset import digest
from nestfold.design.private_api import output_container, scorer_parts, weight_request

OPAQUE = "cannot be fingerprinted"
_DEEPEST = 30
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def describe(value: Any, depth: int = 0) -> Any:
    """A JSON-able description. What cannot be described is marked, and equals only itself."""
    if value is None or type(value) in (bool, int, str):
        return value
    if isinstance(value, float):
        return float(value) if np.isfinite(value) else {"float": repr(float(value))}
    if isinstance(value, np.bool_ | np.integer | np.str_):
        return value.item()
    description = _describe_object(value, depth + 1) if depth < _DEEPEST else None
    return description or {OPAQUE: type(value).__qualname__, "id": id(value)}


def opaque_parts(description: Any) -> Iterator[str]:
    """The type of each object in a description that could not be described."""
    if isinstance(description, dict):
        if OPAQUE in description:
            yield description[OPAQUE]
        description = list(description.values())
    if isinstance(description, list):
        for part in description:
            yield from opaque_parts(part)


def _describe_object(value: Any, depth: int) -> dict[str, Any] | None:
    def each(items: Mapping[str, Any]) -> dict[str, Any]:
        return {name: describe(items[name], depth) for name in sorted(items)}

    kind = type(value).__name__
    if isinstance(value, type):
        return {"class": _class_name(value)}
    if hasattr(value, "get_params"):
        # A custom clone, such as FrozenEstimator's, carries state that parameters do not show.
        cloner = getattr(type(value), "__sklearn_clone__", BaseEstimator.__sklearn_clone__)
        if cloner is not BaseEstimator.__sklearn_clone__:
            return None
        settings = {"set_output": output_container(value), "weights": weight_request(value)}
        asked = {name: item for name, item in settings.items() if item not in (None, "default")}
        return {_class_name(type(value)): each(value.get_params(deep=False)), **asked}
    if isinstance(value, list | tuple):
        return {kind: [describe(item, depth) for item in value]}
    if isinstance(value, set | frozenset):
        return {kind: sorted((describe(item, depth) for item in value), key=repr)}
    if isinstance(value, Mapping):
        return {"dict": [[describe(k, depth), describe(v, depth)] for k, v in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype.kind == "O":
        return {"array": describe(value.tolist(), depth)}
    if isinstance(value, np.ndarray) or sparse.issparse(value) or matrix.is_frame(value):
        return {kind: digest(np.atleast_1d(value) if isinstance(value, np.ndarray) else value)}
    if isinstance(value, _PRINTED_IN_FULL):
        return {kind: repr(value)}
    if isinstance(value, types.FunctionType):
        return _function(value, depth)
    state = _known_state(value)
    if state is not None:
        return {_class_name(type(value)): each(state)}
    if isinstance(value, types.ModuleType):
        return {"module": value.__name__}
    module = sys.modules.get(getattr(value, "__module__", None) or "scipy.special")
    name = getattr(value, "__name__", "")
    if module and getattr(module, name, None) is value:  # a compiled function
        return {"function": f"{module.__name__}.{name}"}
    return None


_PRINTED_IN_FULL = (
    bytes, complex, range, slice, date, timedelta, enum.Enum, PurePath, np.generic, np.dtype,
)  # fmt: skip


def _known_state(value: Any) -> Mapping[str, Any] | None:
    """The state of those objects that are known to have no other."""
    if isinstance(value, np.random.RandomState):
        return value.get_state(legacy=False)
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if isinstance(value, functools.partial):
        return {"function": value.func, "args": value.args, "keywords": value.keywords}
    if isinstance(value, types.MethodType):
        return {"function": value.__func__, "self": value.__self__}
    if hasattr(value, "dist") and hasattr(value, "rvs"):
        return {"name": value.dist.name, "args": value.args, "keywords": value.kwds}
    if parts := scorer_parts(value):
        return vars(parts)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "get_n_splits") or type(value).__module__.startswith("sklearn."):
        return getattr(value, "__dict__", None)
    return None


@functools.cache
def _is_installed(module: str) -> bool:
    """Whether a module is library code, which its name and version identify."""
    if module.partition(".")[0] in ("builtins", "nestfold"):
        return True
    return module != "__main__" and str(
        getattr(sys.modules.get(module), "__file__", "")
    ).startswith(_INSTALLED)


def _function(function: types.FunctionType, depth: int) -> dict[str, Any]:
    name = f"{function.__module__}.{function.__qualname__}"
    if _is_installed(function.__module__) and "<" not in name:
        return {"function": name}
    code = function.__code__
    read = {key: function.__globals__[key] for key in _names(code) if key in function.__globals__}
    cells = (cell.cell_contents for cell in function.__closure__ or ())
    read |= dict(zip(code.co_freevars, cells, strict=True))
    return {
        "function": function.__qualname__,
        "code": _code_digest(code),
        "defaults": describe([function.__defaults__, function.__kwdefaults__], depth),
        "reads": {
            key: describe(item, depth + 4) for key, item in read.items() if item is not function
        },
    }


def _class_name(cls: type) -> str:
    """A library class by name; the user's own by name and the code that its methods run."""
    if _is_installed(cls.__module__):
        return f"{cls.__module__.partition('.')[0]}.{cls.__qualname__}"
    own = [base for base in cls.__mro__ if not _is_installed(base.__module__)]
    pending = [getattr(item, "__func__", item) for base in own for item in vars(base).values()]
    seen: set[types.FunctionType] = set()
    while pending:
        item = pending.pop()
        if isinstance(item, types.FunctionType):
            item = getattr(item, "__wrapped__", item)
            if item not in seen and not _is_installed(item.__module__):
                seen.add(item)
                pending += [item.__globals__.get(name) for name in _names(item.__code__)]
    parts = sorted(_code_digest(function.__code__) for function in seen)
    parts += [base.__qualname__ for base in cls.__mro__]
    return f"{cls.__qualname__}#{short_digest(parts)}"


def _names(code: types.CodeType) -> list[str]:
    nested = [item for item in code.co_consts if isinstance(item, types.CodeType)]
    return sorted({*code.co_names, *(name for item in nested for name in _names(item))})


@functools.lru_cache(maxsize=1024)
def _code_digest(code: types.CodeType) -> str:
    constants = [
        _code_digest(item) if isinstance(item, types.CodeType) else describe(item)
        for item in code.co_consts
    ]
    return short_digest([code.co_code.hex(), code.co_names, constants])


def short_digest(plain: object) -> str:
    """A digest of plain Python values, such as a description."""
    return hashlib.sha256(repr(plain).encode()).hexdigest()[:12]
