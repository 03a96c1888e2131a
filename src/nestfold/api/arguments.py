"""The arguments of `evaluate`, checked and laid out. Nothing is fitted here."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from nestfold.api.procedure import Procedure
from nestfold.data import Dataset
from nestfold.data.outcome import is_survival
from nestfold.design.families import Family
from nestfold.design.fold_checks import check_class_sizes
from nestfold.design.folds import FoldSpec, draw_folds
from nestfold.design.metrics.resolve import further_metrics
from nestfold.design.nesting import (
    Design,
    check_fit_count,
    check_inner_is_reusable,
    follow_outer,
    outer_runs,
)
from nestfold.design.procedure import CheckedProcedure, check_seed, prepare
from nestfold.design.searches import estimator_settings, is_search, search_settings, tunes_itself
from nestfold.errors import NestfoldError


def make_design(
    procedure: Any,
    X: Any,
    y: Any,
    structure: Mapping[str, Any],
    *,
    outer: Any = None,
    repeats: int = 1,
    also: Any = (),
    seed: int = 0,
    metric: Any = None,
) -> Design:
    """`structure` holds groups, time and sample_weight."""
    settings, own_also = _settings(procedure, metric, y)
    check_inner_is_reusable(settings["inner"])
    data, method = prepare(settings, X, y, structure, [*own_also, *further_metrics(also)])
    spec = FoldSpec(outer, "outer", check_seed(seed), repeats)
    check_fit_count(spec.repeats * method.n_candidates * 4)
    folds = draw_folds(spec, data, np.arange(data.n_rows))
    if settings["aggregate"] != "pooled":
        check_class_sizes(data, spec, folds)
    data, method = follow_outer(data, method, spec, folds)
    if is_search(procedure):
        method = _with_unshuffled_inner(data, method)
    elif not isinstance(procedure, Procedure | Family | Mapping):
        steps = method.examples[0].steps
        method = replace(method, black_box=any(tunes_itself(step.estimator) for step in steps))
    named = {"target": y, "groups": structure.get("groups"), "time": structure.get("time")}
    names = {role: str(v.name) for role, v in named.items() if getattr(v, "name", None)}
    if is_survival(y):
        names["target"] = y.dtype.names[1]
    return Design(data, method, spec, folds, outer_runs(data, method, folds), settings, names)


def _settings(procedure: Any, metric: Any, y: Any) -> tuple[dict[str, Any], list[Any]]:
    if metric is not None and (isinstance(procedure, Procedure) or is_search(procedure)):
        raise NestfoldError(
            "The procedure owns its metric, so that both levels use the same one.",
            "Set the metric there, and pass further ones as `also`.",
        )
    also: list[Any] = []
    if is_search(procedure):
        arguments, also = search_settings(procedure, y)
        procedure = Procedure(**arguments)
    elif not isinstance(procedure, Procedure):
        procedure = Procedure(**estimator_settings(procedure, metric, y))
    return procedure.get_params(deep=False), also


def _with_unshuffled_inner(data: Dataset, method: CheckedProcedure) -> CheckedProcedure:
    """A search's fold count means scikit-learn's folds, unless groups or time say otherwise."""
    if not method.inner.is_count or data.groups is not None or data.time is not None:
        return method
    classifies = data.outcome.classifies
    labels = data.outcome.coded if classifies else None
    splitter = check_cv(method.inner.given, labels, classifier=classifies)
    return replace(method, inner=replace(method.inner, given=splitter))
