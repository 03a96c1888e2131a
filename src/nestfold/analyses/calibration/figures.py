"""Calibration's figures in the form of metrics, so that each can have an interval."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from nestfold.analyses.calibration.censored import CensoredRisks
from nestfold.analyses.calibration.risks import Risks
from nestfold.analyses.jackknife import OfMeans, Rate
from nestfold.analyses.jackknife.forms import rest_of
from nestfold.arrays import Array, Floats, Positions
from nestfold.data import OutcomeType
from nestfold.design import Metric
from nestfold.design.metrics import Truth
from nestfold.design.metrics.base import CLASSIFICATION, always_defined
from nestfold.design.metrics.horizon import FollowUp, at_horizon, needs_follow_up
from nestfold.design.metrics.labels import needs_positive_rows
from nestfold.design.metrics.regression import needs_spread

SLOPE, INTERCEPT, RATIO = "calibration_slope", "calibration_intercept", "observed_expected"


def risk_in(truth: Truth, response: Array) -> Floats:
    """Of the positive class, or of the event by the horizon."""
    return response[:, truth.positive] if len(truth.classes) else response


def events_in(truth: Truth, strata: Array | None = None) -> Floats:
    """1 or 0, or under censoring the pseudo-values from within each stratum."""
    if len(truth.classes):
        return np.asarray(truth.y == truth.positive, float)
    return FollowUp.of(truth).events(strata)


def _risks(truth: Truth, response: Array) -> Risks:
    if len(truth.classes):
        return Risks(risk_in(truth, response), events_in(truth), truth.weight)
    return CensoredRisks.of(response, FollowUp.of(truth))


@dataclass(frozen=True)
class _Regression:
    """The slope of a logistic or Cox regression on the risks, or the intercept at slope 1."""

    of_slope: bool

    def __call__(self, truth: Truth, responses: Array) -> Floats:
        return np.array([self._line(_risks(truth, one))[self.of_slope] for one in responses])

    def _line(self, risks: Risks) -> tuple[float, float]:
        return risks.line if self.of_slope else (risks.intercept, 1.0)

    def obstacle(self, truth: Truth, proba: Array) -> str:
        wrong = _risks(truth, proba).certain_but_wrong
        return "A probability of 0 or 1 proved wrong, and can decide it alone." * bool(wrong)

    def without_each(self, truth: Truth, proba: Array, member: Positions) -> Floats:
        """One Newton step from the fit on all rows."""
        if isinstance(risks := _risks(truth, proba), CensoredRisks):
            return risks.slopes_without_each(member)
        (intercept, slope), x = self._line(risks), risks.logits
        fitted = expit(intercept + slope * x)
        residual, spread = risks.share * (risks.event - fitted), risks.share * fitted * (1 - fitted)
        g, gx = (rest_of(member, residual * x**power) for power in range(2))
        h, hx, hxx = (rest_of(member, spread * x**power) for power in range(3))
        return slope + (h * gx - hx * g) / (h * hxx - hx**2) if self.of_slope else intercept + g / h


def _needs_both(truth: Truth) -> str | None:
    everyone = (truth.y == truth.positive).all()
    alone = f"holds only class {truth.classes.tolist()[truth.positive]!r}"
    return needs_positive_rows(truth) or (alone if everyone else None)


def _events_and_risks(truth: Truth, proba: Array) -> list[Array]:
    return [events_in(truth), risk_in(truth, proba)]


def _moments(truth: Truth, predicted: Array) -> list[Array]:
    shifted = predicted - predicted[0]  # makes a constant exactly zero
    x, y = shifted - truth.mean(shifted), truth.y - truth.mean(truth.y)
    return [x, y, x * x, x * y]


def _slope(x: Any, y: Any, xx: Any, xy: Any) -> Any:
    return (xy - x * y) / (xx - x * x)


# Neither direction is better, so none of these can select or be compared.
_figure = partial(Metric, direction="higher")
_of_risks = partial(_figure, response="proba", tasks=CLASSIFICATION, undefined=_needs_both)
_of_numbers = partial(_figure, tasks=frozenset({"regression"}))
_by_horizon = partial(at_horizon, direction="higher")
_ratio: dict[str, Any] = {
    "label": "observed/expected",
    "compute": Rate(_events_and_risks),
    "low": 0.0,
}
_FIGURES = (
    _of_risks(SLOPE, "calibration slope", compute=_Regression(of_slope=True)),
    _of_risks(INTERCEPT, "calibration intercept", compute=_Regression(of_slope=False)),
    _of_risks(RATIO, **_ratio, undefined=always_defined),
    _by_horizon(SLOPE, "calibration slope", compute=_Regression(of_slope=True)),
    _by_horizon(RATIO, **_ratio, undefined=needs_follow_up),
    _of_numbers(
        SLOPE, "calibration slope", compute=OfMeans(_moments, _slope), undefined=needs_spread
    ),
    _of_numbers(INTERCEPT, "calibration intercept", compute=OfMeans(lambda t, p: [t.y - p])),
)


def ideal_of(name: str) -> float:
    return {SLOPE: 1.0, INTERCEPT: 0.0, RATIO: 1.0}.get(name, np.nan)


def is_off(value: float) -> bool:
    """Whether a slope, or observed/expected, is far enough from 1 to matter."""
    return bool(value < 0.8 or value > 1.25)


def calibration_figures(task: OutcomeType) -> dict[str, Metric]:
    return {one.name: one for one in _FIGURES if task in one.tasks}
