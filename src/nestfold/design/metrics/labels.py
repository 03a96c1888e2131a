"""Metrics of predicted classes."""

from functools import partial
from typing import NamedTuple

import numpy as np

from nestfold.arrays import Array, Floats
from nestfold.design.metrics.base import CLASSIFICATION, Trait, Truth, merit, ratio, row_metric


class Counts(NamedTuple):
    """Weight of the hits, of the predictions and of the true rows, by candidate and class."""

    hits: Array
    called: Array
    actual: Array


def _counts(truth: Truth, predicted: Array | Counts) -> Counts:
    if isinstance(predicted, Counts):
        return predicted
    shape = (len(predicted), len(truth.classes))
    cells = (predicted + shape[1] * np.arange(shape[0])[:, None]).ravel()

    def total(weight: Array) -> Array:
        flat = np.broadcast_to(weight, predicted.shape).ravel()
        return np.bincount(cells, flat, shape[0] * shape[1]).reshape(shape)

    hits = total((predicted == truth.y) * truth.weight)
    return Counts(hits, total(truth.weight), truth.class_weights())


def correct(truth: Truth, predicted: Array) -> Array:
    return np.asarray(predicted == truth.y, dtype=np.float64)


def recalls(truth: Truth, predicted: Array) -> Floats:
    hits, _, actual = _counts(truth, predicted)
    return ratio(hits, actual)


def recall(truth: Truth, predicted: Array) -> Floats:
    return recalls(truth, predicted)[:, truth.positive]


def specificity(truth: Truth, predicted: Array) -> Floats:
    return recalls(truth, predicted)[:, 1 - truth.positive]


def precision(truth: Truth, predicted: Array) -> Floats:
    hits, called, _ = _counts(truth, predicted)
    return ratio(hits, called)[:, truth.positive]


def f1(truth: Truth, predicted: Array) -> Floats:
    hits, called, actual = _counts(truth, predicted)
    return ratio(2 * hits, called + actual)[:, truth.positive]


def f1_macro(truth: Truth, predicted: Array) -> Floats:
    hits, called, actual = _counts(truth, predicted)
    seen = called + actual
    return ratio(ratio(2 * hits, seen).sum(axis=1), (seen > 0).sum(axis=1))


def balanced_accuracy(truth: Truth, predicted: Array) -> Floats:
    hits, _, actual = _counts(truth, predicted)
    return ratio(ratio(hits, actual).sum(axis=1), (actual > 0).sum(axis=-1))


def matthews(truth: Truth, predicted: Array) -> Floats:
    hits, called, actual = _counts(truth, predicted)
    total = actual.sum(axis=-1)
    covariance = hits.sum(axis=1) * total - (called * actual).sum(axis=1)
    spread = called.sum(axis=1) ** 2 - (called**2).sum(axis=1)
    return ratio(covariance, np.sqrt(spread * (total**2 - (actual**2).sum(axis=-1))))


def _lacks(truth: Truth, wanted: list[int]) -> str | None:
    present = truth.class_weights() > 0
    absent = [label for label in wanted if not present[label]]
    return f"holds no row of class {truth.classes.tolist()[absent[0]]!r}" if absent else None


def needs_positive_rows(truth: Truth) -> str | None:
    return _lacks(truth, [truth.positive])


def needs_negative_rows(truth: Truth) -> str | None:
    return _lacks(truth, [1 - truth.positive])


def needs_every_class(truth: Truth) -> str | None:
    return _lacks(truth, list(range(len(truth.classes))))


def needs_two_classes(truth: Truth) -> str | None:
    return needs_every_class(truth) if (truth.class_weights() > 0).sum() < 2 else None


_SHARE = "proportion"
_any = partial(merit, tasks=CLASSIFICATION, low=0.0, undefined=needs_two_classes)
_binary = partial(
    _any, tasks=frozenset({"binary"}), needs_positive=True, undefined=needs_positive_rows
)
_rate = partial(_binary, units=_SHARE)
_BALANCED = Trait.IGNORES_SHARES | Trait.CHANCE_IS_FLOOR
_of_negatives = partial(_rate, traits=Trait.IGNORES_SHARES | Trait.NEGATIVES_ONLY)

METRICS = (
    row_metric(
        "accuracy", "accuracy", "higher", correct, tasks=CLASSIFICATION, units=_SHARE, high=1.0
    ),
    _any(
        "balanced_accuracy", "balanced accuracy", balanced_accuracy, units=_SHARE, traits=_BALANCED
    ),
    _any("matthews_corrcoef", "MCC", matthews, low=-1.0, traits=Trait.CHANCE_IS_FLOOR),
    _any("f1_macro", "macro F1", f1_macro),
    _binary("f1", "F1", f1, traits=Trait.FOLLOWS_SHARES | Trait.POOL_IF_RARE),
    _rate("precision", "precision", precision, traits=Trait.FOLLOWS_SHARES),
    _rate("recall", "recall", recall, traits=Trait.IGNORES_SHARES | Trait.POSITIVES_ONLY),
    _of_negatives("specificity", "specificity", specificity, undefined=needs_negative_rows),
)
