"""Sensitivity, specificity, predictive values and net benefit at thresholds of risk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from nestfold.analyses.base import Extra
from nestfold.analyses.jackknife import OfMeans, Share, figure_of
from nestfold.analyses.thresholds.drift import with_drift
from nestfold.arrays import Array
from nestfold.design import Design, Metric, Scoring
from nestfold.design.metrics import Truth
from nestfold.design.procedure import check_response
from nestfold.engine import OuterScores, Refitted, Runner
from nestfold.errors import InPython, NestfoldError, Option
from nestfold.results import Schema, Tables

THRESHOLDS = Schema(
    "risk_thresholds", "threshold metric estimate low high label warning unavailable"
)
MOST_THRESHOLDS = 20
TREAT_ALL = "net_benefit_of_all"
_OPTION = Option("risk_thresholds")
# Each share's label, the rows that it counts, and what those are: from being ill, and treated.
_SHARES: dict[str, tuple[str, Callable[[Array, Array], Array], str]] = {
    "sensitivity": ("sensitivity", lambda ill, _: ill, "case"),
    "specificity": ("specificity", lambda ill, _: ~ill, "row outside the class"),
    "ppv": ("PPV", lambda _, treated: treated, "risk at or above the threshold"),
    "npv": ("NPV", lambda _, treated: ~treated, "risk below the threshold"),
}


def checked_thresholds(given: Any) -> tuple[float, ...]:
    listed = list(given) if is_list_like(given) else [given]
    if not all(isinstance(one, Real) and 0 < float(one) < 1 for one in listed):
        raise NestfoldError(
            (InPython("risk_thresholds", "This"), " holds a value that is no probability."),
            "Give risks between 0 and 1, such as 0.2 for 20%.",
        )
    if len(listed) > MOST_THRESHOLDS:
        raise NestfoldError(
            (_OPTION, f" has {len(listed):,} values, past the limit of {MOST_THRESHOLDS}."),
            "State the few that would be acted on. The decision curve shows them all.",
        )
    return tuple(sorted(set(map(float, listed))))


@dataclass(frozen=True)
class RiskThresholds(Extra):
    name = "risk_thresholds"
    title = "Thresholds"

    thresholds: tuple[float, ...]

    def fits(self, design: Design) -> int:
        if (kind := design.data.outcome.type) != "binary":
            raise NestfoldError(
                (_OPTION, f" needs two classes, but the target is {kind}."), "Leave it out."
            )
        for candidate in {one.steps[-1]: one for one in design.procedure.examples}.values():
            check_response(candidate, "proba", _OPTION, "Choose another model.")
        return 0

    def run(self, design: Design, runner: Runner, refitted: Sequence[Refitted]) -> Tables:
        main, rows = design.procedure.scoring, []
        for threshold in self.thresholds:
            for metric in _figures(threshold):
                scoring = Scoring(metric, "pooled", main.positive, main.per_group)
                found = with_drift(OuterScores.of(design.data, scoring, refitted), design.outer)
                figure = figure_of(found, metric)._asdict()
                figure["high"] = np.minimum(figure["high"], 1)  # net benefit has no other bound
                if metric.name in _SHARES and np.isnan(found.estimate):
                    figure["unavailable"] = f"There is no {_SHARES[metric.name][2]}."
                named = {"threshold": threshold, "metric": metric.name, "label": metric.label}
                rows.append(named | figure)
        return {THRESHOLDS: pd.DataFrame(rows, columns=THRESHOLDS.columns.split())}


def _figures(threshold: float) -> Iterator[Metric]:
    def states(truth: Truth, proba: Array) -> tuple[Array, Array]:
        return truth.y == truth.positive, proba[:, truth.positive] >= threshold

    def hits_among(counts: Callable[..., Array], truth: Truth, proba: Array) -> list[Array]:
        ill, treated = states(truth, proba)
        return [among := counts(ill, treated), among & (ill == treated)]

    def benefit(everyone: bool, truth: Truth, proba: Array) -> list[Array]:
        ill, treated = states(truth, proba)
        return [(treated | everyone) * np.where(ill, 1, -threshold / (1 - threshold))]

    figure = partial(Metric, direction="higher", response="proba")
    for name, (label, counts, _) in _SHARES.items():
        yield figure(name, label, compute=Share(partial(hits_among, counts)), low=0.0, high=1.0)
    yield figure("net_benefit", "net benefit", compute=OfMeans(partial(benefit, False)))
    yield figure(TREAT_ALL, "net benefit of treating all", compute=OfMeans(partial(benefit, True)))
