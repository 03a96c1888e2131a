"""Responses that ignore X, to show what a score is worth."""

from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from nestfold.arrays import Array, Positions
from nestfold.data import Dataset
from nestfold.design.folds import Folds, Split
from nestfold.design.metrics import Metric, Trait
from nestfold.design.metrics.horizon import FollowUp
from nestfold.design.metrics.survival import curve_times
from nestfold.design.seeding import seeded
from nestfold.errors import require


def describe_baseline(data: Dataset, metric: Metric) -> str:
    if _is_constant(data, metric):
        return "giving every row the same score"
    if metric.response == "survival":
        return "predicting the training rows' Kaplan-Meier curve"
    if metric.response == "risk":
        return "predicting the training rows' Kaplan-Meier risk"
    if data.outcome.classifies:
        proba = metric.response == "proba"
        return f"predicting {'the class shares' if proba else 'the commonest class'}"
    return (
        f"predicting the training {'median' if Trait.MEDIAN_BASELINE in metric.traits else 'mean'}"
    )


def baseline_responses(data: Dataset, metric: Metric, folds: Folds) -> list[Array]:
    splits = folds.splits
    labels = data.outcome.classifies and metric.response == "prediction"
    if labels and folds.scheme != "forward" and _leave_cases_out(data, splits):
        # With even classes, leaving one case out would make its class the rarer one every time.
        commonest = _value(data, metric, np.arange(data.n_rows))
        return [_for_each_row(commonest, split) for split in splits]
    if metric.response == "model":
        return [_scored_dummy(data, metric, split) for split in splits]
    return [_for_each_row(_value(data, metric, split.train), split) for split in splits]


def _for_each_row(value: Any, split: Split) -> Array:
    return np.repeat(np.asarray(value)[None], split.n_test, axis=0)


def _leave_cases_out(data: Dataset, splits: tuple[Split, ...]) -> bool:
    """Whether most hold out one row, or, in turn through all rows, one group with one label."""
    units, labels, tested = data.units, data.outcome.coded, sum(len(s.test) for s in splits)
    cases = sum(not (np.ptp(units[s.test]) or np.ptp(labels[s.test])) for s in splits)
    return 2 * cases > len(splits) and (tested == len(splits) or tested >= data.n_rows)


def _is_constant(data: Dataset, metric: Metric) -> bool:
    """Such metrics would read meaning into the differences between training folds."""
    by_risk = data.outcome.type == "survival" and metric.response == "prediction"
    return by_risk or metric.response == "score" or Trait.CONSTANT_BASELINE in metric.traits


def _value(data: Dataset, metric: Metric, train: Positions) -> Any:
    outcome = data.outcome
    y, n_classes = outcome.coded[train], len(outcome.classes)
    weight = None if data.weight is None else data.weight[train]
    value: Any
    if _is_constant(data, metric):
        value = np.full(n_classes, 1 / n_classes) if n_classes else 0.0
    elif metric.response == "survival":
        estimate = require("sksurv.nonparametric", "survival", "Survival").kaplan_meier_estimator
        times, survival = estimate(y["event"], y["time"])
        value = survival[np.searchsorted(times, curve_times(y), side="right") - 1]
    elif metric.response == "risk":
        assert outcome.horizon is not None
        value = FollowUp(y, np.ones(len(y)) if weight is None else weight, outcome.horizon).risk
    elif outcome.classifies:
        counts = np.bincount(y, weight, n_classes)
        value = counts / counts.sum() if metric.response == "proba" else counts.argmax()
    elif Trait.MEDIAN_BASELINE not in metric.traits:
        value = np.average(y, weights=weight)
    elif weight is None:
        value = np.median(y)
    else:
        value = np.quantile(y, 0.5, weights=weight, method="inverted_cdf")
    return value


def _scored_dummy(data: Dataset, metric: Metric, split: Split) -> Array:
    train, test = (
        data.rows(rows, data.predictors(rows, None, named=True))
        for rows in (split.train, split.test)
    )
    weights = {} if test.weight is None else {"sample_weight": test.weight}
    dummy = DummyClassifier() if data.outcome.classifies else DummyRegressor()
    try:
        dummy.fit(train.X, train.y, train.weight)
        with seeded():
            return np.asarray(
                data.outcome.form.hand_to(
                    lambda y: float(metric.compute(dummy, test.X, y, **weights)), test.y, split.test
                )
            )
    except Exception:  # a scorer may ask anything of a model, and then there is no baseline
        return np.asarray(np.nan)
