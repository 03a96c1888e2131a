"""Estimators, parameter values and search spaces, from the plain data of a study file."""

import inspect
import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from nestfold.arrays import Estimator
from nestfold.cli.study.imports import find_class, find_function
from nestfold.errors import NestfoldError, suggest

MOST_IN_A_RANGE = 10_000
_RANGES: dict[str, Callable[..., Any]] = {"linspace": np.linspace, "geomspace": np.geomspace}
_DISTRIBUTIONS = {
    "uniform": lambda low, high: stats.uniform(low, high - low),
    "loguniform": stats.loguniform,
    "randint": lambda low, high: stats.randint(low, high + 1),
}


@dataclass(frozen=True)
class EstimatorBuilder:
    allowed: Collection[str]  # packages besides the known ones

    def estimator(self, given: Any) -> Estimator:
        """From a class's name, or a table of `class` and the parameters."""
        params = dict(given) if isinstance(given, dict) else {"class": given}
        if "class" not in params:
            raise NestfoldError(
                "This estimator has no class.", 'Add one, such as class = "sklearn.svm.SVC".'
            )
        kind = find_class(params.pop("class"), self.allowed)
        accepted = inspect.signature(kind).parameters
        takes_any = any(one.kind is one.VAR_KEYWORD for one in accepted.values())
        unknown = [] if takes_any else [name for name in params if name not in accepted]
        if unknown:
            lacks = f"{kind.__name__} has no parameter"
            raise NestfoldError(" ".join(f"{lacks} {n!r}. {suggest(n, accepted)}" for n in unknown))
        values = {name: self.parameter(name, value) for name, value in params.items()}
        for name, value in values.items():
            if name in accepted and type(accepted[name].default) is tuple and type(value) is list:
                values[name] = tuple(value)
        try:
            return kind(**values)
        except (TypeError, ValueError) as error:
            raise NestfoldError(f"{kind.__name__} cannot be set up: {error}.") from None

    def step(self, given: Any) -> tuple[str | None, Estimator]:
        """A pipeline's step, and its name if it has one. A grid may fill a "passthrough"."""
        params = dict(given) if isinstance(given, dict) else {"class": given}
        name = params.pop("name", None)
        if name is not None and not (isinstance(name, str) and name and "__" not in name):
            raise NestfoldError(f"{name!r} cannot name a step.", "Give text without __ in it.")
        return name, "passthrough" if params == {"class": "passthrough"} else self.estimator(params)

    def parameter(self, name: str, given: Any) -> Any:
        own = name.rpartition("__")[2]
        if own == "memory":
            raise NestfoldError(
                "A study file cannot set memory, because a cache is read with pickle.",
                "Leave it out. Shared steps are fitted only once anyway.",
            )
        value = self._value(given)
        if own == "class_weight" and isinstance(value, dict):  # TOML's keys are always text
            return {int(k) if re.fullmatch(r"-?[0-9]+", k) else k: v for k, v in value.items()}
        return value

    def _value(self, given: Any) -> Any:
        match given:
            case {"class": _}:
                return self.estimator(given)
            case {"function": name, **rest} if not rest:
                return find_function(name)
            case {"none": True, **rest} if not rest:
                return None
            case {"tuple": list(items), **rest} if not rest:
                return tuple(map(self._value, items))
            case dict():
                return {key: self._value(item) for key, item in given.items()}
            case [str(), {"class": _}, *_] | [str(), "passthrough" | "drop", list()]:
                return tuple(map(self._value, given))  # a named part of a composite estimator
            case list():
                return list(map(self._value, given))
        return given

    def choices(self, name: str, given: Any) -> Any:
        """The values to try for one parameter: a list, or a distribution."""
        if isinstance(given, list) and given:
            return [self.parameter(name, value) for value in given]
        if isinstance(given, dict) and len(given) == 1:
            [(kind, numbers)] = given.items()
            if kind in _RANGES:
                return _range(kind, numbers)
            if kind in _DISTRIBUTIONS:
                return _DISTRIBUTIONS[kind](*_bounds(kind, numbers, "[low, high]"))
        raise NestfoldError(
            f"{given!r} is not a list of values to try.",
            f"Give a list, or a table with one of {', '.join([*_RANGES, *_DISTRIBUTIONS])}. "
            "Join a step and its parameter with two underscores, as in svc__C.",
        )


def _range(kind: str, numbers: Any) -> list[float]:
    low, high, count = _bounds(kind, numbers, "[low, high, count]")
    if not isinstance(count, int) or not 2 <= count <= MOST_IN_A_RANGE:
        raise NestfoldError(
            f"{kind} cannot give {count} values.", f"Ask for 2 to {MOST_IN_A_RANGE:,}."
        )
    # Rounded, so that a run resumes on a machine whose last bits differ.
    return [float(f"{value:.12g}") for value in _RANGES[kind](low, high, count)]


def _bounds(kind: str, numbers: Any, form: str) -> list[Any]:
    kinds = (int,) if kind == "randint" else (int, float)
    floor = 0 if kind in ("geomspace", "loguniform") else -math.inf
    fits = isinstance(numbers, list) and len(numbers) == form.count(",") + 1
    if fits and all(type(n) in kinds for n in numbers) and floor < numbers[0] < numbers[1] < 1e300:
        return list(numbers)
    need = "0 < low < high" if floor == 0 else "low < high"
    whole = " and whole numbers" if kind == "randint" else ""
    raise NestfoldError(f"{kind} cannot be {numbers!r}.", f"Give {form}, with {need}{whole}.")
