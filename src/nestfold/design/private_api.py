"""The only place that touches other libraries' private attributes. Each use has a test."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.pipeline import Pipeline

from nestfold.arrays import Estimator


@dataclass(frozen=True)
class ScorerParts:
    function: Callable[..., Any]
    higher_is_better: bool
    options: dict[str, Any]
    methods: tuple[str, ...]


def scorer_parts(scorer: object) -> ScorerParts | None:
    """What `make_scorer` was given, or None for any other object."""
    state = getattr(scorer, "__dict__", {})
    if not {"_score_func", "_sign", "_kwargs", "_response_method"} <= state.keys():
        return None
    methods = state["_response_method"]
    return ScorerParts(
        state["_score_func"],
        state["_sign"] > 0,
        dict(state["_kwargs"]),
        (methods,) if isinstance(methods, str) else tuple(methods),
    )


def parameter_fault(estimator: Estimator) -> str | None:
    """What `fit` would say against these parameter values, found without fitting."""
    if not hasattr(estimator, "_parameter_constraints"):
        return None
    try:
        estimator._validate_params()
    except (TypeError, ValueError) as error:
        return str(error)
    return None


def output_container(estimator: Estimator) -> str:
    """What `set_output` asked of a transformer."""
    return str(getattr(estimator, "_sklearn_output_config", {}).get("transform") or "default")


def weight_request(estimator: Estimator, method: str = "fit") -> bool | str | None:
    """What `set_fit_request(sample_weight=...)` or the like asked, or None."""
    request = getattr(estimator, "__dict__", {}).get("_metadata_request")
    wanted: bool | str | None = getattr(getattr(request, method, None), "requests", {}).get(
        "sample_weight"
    )
    return wanted


def input_positions(fitted: Estimator, part: str) -> list[int]:
    """The columns that reach a part of a ColumnTransformer, however they were specified."""
    return list(fitted._transformer_to_input_indices[part])


def predicts_time(fitted: Estimator) -> bool:
    """Whether a scikit-survival model, or the one inside a wrapper, predicts times, not risks."""
    if hasattr(type(fitted), "_predict_risk_score") and not isinstance(fitted, Pipeline):
        return not fitted._predict_risk_score
    state = getattr(fitted, "__dict__", {})
    inside = state.get("best_estimator_", state.get("estimator_", state.get("estimator")))
    inside = fitted[-1] if isinstance(fitted, Pipeline) else inside
    return inside is not None and predicts_time(inside)


class SharedLabelChecks:
    """Lets support vector machines with the same labels and class weights check them only once."""

    def __init__(self) -> None:
        self._checked: tuple[Any, dict[str, Any]] | None = None

    def lend(self, model: Estimator) -> None:
        def validate(*arguments: Any) -> Any:
            if self._checked is None:
                before = set(vars(model))
                y = type(model)._validate_targets(model, *arguments)
                self._checked = y, {name: vars(model)[name] for name in vars(model).keys() - before}
            del model._validate_targets  # its reference cycle would keep the kernel alive
            model.__dict__.update(self._checked[1])
            return self._checked[0]

        model._validate_targets = validate
