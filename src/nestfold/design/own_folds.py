"""Where the estimators in a step draw folds of their own, and whether those can be replaced."""

import re
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import TargetEncoder
from sklearn.svm import SVC, NuSVC

from nestfold.arrays import Estimator
from nestfold.data import GROUPS, TIME, Dataset
from nestfold.design.families import Family
from nestfold.design.requests import parameters_of, requests_of

# A bound such as max_cv is on a coefficient of variation.
_COUNTS_FOLDS = re.compile(
    r"(?!min_|max_)(\w+_)?(cv|[nk]?_?folds|[nk]_?fold|(n|num|cv|inner)_splits)"
)
_HGB_STOPS_ABOVE = 10_000  # rows, with early_stopping="auto"


def estimators_in(value: Any) -> Iterator[Estimator]:
    """Each estimator that will be fitted, outermost first: parts, members and grid values."""
    if isinstance(value, Family):
        value = [value.estimator, value.space]
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from estimators_in(item)
    elif hasattr(value, "get_params") and not isinstance(value, type | FrozenEstimator):
        yield value
        yield from estimators_in(value.get_params(deep=False))


def fold_settings(estimator: Estimator) -> list[tuple[Estimator, str]]:
    """Each estimator in this one that draws folds, with the parameter that describes them."""
    return [
        (holder, name)
        for holder in {id(one): one for one in estimators_in(estimator)}.values()
        for name, value in holder.get_params(deep=False).items()
        if _describes_folds(holder, name, value)
    ]


def _describes_folds(holder: Estimator, name: str, value: Any) -> bool:
    if name == "inner" and {GROUPS, TIME} <= parameters_of(holder.fit).keys():
        return True  # a Procedure
    if isinstance(value, str | bool | type):  # such as cv="prefit"
        return False
    splits = hasattr(value, "split") and hasattr(value, "get_n_splits")
    return name == "cv" or splits or bool(isinstance(value, Real) and _COUNTS_FOLDS.fullmatch(name))


def follows_other_values(folds: Any, data: Dataset) -> bool:
    """Whether a splitter requests per-row values other than the data's own groups."""
    return bool(requests_of(folds, ["split"]).names(["split"]) - ({GROUPS} & data.metadata.keys()))


def tests_every_row(holder: Estimator) -> bool:
    """Whether it needs each row held out once, which forward folds cannot do."""
    return isinstance(holder, StackingClassifier | StackingRegressor | TargetEncoder)


def beyond_reach(estimator: Estimator, data: Dataset, *, resampled: bool) -> Iterator[str]:
    """Why some of its folds will not follow groups or time, so far as that shows beforehand."""
    for holder, name in fold_settings(estimator):
        kind = type(holder).__name__
        if resampled:
            yield f"{kind} is given rows that a sampler has changed"
        elif follows_other_values(getattr(holder, name), data):
            yield f"the {name} of {kind} requests other values"
        elif data.time is not None and tests_every_row(holder):
            yield f"{kind} must hold out every row once, the earliest too"
    for part in estimators_in(estimator):
        if setting := next(_folds_in_grid(part), None):
            yield f"the grid of {type(part).__name__} sets {setting}, so set it on the estimator"
        if setting := _holds_out_at_random(part, data.n_rows):
            yield f"{type(part).__name__} sets random rows aside for {setting}, so turn that off"


def _folds_in_grid(search: Estimator) -> Iterator[str]:
    """The fold settings that a search overwrites, after they were made to follow the data."""
    space = getattr(search, "param_grid", getattr(search, "param_distributions", None))
    for grid in space if isinstance(space, list | tuple) else [space]:
        if isinstance(grid, Mapping):
            names = {name for _, name in fold_settings(search)}
            yield from (key for key in grid if key.rpartition("__")[2] in names)


def _holds_out_at_random(estimator: Estimator, n_rows: int) -> str | None:
    """The setting with which it sets rows aside in a way that takes no splitter."""
    if isinstance(estimator, SVC | NuSVC):
        return "probability" if getattr(estimator, "probability", False) == 1 else None
    if not getattr(estimator, "validation_fraction", None):
        return None
    name = "early_stopping" if hasattr(estimator, "early_stopping") else "n_iter_no_change"
    value = getattr(estimator, name, None)
    return name if (n_rows > _HGB_STOPS_ABOVE if value == "auto" else value) else None
