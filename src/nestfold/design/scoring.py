"""How responses become one number. Both levels use the same Scoring, so they cannot disagree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from scipy import sparse

from nestfold.arrays import Array, Floats, Positions
from nestfold.data import WEIGHT, Dataset, take_rows
from nestfold.design.folds import Split
from nestfold.design.folds.chance import stands_in
from nestfold.design.folds.split import by_repeat
from nestfold.design.metrics import Metric, Trait, Truth
from nestfold.errors import InPython, NestfoldError, Option, check_choice, listing

Aggregate = Literal["pooled", "mean", "weighted"]

AGGREGATE_WORDS = {
    "pooled": "pooled over held-out rows",
    "mean": "mean of folds",
    "weighted": "size-weighted mean of folds",
}


@dataclass(frozen=True)
class Scoring:
    metric: Metric
    aggregate: Aggregate
    positive: int = 1  # the positive class's place among the sorted labels
    per_group: bool = False
    skips: bool = False  # folds whose outcomes leave the metric undefined

    @property
    def pools_responses(self) -> bool:
        """Whether pooling needs the responses themselves, because fold scores do not add up."""
        return self.aggregate == "pooled" and self.metric.per_row is None

    def truth(self, data: Dataset, rows: Positions, split: Split | None = None) -> Truth:
        outcome = data.outcome
        y, judged = outcome.coded[rows], rows
        weight = np.ones(len(rows)) if data.weight is None else data.weight[rows]
        if self.per_group:
            first, shares = _group_shares(data, rows)
            y, weight, judged = y[first], shares @ weight, rows[first]
        requested = {
            key: take_rows(data.metadata[name], rows)
            for key, name in self.metric.requests
            if name in data.metadata
        }
        weighted = data.weight is not None
        truth = Truth(
            y,
            weight,
            outcome.classes,
            self.positive,
            weighted,
            requested=requested,
            form=outcome.form,
            rows=judged,
            horizon=outcome.horizon,
        )
        if split and Trait.WEIGHS_CENSORING in self.metric.traits:
            training = outcome.values.take(split.train)
            return replace(truth, training=training, like_training=stands_in(data, rows, split))
        return truth

    def undefined(self, data: Dataset, rows: Positions, split: Split | None = None) -> str | None:
        """Why no candidate can be scored on these rows, or None."""
        return self._undefined(self.truth(data, rows, split))

    def _undefined(self, truth: Truth) -> str | None:
        return self.metric.undefined(truth) if truth.weight.any() else "has no weight"

    def score(
        self, data: Dataset, rows: Positions, responses: Array, split: Split | None = None
    ) -> Floats:
        """One score per candidate; NaN where it is undefined or a response is not finite."""
        scores = np.full(len(responses), np.nan)
        truth = self.truth(data, rows, split)
        usable = np.isfinite(responses).reshape(len(responses), -1).all(axis=1)
        if usable.any() and not self._undefined(truth):
            if self.metric.response == "model":  # the scorer has already run
                scores[usable] = responses[usable]
            else:
                scores[usable] = self.metric.compute(
                    truth, self.voted(data, rows, responses[usable])
                )
        return np.where(np.isfinite(scores), scores, np.nan)

    def voted(self, data: Dataset, rows: Positions, responses: Array) -> Array:
        """The responses that are scored: each row's, or each group's mean or majority."""
        labels = data.outcome.classifies and self.metric.response == "prediction"
        if labels:
            responses = responses.astype(np.intp)
        if not self.per_group:
            return responses
        if labels:
            responses = np.eye(len(data.outcome.classes))[responses]
        shares = _group_shares(data, rows)[1]
        means = np.stack([shares @ one for one in responses])
        if data.outcome.classifies:
            means = without_rounding_error(means)
        return np.asarray(means.argmax(axis=2)) if labels else means

    def fold_weights(self, data: Dataset, splits: Sequence[Split]) -> Floats:
        weights = np.ones(len(splits))
        if self.aggregate != "mean" and data.weight is None and not self.per_group:
            weights *= [len(split.test) for split in splits]
        elif self.aggregate != "mean":
            weights *= [self.truth(data, split.test).weight.sum() for split in splits]
        if self.skips and self.aggregate != "pooled":
            weights *= [not self.undefined(data, split.test, split) for split in splits]
        return weights

    def by_repeat(
        self,
        data: Dataset,
        splits: Sequence[Split],
        fold_scores: Floats,
        responses: Sequence[Array] = (),
    ) -> Floats:
        """Combine the folds of each repeat. `fold_scores` has a row per split."""
        weights = self.fold_weights(data, splits)
        combined = []
        for places in by_repeat(splits):
            chosen = [place for place in places if weights[place] > 0]
            if not chosen:
                combined.append(np.full(fold_scores.shape[1:], np.nan))
            elif self.pools_responses:
                rows = np.concatenate([splits[index].test for index in chosen])
                pooled = np.concatenate([responses[index] for index in chosen], axis=1)
                combined.append(self.score(data, rows, pooled))
            else:
                combined.append(np.average(fold_scores[chosen], axis=0, weights=weights[chosen]))
        return np.array(combined)


def without_rounding_error(means: Any) -> Any:
    """To about 12 significant digits. Equal votes must tie, or AUC would rank groups by size."""
    mantissas, exponents = np.frexp(means)
    return np.ldexp(np.rint(np.ldexp(mantissas, 40)), exponents - 40)


def _group_shares(data: Dataset, rows: Positions) -> tuple[Positions, Any]:
    """Each group's first row, and the matrix that averages rows within groups."""
    _, first, member, sizes = np.unique(
        data.units[rows], return_index=True, return_inverse=True, return_counts=True
    )
    return first, sparse.csr_array((1 / sizes[member], (member, np.arange(len(rows)))))


def make_scoring(
    metric: Metric,
    data: Dataset,
    aggregate: Any,
    positive: int,
    per_group: bool,
    skips: bool = False,
) -> Scoring:
    if aggregate is None:
        aggregate = "pooled" if metric.per_row else "mean"
    check_choice("aggregate", aggregate, get_args(Aggregate))
    if aggregate == "pooled" and not metric.poolable:
        raise NestfoldError(
            f"{metric.label} cannot be pooled: it depends on each fold's own model.",
            ("Use ", Option("aggregate", "mean"), ' or "weighted".'),
        )
    if data.weight is not None and not metric.takes_weights:
        weights = InPython(WEIGHT, "weights")
        harm = ", so rows would be weighted in fitting but not in scoring."
        raise NestfoldError(
            (f"The metric {metric.name!r} takes no ", weights, harm),
            ("Use a metric that takes ", weights, ", or leave out ", Option(WEIGHT), "."),
        )
    if per_group:
        _check_votes(metric, data)
    return Scoring(metric, aggregate, positive, per_group, skips)


def _check_votes(metric: Metric, data: Dataset) -> None:
    if data.groups is None:
        raise NestfoldError(
            (Option("per_group", True), " needs groups."),
            (InPython("Pass ", "Give "), Option("groups"), ", or score rows."),
        )
    if metric.response == "model":
        raise NestfoldError(
            f"The scorer {metric.name!r} calls the model itself, so it cannot score group votes.",
            "Use a named metric, or nestfold.metric(...).",
        )
    first = np.unique(data.units, return_index=True)[1]
    differs = data.outcome.coded != data.outcome.coded[first][data.units]
    if differs.any():
        raise NestfoldError(
            "One vote per group needs one outcome per group, but it varies within "
            f"{listing(np.unique(data.groups[differs]), 3)}.",
            "Score rows instead. To let groups count equally, weight each row by 1 / group size.",
        )
