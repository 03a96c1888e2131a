"""Metrics of class probabilities and decision scores."""

from collections.abc import Callable
from functools import partial

import numpy as np

from nestfold.arrays import Array, Floats
from nestfold.design.metrics import base
from nestfold.design.metrics.base import AREA, CLASSIFICATION, CONCORDANCE, Trait, Truth, ratio
from nestfold.design.metrics.labels import needs_every_class

_PAIRS_A_ROW = 32  # up to which counting the pairs of many candidates beats sorting
_EPSILON = np.finfo(np.float64).eps


def log_loss(truth: Truth, proba: Array) -> Array:
    of_true_class = proba[:, np.arange(len(truth.y)), truth.y]
    return np.asarray(-np.log(np.clip(of_true_class, _EPSILON, 1 - _EPSILON)))


def brier(truth: Truth, proba: Array) -> Array:
    total = np.square(proba - np.eye(len(truth.classes))[truth.y]).sum(axis=2)
    return np.asarray(total / 2 if len(truth.classes) == 2 else total)


def _ranked(scores: Array, is_case: Array, weight: Floats) -> tuple[Array, Array, Array]:
    """From the highest score down: each row's case weight, and the running weights of cases and
    of controls up to the last row that ties with it."""
    order = np.argsort(-scores, axis=1, kind="stable")
    candidate = np.arange(len(scores))[:, None]
    ranked = scores[candidate, order]
    n_rows = scores.shape[1]
    ends_a_tie = np.ones(scores.shape, dtype=bool)
    ends_a_tie[:, :-1] = ranked[:, 1:] != ranked[:, :-1]
    ends = np.where(ends_a_tie, np.arange(n_rows), n_rows)
    tie_end = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
    cases, controls = (weight * is_case)[order], (weight * ~is_case)[order]
    return cases, cases.cumsum(1)[candidate, tie_end], controls.cumsum(1)[candidate, tie_end]


def _auc(scores: Array, is_case: Array, weight: Floats) -> Floats:
    n_cases = np.count_nonzero(is_case)
    n_pairs = n_cases * (len(is_case) - n_cases)
    if 0 < n_pairs <= _PAIRS_A_ROW * len(is_case) and len(scores) > 100 and (weight == 1).all():
        high, low = (np.ascontiguousarray(scores[:, rows].T) for rows in (is_case, ~is_case))
        halves = np.zeros(low.shape, np.uint16)
        for case in high:
            halves += case > low
            halves += case >= low
        return np.asarray(halves.sum(axis=0) / 2 / n_pairs)
    _, cases, controls = _ranked(scores, is_case, weight)
    area: Floats = np.trapezoid(cases, controls, axis=1) + cases[:, 0] * controls[:, 0] / 2
    return ratio(area, cases[:, -1] * controls[:, -1])


def _average_precision(scores: Array, is_case: Array, weight: Floats) -> Floats:
    own, cases, controls = _ranked(scores, is_case, weight)
    return ratio((own * ratio(cases, cases + controls)).sum(axis=1), cases[:, -1])


def _one_against_rest(
    area: Callable[[Array, Array, Floats], Floats], truth: Truth, scores: Array, of_two: int
) -> Floats:
    labels = [of_two] if len(truth.classes) == 2 else list(range(len(truth.classes)))
    areas = [area(scores[:, :, label], truth.y == label, truth.weight) for label in labels]
    return np.asarray(sum(areas) / len(areas))


def roc_auc(truth: Truth, scores: Array) -> Floats:
    """Either class has the same area, until probabilities round. scikit-learn takes the second."""
    return _one_against_rest(_auc, truth, scores, 1)


def average_precision(truth: Truth, scores: Array) -> Floats:
    return _one_against_rest(_average_precision, truth, scores, truth.positive)


_area = partial(base.merit, tasks=CLASSIFICATION, low=0.0, undefined=needs_every_class)
_one_sided = partial(_area, needs_positive=True, traits=AREA | Trait.FOLLOWS_SHARES)
_averaged = partial(_area, traits=AREA | Trait.CHANCE_IS_FLOOR)
_loss = partial(base.row_metric, tasks=CLASSIFICATION, response="proba")

METRICS = (
    _loss("log_loss", "log loss", "lower", log_loss, units="nats"),
    _loss("brier_score", "Brier score", "lower", brier, high=1.0),
    _area("roc_auc", "ROC AUC", roc_auc, response="score", traits=CONCORDANCE),
    _averaged("roc_auc_ovr", "ROC AUC (one against the rest)", roc_auc, response="proba"),
    _one_sided("average_precision", "average precision", average_precision, response="score"),
)
