"""The arithmetic of calibration and net benefit, for one set of predicted risks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from nestfold.arrays import Floats

_CLIP = 1e-12
_SAME = 1e-9  # logits this close differ by rounding alone
_STEEPEST = 1e9


@dataclass(frozen=True)
class Risks:
    risk: Floats
    event: Floats  # 1 or 0
    weight: Floats  # above 0

    @cached_property
    def logits(self) -> Floats:
        return np.asarray(logit(self.risk.clip(_CLIP, 1 - _CLIP)))

    @cached_property
    def share(self) -> Floats:
        return np.asarray(self.weight / self.weight.sum())

    def summary(self) -> dict[str, Any]:
        undefined = self._why_no_slope()
        return {
            "slope": np.nan if undefined else self._slope(),
            "intercept": self._intercept(self.logits) if np.ptp(self.event) else np.nan,
            "predicted": self.share @ self.risk,
            "observed": self.share @ self.event,
            "n": len(self.risk),
            "certain_but_wrong": int((np.abs(self.event - self.risk) >= 1 - _CLIP).sum()),
            "undefined": undefined,
        }

    def _why_no_slope(self) -> str:
        events, others = self.logits[self.event == 1], self.logits[self.event == 0]
        if not len(events) or not len(others):
            return "the held-out rows are all in the class, or all outside it"
        if np.ptp(self.logits) <= _SAME:
            return "every prediction is the same"
        if min(others.max() - events.min(), events.max() - others.min()) <= _SAME:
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
        """The root of the profile likelihood's gradient, which falls as the slope rises.

        Bracketing it cannot diverge, as Newton's method can near separation.
        """
        spread = self.logits.std()
        x = (self.logits - self.logits.mean()) / spread

        def gradient(slope: float) -> float:
            return float(self._residuals(self._intercept(slope * x) + slope * x) @ x)

        bound = 1.0
        while gradient(bound) * gradient(-bound) > 0 and bound < _STEEPEST:
            bound *= 4
        return float(brentq(gradient, -bound, bound, maxiter=500) / spread)

    def _residuals(self, logits: Floats) -> Floats:
        return np.asarray(self.share * (self.event - expit(logits)))

    def curve(self, bins: int) -> dict[str, Any]:
        edges = np.percentile(self.risk, np.linspace(0, 1, bins + 1) * 100)
        member = np.unique(np.searchsorted(edges[1:-1], self.risk), return_inverse=True)[1]
        total = np.bincount(member, self.weight)
        return {
            "predicted": np.bincount(member, self.weight * self.risk) / total,
            "observed": np.bincount(member, self.weight * self.event) / total,
            "n": np.bincount(member),
        }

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
