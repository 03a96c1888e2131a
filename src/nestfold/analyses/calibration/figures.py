"""Calibration's figures in the form of metrics, so that each can have an interval."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from nestfold.analyses.calibration.risks import Risks
from nestfold.analyses.jackknife import OfMeans, Rate
from nestfold.analyses.jackknife.forms import rest_of
from nestfold.arrays import Array, Floats, Positions
from nestfold.data import OutcomeType
from nestfold.design import Design, Metric, Scoring
from nestfold.design.metrics import Truth
from nestfold.design.metrics.base import CLASSIFICATION, always_defined
from nestfold.design.metrics.labels import needs_positive_rows
from nestfold.design.metrics.regression import needs_spread
from nestfold.engine import OuterScores, Refitted

SLOPE, INTERCEPT, RATIO = "calibration_slope", "calibration_intercept", "observed_expected"


def _risks(truth: Truth, proba: Array) -> Risks:
    return Risks(proba[:, truth.positive], (truth.y == truth.positive) * 1.0, truth.weight)


@dataclass(frozen=True)
class _Logistic:
    """The slope of a logistic regression on the logits, or its intercept at a slope of one."""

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
        risks = _risks(truth, proba)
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
    return [truth.y == truth.positive, proba[:, truth.positive]]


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
_FIGURES = (
    _of_risks(SLOPE, "calibration slope", compute=_Logistic(of_slope=True)),
    _of_risks(INTERCEPT, "calibration intercept", compute=_Logistic(of_slope=False)),
    _of_risks(
        RATIO,
        "observed/expected",
        compute=Rate(_events_and_risks),
        low=0.0,
        undefined=always_defined,
    ),
    _of_numbers(
        SLOPE, "calibration slope", compute=OfMeans(_moments, _slope), undefined=needs_spread
    ),
    _of_numbers(INTERCEPT, "calibration intercept", compute=OfMeans(lambda t, p: [t.y - p])),
)


def ideal_of(name: str) -> float:
    return {SLOPE: 1.0, INTERCEPT: 0.0, RATIO: 1.0}.get(name, np.nan)


def calibration_figures(task: OutcomeType) -> dict[str, Metric]:
    return {one.name: one for one in _FIGURES if task in one.tasks}


def calibration_scores(design: Design, refitted: Sequence[Refitted]) -> Iterator[OuterScores]:
    """For numbers, and for two classes where every winner gives probabilities."""
    task, main = design.data.outcome.type, design.procedure.scoring
    for figure in calibration_figures(task).values() if task != "multiclass" else ():
        if all(figure.response in one.refit.arrays for one in refitted):
            scoring = Scoring(figure, "pooled", main.positive, main.per_group)
            yield OuterScores.of(design.data, scoring, refitted)
