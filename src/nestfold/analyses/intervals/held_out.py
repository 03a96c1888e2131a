"""A result's held-out predictions, in the form in which they were scored."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from nestfold.analyses.intervals.kept_shifts import kept_jackknife
from nestfold.analyses.jackknife import Jackknife, jackknife
from nestfold.analyses.jackknife.combining import without_interval
from nestfold.analyses.predictions import stored_responses, stored_scores
from nestfold.analyses.reading import class_places, known_scoring, weighted_rows
from nestfold.arrays import Array, Floats, Positions
from nestfold.data import Dataset, Outcome, gather
from nestfold.design import Metric, Scoring, Trait
from nestfold.design.metrics import Truth
from nestfold.engine import OuterScores
from nestfold.results import Record

_STEP = 1e-5  # of a class's weight, for the slope of the metric


@dataclass(frozen=True, eq=False)
class HeldOut:
    result: Record
    given: OuterScores | None = None  # where the metric came as an argument

    @cached_property
    def _scoring(self) -> Scoring | None:
        return self.given.scoring if self.given else known_scoring(self.result)

    def jackknife(self, fixed_class_counts: bool = False) -> Jackknife:
        found = self._jackknife
        strata = np.zeros(self.units.max() + 1, np.intp)
        strata[self.units] = self.strata
        # Only a study of rows, or of groups with one class each, can fix their counts.
        fixes = fixed_class_counts and (strata[self.units] == self.strata).all()
        return found.within(strata) if fixes else found

    @cached_property
    def _jackknife(self) -> Jackknife:
        result, scoring = self.result, self._scoring
        if not self.given and (kept := kept_jackknife(result)):
            return kept
        if scores := self.given or (scoring and stored_scores(result, scoring)):
            found = jackknife(scores, result.outer)
            # Release 0.1.0 weighed some survival scores otherwise.
            if self.given or np.isclose(found.estimate, result.estimate, equal_nan=True):
                return found
        return without_interval(
            result.estimate,
            f"The stored predictions do not give {result.info.metric.label} again. Choose this "
            "interval before the run, or pass your own function as the metric.",
        )

    @property
    def metric(self) -> Metric | None:
        """None for a user's own metric."""
        return self._scoring.metric if self._scoring else None

    @property
    def traits(self) -> Trait:
        return self.metric.traits if self.metric else Trait.NONE

    @cached_property
    def _rows(self) -> pd.DataFrame:
        return weighted_rows(self.result)

    @cached_property
    def units(self) -> Positions:
        """Each row's group, or its own number."""
        name = "group" if "group" in self._rows else "row"
        return np.asarray(np.unique(self._rows[name].to_numpy(), return_inverse=True)[1])

    @cached_property
    def strata(self) -> Positions:
        """Each row's class number or event flag. Zero for a numeric outcome."""
        if classes := self.result.info.classes:
            return class_places(self._rows["y"], classes)
        return np.asarray(self._rows.get("event", np.zeros(len(self.units))), np.intp)

    @cached_property
    def shares(self) -> Floats:
        """Each row's share of the estimate. A row that is never tested has none."""
        tested = self._rows["row"].isin(self.result.predictions["row"])
        weight = np.where(tested, self._rows["weight"], 0.0)
        if self.result.info.per_group:
            weight /= np.bincount(self.units)[self.units]
        return np.asarray(weight / weight.sum())

    def effective_count(self, chosen: Array | slice = slice(None)) -> float:
        """How many rows or groups of equal weight would be as telling as the chosen rows."""
        shares = np.bincount(self.units[chosen], self.shares[chosen])
        return float(shares.sum() ** 2 / (shares**2).sum()) if shares.any() else 0.0

    @cached_property
    def stratified(self) -> bool:
        """A list of splits does not say so, but shows it."""
        outer, strata = self.result.outer, self.strata
        if outer.stratified or outer.scheme != "given" or not strata.any():
            return outer.stratified
        shares = np.bincount(strata) / len(strata)
        tests = [strata[split.test] for split in outer.splits]
        misses = (np.bincount(test, minlength=len(shares)) - shares * len(test) for test in tests)
        return max(map(len, tests)) > 1 and all(np.abs(miss).max() <= 1 for miss in misses)

    @cached_property
    def scored(self) -> tuple[Truth, Array] | None:
        """The truth and the responses of all repeats. None if they were not kept."""
        info, table, scoring = self.result.info, self.result.predictions, self._scoring
        if scoring is None or info.task == "survival":
            return None
        responses = stored_responses(self.result, scoring.metric.response)
        if responses is None:
            return None
        rows, n_rows = table["row"].to_numpy(), len(self.units)
        y, units = self._rows["y"].to_numpy()[rows], self.units[rows]
        outcome = Outcome(info.task, y, np.array(info.classes), self.strata[rows])
        votes = table["repeat"].to_numpy() * n_rows + units
        metadata = gather(None, groups=votes, sample_weight=self._rows["weight"].to_numpy()[rows])
        data = Dataset(np.empty((len(rows), 0)), outcome, metadata)
        every = np.arange(len(rows))
        return scoring.truth(data, every), scoring.voted(data, every, responses[None])

    @cached_property
    def class_effects(self) -> Floats | None:
        """How the metric moves with each class's share. None where that cannot be told.

        For a per-row loss it is the class's mean loss less the overall mean.
        """
        effects = np.zeros(self.strata.max() + 1)
        if Trait.IGNORES_SHARES in self.traits:
            return effects
        if self.metric is None or not self.metric.takes_weights or self.scored is None:
            return None
        truth, responses = self.scored
        shares = truth.class_weights() / truth.weight.sum()
        if self.metric.per_row:
            losses = self.metric.per_row(truth, responses)[0]
            slopes = np.bincount(truth.y, truth.weight * (losses - truth.mean(losses)), len(shares))
            slopes = slopes / truth.weight.sum()
        else:
            slopes = np.array([self._slope(truth, responses, c) for c in range(len(shares))])
        np.divide(slopes, shares, out=effects, where=shares > 0)
        return effects if np.isfinite(effects).all() else None

    def _slope(self, truth: Truth, responses: Array, label: int) -> float:
        assert self.metric is not None
        step = _STEP * truth.weight * (truth.y == label)
        more, less = (replace(truth, weight=truth.weight + sign * step) for sign in (1, -1))
        # It may warn of a class that is never predicted, or refuse weights as one-vs-one AUC does.
        with warnings.catch_warnings(action="ignore"), suppress(ValueError):
            change = self.metric.compute(more, responses) - self.metric.compute(less, responses)
            return float(change[0] / (2 * _STEP))
        return np.nan

    def between_classes(self, effects: Floats) -> float:
        """The variance that the class shares of a fresh sample of rows or groups would add."""
        return float((np.bincount(self.units, self.shares * effects[self.strata]) ** 2).sum())
