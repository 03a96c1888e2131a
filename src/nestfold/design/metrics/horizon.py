"""Metrics for the risk of an event by one time. Censoring is that of the rows being judged."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from nestfold.arrays import Array, Floats, Positions
from nestfold.design.metrics.base import CONCORDANCE, Metric, Truth


@dataclass(frozen=True)
class FollowUp:
    """What censored rows tell of the event by a horizon."""

    y: Array
    weight: Floats
    horizon: float

    @classmethod
    def of(cls, truth: Truth) -> "FollowUp":
        assert truth.horizon is not None
        return cls(truth.y, truth.weight, truth.horizon)

    def among(self, rows: Array) -> "FollowUp":
        return FollowUp(self.y[rows], self.weight[rows], self.horizon)

    @cached_property
    def case(self) -> Array:
        return np.asarray(self.y["event"] & (self.y["time"] <= self.horizon))

    @cached_property
    def control(self) -> Array:
        """Known to be free of the event at the horizon, where a table may have been cut."""
        time = self.y["time"]
        later = time > self.horizon
        cut = (time == self.horizon) & ~self.case
        return np.asarray(later if self.weight[later].any() else cut)

    @cached_property
    def lost(self) -> Array:
        return np.asarray(~self.case & ~self.control)

    @property
    def is_known(self) -> bool:
        """Not where the last row to leave was censored before the horizon."""
        return bool(self.weight.any()) and bool((self._staying > 0).all())

    @cached_property
    def _losses(self) -> Floats:
        return np.unique(self.y["time"][self.lost & (self.weight > 0)])

    @cached_property
    def _outlasted(self) -> Positions:
        """How many times of loss came before each row left. At ties, events leave first."""
        return np.searchsorted(self._losses, np.where(self.control, np.inf, self.y["time"]))

    def _after_each_loss(self, values: Floats) -> Floats:
        sums = np.bincount(self._outlasted, values, len(self._losses) + 1)
        return np.asarray(sums[::-1].cumsum()[::-1][1:])

    @cached_property
    def _staying(self) -> Floats:
        return self._after_each_loss(self.weight)

    @cached_property
    def _hazard(self) -> Floats:
        leaving = np.bincount(self._outlasted, self.weight * self.lost, len(self._losses) + 1)[:-1]
        return np.asarray(leaving / (leaving + self._staying))

    @cached_property
    def inverse(self) -> Floats:
        """One over each row's chance of being followed as long as it was; 0 if it was lost."""
        followed = np.r_[1.0, np.cumprod(1 - self._hazard)][self._outlasted]
        counted = ~self.lost & (followed > 0)
        return np.asarray(np.divide(1, followed, out=np.zeros(len(followed)), where=counted))

    @property
    def risk(self) -> float:
        """One less the Kaplan-Meier estimate."""
        return float(self.mean(self.case)) if self.is_known else np.nan

    def mean(self, values: Array) -> Floats:
        """Along the last axis, as if nobody had been lost."""
        weights = self.weight * self.inverse
        return np.asarray(np.multiply(values, weights, order="C").sum(-1) / weights.sum())

    def pseudo(self, values: Array) -> Floats:
        """Pseudo-values: their plain mean is `mean`, and each is its row's influence on that."""
        if not self.is_known:
            return np.full(len(values), np.nan)
        weighed = self.inverse * values
        later = np.r_[self._after_each_loss(self.weight * weighed) / self._staying, 0.0]
        expected = np.r_[0.0, np.cumsum(later * np.r_[self._hazard, 0.0])]
        seen = self._outlasted
        return np.asarray(weighed + self.lost * later[seen] - expected[seen + self.lost])

    def events(self, strata: Array | None = None) -> Floats:
        """Pseudo-values of the event. With `strata`, each has its own Kaplan-Meier estimate."""
        if strata is None:
            return self.pseudo(self.case)
        found = np.empty(len(strata))
        for stratum in np.unique(strata):
            found[strata == stratum] = self.among(strata == stratum).events()
        return found


def auc(truth: Truth, risks: Array) -> Floats:
    follow_up = FollowUp.of(truth)
    weights = truth.weight * follow_up.inverse
    cases, controls = weights * follow_up.case, weights * follow_up.control

    def area(risk: Floats) -> float:
        ranks = np.unique(risk, return_inverse=True)[1]
        tied = np.bincount(ranks, controls)
        return float(cases @ (tied.cumsum() - tied / 2)[ranks] / cases.sum() / controls.sum())

    return np.array([area(risk) for risk in risks])


def brier(truth: Truth, risks: Array) -> Floats:
    follow_up = FollowUp.of(truth)
    return follow_up.mean(np.square(follow_up.case - risks))


def scaled_brier(truth: Truth, risks: Array) -> Floats:
    share = FollowUp.of(truth).risk
    return 1 - brier(truth, risks) / (share * (1 - share))


def needs_follow_up(truth: Truth) -> str | None:
    return None if FollowUp.of(truth).is_known else "has no row that is followed to the horizon"


def needs_both(truth: Truth) -> str | None:
    follow_up = FollowUp.of(truth)
    if not truth.weight[follow_up.case].any():
        return "holds no event by the horizon"
    return None if truth.weight[follow_up.control].any() else "has no row that outlasts the horizon"


at_horizon = partial(Metric, response="risk", tasks=frozenset({"survival"}), undefined=needs_both)
_share = partial(at_horizon, low=0.0, high=1.0)

AUC = _share("auc_at_horizon", "AUC at the horizon", "higher", auc, traits=CONCORDANCE)
BRIER = _share(
    "brier_at_horizon", "Brier score at the horizon", "lower", brier, undefined=needs_follow_up
)
SCALED_BRIER = at_horizon(
    "scaled_brier_at_horizon", "scaled Brier score at the horizon", "higher", scaled_brier, high=1.0
)
METRICS = AUC, BRIER, SCALED_BRIER
