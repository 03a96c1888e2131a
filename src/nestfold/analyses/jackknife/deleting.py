"""A figure on one set of held-out rows, and again without each of its rows or groups."""

import warnings
from dataclasses import dataclass

import numpy as np

from nestfold.analyses.jackknife.forms import Rate, Share, form_of, quick_value
from nestfold.arrays import Array, Floats, Positions
from nestfold.design import Metric, Trait
from nestfold.design.metrics import Truth, labels
from nestfold.design.metrics.horizon import FollowUp

_FEW_UNITS = 12  # up to which scoring again is quick, and a formula's approximation shows
_MANY_ROWS = 500


@dataclass(frozen=True)
class Sample:
    """Rows, or groups' votes, that are scored together. Each has some weight."""

    metric: Metric
    truth: Truth
    response: Array
    units: Positions  # each row's

    def value(self, kept: Array | None = None) -> float:
        """NaN where it is undefined."""
        truth, response = self.truth, self.response
        if kept is not None:
            truth, response = truth.take(np.flatnonzero(kept)), response[kept]
        if not len(truth.y) or self.metric.undefined(truth):
            return np.nan
        if len(truth.y) > _MANY_ROWS and (quick := quick_value(self.metric)):
            return quick(truth, response)
        try:
            value = float(self.metric.compute(truth, response[None])[0])
        except Exception:  # the user's function may take only the rows that it was written for
            return np.nan
        return value if np.isfinite(value) else np.nan

    def deletions(self, most: int) -> tuple[Positions, Floats, Array]:
        """The units, the figure without each, and the weight that goes with each.

        Without a formula, more than `most` units are dealt into that many blocks. A block is left
        out whole, and goes by its first unit.
        """
        units, member = np.unique(self.units, return_inverse=True)
        form = form_of(self.metric) if len(units) > _FEW_UNITS else None
        if form is None and len(units) > most:
            blocks = np.random.default_rng(0).permutation(len(units)) % most
            units, member = units[np.unique(blocks, return_index=True)[1]], blocks[member]
        values = np.full(len(units), np.nan)
        if form:
            values = np.array(form(self.truth, self.response, member), dtype=np.float64)
            values[self._sole_holders(member)] = np.nan  # where a formula would divide rounding
        for place in np.flatnonzero(~np.isfinite(values)):
            values[place] = self.value(member != place)
        return units, values, np.bincount(member, self.truth.weight)

    def _sole_holders(self, member: Positions) -> list[int]:
        """The units that alone hold a class, or alone have it predicted."""
        if self.metric.response == "risk":
            sides = (member[side] for side in self._cases_and_controls())
            return [int(own[0]) for own in sides if len(own) and own.min() == own.max()]
        kinds = [self.truth.y, *[self.response] * (self.metric.response == "prediction")]
        held = (member[kind == c] for c in range(len(self.truth.classes)) for kind in kinds)
        return [int(own[0]) for own in held if len(own) and own.min() == own.max()]

    def _cases_and_controls(self) -> list[Array]:
        follow_up = FollowUp.of(self.truth)
        return [follow_up.case, follow_up.control]

    def obstacle(self) -> str:
        """Why a figure that has a value can have no interval, if its `compute` knows of that."""
        check = getattr(self.metric.compute, "obstacle", None)
        return str(check(self.truth, self.response)) if check else ""

    def expected_events(self) -> float:
        """Of a rate, with the rows at weights that average one."""
        if not isinstance(rate := self.metric.compute, Rate):
            return 0.0
        return float(self.truth.mean(rate.columns(self.truth, self.response)[1])) * len(self.units)

    def losses(self) -> Floats:
        """Each row's, if it has one. Other metrics of a numeric outcome go by squared errors."""
        metric, y = self.metric, self.truth.y
        if metric.per_row:
            losses = metric.per_row(self.truth, self.response[None])[0]
            return np.asarray(losses if metric.direction == "lower" else [])
        numeric = y.dtype.kind == "f" and not hasattr(metric.compute, "without_each")
        return np.asarray(np.square(y - self.response) if numeric else [])

    def deciding(self) -> list[Array]:
        """Flags for each kind of row of which the figure needs enough, such as each class."""
        metric, truth, y = self.metric, self.truth, self.truth.y
        if metric.response == "risk" and not isinstance(metric.compute, Share):
            return self._cases_and_controls()[: 1 if isinstance(metric.compute, Rate) else 2]
        if isinstance(metric.compute, Rate | Share):
            return [metric.compute.columns(truth, self.response)[0] > 0.5]  # or pseudo-values
        if metric.compute is labels.precision:
            return [self.response == truth.positive]
        if metric.traits & (Trait.POSITIVES_ONLY | Trait.NEGATIVES_ONLY):
            return [(y == truth.positive) == (Trait.POSITIVES_ONLY in metric.traits)]
        if y.dtype.names:
            return [y["event"]]
        if metric.per_row or not len(truth.classes):
            return [np.ones(len(y), bool)]
        return [y == place for place in range(len(truth.classes))]


def quietly() -> warnings.catch_warnings:
    """Foreign metrics warn of what a few rows lack, and so does NumPy."""
    return warnings.catch_warnings(action="ignore")
