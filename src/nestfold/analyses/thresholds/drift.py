"""What a row does to a figure at a threshold by training the models, beside being judged.

More cases in a sample raise every predicted risk, and a clearer signal spreads them out. Both move
rows across the threshold, which a jackknife that holds the models fixed cannot see.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from nestfold.analyses.calibration.figures import events_in, risk_in
from nestfold.analyses.jackknife import Jackknife, OfMeans, jackknife
from nestfold.analyses.jackknife.limits import Moments
from nestfold.arrays import Array, Floats
from nestfold.design import Folds, Metric
from nestfold.design.metrics import Truth
from nestfold.engine import OuterScores

_STEP = 0.3  # wide enough for several rows to cross the threshold


def with_drift(scores: OuterScores, outer: Folds) -> Jackknife:
    """The jackknife with both effects added, unless it would then vary less."""
    fixed = jackknife(scores, outer)
    if fixed.fixed_model or fixed.unavailable or not Moments.of(fixed).variance:
        return fixed
    centre = _logits(np.concatenate(scores.responses)).mean(axis=0)
    directions = np.ones_like, lambda logits: logits - centre
    shifts = sum((_drift(scores, outer, one) for one in directions), fixed.shifts)
    return max(fixed, replace(fixed, shifts=shifts), key=lambda one: Moments.of(one).variance)


def _logits(proba: Array) -> Floats:
    return np.asarray(logit(proba.clip(1e-12, 1 - 1e-12)))


def _drift(scores: OuterScores, outer: Folds, direction: Callable[[Floats], Floats]) -> Floats:
    """The Newton step that each deletion gives the log odds in a direction, times its effect."""

    def newton(truth: Truth, proba: Array) -> list[Array]:
        risk, x = risk_in(truth, proba), risk_in(truth, direction(_logits(proba)))
        return [(events_in(truth) - risk) * x, risk * (1 - risk) * x * x]

    def moved(step: float) -> float:
        logits = map(_logits, scores.responses)
        return replace(
            scores, responses=[expit(x + step * direction(x)) for x in logits]
        ).combined()

    metric = Metric("", "", "higher", OfMeans(newton, np.divide), scores.scoring.metric.response)
    steps = jackknife(replace(scores, scoring=replace(scores.scoring, metric=metric)), outer)
    effect = np.nan_to_num((moved(_STEP) - moved(-_STEP)) / (2 * _STEP))
    return np.zeros(1) if steps.unavailable else np.asarray(effect * steps.shifts)
