"""Scores the final model on a new table, apart from the nested estimate."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nestfold.arrays import Array
from nestfold.cli.console import tell
from nestfold.cli.study.target import target_values
from nestfold.cli.training_table import TrainingTable, row_digests
from nestfold.data import Dataset, Outcome
from nestfold.design.baseline import baseline_responses, describe_baseline
from nestfold.design.folds import Folds, Split
from nestfold.design.metrics import Metric, resolve_metric
from nestfold.design.metrics.survival import horizon
from nestfold.design.scoring import make_scoring
from nestfold.engine.final_model import FinalModel
from nestfold.engine.outer_scores import OuterScores
from nestfold.errors import NestfoldError, listing
from nestfold.report.summary import Line, as_text
from nestfold.results.record import Record
from nestfold.tables.table import NewTable
from nestfold.wording import counted, number

_FACTS = ("estimate", "metric", "baseline")


@dataclass(frozen=True, eq=False)
class Overlap:
    """For each new row: whether training had the same predictor values, or the same group."""

    rows: Array
    groups: Array


@dataclass(frozen=True)
class Validation:
    facts: dict[str, Any]
    text: str


def overlap_with_training(result: Record, training: TrainingTable, table: NewTable) -> Overlap:
    same = np.array([digest in training.rows for digest in row_digests(table.X)])
    if table.groups is None:
        return Overlap(same, np.zeros_like(same))
    return Overlap(same, pd.Series(table.groups).isin(result.table("rows")["group"]).to_numpy())


def validate(
    result: Record, model: FinalModel, table: NewTable, overlap: Overlap
) -> Validation | None:
    """None where the table holds no outcomes, or they cannot be scored."""
    if table.y is None or not (known := ~pd.isna(table.y)).any():
        return None
    shared, metrics = known & (overlap.rows | overlap.groups), result.metrics
    scorer = _Scorer(result, model, table)
    try:
        scores = [scorer.score(name, known) for name in metrics["metric"]]
        apart = known & ~shared
        unshared = scorer.score(scores[0]["metric"], apart) if apart.any() else None
    except NestfoldError as error:
        tell(f"Warning: The outcomes were not scored. {error}")
        return None
    facts = {
        **{key: scores[0][key] for key in _FACTS},
        "n_rows": known.sum(),
        "shared_rows": (known & overlap.rows).sum(),
        "rows_in_shared_groups": (known & overlap.groups).sum(),
        "estimate_without_shared": unshared and unshared["estimate"],
        "metrics": [{key: score[key] for key in _FACTS} for score in scores],
    }
    title = f"External validation of the final model on {counted(int(known.sum()), 'row')}"
    lines = [*_score_lines(result, scores), *_overlap_lines(result, table, overlap, known)]
    if shared.any() and unshared:
        rest = counted(int(apart.sum()), "other row")
        lines.append(("", f"On the {rest}, {unshared['label']} is {number(unshared['estimate'])}."))
    if not known.all():
        lines.append(
            ("Note", f"Not scored: {counted(int((~known).sum()), 'row')} with no outcome.")
        )
    return Validation(facts, as_text(title, lines))


@dataclass(frozen=True, eq=False)
class _Scorer:
    """Treats training and new rows as the two sides of one split, so the run's scoring applies."""

    result: Record
    model: FinalModel
    table: NewTable

    def score(self, name: str, chosen: Array) -> dict[str, Any]:
        info, model = self.result.info, self.model
        metric, data = resolve_metric(name, info.task), self._dataset(chosen)
        rows = np.arange(data.n_rows)
        split = Split(0, 0, rows[info.n_rows :], rows[: info.n_rows])
        scoring = make_scoring(metric, data, "mean", model.positive, info.per_group)
        times = None if model.training_outcome is None else horizon(model.training_outcome)
        with warnings.catch_warnings(action="ignore"):
            response = model.respond(metric.response, self.table.X[chosen], times)
        [baseline] = baseline_responses(data, metric, Folds((split,), "given", ""))
        scores = OuterScores(data, scoring, [split] * 2, [response, baseline]).by_split
        return {
            "estimate": scores[0],
            "metric": metric.name,
            "label": metric.label,
            "baseline": scores[1],
            "words": _words(metric, data, scores, scoring.undefined(data, split.test, split)),
        }

    def _dataset(self, chosen: Array) -> Dataset:
        info, table, trained = self.result.info, self.table, self.result.table("rows")

        def joined(role: str, new: Array | None) -> Array:
            if new is None or pd.isna(new[chosen]).any():
                raise NestfoldError(
                    f"The run scored by {role}, so each new row needs one.",
                    f"Add or fill in the training table's {role} column, under the same name.",
                )
            return np.concatenate([trained[role].to_numpy(), new[chosen]])

        outcome = self._outcome(trained, chosen)
        return Dataset(
            np.empty((len(outcome.values), 0)),
            outcome,
            groups=joined("group", table.groups) if info.per_group else None,
            weight=joined("weight", table.weight) if "weight" in trained else None,
        )

    def _outcome(self, trained: pd.DataFrame, chosen: Array) -> Outcome:
        table, classes, task = self.table, self.model.classes, self.result.info.task
        assert table.y is not None
        event = None if table.event is None else table.event[chosen]
        spelled = classes.dtype.kind in "OU" and table.y.dtype != object
        new = target_values(table.y[chosen], event, as_text=spelled)
        before = self.model.training_outcome if task == "survival" else trained["y"].to_numpy()
        values = np.concatenate([np.asarray(before), new])
        if not len(classes):
            return Outcome(task, values, classes, None)
        places = pd.Index(classes).get_indexer(values)
        if (places < 0).any():
            unseen = listing(dict.fromkeys(values[places < 0]))
            raise NestfoldError(
                f"The model does not know the class {unseen}.",
                f"Write the outcomes as in training: {listing(classes)}.",
            )
        return Outcome(task, values, classes, places)


def _words(metric: Metric, data: Dataset, scores: Array, undefined: str | None) -> str:
    if undefined:
        return f"{metric.label} is undefined: the table {undefined}."
    return (
        f"{metric.label} {number(scores[0])} ({metric.direction} is better; "
        f"{number(scores[1])} from {describe_baseline(data, metric)})"
    )


def _score_lines(result: Record, scores: list[dict[str, Any]]) -> Iterator[Line]:
    first, *further = (score["words"] for score in scores)
    yield "Score", first + (", one vote per group" if result.info.per_group else "")
    if further:
        yield "Also", "\n".join(further)
    yield (
        "Of",
        "This one model, on this table. It is a separate evaluation from the nested estimate "
        f"({number(result.estimate)}), which is of the whole procedure. Report both.",
    )


def _overlap_lines(
    result: Record, table: NewTable, overlap: Overlap, known: Array
) -> Iterator[Line]:
    if count := int((overlap.rows & known).sum()):
        yield (
            "Warning",
            f"The predictor values of {counted(count, 'row')} are those of a training row. "
            "Unless that is chance, the table is not external and the score is optimistic.",
        )
    if table.groups is not None and (shared := overlap.groups & known).any():
        yield (
            "Warning",
            f"Training had the group of {counted(int(shared.sum()), 'row')}: "
            f"{listing(dict.fromkeys(table.groups[shared]), 4)}. The score is not of new groups.",
        )
    elif table.groups is None and result.info.n_groups is not None:
        yield "Note", "The table has no group column, so shared groups could not be looked for."
    elif not count:
        what = "row" if table.groups is None else "row or group"
        yield "Overlap", f"No {what} was found in the training table."
