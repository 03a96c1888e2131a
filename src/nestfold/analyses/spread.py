"""An estimate with its standard error."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit


@dataclass(frozen=True)
class Spread:
    """Student's distribution around an estimate. It is the normal one where `df` is infinite."""

    centre: float
    error: float
    df: float = np.inf

    def limits(self, level: float) -> tuple[float, float]:
        half = float(stdtrit(self.df, (1 + level) / 2)) * self.error
        return self.centre - half, self.centre + half

    def below(self, value: float) -> float:
        return float(stdtr(self.df, (value - self.centre) / self.error))

    def above(self, value: float) -> float:
        return float(stdtr(self.df, (self.centre - value) / self.error))

    @property
    def p_value(self) -> float:
        """Two-sided, against zero."""
        return 2 * min(self.below(0), self.above(0))

    def rooted(self) -> "Spread":
        """From MSE to RMSE, by the delta method."""
        root = float(np.sqrt(self.centre)) if self.centre > 0 else np.nan
        return Spread(root, self.error / (2 * root), self.df)
