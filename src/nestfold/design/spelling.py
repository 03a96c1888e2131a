"""Settings as text, for labels and the methods paragraph."""

import inspect
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV

from nestfold.arrays import Estimator
from nestfold.design.identity import describe, is_library
from nestfold.design.requests import parameters_of
from nestfold.design.steps import library_of

# These change how a fit is run or reported, not what it learns.
_INCIDENTAL = ("cache_size", "check_inverse", "copy", "memory", "n_jobs", "sparse_", "verbos")
_TELLING = {
    "C",
    "add_indicator",
    "alpha",
    "class_weight",
    "deriv",
    "form",
    "l1_ratio",
    "min_frequency",
    "penalty",
    "polyorder",
    "strategy",
    "window_length",
}
_CHAINS, _INSIDE = ("steps", "transformers", "transformer_list"), ("remainder", "regressor")
_DERIVATIVE = re.compile(
    r"SavitzkyGolay\((deriv=2, )?mode=interp, polyorder=2, window_length=(\d+)\)"
)
_DEEPEST, _MOST_ITEMS, _MOST_DIFFERENCES = 6, 1_000, 3


def spelled(estimator: Estimator, tuned: Collection[str] = (), path: str = "") -> str:
    """Its class, the estimators inside it, and each untuned setting that is not the default."""
    parts = ", ".join(_parts(estimator, tuned, f"{path}__" if path else ""))
    return type(estimator).__name__ + (f"({parts})" if parts else "")


def _parts(estimator: Estimator, tuned: Collection[str], prefix: str) -> Iterator[str]:
    declared = inspect.signature(type(estimator).__init__).parameters
    params = estimator.get_params(deep=False) if _is_estimator(estimator) else {}
    for name, value in params.items():
        default = declared[name].default if name in declared else None
        if prefix + name in tuned or name.startswith(_INCIDENTAL):
            continue
        if _is_estimator(value):
            yield f"{name}={spelled(value, tuned, prefix + name)}"
        elif named := _named_estimators(value):
            yield from (spelled(part, tuned, prefix + key) for key, part in named)
        elif show(value) != show(default):
            yield f"{name}={show(value)}"


def outline(estimator: Estimator, tuned: Collection[str] = (), path: str = "") -> dict[str, Any]:
    """Its class, the settings that decide what it is called, and the steps that it applies."""
    if path in tuned:
        return {"kind": "", "settings": {}, "parts": []}
    params = estimator.get_params(deep=False) if _is_estimator(estimator) else {}
    prefix, settings = f"{path}__" if path else "", {}
    for name in params.keys() & _TELLING:
        value = "tuned" if prefix + name in tuned else params[name]
        is_plain = value is None or (isinstance(value, int | float) and np.isfinite(value))
        settings[name] = value if is_plain else show(value)
    if (factors := params.get("penalty_factor")) is not None:
        each = factors.values() if isinstance(factors, Mapping) else np.ravel(factors)
        settings["penalty_factor"] = not all(each)  # whether it spares some column
    parts = [one for name in _CHAINS for one in _named_estimators(params.get(name))]
    parts += [(name, params[name]) for name in _INSIDE if _is_estimator(params.get(name))]
    wraps = isinstance(estimator, CalibratedClassifierCV) or library_of(estimator) == "nestfold"
    if wraps and _is_estimator(params.get("estimator")):
        parts.append(("estimator", estimator.estimator))
    inside = [outline(part, tuned, prefix + name) for name, part in parts]
    return {
        "kind": type(estimator).__name__,
        "settings": dict(sorted(settings.items())),
        "parts": inside,
    }


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _named_estimators(value: Any) -> list[tuple[str, Estimator]]:
    """The parts of a pipeline, a ColumnTransformer or an ensemble."""
    entries = (one for one in (value if isinstance(value, list) else ()) if isinstance(one, tuple))
    return [(str(one[0]), one[1]) for one in entries if len(one) > 1 and _is_estimator(one[1])]


def short_names(names: Sequence[str]) -> dict[str, str]:
    """Parameter names without their step, where that leaves them distinct."""
    tails = [name.rpartition("__")[2] for name in names]
    return {n: t if tails.count(t) == 1 else n for n, t in zip(names, tails, strict=True)}


