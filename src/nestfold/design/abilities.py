"""What an estimator can do once it is fitted, told before it is."""

import warnings
from contextlib import suppress

from sklearn.base import clone
from sklearn.model_selection import ParameterSampler

from nestfold.arrays import Estimator
from nestfold.design.identity import is_library
from nestfold.design.steps import flatten

_SETTINGS_TRIED = 50


def will_offer(estimator: Estimator, method: str) -> bool:
    """False only where it cannot. A wrapper shows a method only once its part is known."""
    if hasattr(estimator, method):
        return True
    kind = type(estimator)
    if not (hasattr(kind, method) or hasattr(kind, "__getattr__")):
        return False
    if not is_library(kind.__module__) or getattr(estimator, "final_estimator", "absent") is None:
        return True
    lasts = (last for inside in possible_parts(estimator) for _, last in [*flatten(inside)][-1:])
    return any(will_offer(last, method) for last in lasts)


def possible_parts(wrapper: Estimator) -> list[Estimator]:
    """The estimators whose methods it may come to pass on."""
    inside = getattr(wrapper, "final_estimator", getattr(wrapper, "estimator", None))
    space = getattr(wrapper, "param_grid", getattr(wrapper, "param_distributions", None))
    if inside is not None and space:
        with warnings.catch_warnings(action="ignore"), suppress(TypeError, ValueError):
            settings = ParameterSampler(space, _SETTINGS_TRIED, random_state=0)
            return [clone(inside).set_params(**clone(one, safe=False)) for one in settings]
    return [] if inside is None else [inside]
