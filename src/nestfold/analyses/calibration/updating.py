"""How a model's risks would be recalibrated for the rows that it was validated on."""

import numpy as np
from scipy.optimize import brentq

from nestfold.analyses.calibration.censored import CensoredRisks
from nestfold.analyses.calibration.risks import Risks


def recalibration(risks: Risks) -> tuple[float, float]:
    """The intercept and slope for the log odds, or for survival for log(-log(1 - risk))."""
    intercept, slope = risks.line
    if not isinstance(risks, CensoredRisks) or not np.isfinite(slope * risks.follow_up.risk):
        return intercept, slope
    scores, observed = slope * risks.log_hazards, risks.follow_up.risk
    if not 0 < observed < 1:
        return np.nan, slope

    def excess(shift: float) -> float:
        return float(risks.share @ -np.expm1(-np.exp((scores + shift).clip(max=9)))) - observed

    centre = np.log(-np.log1p(-observed))
    return float(brentq(excess, centre - scores.max() - 1, centre - scores.min() + 1)), slope


def recalibration_words(risks: Risks) -> str:
    intercept, slope = recalibration(risks)
    if not np.isfinite(intercept + slope):
        return ""
    scale = "log(-log(1 - risk))" if isinstance(risks, CensoredRisks) else "the log odds"
    return (
        f"To recalibrate the model for this setting, multiply {scale} by {slope:.4g} and add "
        f"{intercept:.4g}. That is fitted to these rows, and needs a validation of its own."
    )
