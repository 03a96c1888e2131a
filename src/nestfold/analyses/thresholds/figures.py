"""Sensitivity, specificity, predictive values and net benefit at thresholds of risk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from nestfold.analyses.base import Extra
from nestfold.analyses.calibration.figures import events_in, risk_in
from nestfold.analyses.jackknife import OfMeans, Share, figure_of
from nestfold.analyses.parts import Judged
from nestfold.analyses.thresholds.drift import with_drift
from nestfold.arrays import Array
from nestfold.data import Outcome
from nestfold.design import Design, Metric, Response
from nestfold.design.horizon import HORIZON
from nestfold.design.metrics import Truth
from nestfold.design.procedure import check_response
from nestfold.drawing.phrases import percent
from nestfold.engine import Refitted, Runner
from nestfold.errors import InPython, NestfoldError, Option
from nestfold.results import Schema, Tables

THRESHOLDS = Schema(
    "risk_thresholds", "threshold metric estimate low high label warning unavailable"
)
MOST_THRESHOLDS = 20
TREAT_ALL = "net_benefit_of_all"
_OPTION = Option("risk_thresholds")
# Each share's label, the rows that it counts, its hits among those, and what it lacks without any.
# `ill` is 1 or 0, or a pseudo-value under censoring.
_SHARES: dict[str, tuple[str, Callable[[Array, Array], list[Array]], str]] = {
    "sensitivity": ("sensitivity", lambda ill, treated: [ill, ill * treated], "case"),
    "specificity": (
        "specificity",
        lambda ill, treated: [1 - ill, (1 - ill) * ~treated],
        "row outside the class",
    ),
    "ppv": (
        "PPV",
        lambda ill, treated: [treated, ill * treated],
        "risk at or above the threshold",
    ),
    "npv": (
        "NPV",
        lambda ill, treated: [~treated, (1 - ill) * ~treated],
        "risk below the threshold",
    ),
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
        response = response_for_thresholds(design.data.outcome)
        for candidate in {one.steps[-1]: one for one in design.procedure.examples}.values():
            check_response(candidate, response, _OPTION, "Choose another model.")
        return 0

    def run(self, design: Design, runner: Runner, refitted: Sequence[Refitted]) -> Tables:
        return {THRESHOLDS: thresholds_table(Judged.of(design, refitted), self.thresholds)}


def response_for_thresholds(outcome: Outcome) -> Response:
    if outcome.type == "survival" and outcome.horizon is None:
        raise NestfoldError((_OPTION, " needs risks by a time."), ("Give a ", HORIZON, "."))
    if outcome.type not in ("binary", "survival"):
        raise NestfoldError(
            (_OPTION, f" needs two classes or survival, but the target is {outcome.type}."),
            "Leave it out.",
        )
    return "proba" if outcome.classifies else "risk"


def thresholds_table(judged: Judged, thresholds: Sequence[float]) -> pd.DataFrame:
    rows, response = [], response_for_thresholds(judged.data.outcome)
    for threshold in thresholds:
        for metric in _figures(threshold, response):
            found = with_drift(judged.pooled(metric), judged.outer)
            figure = figure_of(found, metric)._asdict()
            figure["high"] = np.minimum(figure["high"], 1)  # net benefit has no other bound
            if np.isnan(found.estimate):
                lack = _SHARES[metric.name][2] if metric.name in _SHARES else "case"
                unfollowed = ", or none is followed to the horizon" * (response == "risk")
                figure["unavailable"] = f"There is no {lack}{unfollowed}."
            rows.append(
                {"threshold": threshold, "metric": metric.name, "label": metric.label} | figure
            )
    return pd.DataFrame(rows, columns=THRESHOLDS.columns.split())


def _figures(threshold: float, response: Response) -> Iterator[Metric]:
    def counted(columns: Callable[..., list[Array]], truth: Truth, risks: Array) -> list[Array]:
        treated = risk_in(truth, risks) >= threshold
        return columns(events_in(truth, treated), treated)

    figure = partial(Metric, direction="higher", response=response)
    for name, (label, columns, _) in _SHARES.items():
        yield figure(name, label, compute=Share(partial(counted, columns)), low=0.0, high=1.0)
    yield replace(net_benefit_at(threshold, response), name="net_benefit", label="net benefit")
    of_all = OfMeans(lambda truth, _: [_gains(events_in(truth), threshold)])
    yield figure(TREAT_ALL, "net benefit of treating all", compute=of_all)


def net_benefit_at(threshold: float, response: Response) -> Metric:
    def of_the_treated(truth: Truth, risks: Array) -> list[Array]:
        treated = risk_in(truth, risks) >= threshold
        return [np.where(treated, _gains(events_in(truth, treated), threshold), 0)]

    names = f"net_benefit_at_{threshold:g}", f"net benefit at {percent(threshold)}"
    return Metric(*names, "higher", OfMeans(of_the_treated), response)


def _gains(ill: Array, threshold: float) -> Array:
    return np.asarray(ill - (1 - ill) * threshold / (1 - threshold))
