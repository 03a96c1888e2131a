"""Metrics for censored times, computed by scikit-survival."""

from functools import partial
from typing import Any

import numpy as np

from nestfold.arrays import Array, Floats
from nestfold.design.metrics.base import CONCORDANCE, Metric, Truth
from nestfold.errors import require

_HORIZON_QUANTILES = np.linspace(0.1, 0.9, 17)


def horizon(training: Array) -> Floats:
    """The times at which survival curves are scored. Held-out rows have no say in them."""
    return np.asarray(np.quantile(training["time"][training["event"]], _HORIZON_QUANTILES))


def _library() -> Any:
    return require("sksurv.metrics", "survival", "Survival analysis")


def _training(truth: Truth) -> Array:
    assert truth.training is not None
    return truth.training


def _followed_up(truth: Truth) -> Array:
    """Outcomes censored just before the last training time, past which censoring is unknown."""
    last = np.nextafter(_training(truth)["time"].max(), 0)
    y = truth.y.copy()
    y["event"] &= y["time"] <= last
    y["time"] = np.minimum(y["time"], last)
    return y


def harrell(truth: Truth, risks: Array) -> Floats:
    concordance = _library().concordance_index_censored
    return np.array([concordance(truth.y["event"], truth.y["time"], risk)[0] for risk in risks])


def uno(truth: Truth, risks: Array) -> Floats:
    concordance, training = _library().concordance_index_ipcw, _training(truth)
    tau = horizon(training)[-1]
    return np.array([concordance(training, truth.y, risk, tau=tau)[0] for risk in risks])


def _scored_times(truth: Truth) -> Array:
    """The positions in the horizon that are distinct and inside this fold's follow-up."""
    times, first = np.unique(horizon(_training(truth)), return_index=True)
    observed = _followed_up(truth)["time"]
    return np.asarray(first[(times >= observed.min()) & (times < observed.max())])


def integrated_brier(truth: Truth, curves: Array) -> Floats:
    score, training, y = _library().integrated_brier_score, _training(truth), _followed_up(truth)
    kept = _scored_times(truth)
    return np.array([score(training, y, c[:, kept], horizon(training)[kept]) for c in curves])


def _needs_pairs(truth: Truth, before: float = np.inf) -> str | None:
    times, event = truth.y["time"], truth.y["event"]
    comparable = event & (times < times.max()) & (times < before)
    return None if comparable.any() else "holds no event that another row outlasts"


def _needs_early_pairs(truth: Truth) -> str | None:
    return _needs_pairs(truth, horizon(_training(truth))[-1])


def _needs_follow_up(truth: Truth) -> str | None:
    short = len(_scored_times(truth)) < 2
    return _needs_early_pairs(truth) or ("covers too little follow-up" if short else None)


_metric = partial(Metric, tasks=frozenset({"survival"}), low=0.0, high=1.0, takes_weights=False)
_concordance = partial(_metric, traits=CONCORDANCE)
_of_curves = partial(_metric, response="survival", undefined=_needs_follow_up)

METRICS = (
    _concordance("c_index", "Harrell's C", "higher", harrell, undefined=_needs_pairs),
    _concordance("uno_c_index", "Uno's C", "higher", uno, undefined=_needs_early_pairs),
    _of_curves("integrated_brier_score", "integrated Brier score", "lower", integrated_brier),
)
