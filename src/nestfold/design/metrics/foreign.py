"""Metrics that call someone else's function, one candidate at a time."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from nestfold.arrays import Array, Floats
from nestfold.design.metrics.base import Response, Truth


def accepts(function: Callable[..., Any], argument: str) -> bool:
    try:
        return argument in inspect.signature(function).parameters
    except (TypeError, ValueError):  # some compiled functions have no signature
        return False


@dataclass(frozen=True)
class FunctionCall:
    """Calls `function(y_true, response)` as a scikit-learn scorer would, with the user's labels."""

    function: Callable[..., Any]
    response: Response
    options: Mapping[str, Any]

    def __call__(self, truth: Truth, responses: Array) -> Floats:
        options, y = dict(self.options), truth.y
        if len(truth.classes):
            y = truth.classes[y]
            if self.response == "prediction":
                responses = truth.classes[responses]
        if len(truth.classes) == 2:
            if self.response == "proba":
                responses = responses[:, :, truth.positive]
            if accepts(self.function, "pos_label"):
                if options.get("average", "binary") == "binary" or self.response != "prediction":
                    options["pos_label"] = truth.classes.tolist()[truth.positive]
            elif (
                self._expects_last_class() and self.response != "prediction" and not truth.positive
            ):
                responses = 1 - responses if self.response == "proba" else -responses
        if truth.weighted:
            options["sample_weight"] = truth.weight
        return np.array([float(self.function(y, one, **options)) for one in responses])

    def _expects_last_class(self) -> bool:
        """scikit-learn's functions without `pos_label` read scores as the last class's."""
        return str(getattr(self.function, "__module__", "")).startswith("sklearn.")


@dataclass(frozen=True)
class UnsignedScorer:
    """A scorer that gives its function's own value, without the sign that makes losses negative."""

    scorer: Callable[..., float]
    sign: int

    def __call__(self, *arguments: Any, **options: Any) -> float:
        return self.sign * self.scorer(*arguments, **options)
