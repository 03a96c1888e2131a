"""From a model and new rows to their validation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.description.predictors import ROW_DIGESTS, digests, is_a_table
from nestfold.analyses.external import judging
from nestfold.analyses.external.case_mix import CASE_MIX, case_mix, unseen_labels
from nestfold.analyses.external.development import Development, record_of
from nestfold.analyses.external.judging import METRICS, NewRows
from nestfold.analyses.external.overlap import Keys, find_copies, outcome_keys
from nestfold.analyses.external.rivals import Rivals, rival_tables
from nestfold.analyses.external.validation import Validation, first_few
from nestfold.analyses.parts import Judged
from nestfold.analyses.predictions import predictions_table, rows_table
from nestfold.analyses.reading import SPLIT, data_of_rows
from nestfold.analyses.subgroups.figures import SUBGROUPS, subgroups_table
from nestfold.analyses.subgroups.levels import Levels, check_votes
from nestfold.analyses.thresholds.figures import (
    THRESHOLDS,
    response_for_thresholds,
    thresholds_table,
)
from nestfold.arrays import Array
from nestfold.data import GROUPS, Dataset, take_rows
from nestfold.design import flatten
from nestfold.design.baseline import describe_baseline
from nestfold.design.spelling import outline
from nestfold.drawing import Line
from nestfold.engine.final_model import FinalModel
from nestfold.errors import NestfoldError, Option, listing
from nestfold.results import Record
from nestfold.results.tables import GROUP_PREDICTIONS
from nestfold.tables.cells.labels import unpadded
from nestfold.tables.table import NO_OUTCOME
from nestfold.wording import counted, number

_IN_TIME_ORDER = "Rows in time order may depend on each other, which it does not allow for."


@dataclass(frozen=True)
class Asked:
    """Beyond the metrics that the model came with."""

    also: Sequence[Any] = ()
    by: Sequence[Levels] = ()  # of every new row
    risk_thresholds: Sequence[float] = ()
    horizon: float | None = None
    against: Rivals = field(default_factory=dict)  # with the predictors of every new row
    remarks: Sequence[str] = ()


def in_training_groups(trained: pd.DataFrame | None, groups: Array | None) -> Array | bool:
    known = set(map(unpadded, [] if trained is None else trained.get("group", [])))
    return groups is not None and np.array([unpadded(group) in known for group in groups])


def copies_among(
    development: Development, X: Any, y: Array | None, groups: Array | None
) -> tuple[Array, Array] | None:
    """The copies of training rows, and the rows that merely match one, if that can be told."""
    kept, rows = development.tables.get(ROW_DIGESTS.name), development.rows
    if kept is None or rows is None or not is_a_table(X):
        return None
    keys = Keys(kept["digest"].tolist(), digests(X).tolist())
    outcomes = None if y is None else outcome_keys(rows["y"].to_numpy(), y)
    theirs = range(len(keys.new)) if groups is None else groups.tolist()
    units = Keys(rows.get("group", rows["row"]).tolist(), list(theirs))
    return find_copies([(keys, None)], outcomes, None, units), keys.matches()


def validate_model(
    development: Development, model: FinalModel, new: NewRows, asked: Asked
) -> Validation:
    """Raises NestfoldError where the outcomes cannot be scored."""
    known = new.known
    whole = judging.scored_rows(development, model, new, model.horizon_or(asked.horizon))
    data, by = whole, _levels(development, new, asked.by, whole)
    if few_centres := judging.are_few_centres(whole, development.per_group):
        data = replace(whole, metadata={k: v for k, v in whole.metadata.items() if k != GROUPS})
    judged, unscored = judging.judge(development, model, data, new, asked.also)
    metrics = judging.metrics_table(judged, unscored, development)
    if development.is_in_time_order:
        metrics["warning"] = metrics["warning"].mask(metrics["warning"] == "", _IN_TIME_ORDER)
    copies, alike = (own[known] for own in new.overlap or (np.zeros(len(known), bool),) * 2)
    grouped = (known & in_training_groups(development.rows, new.groups))[known]
    shared = copies | grouped
    tables = {
        METRICS.name: metrics,
        "predictions": _predictions(judged, new, whole).assign(in_training=shared),
        CASE_MIX.name: case_mix(development, model, data),
        **_asked_tables(judged, by, asked.risk_thresholds),
    }
    if asked.against:
        rows = np.flatnonzero(known)
        rivals = {name: (own, take_rows(X, rows)) for name, (own, X) in asked.against.items()}
        given = new.for_steps(data)
        tables |= rival_tables(judged, given, rivals, asked.risk_thresholds, _numbers(new))
    without = None if shared.all() else float(metrics["estimate"].iloc[0])
    worries = [*_overlap_worries(whole, copies, grouped)]
    if shared.any() and not shared.all():
        without, label = judging.without(judged, shared), judged.scorings[0].metric.label
        rest = (
            f" On the {counted(int((~shared).sum()), 'other row')}, {label} is {number(without)}."
        )
        worries[-1] = worries[-1][0], worries[-1][1] + rest
    remarks = _remarks(development, new, whole, int((alike & ~copies).sum()), few_centres)
    return Validation(
        n_rows=data.n_rows,
        shared_rows=int(copies.sum()),
        rows_in_shared_groups=int(grouped.sum()),
        estimate_without_shared=without,
        selected=model.selected,
        steps=[outline(step) for _, step in flatten(model.estimator)],
        view=_view(development, model, new, data, judged, tables),
        trained=_trained(development, judged),
        remarks=[
            *remarks,
            *(("Note", one) for one in asked.remarks),
            *_no_overlap(new, whole, bool((alike | shared).any())),
        ],
        worries=[*worries, *_label_worries(development, model, data)],
        _tables=tables,
    )


def _levels(
    development: Development, new: NewRows, by: Sequence[Levels], data: Dataset
) -> list[Levels]:
    """A few centres are each reported too, unasked."""
    levels = [replace(one, codes=one.codes[new.known]) for one in by]
    for one in levels if development.per_group else ():
        check_votes(one, data)
    name = development.names.get("groups", "group")
    several = (data.n_groups or 0) > 1 and judging.are_few_centres(data, development.per_group)
    if several and all(one.name != name for one in levels):
        levels.insert(0, Levels(name, np.unique(np.asarray(data.groups)).tolist(), data.units))
    return levels


def _asked_tables(
    judged: Judged, by: Sequence[Levels], thresholds: Sequence[float]
) -> dict[str, pd.DataFrame]:
    tables, trained = {}, judged.outer.splits[0].n_train
    if by:
        padded = [replace(one, codes=np.r_[one.codes, np.full(trained, -1)]) for one in by]
        tables[SUBGROUPS.name] = subgroups_table(judged, padded)
    if thresholds:
        if response_for_thresholds(judged.data.outcome) not in judged.responses[0]:
            cause = Option("risk_thresholds"), " needs probabilities, which this model lacks."
            raise NestfoldError(cause, "Leave it out.")
        tables[THRESHOLDS.name] = thresholds_table(judged, thresholds)
    return tables


def _numbers(new: NewRows) -> Array:
    """Of the rows with an outcome, among all that were given."""
    return np.asarray(
        (np.arange(len(new.y)) if new.positions is None else new.positions)[new.known]
    )


def _scored_predictions(judged: Judged, new: NewRows) -> pd.DataFrame:
    table = predictions_table(judged.responses, judged.scores(judged.scorings[0]))
    return table.assign(row=_numbers(new))


def _predictions(judged: Judged, new: NewRows, data: Dataset) -> pd.DataFrame:
    table = _scored_predictions(judged, new).drop(
        columns=["repeat", "fold", "row_score"], errors="ignore"
    )
    known = {"group": data.groups, "id": None if new.ids is None else new.ids[new.known]}
    for name, values in known.items():
        if values is not None:
            table.insert(1, name, values)
    return table


def _view(
    development: Development,
    model: FinalModel,
    new: NewRows,
    data: Dataset,
    judged: Judged,
    tables: dict[str, pd.DataFrame],
) -> Record:
    names = [one.metric.name for one in judged.scorings]
    metrics = tables[METRICS.name].set_index("metric").loc[names].reset_index()
    settings = {} if model.threshold is None else {"threshold": model.threshold}
    own = {
        "rows": rows_table(data).assign(row=_numbers(new)),
        "predictions": _scored_predictions(judged, new),
        "metrics": metrics.assign(aggregate="mean", pooled=metrics["estimate"]),
        "folds": pd.DataFrame(
            [(0, 0, model.selected, data.n_rows)], columns=[*SPLIT, "selected", "n_test"]
        ),
        "candidates": pd.DataFrame({"candidate": [model.selected], "params": [settings]}),
    }
    view = record_of(data, judged.scorings, development.names, tables | own)
    left_out = [*map(list, new.left_out), [NO_OUTCOME, len(new.y) - data.n_rows]]
    facts: dict[str, Any] = {
        "baseline": describe_baseline(data, judged.scorings[0].metric),
        "left_out": [one for one in left_out if one[1]],
    }
    return replace(view, info=replace(view.info, **facts))


def _trained(development: Development, judged: Judged) -> Record | None:
    if (rows := development.rows) is None:
        return None
    outcome = judged.data.outcome
    data = data_of_rows(rows, outcome.type, outcome.classes, outcome.horizon)
    tables = {"rows": rows, GROUP_PREDICTIONS.name: pd.DataFrame()}
    return record_of(data, judged.scorings, development.names, tables)


def _overlap_worries(data: Dataset, copies: Array, grouped: Array) -> Iterator[Line]:
    if copies.any():
        yield (
            "Warning",
            f"The predictor values of {counted(copies.sum(), 'row')} are those of a training row, "
            "beyond what chance gives. The table is not external, and the score is optimistic.",
        )
    if data.groups is not None and grouped.any():
        yield (
            "Warning",
            f"Training had the group of {counted(grouped.sum(), 'row')}: "
            f"{listing(dict.fromkeys(data.groups[grouped]), 4)}. The score is not of new groups.",
        )


def _label_worries(development: Development, model: FinalModel, data: Dataset) -> Iterator[Line]:
    if unseen := unseen_labels(development, model, data):
        named = [
            f"{name} in {counted(len(own), 'row')} ({listing(dict.fromkeys(own), 3)})"
            for name, own in unseen.items()
        ]
        yield (
            "Warning",
            f"Labels that training lacked, and whose effect is unknown: {first_few(named)}. "
            "Check that both tables write them alike.",
        )


def _no_overlap(new: NewRows, data: Dataset, found: bool) -> Iterator[Line]:
    if new.overlap is None:
        yield "Note", "Copies of training rows could not be looked for."
    elif not found:
        what = "row" if data.groups is None else "row or group"
        yield "Overlap", f"No {what} was found in the training table."


def _remarks(
    development: Development, new: NewRows, data: Dataset, by_chance: int, few_centres: bool
) -> Iterator[Line]:
    trained = () if development.rows is None else development.rows
    if few_centres:
        these = "this one group" if data.n_groups == 1 else f"these {data.n_groups} groups"
        yield (
            "Note",
            f"The intervals take rows as independent. They describe {these}, and no other.",
        )
    if data.groups is None and "group" in trained:
        yield (
            "Note",
            "The table has no groups, so its rows count as independent, and groups shared with "
            "training could not be looked for.",
        )
    if data.weight is None and "weight" in trained:
        yield "Note", "Training had weights and this table has none, so its figures are unweighted."
    if absent := [one for one in data.outcome.classes if one not in data.outcome.values]:
        yield "Note", f"No row has the class {listing(absent)}, so no figure tells how it fares."
    if by_chance:
        matching = f"{counted(by_chance, 'row')} with the predictor values of a training row"
        yield "Note", f"Not counted as overlap: {matching}. Chance gives as many."
    if unknown := len(new.y) - data.n_rows:
        yield "Note", f"Not scored: {counted(unknown, 'row')} with no outcome."
