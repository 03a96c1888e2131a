"""The arithmetic of calibration and net benefit, for one set of predicted risks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtri

from nestfold.analyses.jackknife.limits import wilson
from nestfold.arrays import Array, Floats

CLIP = 1e-12
SAME = 1e-9  # logits this close differ by rounding alone
_STEEPEST = 1e9
_POINTS, _SPAN, _BARS = 41, 0.75, 40
_Z = float(ndtri(0.975))


def falling_root(gradient: Callable[[float], float]) -> float:
    """Bracketing cannot diverge, as Newton's method can near separation."""
    bound = 1.0
    while gradient(bound) * gradient(-bound) > 0 and bound < _STEEPEST:
        bound *= 4
    return float(brentq(gradient, -bound, bound, maxiter=500))


@dataclass(frozen=True)
class Risks:
    risk: Floats
    event: Floats  # 1 or 0
    weight: Floats  # above 0

    @cached_property
    def logits(self) -> Floats:
        return np.asarray(logit(self.risk.clip(CLIP, 1 - CLIP)))

    @cached_property
    def share(self) -> Floats:
        return np.asarray(self.weight / self.weight.sum())

    @cached_property
    def intercept(self) -> float:
        """At a slope of one."""
        return self._intercept(self.logits) if np.ptp(self.event) else np.nan

    @cached_property
    def line(self) -> tuple[float, float]:
        """The intercept and the slope of one logistic regression."""
        if self._why_no_slope():
            return np.nan, np.nan
        slope = self._slope()
        return self._intercept(slope * self.logits), slope

    @property
    def certain_but_wrong(self) -> int:
        return int((np.abs(self.event - self.risk) >= 1 - CLIP).sum())

    def summary(self) -> dict[str, Any]:
        return {
            "slope": self.line[1],
            "intercept": self.intercept,
            "predicted": self.share @ self.risk,
            "observed": self.share @ self.event,
            "n": len(self.risk),
            "certain_but_wrong": self.certain_but_wrong,
            "undefined": self._why_no_slope(),
            "ici": self._mean_error(),
        }

    def _why_no_slope(self) -> str:
        events, others = self.logits[self.event == 1], self.logits[self.event == 0]
        if not len(events) or not len(others):
            return "the held-out rows are all in the class, or all outside it"
        if np.ptp(self.logits) <= SAME:
            return "every prediction is the same"
        if min(others.max() - events.min(), events.max() - others.min()) <= SAME:
            return "the predictions separate the classes perfectly"
        return ""

    def _intercept(self, offsets: Floats) -> float:
        """The shift at which as many events are predicted as were observed."""
        centre = logit(self.share @ self.event)
        bounds = centre - offsets.max() - 1, centre - offsets.min() + 1
        return float(
            brentq(lambda shift: self._residuals(shift + offsets).sum(), *bounds, maxiter=500)
        )

    def _slope(self) -> float:
        """By the profile likelihood."""
        spread = self.logits.std()
        x = (self.logits - self.logits.mean()) / spread

        def gradient(slope: float) -> float:
            return float(self._residuals(self._intercept(slope * x) + slope * x) @ x)

        return float(falling_root(gradient) / spread)

    def _residuals(self, logits: Floats) -> Floats:
        return np.asarray(self.share * (self.event - expit(logits)))

    @property
    def _cases(self) -> Array:
        return self.event

    def _events_within(self, strata: Array) -> Floats:
        return self.event

    def curve(self, bins: int) -> dict[str, Any]:
        """The limits are Wilson's, and take the rows as independent."""
        edges = np.percentile(self.risk, np.linspace(0, 1, bins + 1) * 100)
        member = np.unique(np.searchsorted(edges[1:-1], self.risk), return_inverse=True)[1]
        total, events = np.bincount(member, self.weight), self._events_within(member)
        observed = (np.bincount(member, self.weight * events) / total).clip(0, 1)
        variance = np.bincount(member, (self.weight * (events - observed[member])) ** 2) / total**2
        sizes = total**2 / np.bincount(member, self.weight**2)
        np.divide(observed * (1 - observed), variance, out=sizes, where=variance > CLIP)
        low, high = np.transpose([wilson(*own, _Z) for own in zip(observed, sizes, strict=True)])
        return {
            "predicted": np.bincount(member, self.weight * self.risk) / total,
            "observed": observed,
            "n": np.bincount(member),
            "low": low,
            "high": high,
        }

    def smooth_curve(self) -> dict[str, Any]:
        """Between the outermost percentiles. Its pointwise limits take the rows as independent."""
        least, most = self._quantile(self.risk, [0.01, 0.99])
        predicted = np.unique(np.linspace(least, most, _POINTS))
        observed, low, high = np.transpose([self._near(point) for point in predicted])
        return {"predicted": predicted, "observed": observed, "low": low, "high": high}

    def _mean_error(self) -> float:
        """The integrated calibration index, with the curve found at quantiles of risk."""
        points = np.unique(self._quantile(self.risk, np.linspace(0, 1, _POINTS)))
        curve = np.interp(self.risk, points, [self._near(point)[0] for point in points])
        return float(self.share @ np.abs(curve - self.risk))

    def _quantile(self, values: Floats, share: Any) -> Floats:
        weights = self.weight if np.ptp(self.weight) else None  # which spares a sort
        return np.asarray(np.quantile(values, share, weights=weights, method="inverted_cdf"))

    def _near(self, point: float) -> Floats:
        """A local linear fit on the nearest rows (loess), and its limits."""
        offset = self.risk - point
        reach = self._quantile(np.abs(offset), _SPAN) * (1 + SAME) + CLIP
        weight = self.weight * (1 - (np.abs(offset) / reach).clip(max=1) ** 3) ** 3
        weight /= weight.sum()
        x = offset - (centre := weight @ offset)
        spread = weight @ x**2
        tilt = weight * x / spread if spread > SAME * reach**2 else 0 * x
        influence = weight - centre * tilt
        residuals = self.event - weight @ self.event - x * (tilt @ self.event)
        fit = float(np.clip(influence @ self.event, 0, 1))
        margin = _Z * np.linalg.norm(influence * residuals)
        # Without any event nearby the residuals show no doubt, but Wilson's limits do.
        low, high = wilson(fit, 1 / (influence @ influence), _Z)
        return np.array([fit, min(low, fit - margin), max(high, fit + margin)]).clip(0, 1)

    def histogram(self) -> dict[str, Any]:
        edges = np.linspace(
            0, 1 if self.risk.max() > 0.5 else max(0.05, self.risk.max()), _BARS + 1
        )
        cases, others = (
            np.histogram(self.risk.clip(0, 1), edges, weights=self.weight * kind)[0]
            for kind in (self._cases * 1.0, 1.0 - self._cases)
        )
        return {"from": edges[:-1], "to": edges[1:], "cases": cases, "others": others}

    def net_benefit(self, thresholds: Floats) -> dict[str, Any]:
        order = np.argsort(self.risk)
        first_treated = np.searchsorted(self.risk[order], thresholds)
        true, false = (
            np.append((self.share * kind)[order][::-1].cumsum()[::-1], 0.0)
            for kind in (self.event, 1 - self.event)
        )
        odds = thresholds / (1 - thresholds)
        return {
            "threshold": thresholds,
            "net_benefit": true[first_treated] - false[first_treated] * odds,
            "treat_all": true[0] - false[0] * odds,
            "treat_none": 0.0,
        }
