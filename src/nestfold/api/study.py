"""The arguments of `evaluate`, checked and laid out. Nothing is fitted here."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from nestfold.api.procedure import Procedure
from nestfold.data import Dataset
from nestfold.data.outcome import is_survival
from nestfold.design.families import Family
from nestfold.design.fold_checks import check_class_sizes
from nestfold.design.folds import Folds, FoldSpec, draw_folds
from nestfold.design.layout import (
    Run,
    check_fit_count,
    check_inner_is_reusable,
    follow_outer,
    layout_notes,
    outer_runs,
)
from nestfold.design.method import Method, check_seed, prepare
from nestfold.design.method_notes import method_notes
from nestfold.design.metrics.resolve import further_metrics
from nestfold.design.notes import Note
from nestfold.design.searches import estimator_settings, is_search, search_settings, tunes_itself
from nestfold.errors import NestfoldError


@dataclass(frozen=True, eq=False)
class Study:
    data: Dataset
    method: Method
    spec: FoldSpec  # how the outer folds were drawn
    outer: Folds
    runs: tuple[Run, ...]
    settings: Mapping[str, Any]  # the Procedure's own arguments
    names: dict[str, str]
    remarks: tuple[Note, ...] = ()  # on what was done to the data before it got here

    @property
    def notes(self) -> list[Note]:
        return [
            *self.remarks,
            *method_notes(self.data, self.method),
            *layout_notes(self.data, self.method, self.outer, self.runs),
        ]

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        return self.data.fingerprints()


def make_study(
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
) -> Study:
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
    return Study(data, method, spec, folds, outer_runs(data, method, folds), settings, names)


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


def _with_unshuffled_inner(data: Dataset, method: Method) -> Method:
    """A search's fold count means scikit-learn's folds, unless groups or time say otherwise."""
    if not method.inner.is_count or data.groups is not None or data.time is not None:
        return method
    classifies = data.outcome.classifies
    labels = data.outcome.coded if classifies else None
    splitter = check_cv(method.inner.given, labels, classifier=classifies)
    return replace(method, inner=replace(method.inner, given=splitter))
