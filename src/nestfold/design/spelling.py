"""Settings as text, for labels and the methods paragraph."""

import inspect
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from nestfold.arrays import Estimator
from nestfold.design.identity import describe

# These change how a fit is run or reported, not what it learns.
_INCIDENTAL = ("cache_size", "check_inverse", "copy", "memory", "n_jobs", "sparse_", "verbos")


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
    text = " ".join(str(value).split())
    return type(value).__name__ if len(text) > 40 or " at 0x" in text else text


def told_apart(values: Sequence[Any]) -> list[str]:
    """Each value as `show` gives it, or more fully where different ones would look alike."""
    texts = [value if isinstance(value, str) else show(value) for value in values]
    for numbered in (False, True):
        alike: dict[str, list[int]] = {}
        for place, text in enumerate(texts):
            alike.setdefault(text, []).append(place)
        for text, places in alike.items():
            identities = [repr(describe(values[place])) for place in places if len(places) > 1]
            numbers = {one: number for number, one in enumerate(dict.fromkeys(identities), 1)}
            for place, one in zip(places, identities, strict=True) if len(numbers) > 1 else ():
                texts[place] = f"{text} #{numbers[one]}" if numbered else _in_full(values[place])
    return texts


def _in_full(value: Any) -> str:
    if _is_estimator(value):
        return spelled(value)
    text = " ".join(repr(value.item() if isinstance(value, np.generic) else value).split())
    return show(value) if len(text) > 120 or " at 0x" in text else text