def show(value: Any) -> str:
    """A parameter value in a few characters, with 1 and 1.0 kept apart."""
    if isinstance(value, float | np.floating):
        return repr(float(f"{value:.4g}"))
    if hasattr(value, "__name__"):
        return str(value.__name__)
    if short := _spectral_name(value):
        return short
    text = " ".join(str(value).split())
    return type(value).__name__ if len(text) > 40 or " at 0x" in text else text


def _spectral_name(step: Any) -> str | None:
    """What a spectroscopist calls the steps of the preset 'spectra', set as they are there."""
    if library_of(step) != "chemotools":
        return None
    text = spelled(step)
    if found := _DERIVATIVE.fullmatch(text):
        return f"SG {'2nd' if found[1] else '1st'} {found[2]}pt"  # short enough for a figure
    return {"StandardNormalVariate": "SNV", "MultiplicativeScatterCorrection": "MSC"}.get(text)


def told_apart(values: Sequence[Any]) -> list[str]:
    """Each value as `show` gives it, or more fully where different ones would look alike."""
    texts = [value if isinstance(value, str) else show(value) for value in values]
    for fuller in (_in_full, _by_differences, _numbered):
        alike: dict[str, list[int]] = {}
        for place, text in enumerate(texts):
            alike.setdefault(text, []).append(place)
        for text, places in alike.items():
            identities = [repr(describe(values[place])) for place in places if len(places) > 1]
            distinct = {one: values[place] for place, one in zip(places, identities, strict=False)}
            if len(distinct) > 1:
                better = dict(zip(distinct, fuller(text, list(distinct.values())), strict=True))
                for place, one in zip(places, identities, strict=True):
                    texts[place] = better[one]
    return texts


def _in_full(text: str, values: Sequence[Any]) -> list[str]:
    return [spelled(value) if _is_estimator(value) else _whole(value) for value in values]


def _whole(value: Any) -> str:
    text = " ".join(repr(value.item() if isinstance(value, np.generic) else value).split())
    return show(value) if len(text) > 120 or " at 0x" in text else text


def _numbered(text: str, values: Sequence[Any]) -> list[str]:
    return [f"{text} #{number}" for number in range(1, len(values) + 1)]


def _by_differences(text: str, values: Sequence[Any]) -> list[str]:
    """The first few settings, however deep, that set these values apart."""
    leaves = [dict(_leaves(value, (), _DEEPEST)) for value in values]
    found: list[tuple[str, ...]] = [() for _ in values]
    for path in dict.fromkeys(path for own in leaves for path in own if path):
        name = next(part for part in reversed(("item", *path)) if not part.startswith("["))
        name += path[-1] * path[-1].startswith("[")
        more = [
            (*so_far, f"{name}={own[path]}") if path in own else so_far
            for so_far, own in zip(found, leaves, strict=True)
        ]
        if len(set(more)) > len(set(found)) and max(map(len, more)) <= _MOST_DIFFERENCES:
            found = more
    return [f"{text} with {' and '.join(own)}" if own else text for own in found]


def _leaves(value: Any, path: tuple[str, ...], depth: int) -> Iterator[tuple[tuple[str, ...], str]]:
    inside = _inside(value) if depth else {}
    if not isinstance(value, Mapping | list | tuple | np.ndarray):
        yield path, type(value).__name__ if _is_estimator(value) else _whole(value)
    for name, part in inside.items():
        yield from _leaves(part, (*path, str(name)), depth - 1)


def _inside(value: Any) -> Mapping[Any, Any]:
    if _is_estimator(value):
        return dict(value.get_params(deep=False))
    if isinstance(value, list | tuple | np.ndarray):
        items = value.ravel() if isinstance(value, np.ndarray) else value
        return {f"[{place}]": item for place, item in enumerate(items[:_MOST_ITEMS])}
    if isinstance(value, partial):
        return {"func": value.func, "args": value.args, **value.keywords}
    if inspect.isfunction(value):
        defaults = {name: one.default for name, one in parameters_of(value).items()}
        with suppress(ValueError):  # a variable that it closes over is not yet assigned
            defaults |= inspect.getclosurevars(value).nonlocals
        return defaults
    if isinstance(value, Mapping):
        return value
    return {} if is_library(type(value).__module__) else getattr(value, "__dict__", {})
