"""A result's held-out predictions, in the form in which they were scored."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from nestfold.arrays import Array, Floats, Rows
from nestfold.data import Dataset, Outcome
from nestfold.design.metrics import Metric, Truth
from nestfold.design.metrics.resolve import BUILT_IN
from nestfold.design.scoring import Scoring
from nestfold.record import Record

_STEP = 1e-5  # of a class's weight, for the slope of the metric
_IGNORE_CLASS_SHARES = frozenset(
    {"roc_auc", "balanced_accuracy", "recall", "specificity", "c_index", "uno_c_index"}
)


@dataclass(frozen=True, eq=False)
class HeldOut:
    result: Record

    @cached_property
    def metric(self) -> Metric | None:
        """None for a user's own metric, even one that borrows a built-in name."""
        own = self.result.info.metric
        known = BUILT_IN.get(own.name)
        same = known and (known.label, known.low, known.units) == (own.label, own.low, own.units)
        return known if same and np.isfinite([own.low, own.high]).any() else None

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Each row's `unit` (its group, or itself), `stratum` (class or event) and `weight`."""
        rows, classes = self.result.table("rows"), self.result.info.classes
        strata = pd.Index(classes).get_indexer(rows["y"]) if classes else rows.get("event", 0)
        return rows.assign(
            unit=rows.get("group", rows["row"]).factorize()[0],
            stratum=np.asarray(strata, np.intp),
            weight=rows.get("weight", 1.0),
        )

    @cached_property
    def tested(self) -> pd.DataFrame:
        """The rows that count towards the estimate."""
        rows = self.rows.iloc[np.unique(np.concatenate([s.test for s in self.result.outer.splits]))]
        if self.result.info.per_group:
            weight = rows.groupby("unit")["weight"].transform("mean")
            rows = rows.assign(weight=weight).drop_duplicates("unit")
        return rows[rows["weight"] > 0]

    @cached_property
    def n_units(self) -> float:
        """Independent rows or groups, as the number of equal weight that would be as telling."""
        return effective_count(self.tested)

    @cached_property
    def stratified(self) -> bool:
        """A list of splits does not say so, but shows it."""
        outer, strata = self.result.outer, self.rows["stratum"].to_numpy()
        if outer.stratified or outer.scheme != "given" or not strata.any():
            return outer.stratified
        shares = np.bincount(strata) / len(strata)
        tests = [strata[split.test] for split in outer.splits]
        misses = (np.bincount(test, minlength=len(shares)) - shares * len(test) for test in tests)
        return max(map(len, tests)) > 1 and all(np.abs(miss).max() <= 1 for miss in misses)

    @cached_property
    def scored(self) -> tuple[Truth, Array, Rows] | None:
        """The truth, the responses and the units of all repeats. None if they were not kept."""
        info, table = self.result.info, self.result.predictions
        if self.metric is None or info.task == "survival":
            return None
        responses = _responses(table, self.metric, info.classes)
        if responses is None:
            return None
        rows = self.rows.iloc[table["row"]]
        units, strata = rows["unit"].to_numpy(), rows["stratum"].to_numpy()
        outcome = Outcome(info.task, rows["y"].to_numpy(), np.array(info.classes), strata)
        votes = table["repeat"].to_numpy() * len(self.rows) + units
        data = Dataset(np.empty((len(rows), 0)), outcome, votes, weight=rows["weight"].to_numpy())
        positive = 1 if info.positive is None else info.classes.index(info.positive)
        scoring = Scoring(self.metric, info.aggregate, positive, info.per_group)
        every = np.arange(len(rows))
        units = np.unique(votes) % len(self.rows) if info.per_group else units
        return scoring.truth(data, every), scoring.voted(data, every, responses[None]), units

    @cached_property
    def class_effects(self) -> Floats | None:
        """How the metric moves with each class's share. None where that cannot be told.

        For a per-row loss it is the class's mean loss less the overall mean.
        """
        effects = np.zeros(self.rows["stratum"].max() + 1)
        if self.metric and self.metric.name in _IGNORE_CLASS_SHARES:
            return effects
        if self.metric is None or self.scored is None:
            return None
        truth, responses, _ = self.scored
        shares = truth.class_weights() / truth.weight.sum()
        if self.metric.per_row:
            losses = self.metric.per_row(truth, responses)[0]
            slopes = np.bincount(truth.y, truth.weight * (losses - truth.mean(losses)), len(shares))
            slopes = slopes / truth.weight.sum()
        else:
            slopes = np.array([self._slope(truth, responses, c) for c in range(len(shares))])
        return np.asarray(np.divide(slopes, shares, out=effects, where=shares > 0))

    def _slope(self, truth: Truth, responses: Array, label: int) -> float:
        assert self.metric is not None
        step = _STEP * truth.weight * (truth.y == label)
        more, less = (replace(truth, weight=truth.weight + sign * step) for sign in (1, -1))
        change = self.metric.compute(more, responses) - self.metric.compute(less, responses)
        return float(change[0] / (2 * _STEP))

    def between_classes(self, effects: Floats) -> float:
        """The variance that the class shares of a fresh sample of rows or groups would add."""
        rows = self.tested
        pulls = (rows["weight"] * effects[rows["stratum"]]).groupby(rows["unit"]).sum()
        return float((pulls**2).sum() / rows["weight"].sum() ** 2)


def effective_count(rows: pd.DataFrame) -> float:
    weights = rows.groupby("unit")["weight"].sum()
    return float(weights.sum() ** 2 / (weights**2).sum())


def _responses(table: pd.DataFrame, metric: Metric, classes: list[object]) -> Array | None:
    if metric.response == "prediction":
        predicted = table["y_pred"]
        return np.asarray(pd.Index(classes).get_indexer(predicted) if classes else predicted)
    if metric.response == "score":
        return table["score"].to_numpy() if "score" in table else None
    return np.asarray(table.filter(regex="^proba_"))
