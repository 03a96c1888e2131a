"""Descriptions that hold from one process to the next, for a run directory's manifest."""

import dis
import enum
import hashlib
import importlib.util
import inspect
import re
import sys
import types
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from nestfold.design import Describer, is_library, short_digest
from nestfold.store.names import first_stored_in

_ADDED_TO_CLASSES = re.compile(r"_abc_impl|_sklearn_.*|set_.*_request|__repr__")
_FIELD_READERS = ("member_descriptor", "_tuplegetter")  # of slots and named tuples
_READS_ANYTHING = ("eval", "exec", "globals", "__import__")


class Fingerprinter(Describer):
    """Library code goes by its name. The user's own goes by what it runs and what it reads."""

    def __init__(self) -> None:
        super().__init__()
        self.unidentified: set[str] = set()
        self.packages: set[str] = set()
        self._seen: dict[Any, Any] = {}

    def describe(self, value: Any, *, cloned: bool = True) -> Any:
        if isinstance(value, types.ModuleType) and is_library(value.__name__):
            self.packages.add(value.__name__.partition(".")[0])
        return super().describe(value, cloned=cloned)

    def unknown(self, value: Any) -> Any:
        self.unidentified.add(type(value).__qualname__)
        return {"unknown": type(value).__qualname__}

    def state(self, kind: type, state: Mapping[str, Any], *, cloned: bool) -> dict[str, Any]:
        """Leave out defaults, so that an option added by a later release changes nothing."""
        described = super().state(kind, state, cloned=cloned)
        with suppress(TypeError, ValueError):  # some compiled types have no signature
            for name, parameter in inspect.signature(kind).parameters.items():
                default = Fingerprinter().describe(parameter.default)
                required = parameter.default is parameter.empty
                if not required and name in described and repr(described[name]) == repr(default):
                    del described[name]
        return described

    def code(self, value: type | types.FunctionType) -> Any:
        if value not in self._seen:
            self._seen[value] = value.__qualname__  # stands for it where it refers to itself
            found = self._class(value) if isinstance(value, type) else self._function(value)
            self._seen[value] = found
        return self._seen[value]

    def _public_name(self, module: str, name: str) -> str:
        self.packages.add(module.partition(".")[0])
        module = first_stored_in(module, name)
        return ".".join([*(part for part in module.split(".") if not part.startswith("_")), name])

    def _class(self, kind: type) -> Any:
        if is_library(kind.__module__):
            return self._public_name(kind.__module__, kind.__qualname__)
        members = {name: item for name, item in vars(kind).items() if _is_written(name, item)}
        if issubclass(kind, enum.Enum):  # its members refer back to it
            members = {k: v for k, v in members.items() if not re.fullmatch("_.*_", k)}
            members |= {name: member.value for name, member in kind.__members__.items()}
        bases = [self.code(base) for base in kind.__bases__]
        return {"class": kind.__qualname__, "bases": bases, "with": self._digests(members)}

    def _function(self, function: types.FunctionType) -> Any:
        code, home = function.__code__, function.__globals__.get("__name__", "")
        if is_library(function.__module__) and _is_importable(function):
            return self._public_name(function.__module__, function.__qualname__)
        reads = {"defaults": [function.__defaults__, function.__kwdefaults__], **vars(function)}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not yet assigned
                reads[name] = cell.cell_contents
        if is_library(home):  # a library's closure, such as a wrapper round the user's method
            named = self._public_name(home, code.co_qualname)
            return {"function": named, "with": self._digests(reads)}
        for step in _instructions(code):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in function.__globals__:
                reads[step.argval] = function.__globals__[step.argval]
            elif step.opname == "LOAD_GLOBAL" and step.argval in _READS_ANYTHING:
                self.unidentified.add(f"{function.__qualname__}, which calls {step.argval}")
            elif step.opname == "IMPORT_NAME":
                reads[f"import {step.argval}"] = self._imported(step.argval)
        names = {step.argval for step in _instructions(code) if step.opcode in dis.hasname}
        return {"code": _code_digest(code), "with": self._digests(_opened(reads, names))}

    def _imported(self, module: str) -> Any:
        """An import within a function may not have run yet, so it goes by where it would look."""
        name = module.partition(".")[0]
        with suppress(ImportError, ValueError):
            spec = importlib.util.find_spec(name)
            origin = Path(getattr(spec, "origin", None) or "")
            installed = {"site-packages", "dist-packages"} & set(origin.parts)
            if installed or name in (*sys.stdlib_module_names, "nestfold"):
                return None
        self.unidentified.add(f"the import of {module} within a function")
        return None

    def _digests(self, parts: Mapping[str, Any]) -> dict[str, Any]:
        """Digests only, since a function may read data that must not be copied to a manifest."""
        return {k: short_digest(self.describe(parts[k], cloned=False)) for k in sorted(parts)}


def _is_written(name: str, member: Any) -> bool:
    """Whether a class's author wrote this member. Python and scikit-learn add others."""
    if isinstance(member, types.FunctionType) and "__create_fn__" in member.__code__.co_qualname:
        return False
    if _ADDED_TO_CLASSES.fullmatch(name) or type(member).__name__ in _FIELD_READERS:
        return False
    return not name.startswith("__") or inspect.isfunction(getattr(member, "__func__", member))


def _is_importable(function: types.FunctionType) -> bool:
    found: Any = sys.modules.get(function.__module__)
    for part in function.__qualname__.split("."):
        found = getattr(found, part, None)
    return getattr(found, "__func__", found) is function


def _opened(reads: Mapping[str, Any], names: set[str], depth: int = 4) -> dict[str, Any]:
    """Replace each module of the user's own by those of its attributes that the code names."""
    opened: dict[str, Any] = {}
    for name, item in reads.items():
        own = isinstance(item, types.ModuleType) and not is_library(item.__name__)
        if own and depth and (used := names & vars(item).keys()):
            opened |= _opened({f"{name}.{k}": vars(item)[k] for k in used}, names, depth - 1)
        else:
            opened[name] = item
    return opened


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


def _code_digest(code: types.CodeType) -> str:
    constants = [
        _code_digest(item) if isinstance(item, types.CodeType) else Fingerprinter().describe(item)
        for item in code.co_consts
    ]
    running = hashlib.sha256(code.co_code + code.co_exceptiontable).hexdigest()
    return short_digest([running, code.co_names, code.co_varnames, code.co_argcount, constants])
