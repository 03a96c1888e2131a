"""Scores the final model on new rows, as the run scored its own."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nestfold.analyses.reading import class_places
from nestfold.arrays import Array, Matrix
from nestfold.data import GROUPS, WEIGHT, Dataset, Outcome, matrix
from nestfold.design import Folds, Split, make_scoring, resolve_metric
from nestfold.design.baseline import baseline_responses, describe_baseline
from nestfold.design.metrics.survival import horizon
from nestfold.engine import OuterScores
from nestfold.engine.final_model import FinalModel
from nestfold.errors import NestfoldError, listing
from nestfold.results import MetricInfo, Record
from nestfold.wording import number


@dataclass(frozen=True, eq=False)
class NewRows:
    X: Matrix
    y: Array  # in the form that training had. A missing outcome, or time, is NaN or None.
    groups: Array | None = None
    weight: Array | None = None
    copies: Array | bool = False  # for each row: whether training had its predictor values

    @property
    def known(self) -> Array:
        return np.asarray(pd.notna(self.y["time"] if self.y.dtype.names else self.y))


@dataclass(frozen=True)
class Score:
    metric: MetricInfo
    estimate: float
    baseline: float
    words: str


def score(result: Record, model: FinalModel, new: NewRows, chosen: Array, of: MetricInfo) -> Score:
    """Training and new rows become the two sides of one split, so the run's scoring applies."""
    if not of.standard:
        return Score(of, np.nan, np.nan, f"{of.label} is not scored: a run keeps no own metric.")
    info, data = result.info, _joined(result, model, new, chosen)
    metric, rows = resolve_metric(of.standard, info.task), np.arange(data.n_rows)
    split = Split(0, 0, rows[info.n_rows :], rows[: info.n_rows], by_chance=False)
    scoring = make_scoring(metric, data, "mean", model.positive, info.per_group)
    times = None if model.training_outcome is None else horizon(model.training_outcome)
    with warnings.catch_warnings(action="ignore"):
        response = model.respond(
            metric.response, matrix.take_rows(new.X, np.flatnonzero(chosen)), times
        )
    [ignoring] = baseline_responses(data, metric, Folds((split,), "given", ""))
    estimate, baseline = OuterScores(data, scoring, [split] * 2, [response, ignoring]).by_split
    words = (
        f"{of.label} {number(estimate)} ({of.direction} is better; "
        f"{number(baseline)} from {describe_baseline(data, metric)})"
    )
    if undefined := scoring.undefined(data, split.test, split):
        words = f"{of.label} is undefined: the table {undefined}."
    return Score(of, estimate, baseline, words)


def _joined(result: Record, model: FinalModel, new: NewRows, chosen: Array) -> Dataset:
    info, trained, classes = result.info, result.table("rows"), model.classes
    before = model.training_outcome if info.task == "survival" else trained["y"]
    values = np.concatenate([np.asarray(before), new.y[chosen]])
    places = class_places(values, classes) if len(classes) else None
    if places is not None and (places < 0).any():
        raise NestfoldError(
            f"The model does not know the class {listing(dict.fromkeys(values[places < 0]))}.",
            f"Write the outcomes as in training: {listing(classes)}.",
        )
    metadata = {}
    if info.per_group:  # a new group votes by itself, even where training had its name
        own = _needed("group", new.groups, chosen).astype(str)
        metadata[GROUPS] = np.concatenate([[f"training row {row}" for row in trained["row"]], own])
    if "weight" in trained:
        metadata[WEIGHT] = np.concatenate(
            [trained["weight"], _needed("weight", new.weight, chosen)]
        )
    outcome = Outcome(info.task, values, classes, places)
    return Dataset(np.empty((len(values), 0)), outcome, metadata)


def _needed(role: str, values: Array | None, chosen: Array) -> Array:
    if values is None or pd.isna(values[chosen]).any():
        raise NestfoldError(
            f"The run scored by {role}, so each new row needs one.",
            f"Add or fill in the training table's {role} column, under the same name.",
        )
    return np.asarray(values[chosen])
