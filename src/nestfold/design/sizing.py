"""Turns presets into families, once the data and the folds say how large their grids may be."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sklearn.utils.multiclass import type_of_target

from nestfold.data import ModelKind, is_survival, make_dataset, matrix
from nestfold.design.families import Unsized
from nestfold.design.folds import FoldSpec, draw_folds
from nestfold.design.horizon import with_horizon
from nestfold.design.metrics import resolve_metric
from nestfold.design.procedure import make_scorings
from nestfold.design.settings import ProcedureSettings
from nestfold.design.whole import fewest_training_rows
from nestfold.errors import NestfoldError


def with_presets_sized(
    settings: ProcedureSettings,
    X: Any,
    y: Any,
    metadata: Mapping[str, Any],
    outer: FoldSpec | None,
    *,
    probabilities: bool = False,
) -> ProcedureSettings:
    """Without outer folds the grids are those of the default ones, as for a run's final model."""
    given = settings.candidates
    named = {given.name: given} if isinstance(given, Unsized) else given
    if not isinstance(named, Mapping) or not any(isinstance(v, Unsized) for v in named.values()):
        return settings
    data = with_horizon(make_dataset(X, y, _kind(settings, y), metadata), settings.horizon)
    probabilities |= any(one.metric.response == "proba" for one in make_scorings(data, settings))
    try:
        rows = fewest_training_rows(data, settings, outer or FoldSpec(None, "outer", settings.seed))
    except NestfoldError:
        if outer:
            raise
        folds = draw_folds(settings.inner_folds, data, data.every_row)
        rows = min(split.n_train for split in folds.splits)
    facts = data.X, data.outcome.type, rows, data.weight, probabilities
    sized = {k: v.sized(*facts) if isinstance(v, Unsized) else v for k, v in named.items()}
    return replace(settings, candidates=sized)


def _kind(settings: ProcedureSettings, y: Any) -> ModelKind:
    if is_survival(y):
        return "survival"
    tasks = resolve_metric(settings.metric).tasks
    if "regression" not in tasks:
        return "classification"
    if not tasks & {"binary", "multiclass"} or y is None:
        return "regression"
    values = matrix.as_array(y)  # a metric of the user's own does not tell
    labels = values.dtype.kind not in "fiu" or type_of_target(values) == "binary"
    return "classification" if labels else "regression"
