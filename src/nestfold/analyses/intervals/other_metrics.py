"""A result as it would stand with another metric's scores of the same predictions."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.calibration.figures import calibration_figures
from nestfold.analyses.intervals.held_out import HeldOut
from nestfold.analyses.jackknife import as_reported
from nestfold.analyses.performance.scores import reported
from nestfold.analyses.predictions import stored_scores
from nestfold.analyses.reading import data_without_predictors, positive_place, with_tables
from nestfold.design import Metric, make_scoring, resolve_metric
from nestfold.design.baseline import baseline_responses
from nestfold.design.families import CALIBRATE
from nestfold.design.horizon import refuse_without_horizon
from nestfold.design.positive import with_own_positive
from nestfold.errors import NestfoldError
from nestfold.results import MetricInfo, Record
from nestfold.results.tables import FOLDS


def held_out(result: Record, metric: Any = None) -> HeldOut:
    """For one of the result's metrics, or any other that its predictions allow."""
    result, info = with_tables(result), result.info
    if metric is None:
        return HeldOut(result)
    held = info.metric, *info.also
    if isinstance(metric, str):
        if metric in (names := [one.name for one in held]):
            return _of_stored(result, names.index(metric))
        if figure := calibration_figures(info.task).get(metric):
            return _of_new(result, figure, "pooled")
    found, standards = resolve_metric(metric, info.task), [one.standard for one in held]
    if found.standard in filter(None, standards) and found.stated_positive is None:
        return _of_stored(result, standards.index(found.standard))
    return _of_new(result, found, _aggregate(result, found))


def is_calibration(held: HeldOut) -> bool:
    figures = calibration_figures(held.result.info.task).values()
    return held.given is not None and any(held.given.scoring.metric is one for one in figures)


def _of_stored(result: Record, place: int) -> HeldOut:
    if place == 0:
        return HeldOut(result)
    row, also = reported(result).iloc[place], result.info.also
    by_split = result.folds[FOLDS.titles(one.name for one in also)[place - 1]]
    figures = row["estimate"], row["baseline"], by_split
    return HeldOut(_with_figures(result, also[place - 1], row["aggregate"], *figures))


def _aggregate(result: Record, metric: Metric) -> str | None:
    """As the run would have combined it. A fold of one row has an RMSE, but a misleading one."""
    info, single = result.info, result.outer.scheme == "leave-one-out"
    if single and (info.n_groups is None or info.per_group) and metric.poolable:
        return "pooled"
    for own, aggregate in zip((info.metric, *info.also), result.metrics["aggregate"], strict=True):
        if aggregate != ("pooled" if own.per_row else "mean"):
            return aggregate if metric.poolable or aggregate != "pooled" else None
    return None


def _of_new(result: Record, metric: Metric, aggregate: str | None) -> HeldOut:
    info, data = result.info, data_without_predictors(result)
    refuse_without_horizon(data, [metric])
    metric, positive = with_own_positive(data.outcome, metric, positive_place(result))
    if info.task == "multiclass" and metric in calibration_figures(info.task).values():
        raise NestfoldError(
            f"Each class has its own {metric.label}.", "Read calibration(result).intervals."
        )
    scoring = make_scoring(metric, data, aggregate, positive, info.per_group, info.skips_undefined)
    scores = None if metric.requests else stored_scores(result, scoring)
    if scores is None or not all(np.isfinite(one).all() for one in scores.responses):
        lacks_proba = metric.response == "proba"
        raise NestfoldError(
            f"{metric.label} cannot be had from this result's predictions"
            + (", which lack probabilities." if lacks_proba else "."),
            CALIBRATE if lacks_proba else "Ask for it beforehand, with also=.",
        )
    scores, baseline = as_reported(scores), np.nan
    with suppress(NestfoldError):
        ignoring = baseline_responses(data, metric, result.outer)
        baseline = replace(scores, responses=ignoring).combined()
    figures = scores.combined(), baseline, scores.by_split
    view = _with_figures(result, MetricInfo.of(metric), scores.scoring.aggregate, *figures)
    return HeldOut(view, scores)


def _with_figures(
    result: Record, metric: MetricInfo, how: Any, estimate: float, baseline: float, by_split: Any
) -> Record:
    info = replace(result.info, metric=metric, aggregate=how, also=[])
    metrics = pd.DataFrame({"estimate": [estimate], "baseline": [baseline]})
    folds = result.folds.assign(outer_score=np.asarray(by_split))
    return with_tables(result, info, metrics=metrics, folds=folds)
