"""Which of two classes is the positive one."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from nestfold.data import Outcome
from nestfold.design.metrics import Metric, Truth
from nestfold.design.metrics.foreign import FunctionCall
from nestfold.errors import Given, InPython, NestfoldError, listing

_NATURAL_PAIRS = ({"0", "1"}, {"-1", "1"}, {"false", "true"}, {"no", "yes"})
_SAYS_POSITIVE = ("positive", "pos", "+")


def find_positive(outcome: Outcome, given: Any, metrics: Sequence[Metric]) -> int:
    """The place of the positive class. Of the metrics, only the first has a say in it."""
    if outcome.type != "binary":
        if given is not None:
            raise NestfoldError(
                (Given("positive", given), f" was given, but the target is {outcome.type}."),
                "A positive label applies to two classes only. Leave it out.",
            )
        return 1
    stated = [label for label in (given, metrics[0].stated_positive) if label is not None]
    places = {_place(outcome, label) for label in stated}
    if len(places) > 1:
        disagrees = f" disagrees with the metric's own positive label, {stated[1]!r}."
        raise NestfoldError((Given("positive", given), disagrees), "Use one of them.")
    if places:
        return places.pop()
    labels = outcome.classes.tolist()
    words = [str(label).lower().removesuffix(".0") for label in labels]
    if set(words) in _NATURAL_PAIRS:
        return int(words[1] in ("1", "true", "yes"))
    for metric in metrics:
        if metric.needs_positive and metric.stated_positive is None:
            raise NestfoldError(
                f"{metric.label} depends on which class is positive, and the labels "
                f"{listing(labels)} do not say.",
                ("Name it, for example ", Given("positive", labels[1]), "."),
            )
    for place, word in enumerate(words):
        if word in _SAYS_POSITIVE:  # too loose for a metric, but no figure should call it negative
            return place
    counts = np.bincount(outcome.coded)
    return int(counts[1] <= counts[0])


def with_own_positive(outcome: Outcome, metric: Metric, positive: int) -> tuple[Metric, int]:
    """A scorer keeps a positive label of its own, and is then named after it."""
    stated = metric.stated_positive
    if outcome.type != "binary" or stated is None or _place(outcome, stated) == positive:
        return metric, positive
    name, label = f"{metric.name}_{stated}", f"{metric.label} of class {stated}"
    return replace(metric, name=name, label=label), 1 - positive


def _place(outcome: Outcome, label: Any) -> int:
    labels = outcome.classes.tolist()
    if np.ndim(label) or label not in labels:
        raise NestfoldError(
            (f"The positive label {label!r} is not a class of ", InPython("y.", "the target.")),
            f"Choose from {listing(labels)}.",
        )
    return int(labels.index(label))


def check_orientation(outcome: Outcome, metric: Metric, positive: int) -> None:
    """Refuse a user's function that prefers wrong probabilities to right ones."""
    call = metric.compute
    of_positive = isinstance(call, FunctionCall) and call.reads == "positive class"
    if outcome.type != "binary" or not of_positive or metric.response == "prediction":
        return
    y = np.arange(20) % 2
    right = np.where(y[:, None] == [0, 1], 0.99, 0.01) - (0.5 if metric.response == "score" else 0)
    lead = 0.0
    with warnings.catch_warnings(action="ignore"), suppress(Exception):  # real scores will tell
        scores = call(Truth(y, np.ones(20), outcome.classes, positive), [right, right[:, ::-1]])
        lead = (scores[0] - scores[1]) * (1 if metric.direction == "higher" else -1)
    if lead < 0:
        label = outcome.classes.tolist()[positive]
        raise NestfoldError(
            f"The metric {metric.name!r} rates wholly wrong predictions above right ones.",
            f"Check its direction. It is given the scores of class {label!r}, so it may need to "
            f"compare them with y == {label!r}.",
        )
