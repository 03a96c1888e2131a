"""scikit-learn's searches and other bare estimators, read as the settings of a Procedure."""

import copy
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pandas.api.types import is_numeric_dtype
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.linear_model import ElasticNetCV, LassoCV
from sklearn.metrics import get_scorer_names, mean_squared_error
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV

from nestfold.arrays import Estimator
from nestfold.data import is_survival
from nestfold.design.abilities import possible_parts
from nestfold.design.candidates import Candidate, expand, named_families
from nestfold.design.families import Family
from nestfold.design.metrics import Metric, resolve_metric
from nestfold.design.metrics.foreign import FunctionCall
from nestfold.design.metrics.resolve import calling_the_model, model_scorer, of_numbered_classes
from nestfold.design.private_api import predicts_time, scorer_parts
from nestfold.design.refit_rule import RefitRule, reads_more
from nestfold.design.settings import ProcedureSettings
from nestfold.design.steps import flatten, kind_of, tunes_itself
from nestfold.errors import NestfoldError

OWNS_ITS_METRIC = (
    "The procedure owns its metric, so that both levels use the same one.",
    "Set the metric there, and pass further ones as `also`.",
)
_NO_SCORE = ""


def is_search(estimator: Any) -> bool:
    """Whether this is a search that nestfold can run itself. A subclass may do anything."""
    return type(estimator) in (GridSearchCV, RandomizedSearchCV)


def search_settings(search: Any, metric: Any, y: Any) -> ProcedureSettings:
    """The procedure that repeats a search, or else the search itself as a black box."""
    if isinstance(search, GridSearchCV):
        family = Family(search.estimator, search.param_grid)
    else:
        space, seed = search.param_distributions, copy.deepcopy(search.random_state)
        family = Family(search.estimator, space, search="random", trials=search.n_iter, seed=seed)
    scoring, refit, also = search.scoring, search.refit, []
    if callable(refit) and (
        _are_several(scoring)
        or reads_more(refit, _settings(family), training_scores=search.return_train_score)
    ):
        return replace(estimator_settings(search, metric, y), aggregate="mean")
    if metric is not None:
        raise NestfoldError(*OWNS_ITS_METRIC)
    main = _scorer_metric(_deciding(search, "Set its refit to the name of one."), family, y)
    if _are_several(scoring):
        others = {key: one for key, one in _by_name(scoring).items() if key != refit}
        taken = {key for key, one in others.items() if not isinstance(one, str)}

        def named(found: Metric, key: str) -> Metric:
            return replace(found, name=key, label=key) if taken & {key, found.name} else found

        main = named(main, refit)
        also = [named(_scorer_metric(one, family, y), key) for key, one in others.items()]
    rule = RefitRule(refit) if callable(refit) else "best"
    return ProcedureSettings(
        family,
        main,
        inner=search.cv,
        rule=rule,
        aggregate="mean",
        also=tuple(also),
        origin="search",
    )


def _are_several(scoring: Any) -> bool:
    return isinstance(scoring, Mapping | list | tuple | set)


def _by_name(scoring: Any) -> dict[str, Any]:
    return dict(scoring) if isinstance(scoring, Mapping) else {s: s for s in sorted(scoring)}


def _deciding(estimator: Estimator, remedy: str) -> Any:
    """Its `scoring`, or that part of it which its `refit` names."""
    scoring, refit = getattr(estimator, "scoring", None), getattr(estimator, "refit", None)
    if _are_several(scoring):
        if not isinstance(refit, str) or refit not in _by_name(scoring):
            raise NestfoldError(
                "This search has several metrics, and does not say which one selects.", remedy
            )
        return _by_name(scoring)[refit]
    if isinstance(refit, str) and callable(scoring) and not scorer_parts(scoring):
        return replace(model_scorer(scoring), compute=ScoreNamed(scoring, refit))
    return scoring


def estimator_settings(estimator: Any, metric: Any, y: Any) -> ProcedureSettings:
    """The procedure that is an estimator taken as it is, or families without a Procedure."""
    family = next(iter(named_families(estimator).values()))
    if type(estimator) in (LassoCV, ElasticNetCV):  # what they select by, so the gap can match
        metric = metric or "mean_squared_error"
        return ProcedureSettings(family, metric, aggregate="mean", origin="estimator")
    if metric is None:
        scoring = _deciding(estimator, "Pass the one to evaluate it by as metric=.")
        metric = _scorer_metric(scoring if _is_scorer(scoring) else None, family, y)
    declared = isinstance(estimator, Family | Mapping)
    return ProcedureSettings(estimator, metric, origin="procedure" if declared else "estimator")


