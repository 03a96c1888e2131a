"""Fast, leak-free nested cross-validation.

Only the names in `__all__` are public. They load on first use, so that the command starts quickly.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from nestfold.analyses.calibration.probabilities import calibration as calibration
    from nestfold.analyses.comparison.compare import compare as compare
    from nestfold.analyses.gap.inside import gap as gap
    from nestfold.analyses.gap.outside import gap_from_scores as gap_from_scores
    from nestfold.analyses.intervals.estimation import interval as interval
    from nestfold.analyses.stability.frequencies import stability as stability
    from nestfold.api.evaluation import evaluate as evaluate
    from nestfold.api.evaluation import plan as plan
    from nestfold.api.final_model import load_model as load_model
    from nestfold.api.permutation import permutation_test as permutation_test
    from nestfold.api.procedure import Procedure as Procedure
    from nestfold.api.result import Result as Result
    from nestfold.api.result import load as load
    from nestfold.design.families import grid as grid
    from nestfold.design.families import optuna_search as optuna_search
    from nestfold.design.families import random_search as random_search
    from nestfold.design.folds import ForwardFolds as ForwardFolds
    from nestfold.design.metrics import metric as metric
    from nestfold.errors import NestfoldError as NestfoldError
    from nestfold.estimators.elastic_net_logistic import ElasticNetLogistic as ElasticNetLogistic
    from nestfold.report.export import figures as figures
    from nestfold.report.page import write_report as write_report

_HOMES = {
    "calibration": "analyses.calibration.probabilities",
    "compare": "analyses.comparison.compare",
    "figures": "report.export",
    "interval": "analyses.intervals.estimation",
    "permutation_test": "api.permutation",
    "stability": "analyses.stability.frequencies",
    "write_report": "report.page",
    "ElasticNetLogistic": "estimators.elastic_net_logistic",
    "ForwardFolds": "design.folds",
    "NestfoldError": "errors",
    "Procedure": "api.procedure",
    "Result": "api.result",
    "evaluate": "api.evaluation",
    "gap": "analyses.gap.inside",
    "gap_from_scores": "analyses.gap.outside",
    "grid": "design.families",
    "load": "api.result",
    "load_model": "api.final_model",
    "metric": "design.metrics",
    "optuna_search": "design.families",
    "plan": "api.evaluation",
    "random_search": "design.families",
}

__all__ = sorted(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__():
        return [*__all__, "__version__"]
