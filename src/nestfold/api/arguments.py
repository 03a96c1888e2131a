"""The arguments that `evaluate` and `plan` share, checked and laid out as a design."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nestfold.api.procedure import Procedure
from nestfold.design.folds import FoldSpec
from nestfold.design.metrics.resolve import further_metrics
from nestfold.design.searches import estimator_settings, is_search, search_settings
from nestfold.design.settings import check_seed
from nestfold.design.whole import Design, make_design
from nestfold.errors import NestfoldError


def design_of(
    procedure: Any,
    X: Any,
    y: Any,
    metadata: Mapping[str, Any],
    *,
    outer: Any = None,
    repeats: int = 1,
    also: Any = (),
    seed: int = 0,
    metric: Any = None,
) -> Design:
    if metric is not None and (isinstance(procedure, Procedure) or is_search(procedure)):
        raise NestfoldError(
            "The procedure owns its metric, so that both levels use the same one.",
            "Set the metric there, and pass further ones as `also`.",
        )
    if isinstance(procedure, Procedure):
        settings = procedure._settings()
    elif is_search(procedure):
        settings = search_settings(procedure, y)
    else:
        settings = estimator_settings(procedure, metric, y)
    settings = replace(settings, also=(*settings.also, *further_metrics(also)))
    return make_design(
        settings, X, y, metadata, FoldSpec(outer, "outer", check_seed(seed), repeats)
    )
