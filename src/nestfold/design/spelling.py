"""An estimator's fixed settings, spelled out for a methods paragraph."""

import inspect
from collections.abc import Collection, Iterator
from typing import Any

from nestfold.arrays import Estimator
from nestfold.design.candidates import show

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
