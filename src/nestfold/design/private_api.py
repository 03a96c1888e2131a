"""The only place that reads private attributes of other libraries' objects.

A reader that found nothing would pass for an answer, so it raises or tries a known case first.
"""

import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn import config_context
from sklearn.metrics import make_scorer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from nestfold.arrays import Estimator
from nestfold.errors import NestfoldError

_SCORER = type(make_scorer(len))


@dataclass(frozen=True)
class ScorerParts:
    function: Callable[..., Any]
    higher_is_better: bool
    options: dict[str, Any]
    methods: tuple[str, ...]


def scorer_parts(scorer: object) -> ScorerParts | None:
    """What `make_scorer` was given, or None for any other object."""
    if not isinstance(scorer, _SCORER):
        return None
    state = vars(scorer)
    if not {"_score_func", "_sign", "_kwargs", "_response_method"} <= state.keys():
        raise _unreadable("scikit-learn", "a scorer's function and direction")
    methods = state["_response_method"]
    names = (methods,) if isinstance(methods, str) else tuple(methods)
    return ScorerParts(state["_score_func"], state["_sign"] > 0, dict(state["_kwargs"]), names)


def _unreadable(package: str, what: str) -> NestfoldError:
    return NestfoldError(
        f"This version of {package} keeps {what} where nestfold cannot read it, "
        "so the results could be wrong.",
        f"Upgrade nestfold, or install an earlier {package}.",
    )


def check_readers(*, survival: bool) -> None:
    with config_context(enable_metadata_routing=True):
        probe = StandardScaler(copy="neither").set_fit_request(sample_weight=False)
    for what, read in {
        "the valid values of parameters": parameter_fault(probe) is not None,
        "what set_output asked": output_container(probe.set_output(transform="pandas")) == "pandas",
        "what set_fit_request asked": weight_request(probe) is False,
    }.items():
        if not read:
            raise _unreadable("scikit-learn", what)
    in_use = survival and "sksurv" in sys.modules
    if in_use and not predicts_time(importlib.import_module("sksurv.linear_model").IPCRidge()):
        raise _unreadable("scikit-survival", "whether a model predicts risks or times")


def parameter_fault(estimator: Estimator) -> str | None:
    """What `fit` would say against these parameter values, found without fitting."""
    if not (
        hasattr(estimator, "_parameter_constraints") and hasattr(estimator, "_validate_params")
    ):
        return None
    try:
        estimator._validate_params()
    except (TypeError, ValueError) as error:
        return str(error)
    return None


def output_container(estimator: Estimator) -> str:
    """What `set_output` asked of a transformer."""
    return str(getattr(estimator, "_sklearn_output_config", {}).get("transform") or "default")


def stated_requests(estimator: Estimator) -> dict[str, dict[str, Any]]:
    """What `set_fit_request` and its like asked of this very object, by method and argument."""
    request = getattr(estimator, "__dict__", {}).get("_metadata_request")
    methods = getattr(request, "__dict__", {}).items()
    return {name: dict(own.requests) for name, own in methods if hasattr(own, "requests")}


def weight_request(estimator: Estimator, method: str = "fit") -> bool | str | None:
    return stated_requests(estimator).get(method, {}).get("sample_weight")


def input_positions(fitted: Estimator, part: str) -> list[int]:
    """The columns that reach a part of a ColumnTransformer, however they were specified."""
    return list(fitted._transformer_to_input_indices[part])


def predicts_time(fitted: Estimator) -> bool:
    """Whether a scikit-survival model, or the one inside a wrapper, predicts times, not risks."""
    if hasattr(type(fitted), "_predict_risk_score") and not isinstance(fitted, Pipeline):
        by_loss = getattr(fitted, "loss", "coxph") == "coxph"  # a booster says so only once fitted
        return not getattr(fitted, "_predict_risk_score", by_loss)
    state = getattr(fitted, "__dict__", {})
    inside = state.get("best_estimator_", state.get("estimator_", state.get("estimator")))
    inside = fitted[-1] if isinstance(fitted, Pipeline) else inside
    return inside is not None and predicts_time(inside)