def with_times_as_predicted(settings: ProcedureSettings) -> ProcedureSettings:
    """Metrics read a predicted survival time as a risk. A scorer expects what `predict` gives."""
    if settings.origin == "procedure":  # whose own `predict` gives risks
        return settings
    [family] = named_families(settings.candidates).values()
    if not any(predicts_time(p) for one in _models(family) for p in (one, *possible_parts(one))):
        return settings
    also = tuple(map(calling_the_model, settings.also))
    return replace(settings, metric=calling_the_model(settings.metric), also=also)


def _is_scorer(scoring: Any) -> bool:
    """An estimator's `scoring` may be a word of its own, such as "loss"."""
    with suppress(NestfoldError):
        return bool(resolve_metric(scoring))
    return False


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
    of_numbers = found.tasks == {"regression"} and is_numeric_dtype(np.asarray(y))
    stock = scorer_parts(scoring) or scoring in get_scorer_names()
    if of_numbers and stock and kind_of(_models(family)[0]) == "classification":
        return of_numbered_classes(scoring)
    if getattr(found.compute, "reads", None) == "indicator":
        return replace(found, stated_positive=np.unique(y).tolist()[-1])
    # A scorer's positive label is 1 unless it says otherwise.
    if found.needs_positive and found.stated_positive is None and (np.asarray(y) == 1).any():
        return replace(found, stated_positive=1)
    return found


def _candidates(family: Family) -> tuple[Candidate, ...]:
    family = replace(family, seed=copy.deepcopy(family.seed))  # drawing advances a generator
    return expand({"": family}, 0)[1]


def _settings(family: Family) -> list[Mapping[str, Any]]:
    return [candidate.params for candidate in _candidates(family)]


def _models(family: Family) -> list[Estimator]:
    return [candidate.steps[-1].estimator for candidate in _candidates(family)]


def _default_metric(family: Family, y: Any) -> Metric:
    """What the estimators' own `score` methods compute."""
    names = {_own_score(model) for model in _models(family)}
    if is_survival(y) and None not in names:  # an inherited accuracy or R2 cannot read such a y
        return resolve_metric("c_index")
    name = names.pop()
    return resolve_metric(name) if name and not names else model_scorer(score)


def _own_score(model: Estimator) -> str | None:
    """The name of the metric that its `score` is known to be."""
    owner = getattr(getattr(type(model), "score", None), "__module__", None)
    if owner is None:
        return None if hasattr(model, "score") else _NO_SCORE
    if owner == "sklearn.base":
        return "accuracy" if type(model).score is ClassifierMixin.score else _if_regressor(model)
    if owner.startswith("sksurv.") and owner != "sksurv.metrics":  # whose wrappers replace it
        return "c_index"
    if not owner.startswith("sklearn.") or getattr(model, "scoring", None) not in (None, "warn"):
        return None
    if hasattr(getattr(model, "estimator", None), "fit"):  # a wrapper, which hands `score` on
        lasts = {_own_score([*flatten(part)][-1][1]) for part in possible_parts(model)}
        keeps_inner = tunes_itself(model) or isinstance(model, ClassifierMixin | RegressorMixin)
        return lasts.pop() if len(lasts) == 1 and (keeps_inner or lasts == {"c_index"}) else None
    if isinstance(model, ClassifierMixin):
        return "accuracy"
    return None if "._glm" in owner else _if_regressor(model)  # a GLM scores by deviance


def _if_regressor(model: Estimator) -> str | None:
    return "r2" if isinstance(model, RegressorMixin) else None


@dataclass(frozen=True)
class ScoreNamed:
    """One entry of what a scorer gives, if that is a dict."""

    scorer: Callable[..., Any]
    name: str

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        scores = self.scorer(*arguments, **options)
        return scores[self.name] if isinstance(scores, Mapping) else scores


def score(model: Estimator, X: Any, y: Any, sample_weight: Any = None) -> float:
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    return float(model.score(X, y, **weights))
