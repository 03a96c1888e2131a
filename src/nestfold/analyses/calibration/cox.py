"""A Cox regression on one column, which the calibration slope of a survival model is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from nestfold.analyses.calibration.risks import SAME
from nestfold.arrays import Array, Floats, Positions


@dataclass(frozen=True)
class Cox:
    """With weights and Efron's ties. scikit-survival's takes no weights."""

    x: Floats
    rank: Positions  # of each row's time
    event: Array
    weight: Floats

    @property
    def is_separated(self) -> bool:
        """Whether each event had the highest value of those at risk, or each the lowest."""

        def leads(x: Floats) -> bool:
            highest = np.full(self.rank.max() + 1, -np.inf)
            np.maximum.at(highest, self.rank, x)
            rivals = np.maximum.accumulate(highest[::-1])[::-1][self.rank]
            return bool((rivals - x)[self.event].max() <= SAME)

        return leads(self.x) or leads(-self.x)

    @cached_property
    def _ties(self) -> tuple[Positions, Floats, Floats]:
        """For each event in order: its rank, the share of its ties gone, and their mean weight."""
        ranks = np.sort(self.rank[self.event])
        counts = np.bincount(ranks)[ranks]
        gone = (np.arange(len(ranks)) - np.searchsorted(ranks, ranks)) / counts
        return ranks, gone, np.bincount(self.rank, self.weight * self.event)[ranks] / counts

    def _at_risk(self, slope: float, power: int = 1) -> tuple[Floats, Floats, Floats]:
        """Each row's hazard ratio, and at each event their total and a moment of x under them."""
        ranks, gone, _ = self._ties
        scores = slope * self.x
        ratio = np.exp((scores - scores.max()).clip(min=-600))

        def total(values: Floats) -> Floats:
            staying = np.bincount(self.rank, values)[::-1].cumsum()[::-1]
            tied = np.bincount(self.rank, values * self.event)
            return np.asarray(staying[ranks] - gone * tied[ranks])

        totals = total(self.weight * ratio)
        return ratio, totals, total(self.weight * ratio * self.x**power) / totals

    def gradient(self, slope: float) -> float:
        return float((self.weight * self.event) @ self.x - self._ties[2] @ self._at_risk(slope)[2])

    def shares(self, slope: float) -> tuple[Floats, Floats]:
        """Each row's part of the gradient and of the information."""
        (ranks, gone, weights), (ratio, totals, means) = self._ties, self._at_risk(slope)
        size = int(self.rank.max()) + 1

        def exposure(power: int) -> Floats:
            steps = weights / totals * means**power
            spared = np.bincount(ranks, steps * gone, size)[self.rank] * self.event
            return np.asarray(np.bincount(ranks, steps, size).cumsum()[self.rank] - spared)

        hazard, first, second = map(exposure, range(3))
        centre = np.bincount(ranks, means, size) / np.bincount(ranks, minlength=size).clip(min=1)
        scores = self.event * (self.x - centre[self.rank]) - ratio * (self.x * hazard - first)
        information = ratio * (self.x**2 * hazard - 2 * self.x * first + second)
        return self.weight * scores, self.weight * information

    def p_proportional(self, slope: float) -> float:
        """Grambsch and Therneau's score test of a slope that changes with Kaplan-Meier's curve."""
        ranks, at_risk = self._ties[0], np.bincount(self.rank)[::-1].cumsum()[::-1]
        survival = np.cumprod(1 - np.bincount(self.rank, self.event) / at_risk)
        time = np.append(1, survival)[ranks]
        if np.ptp(self.weight) or not np.ptp(time):
            return np.nan
        means, squares = (self._at_risk(slope, power)[2] for power in (1, 2))
        spread = squares - means**2
        time = time - np.average(time, weights=spread)
        residuals = self.x[self.event][np.argsort(self.rank[self.event])] - means
        return float(chdtrc(1, (time @ residuals) ** 2 / (time**2 @ spread)))
