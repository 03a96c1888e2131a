"""Metrics for censored times, with scikit-survival.

Censoring is estimated from the rows being judged. Only in random folds do the training rows, which
are more, stand in for them.
"""

from functools import partial
from typing import Any

import numpy as np

from nestfold.arrays import Array, Floats
from nestfold.design.metrics.base import CONCORDANCE, Metric, Trait, Truth
from nestfold.errors import require

_QUANTILES = np.linspace(0.1, 0.9, 17)


def curve_times(training: Array) -> Floats:
    """The times at which survival curves are scored. Held-out rows have no say in them."""
    return np.asarray(np.quantile(training["time"][training["event"]], _QUANTILES))


def _library() -> Any:
    return require("sksurv.metrics", "survival", "Survival analysis")


def _training(truth: Truth) -> Array:
    assert truth.training is not None
    return truth.training


def _followed_up(truth: Truth) -> Array:
    """The outcomes as far as censoring is known: a stand-in's ends at the last training time."""
    if not truth.like_training:
        return truth.y
    last = np.nextafter(_training(truth)["time"].max(), 0)
    y = truth.y.copy()
    y["event"] &= y["time"] <= last
    y["time"] = np.minimum(y["time"], last)
    return y


def harrell(truth: Truth, risks: Array) -> Floats:
    concordance = _library().concordance_index_censored
    return np.array([concordance(truth.y["event"], truth.y["time"], risk)[0] for risk in risks])


def uno(truth: Truth, risks: Array) -> Floats:
    concordance, (censoring, y, tau) = _library().concordance_index_ipcw, _for_uno(truth)
    return np.array([concordance(censoring, y, risk, tau=tau)[0] for risk in risks])


def uno_weights(truth: Truth) -> tuple[Array, Floats]:
    """The outcomes as Uno's C orders them, and the weight of the pairs that each row begins."""
    censoring, y, tau = _for_uno(truth)
    module = require("sksurv.nonparametric", "survival", "Survival")
    early, weights = y["time"] < tau, np.zeros(len(y))
    weights[early] = module.CensoringDistributionEstimator().fit(censoring).predict_ipcw(y[early])
    return y, weights**2


def _for_uno(truth: Truth) -> tuple[Array, Array, float]:
    """The outcomes that show the censoring, those to be judged, and the last time that counts."""
    censoring, y, tau = _training(truth), truth.y, curve_times(_training(truth))[-1]
    if not truth.like_training:
        # On a scale of ranks, half a step puts censorings after the events that they tie with.
        times, rank = np.unique(y["time"], return_inverse=True)
        censoring = y = y.copy()
        y["time"], tau = rank + 1 + ~y["event"] / 2, np.searchsorted(times, tau) + 1
    return censoring, y, tau


def _scored_times(truth: Truth) -> Array:
    """The positions among the curve's times that are distinct and inside this fold's follow-up."""
    times, first = np.unique(curve_times(_training(truth)), return_index=True)
    observed = _followed_up(truth)["time"]
    return np.asarray(first[(times >= observed.min()) & (times < observed.max())])


def integrated_brier(truth: Truth, curves: Array) -> Floats:
    training, y, kept = _training(truth), _followed_up(truth), _scored_times(truth)
    times, curves = curve_times(training)[kept], curves[:, :, kept]
    if truth.like_training:
        return np.array([_library().integrated_brier_score(training, y, c, times) for c in curves])
    outlived = y["time"][:, None] > times
    weights = _censoring_weights(y, times)
    by_time = [(weights * (outlived - curve) ** 2).mean(axis=0) for curve in curves]
    return np.asarray(np.trapezoid(by_time, times) / np.ptp(times))


def _censoring_weights(y: Array, times: Floats) -> Floats:
    """By row and time: one over the chance of being followed up to the event, or past the time.

    scikit-survival would count a censoring that ties with an event against that event.
    """
    estimate = require("sksurv.nonparametric", "survival", "Survival").kaplan_meier_estimator
    steps, followed = estimate(y["event"], y["time"], reverse=True)
    followed = np.r_[1.0, followed]
    of_event = y["event"] / followed[np.searchsorted(steps, y["time"], side="left")]
    of_survivor = 1 / followed[np.searchsorted(steps, times, side="right")]
    return np.asarray(np.where(y["time"][:, None] > times, of_survivor, of_event[:, None]))


def _needs_pairs(truth: Truth, before: float = np.inf) -> str | None:
    times, event = truth.y["time"], truth.y["event"]
    comparable = event & (times < times.max()) & (times < before)
    return None if comparable.any() else "holds no event that another row outlasts"


def _needs_early_pairs(truth: Truth) -> str | None:
    return _needs_pairs(truth, curve_times(_training(truth))[-1])


def _needs_follow_up(truth: Truth) -> str | None:
    short = len(_scored_times(truth)) < 2
    return _needs_early_pairs(truth) or ("covers too little follow-up" if short else None)


_metric = partial(Metric, tasks=frozenset({"survival"}), low=0.0, high=1.0, takes_weights=False)
_harrell = partial(_metric, traits=CONCORDANCE, undefined=_needs_pairs)
_uno = partial(_metric, traits=CONCORDANCE | Trait.WEIGHS_CENSORING, undefined=_needs_early_pairs)
_of_curves = partial(
    _metric, response="survival", traits=Trait.WEIGHS_CENSORING, undefined=_needs_follow_up
)

METRICS = (
    _harrell("c_index", "Harrell's C", "higher", harrell),
    _uno("uno_c_index", "Uno's C", "higher", uno),
    _of_curves("integrated_brier_score", "integrated Brier score", "lower", integrated_brier),
)
