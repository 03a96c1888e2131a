"""Metrics that call someone else's function, one candidate at a time."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nestfold.arrays import Array, Floats
from nestfold.design.metrics.base import Metric, Response, Truth

# By the words in the name of a function of scikit-learn. The first that matches applies.
_RANGES = (
    ("^d2_|explained_variance|^r2_", -np.inf, 1.0),
    ("kappa|matthews", -1.0, 1.0),
    ("accuracy|jaccard|^f1_|fbeta|precision|recall|roc_auc|zero_one|hamming", 0.0, 1.0),
    ("error|deviance|loss|likelihood_ratio", 0.0, np.inf),
)


def with_known_range(
    metric: Metric, function: Callable[..., Any], options: Mapping[str, Any]
) -> Metric:
    """Give one of scikit-learn's metrics its range, unless an option rescales it."""
    rescaled = options.get("adjusted") or not options.get("normalize", True)
    if str(getattr(function, "__module__", "")).startswith("sklearn.") and not rescaled:
        for words, low, high in _RANGES:
            if re.search(words, metric.name):
                return replace(metric, low=low, high=high)
    return metric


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
