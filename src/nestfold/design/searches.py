"""scikit-learn's searches and other bare estimators, read as the settings of a Procedure."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.linear_model import ElasticNetCV, LassoCV
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV

from nestfold.arrays import Estimator
from nestfold.data import is_survival
from nestfold.design.candidates import expand, named_families
from nestfold.design.families import Family
from nestfold.design.metrics import Metric, resolve_metric
from nestfold.design.metrics.foreign import FunctionCall
from nestfold.design.metrics.resolve import model_scorer
from nestfold.design.private_api import scorer_parts
from nestfold.design.rules import RefitRule
from nestfold.design.settings import ProcedureSettings
from nestfold.design.steps import flatten, tunes_itself
from nestfold.errors import NestfoldError


def is_search(estimator: Any) -> bool:
    """Whether this is a search that nestfold can run itself. A subclass may do anything."""
    return type(estimator) in (GridSearchCV, RandomizedSearchCV)


def search_settings(search: Any, y: Any) -> ProcedureSettings:
    """The procedure that repeats a search."""
    if isinstance(search, GridSearchCV):
        family = Family(search.estimator, search.param_grid)
    else:
        space, seed = search.param_distributions, copy.deepcopy(search.random_state)
        family = Family(search.estimator, space, search="random", trials=search.n_iter, seed=seed)
    scoring, also = search.scoring, []
    if isinstance(scoring, Mapping | list | tuple | set):
        named = dict(scoring) if isinstance(scoring, Mapping) else {s: s for s in sorted(scoring)}
        if search.refit not in named:
            raise NestfoldError(
                "This search has several metrics, and does not say which one selects.",
                "Set its refit to the name of one.",
            )
        scoring = named.pop(search.refit)
        for name, one in named.items():
            found = _scorer_metric(one, family, y)
            also.append(found if isinstance(one, str) else replace(found, name=name, label=name))
    metric, further = _scorer_metric(scoring, family, y), tuple(also)
    rule = RefitRule(search.refit) if callable(search.refit) else "best"
    return ProcedureSettings(
        family, metric, inner=search.cv, rule=rule, aggregate="mean", also=further, origin="search"
    )


def estimator_settings(estimator: Any, metric: Any, y: Any) -> ProcedureSettings:
    """The procedure that is an estimator taken as it is, or families without a Procedure."""
    family = next(iter(named_families(estimator).values()))
    if type(estimator) in (LassoCV, ElasticNetCV):  # what they select by, so the gap can match
        metric = metric or "mean_squared_error"
        return ProcedureSettings(family, metric, aggregate="mean", origin="estimator")
    if metric is None:
        metric = _scorer_metric(getattr(estimator, "scoring", None), family, y)
    declared = isinstance(estimator, Family | Mapping)
    return ProcedureSettings(estimator, metric, origin="procedure" if declared else "estimator")


def own_inner_score(fitted: Estimator, metric: Metric, aggregate: str) -> float:
    """The score by which a black box chose, if it is this metric combined in this way."""
    call = metric.compute
    wrapped = isinstance(call, FunctionCall) and call.function is mean_squared_error
    matched = metric.standard == "mean_squared_error" or wrapped
    if matched and aggregate == "mean" and type(fitted) in (LassoCV, ElasticNetCV):
        return float(fitted.mse_path_.mean(axis=-1).min())
    return np.nan


def _scorer_metric(scoring: Any, family: Family, y: Any) -> Metric:
    if scoring is None:
        return _default_metric(family, y)
    if callable(scoring) and not scorer_parts(scoring):
        return model_scorer(scoring)
    found = resolve_metric(scoring)
    if getattr(found.compute, "reads", None) == "indicator":
        return replace(found, stated_positive=np.unique(y).tolist()[-1])
    # A scorer's positive label is 1 unless it says otherwise.
    if found.needs_positive and found.stated_positive is None and (np.asarray(y) == 1).any():
        return replace(found, stated_positive=1)
    return found


def _default_metric(family: Family, y: Any) -> Metric:
    """What the estimators' own `score` methods compute."""
    if is_survival(y):
        return resolve_metric("c_index")
    family = replace(family, seed=copy.deepcopy(family.seed))  # drawing advances a generator
    models = [candidate.steps[-1].estimator for candidate in expand({"": family}, 0)[1]]
    while all(_scores_as_its_estimator(model) for model in models):
        models = [[*flatten(model.estimator)][-1][1] for model in models]
    for mixin, name in ((ClassifierMixin, "accuracy"), (RegressorMixin, "r2")):
        if all(isinstance(model, mixin) and _keeps_score(model) for model in models):
            return resolve_metric(name)
    return model_scorer(score)


def _scores_as_its_estimator(model: Estimator) -> bool:
    wraps = tunes_itself(model) and hasattr(model, "estimator")
    return wraps and getattr(model, "scoring", None) is None


def _keeps_score(model: Estimator) -> bool:
    """Whether a classifier's `score` is accuracy, or a regressor's R2."""
    owner = type(model).score.__module__
    if owner != "sklearn.base" and getattr(model, "scoring", None) is not None:
        return False
    return bool(owner.startswith("sklearn.") and "._glm" not in owner)  # a GLM scores by deviance


def score(model: Estimator, X: Any, y: Any, sample_weight: Any = None) -> float:
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    return float(model.score(X, y, **weights))
