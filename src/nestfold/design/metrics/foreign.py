"""Metrics that call someone else's function, one candidate at a time."""

import inspect
import re
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, Literal

import numpy as np
from sklearn import metrics as sklearn_metrics

from nestfold.arrays import Array, Floats
from nestfold.data import WEIGHT, copy_of
from nestfold.design.metrics.base import AREA, Metric, Response, Trait, Truth
from nestfold.design.requests import parameters_of
from nestfold.design.seeding import seeded

# How a function takes two classes: it is told the positive one; it is given the scores of the
# positive or of the last class; or it needs the positive one to be labelled 1.
Reading = Literal["pos_label", "positive class", "last class", "indicator"]

# By the words in the name of a function of scikit-learn. The first that matches applies.
_RANGES = (
    ("^d2_|explained_variance|^r2_", -np.inf, 1.0),
    ("kappa|matthews", -1.0, 1.0),
    ("accuracy|jaccard|^f1_|fbeta|precision|recall|roc_auc|zero_one|hamming", 0.0, 1.0),
    ("error|deviance|loss|likelihood_ratio", 0.0, np.inf),
)


TRAITS: dict[Any, Trait] = {
    sklearn_metrics.roc_auc_score: AREA,
    sklearn_metrics.average_precision_score: Trait.RANKS,
    sklearn_metrics.mean_absolute_error: Trait.MEDIAN_BASELINE,
    sklearn_metrics.median_absolute_error: Trait.MEDIAN_BASELINE,
    sklearn_metrics.mean_absolute_percentage_error: Trait.MEDIAN_BASELINE,
    sklearn_metrics.d2_absolute_error_score: Trait.MEDIAN_BASELINE,
}


def with_what_is_known(
    metric: Metric, function: Callable[..., Any], options: Mapping[str, Any]
) -> Metric:
    """Give one of scikit-learn's metrics its traits, and its range unless an option rescales it."""
    if not is_scikit_learns(function):
        return metric
    traits = TRAITS.get(function, Trait.NONE)
    of_labels = metric.response == "prediction"  # which have no order to read
    metric = replace(metric, traits=traits & ~AREA if of_labels else traits)
    if not options.get("adjusted") and options.get("normalize", True):
        for words, low, high in _RANGES:
            if re.search(words, function.__name__):
                return replace(metric, low=low, high=high)
    return metric


@dataclass(frozen=True)
class FunctionCall:
    """Calls `function(y_true, response)` as a scikit-learn scorer would."""

    function: Callable[..., Any]
    response: Response
    options: Mapping[str, Any]
    reads: Reading
    in_given_form: bool = False  # a scorer of the user's gets a series if one was given

    def __call__(self, truth: Truth, responses: Any) -> Floats:
        options, y, labels = dict(self.options), truth.y, truth.classes
        if len(labels) == 2:
            if self.reads == "pos_label":
                options["pos_label"] = labels.tolist()[truth.positive]
            elif self.reads == "indicator":
                labels = (np.arange(2) == truth.positive).astype(int)
            if self.response != "prediction":
                column = 1 if self.reads == "last class" else truth.positive
                responses = np.asarray(responses)[:, :, column]
        if len(labels):
            y = labels[y]
            responses = labels[responses] if self.response == "prediction" else responses
        per_row = {**({WEIGHT: truth.weight} if truth.weighted else {}), **truth.requested}

        def score(response: Array) -> float:
            """With copies, since the function may write to its arguments."""

            def call(outcomes: Any) -> float:
                own = {name: copy_of(values) for name, values in per_row.items()}
                return float(np.squeeze(self.function(outcomes, response.copy(), **options | own)))

            return truth.form.hand_to(call, y, truth.rows) if self.in_given_form else call(y.copy())

        with nullcontext() if is_scikit_learns(self.function) else seeded():
            return np.array([score(one) for one in responses])


def telling_options(function: Callable[..., Any], options: Mapping[str, Any]) -> str:
    """Those other than the defaults and the positive label, without any object's address."""
    defaults = {name: one.default for name, one in parameters_of(function).items()}
    given, usual = (
        {f"{k}={float(v) if isinstance(v, Real) else v}" for k, v in own.items()}
        for own in ({**options, "pos_label": 1}, {**defaults, "pos_label": 1})
    )
    return re.sub(r" at 0x\w+", "", ", ".join(sorted(given - usual)))


def reading(
    function: Callable[..., Any], response: Response, options: Mapping[str, Any], *, scorer: bool
) -> Reading:
    averaged = response == "prediction" and options.get("average", "binary") != "binary"
    if ("pos_label" in parameters_of(function) or "pos_label" in options) and not averaged:
        return "pos_label"
    if not is_scikit_learns(function):
        return "last class" if scorer else "positive class"
    return "indicator" if function.__name__.endswith("likelihood_ratio") else "last class"


def scores_predictions(call: Any) -> bool:
    """Whether this is a scorer that hands predictions to a function other than scikit-learn's."""
    return isinstance(call, FunctionCall) and call.in_given_form and call.response == "prediction"


def may_take_many_classes(call: Any) -> bool:
    """Whether a function of labels has a `pos_label`, but no `average` that says two classes."""
    if not (scores_predictions(call) and call.reads == "pos_label"):
        return False
    default = getattr(parameters_of(call.function).get("average"), "default", None)
    return bool(call.options.get("average", default) != "binary")


def is_scikit_learns(function: Callable[..., Any]) -> bool:
    return inspect.isroutine(function) and str(function.__module__).startswith("sklearn.")


def unwrapped(
    function: Callable[..., Any], options: Mapping[str, Any]
) -> tuple[Callable[..., Any], dict[str, Any]]:
    """The function under any `partial`, and its options, a `pos_label` of its own among them."""
    while isinstance(function, partial) and not function.args:
        options = {**function.keywords, **options}
        function = function.func
    own = parameters_of(function).get("pos_label")
    if own and own.default not in (1, None, own.empty):
        options = {"pos_label": own.default, **options}
    return function, dict(options)


@dataclass(frozen=True)
class UnsignedScorer:
    """A scorer that gives its function's own value, without the sign that makes losses negative."""

    scorer: Callable[..., float]
    sign: int

    def __call__(self, *arguments: Any, **options: Any) -> float:
        return self.sign * self.scorer(*arguments, **options)
