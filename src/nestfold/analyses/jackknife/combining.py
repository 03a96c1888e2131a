"""How a figure, with its folds and repeats combined, shifts when a row or group is left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from nestfold.analyses.jackknife.deleting import Sample, quietly
from nestfold.analyses.tails import are_heavy
from nestfold.arrays import Array, Floats, Positions
from nestfold.design import Direction, Folds, Trait
from nestfold.design.folds.split import by_repeat
from nestfold.engine import OuterScores

# Without a formula, a repeat scores about so many rows in all, in no fewer deletions than this.
_ROWS_SCORED, _FEWEST_BLOCKS = 5_000_000, 50
_SIZE_PER_SCARCE_ROW = 4
IN_TIME_ORDER = (
    "Scores at successive times depend on each other in a way that no method here allows for."
)


class Support(NamedTuple):
    """What a figure rests on. Units count as that many of equal weight would."""

    n_units: float = 0
    n_deciding: float = 0  # the units of the scarcest kind that it needs, such as a class
    largest_size: float = np.inf  # in coin flips: a ranking can look surer than its cases allow
    expected_events: float = 0  # of a rate, which so has an upper limit even without any
    share_tested: float = 1  # in one repeat, of the units that any repeat tests
    in_groups: bool = False
    heavy_tails: bool = False


@dataclass(frozen=True)
class Jackknife:
    """The fitted models stay as they are."""

    estimate: float
    shifts: Floats  # by repeat and unit; NaN for a unit that was not left out
    support: Support
    unavailable: str = ""
    fixed_model: bool = False  # the rows had no part in training any model that is judged

    def less(self, other: "Jackknife", direction: Direction) -> "Jackknife":
        """The difference from another on the same rows. It is positive where this one is better."""
        sign = 1 if direction == "higher" else -1
        lead = sign * (self.estimate - other.estimate)
        if reason := self.unavailable or other.unavailable:
            return replace(self, estimate=lead, unavailable=reason)
        return replace(self, estimate=lead, shifts=sign * (self.shifts - other.shifts))

    def within(self, strata: Positions) -> "Jackknife":
        """For a study that chose how many units of each stratum to take."""
        shifts = self.shifts.copy()
        with quietly():
            for stratum in np.unique(strata) if shifts.size else ():
                own = strata == stratum
                shifts[:, own] -= np.nanmean(shifts[:, own], axis=1, keepdims=True)
        return replace(self, shifts=shifts)


def without_interval(estimate: float, reason: str) -> Jackknife:
    return Jackknife(estimate, np.empty((0, 0)), Support(), reason)


def jackknife(
    scores: OuterScores, outer: Folds, chosen: Array | None = None, units: Positions | None = None
) -> Jackknife:
    """Of the `chosen` rows, or of all. Folds on which the figure is undefined do not count."""
    data, metric = scores.data, scores.scoring.metric
    if metric.response == "model":
        estimate = scores.combined() if chosen is None else np.nan
        reason = f"The scorer {metric.name!r} calls the model, and leaves nothing to score again."
        return without_interval(estimate, reason)
    units = data.units if units is None else units
    repeats = [list(_samples(scores, own, chosen, units)) for own in by_repeat(scores.splits)]
    if not all(np.isfinite(one.response).all() for own in repeats for one in own):
        return without_interval(np.nan, f"Some winners do not give what {metric.label} needs.")
    size, equal = int(units.max()) + 1, scores.scoring.aggregate == "mean"
    with quietly():
        scored = [[(one, v) for one in own if np.isfinite(v := one.value())] for own in repeats]
        found = [_of_repeat(own, size, equal) for own in scored if own]
    if not found or len(found) < sum(map(bool, repeats)):
        return without_interval(
            np.nan, _why_undefined([r for r, s in zip(repeats, scored, strict=True) if not s])
        )
    estimate = fmean(value for value, _ in found)
    repeats = [[one for one, _ in own] for own in scored if own]
    if reason := next(filter(None, (one.obstacle() for own in repeats for one in own)), ""):
        return without_interval(estimate, reason)
    if outer.scheme == "forward":
        return without_interval(estimate, IN_TIME_ORDER)
    shifts, in_groups = np.array([own for _, own in found]), size < data.n_rows
    if np.isinf(shifts).any():
        noun = "group" if in_groups else "row"
        return without_interval(estimate, f"It hangs on one {noun}, without which there is none.")
    tested = [np.unique(np.concatenate([one.units for one in own])) for own in repeats]
    share = fmean(map(len, tested)) / len(np.unique(np.concatenate(tested)))
    counts = np.mean([_counts(own) for own in repeats], axis=0).tolist()
    losses = np.concatenate([one.losses() for own in repeats for one in own])
    heavy = bool(losses.size) and are_heavy(losses, counts[0], of_classes=data.outcome.classifies)
    support = Support._make([*counts, share, in_groups, heavy])
    return Jackknife(estimate, shifts, support, fixed_model=outer.scheme == "external")


def _samples(
    scores: OuterScores, places: Sequence[int], chosen: Array | None, units: Positions
) -> Iterator[Sample]:
    """Each fold of a repeat, or their pool."""
    data, scoring = scores.data, scores.scoring
    parts = [(scores.splits[at].test, scores.responses[at], scores.splits[at]) for at in places]
    if pooled := scoring.aggregate == "pooled":
        tests, responses, splits = zip(*parts, strict=True)
        parts = [(np.concatenate(tests), np.concatenate(responses), splits[0])]
    for rows, response, whole in parts:
        own = np.ones(len(rows), bool) if chosen is None else chosen[rows]
        if not own.any():
            continue
        # A part of the rows may be censored otherwise than the training rows.
        split = whole if own.all() else replace(whole, by_chance=False)
        truth = scoring.truth(data, rows[own], None if pooled else split)
        voted = response[own]
        if np.isfinite(voted).all():
            voted = scoring.voted(data, rows[own], voted[None])[0]
        if not (counted := truth.weight > 0).all():
            truth, voted = truth.take(np.flatnonzero(counted)), voted[counted]
        if counted.any():
            yield Sample(scoring.metric, truth, voted, units[truth.rows])


def _of_repeat(
    scored: Sequence[tuple[Sample, float]], size: int, equal: bool
) -> tuple[float, Floats]:
    """The figure and its shifts. An infinite shift marks a unit without which there is none."""
    most = max(_FEWEST_BLOCKS, _ROWS_SCORED // sum(len(one.units) for one, _ in scored))
    weights = [1.0 if equal else float(one.truth.weight.sum()) for one, _ in scored]
    figure = float(np.average([value for _, value in scored], weights=weights))
    change, left, deleted = np.zeros(size), np.full(size, sum(weights)), np.zeros(size, bool)
    for (sample, value), weight in zip(scored, weights, strict=True):
        units, values, gone = sample.deletions(most)
        rest = np.where(np.isfinite(values), 1.0 if equal else weight - gone, 0.0)
        change[units] += rest * np.nan_to_num(values - figure) - weight * (value - figure)
        left[units] += rest - weight
        deleted[units] = True
    return figure, np.where(deleted, np.where(left > 0, change / left, np.inf), np.nan)


def _counts(samples: Sequence[Sample]) -> list[float]:
    units = np.concatenate([one.units for one in samples])
    weight = np.concatenate([one.truth.weight for one in samples])
    kinds = [np.concatenate(own) for own in zip(*(one.deciding() for one in samples), strict=True)]
    present = [kind for kind in kinds if kind.any()] or kinds
    rows = min(_effective(weight * kind) for kind in present) * max(1, len(kinds) - 1)
    return [
        _effective(np.bincount(units, weight)),
        min(_effective(np.bincount(units, weight * kind)) for kind in present),
        _SIZE_PER_SCARCE_ROW * rows if Trait.RANKS in samples[0].metric.traits else np.inf,
        sum(one.expected_events() for one in samples),
    ]


def _effective(weights: Array) -> float:
    return float(weights.sum() ** 2 / (weights**2).sum()) if weights.any() else 0.0


def _why_undefined(repeats: Sequence[Sequence[Sample]]) -> str:
    samples = next((own for own in repeats if own), ())
    if not samples:
        return "None of its rows is held out with any weight."
    with quietly():
        reason = samples[0].metric.undefined(samples[0].truth) or "gives no finite figure"
    return f"It {reason}." if len(samples) == 1 else f"No fold can be scored. The first {reason}."
