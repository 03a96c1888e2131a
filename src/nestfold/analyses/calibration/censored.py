"""Calibration and net benefit of risks by a horizon, where some rows are censored before it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nestfold.analyses.calibration.cox import Cox
from nestfold.analyses.calibration.risks import CLIP, SAME, Risks, falling_root
from nestfold.analyses.jackknife.forms import rest_of
from nestfold.arrays import Array, Floats, Positions
from nestfold.design.metrics.horizon import FollowUp


@dataclass(frozen=True)
class CensoredRisks(Risks):
    """`event` holds pseudo-values, whose mean is one less the Kaplan-Meier estimate."""

    follow_up: FollowUp

    @classmethod
    def of(cls, risk: Floats, follow_up: FollowUp) -> "CensoredRisks":
        return cls(risk, follow_up.events(), follow_up.weight, follow_up)

    @cached_property
    def intercept(self) -> float:
        return np.nan

    @cached_property
    def line(self) -> tuple[float, float]:
        """The slope is that of a Cox regression on log(-log(1 - risk)), up to the horizon."""
        if self._why_no_slope():
            return np.nan, np.nan
        return np.nan, falling_root(self._cox.gradient) / self._spread

    @property
    def certain_but_wrong(self) -> int:
        return int((~self.follow_up.lost & (np.abs(self._cases - self.risk) >= 1 - CLIP)).sum())

    def summary(self) -> dict[str, Any]:
        slope = self.line[1] * self._spread
        p_value = self._cox.p_proportional(slope) if np.isfinite(slope) else np.nan
        return super().summary() | {"p_proportional": p_value}

    @cached_property
    def log_hazards(self) -> Floats:
        return np.asarray(np.log(-np.log1p(-self.risk.clip(CLIP, 1 - CLIP))))

    @property
    def _spread(self) -> float:
        return float(self.log_hazards.std())

    @cached_property
    def _cox(self) -> Cox:
        time = np.where(self.follow_up.control, np.inf, self.follow_up.y["time"])
        x = (self.log_hazards - self.log_hazards.mean()) / self._spread
        return Cox(x, np.unique(time, return_inverse=True)[1], self.follow_up.case, self.share)

    def slopes_without_each(self, member: Positions) -> Floats:
        """One Newton step from the fit on all rows."""
        slope = self.line[1]
        scores, information = self._cox.shares(slope * self._spread)
        step = (rest_of(member, scores) - scores.sum()) / rest_of(member, information)
        return np.asarray(slope + step / self._spread)

    def _why_no_slope(self) -> str:
        if not self.follow_up.case.any():
            return "no row had the event by the horizon"
        if np.ptp(self.log_hazards) <= SAME:
            return "every prediction is the same"
        return "the predictions order the events perfectly" * self._cox.is_separated

    @property
    def _cases(self) -> Array:
        return self.follow_up.case

    def _events_within(self, strata: Array) -> Floats:
        return self.follow_up.events(strata)

    def net_benefit(self, thresholds: Floats) -> dict[str, Any]:
        """The treated rows have their own Kaplan-Meier estimate."""
        odds, gains = thresholds / (1 - thresholds), np.zeros(len(thresholds))
        for place, threshold in enumerate(thresholds):
            if (treated := self.risk >= threshold).any():
                ill = self.follow_up.among(treated).risk
                gains[place] = self.share[treated].sum() * (ill - (1 - ill) * odds[place])
        everyone = self.follow_up.risk - (1 - self.follow_up.risk) * odds
        columns = {"threshold": thresholds, "net_benefit": gains, "treat_all": everyone}
        return columns | {"treat_none": 0.0}
