"""What a row does to a figure at a threshold by training the models, beside being judged.

A sample with more cases raises every predicted risk, and so moves rows across the threshold. A
jackknife that holds the models fixed cannot see that.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from nestfold.analyses.jackknife import Jackknife, OfMeans, jackknife
from nestfold.analyses.jackknife.limits import Moments
from nestfold.arrays import Array
from nestfold.design import Folds, Metric
from nestfold.design.metrics import Truth
from nestfold.engine import OuterScores

_STEP = 0.3  # in log odds: wide enough for several rows to cross the threshold


def _residuals(truth: Truth, proba: Array) -> list[Array]:
    risk = proba[:, truth.positive]
    return [(truth.y == truth.positive) - risk, risk * (1 - risk)]


# The Newton step by which a model's intercept would follow these rows.
_INTERCEPT = Metric("", "", "higher", OfMeans(_residuals, np.divide), "proba")


def with_drift(scores: OuterScores, outer: Folds) -> Jackknife:
    """The jackknife with that effect added, unless it would then vary less."""
    fixed = jackknife(scores, outer)
    drift = jackknife(replace(scores, scoring=replace(scores.scoring, metric=_INTERCEPT)), outer)
    if fixed.unavailable or drift.unavailable:
        return fixed
    higher, lower = (
        replace(scores, responses=[expit(logit(one.clip(0, 1)) + step) for one in scores.responses])
        for step in (_STEP, -_STEP)
    )
    slope = np.nan_to_num((higher.combined() - lower.combined()) / (2 * _STEP))
    moving = replace(fixed, shifts=fixed.shifts + slope * drift.shifts)
    at_a_bound = not Moments.of(fixed).variance
    return fixed if at_a_bound else max(fixed, moving, key=lambda one: Moments.of(one).variance)
