"""The final model's predictions for new rows, scored as the run scored its own."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.external.development import Development, one_split
from nestfold.analyses.intervals.estimation import interval
from nestfold.analyses.intervals.other_metrics import held_out
from nestfold.analyses.jackknife import Figure, figure_of, jackknife
from nestfold.analyses.parts import Judged
from nestfold.analyses.reading import class_places, data_of_rows
from nestfold.arrays import Array, Matrix
from nestfold.data import GROUPS, WEIGHT, Dataset, Outcome, OutcomeType, matrix, take_metadata
from nestfold.design import Scoring, make_scoring, resolve_metric
from nestfold.design.baseline import baseline_responses
from nestfold.design.folds.chance import are_centres
from nestfold.design.horizon import checked_horizon, refuse_without_horizon
from nestfold.design.requests import refuse_unmet
from nestfold.engine import OuterScores
from nestfold.engine.final_model import FinalModel
from nestfold.errors import NestfoldError, failure_of, listing
from nestfold.results import MetricInfo, Record, Schema

METRICS = Schema(
    "metrics",
    "metric estimate low high label baseline nested nested_low nested_high direction warning "
    "unavailable",
)
USUAL: dict[OutcomeType, tuple[str, ...]] = {
    "binary": ("roc_auc", "brier_score"),
    "multiclass": ("balanced_accuracy", "roc_auc", "brier_score"),
    "regression": ("rmse", "r2", "mae"),
    "survival": ("c_index", "auc_at_horizon", "brier_at_horizon", "scaled_brier_at_horizon"),
}
FEW_CENTRES = 10  # below which they are no sample of centres


@dataclass(frozen=True, eq=False)
class NewRows:
    X: Matrix  # in the form that the model takes
    y: Array  # in the form that training had. A missing outcome, or time, is NaN or None.
    groups: Array | None = None
    weight: Array | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    ids: Array | None = None
    positions: Array | None = None  # in their file, where some rows were excluded
    left_out: Sequence[tuple[str, int]] = ()
    # For each row: whether it is a copy of a training row, and whether it merely looks like one.
    overlap: tuple[Array, Array] | None = None

    @property
    def known(self) -> Array:
        return np.asarray(pd.notna(self.y["time"] if self.y.dtype.names else self.y))

    def for_steps(self, data: Dataset) -> Dataset:
        """The scored rows with their values as given, whatever scoring makes of the groups."""
        given = take_metadata(self.params, np.flatnonzero(self.known))
        return replace(data, metadata={**data.metadata, **given})


def scored_rows(
    development: Development, model: FinalModel, new: NewRows, horizon: float | None
) -> Dataset:
    """Those that have an outcome."""
    rows, classes = np.flatnonzero(new.known), model.classes
    if not len(rows):
        raise NestfoldError("No new row has an outcome.", "Give the outcomes to score against.")
    y, strata = new.y[rows], None
    if len(classes):
        if ((strata := class_places(y, classes)) < 0).any():
            raise NestfoldError(
                f"The model does not know the class {listing(dict.fromkeys(y[strata < 0]))}.",
                f"Write the outcomes as in training: {listing(classes)}.",
            )
        y = classes[strata]
    elif development.task == "survival":
        strata = y["event"].astype(np.intp)
        horizon = horizon and checked_horizon(horizon, y, "the new rows' follow-up")
    metadata = dict(take_metadata(new.params, rows))
    if new.groups is not None or development.per_group:
        metadata[GROUPS] = _needed("group", new.groups, rows).astype(str)
    if new.weight is not None:
        metadata[WEIGHT] = _needed("weight", new.weight, rows)
    outcome = Outcome(development.task, y, classes, strata, horizon=horizon)
    return Dataset(matrix.take_rows(new.X, rows), outcome, metadata)


def _needed(role: str, values: Array | None, rows: Array) -> Array:
    if values is None or pd.isna(values[rows]).any():
        raise NestfoldError(
            f"The rows are scored by {role}, so each new row with an outcome needs one.",
            f"Add or fill in the {role}s.",
        )
    return np.asarray(values[rows])


def are_few_centres(data: Dataset, per_group: bool) -> bool:
    """Their figures then describe these centres, within which rows count as independent."""
    count = data.n_groups or 0
    return not per_group and (count == 1 or (count < FEW_CENTRES and are_centres(data)))


def judge(
    development: Development, model: FinalModel, data: Dataset, new: NewRows, also: Sequence[Any]
) -> tuple[Judged, list[MetricInfo]]:
    """New and training rows are the two sides of one split. Also gives what cannot be scored."""
    further = [resolve_metric(one, development.task) for one in also]
    refuse_without_horizon(data, further)
    wanted = [one for one in development.metrics if isinstance(one, Scoring)]
    wanted += [Scoring(metric, "mean", model.positive) for metric in further]
    unscored = [one for one in development.metrics if isinstance(one, MetricInfo)]
    curves = any(one.metric.response == "survival" for one in wanted)
    responses = responses_of(model, new.for_steps(data), curves=curves)
    unscored += [
        MetricInfo.of(one.metric) for one in wanted if one.metric.response not in responses
    ]
    for usual in (resolve_metric(name, development.task) for name in USUAL[development.task]):
        is_new = all(usual.standard != one.metric.standard for one in wanted)
        if is_new and (usual.takes_weights or data.weight is None):
            wanted.append(Scoring(usual, "mean", model.positive))
    scorings: dict[str, Scoring] = {}
    for one in (one for one in wanted if one.metric.response in responses):
        requested = (name for _, name in one.metric.requests)
        refuse_unmet(requested, data.metadata, f"The metric {one.metric.name!r}", [GROUPS])
        own = make_scoring(one.metric, data, "mean", one.positive, development.per_group)
        scorings.setdefault(one.metric.name, own)
    if not scorings:
        raise NestfoldError("No metric of this model can be scored.", "Name one with also.")
    joined = _with_training(development, model, data)
    outer = one_split(data.n_rows, joined.n_rows - data.n_rows)
    judged = Judged(joined, outer, [*scorings.values()], [responses])
    return judged, [one for one in unscored if one.name not in scorings]


def responses_of(model: FinalModel, data: Dataset, *, curves: bool) -> dict[str, Array]:
    try:
        with warnings.catch_warnings(action="ignore"):
            responses = model.responses(data, curves=curves)
    except NestfoldError:
        raise
    except Exception as error:  # the model's own code may raise anything
        cause = f"The model cannot predict for these rows: {failure_of(error)}"
        raise NestfoldError(cause, "Look for values unlike those of training.") from error
    found = np.column_stack([one.reshape(data.n_rows, -1) for one in responses.values()])
    if count := int((~np.isfinite(found)).any(axis=1).sum()):
        raise NestfoldError(
            f"The model's predictions for {count:,} of the rows are not finite.",
            "Look for missing values, and for values unlike those of training.",
        )
    return responses


def _with_training(development: Development, model: FinalModel, data: Dataset) -> Dataset:
    """Baselines come from the training rows, and so do the times at which curves are scored."""
    outcome, weight = data.outcome, None
    if (rows := development.rows) is not None:
        trained = data_of_rows(rows, outcome.type, model.classes, outcome.horizon)
        values, weight = trained.outcome.values, trained.weight
    else:
        values = outcome.values[:0] if model.training_outcome is None else model.training_outcome
    values = np.concatenate([outcome.values, values])
    strata: Any = values["event"].astype(np.intp) if outcome.type == "survival" else None
    strata = class_places(values, outcome.classes) if outcome.classifies else strata
    metadata, count = dict(data.metadata), len(values) - data.n_rows
    if data.groups is not None:  # one more group, whatever training's were called
        metadata[GROUPS] = np.r_[data.units, np.full(count, data.units.max() + 1)]
    if data.weight is not None:
        metadata[WEIGHT] = np.r_[data.weight, np.ones(count) if weight is None else weight]
    return Dataset(
        np.empty((len(values), 0)), replace(outcome, values=values, strata=strata), metadata
    )


def metrics_table(
    judged: Judged, unscored: Sequence[MetricInfo], development: Development
) -> pd.DataFrame:
    rows = [*_scored(judged)]
    for one in unscored:
        reason = (
            "A run keeps no metric of your own, and a scorer that calls the model has no interval."
        )
        figure = Figure(np.nan, unavailable=reason)._asdict()
        rows.append({"metric": one.name, "label": one.label, "direction": one.direction} | figure)
    order = [(one.metric if isinstance(one, Scoring) else one).name for one in development.metrics]
    rows.sort(key=lambda row: order.index(row["metric"]) if row["metric"] in order else len(order))
    if nested := development.nested:
        horizons_differ = judged.data.outcome.horizon != nested.info.horizon
        timed = {
            one.scoring.metric.name
            for one in judged.figures
            if one.scoring.metric.response == "risk"
        }
        for row in rows:
            if not (horizons_differ and row["metric"] in timed):
                row |= _nested(nested, row["metric"])
    return pd.DataFrame(rows, columns=METRICS.columns.split())


def _scored(judged: Judged) -> Iterator[dict[str, Any]]:
    for place, scores in enumerate(judged.figures):
        metric, is_metric = scores.scoring.metric, place < len(judged.scorings)
        yield figure_of(jackknife(scores, judged.outer), metric)._asdict() | {
            "metric": metric.name,
            "label": metric.label,
            "direction": metric.better if is_metric else "",
            "baseline": _baseline(judged, scores) if is_metric else np.nan,
        }


def _baseline(judged: Judged, scores: OuterScores) -> float:
    if not judged.outer.splits[0].n_train:
        return np.nan
    ignoring = baseline_responses(judged.data, scores.scoring.metric, judged.outer)
    return replace(scores, responses=ignoring).combined()


def _nested(result: Record, name: str) -> dict[str, float]:
    with suppress(NestfoldError):  # its winners may lack what the metric needs
        found = interval(result, None, name)
        estimate = held_out(result, name).result.estimate
        return {"nested": estimate, "nested_low": found.low, "nested_high": found.high}
    return {}


def without(judged: Judged, left_out: Array) -> float:
    """The first metric on the other new rows."""
    chosen = np.zeros(judged.data.n_rows, bool)
    chosen[: len(left_out)] = ~left_out
    return jackknife(judged.metrics[0], judged.outer, chosen).estimate
