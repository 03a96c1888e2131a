"""What a check is given, with the work that checks share done once, and what it gives back."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import betainc, ndtr

from nestfold.analyses.checks.columns import Columns
from nestfold.analyses.checks.names import names_an_id
from nestfold.analyses.checks.strength import FEWEST_ROWS, MANY_LEVELS
from nestfold.arrays import Array, Floats, Positions
from nestfold.data import Outcome
from nestfold.data.matrix import column_positions
from nestfold.design import Design
from nestfold.results import Record

_SAMPLE = 1000  # rows: ample for the near-certain patterns that the checks are after
_MOST_CLASSES = 20
_NEARLY_ALL = 0.95
_EXPECTED_CLASHES = 15
_MOST_UNNAMED_IDS = 3  # more are ranks, not ids


@dataclass(frozen=True)
class Finding:
    status: Literal["passed", "note", "could not check"]
    message: str
    worrying: bool = False  # it bears on whether to trust the estimate


passed, noted = partial(Finding, "passed"), partial(Finding, "note")
unchecked = partial(Finding, "could not check")


class Evidence:
    def __init__(self, design: Design, record: Record) -> None:
        self._design, self.data, self.record = design, design.data, record
        self.labels = design.labels

    def on_events(self) -> "Evidence":
        """Of survival data, with whether the event occurred as the outcome."""
        events = self.data.outcome.values["event"]
        outcome = Outcome("binary", events, np.array([False, True]), self.data.outcome.strata)
        return Evidence(
            replace(self._design, data=replace(self.data, outcome=outcome)), self.record
        )

    @cached_property
    def used(self) -> Array:
        """For each column of X, whether any candidate is given it."""
        used = np.zeros(self.columns.width, dtype=bool)
        for own in (family.columns for family in self._design.procedure.families.values()):
            used[slice(None) if own is None else list(column_positions(self.data.X, own))] = True
        return used

    @cached_property
    def columns(self) -> Columns:
        return self.data.once(Columns, lambda: Columns.of(self.data))

    @cached_property
    def rows(self) -> Positions:
        """All rows, or a fixed sample of many."""
        count = self.data.n_rows
        if count <= _SAMPLE:
            return np.arange(count)
        return np.sort(np.random.default_rng(0).choice(count, _SAMPLE, replace=False))

    @cached_property
    def outcomes(self) -> Array:
        """Each row's outcome as one number. A censored time is negative."""
        y = self.data.outcome.coded
        return np.where(y["event"], y["time"], -1 - y["time"]) if y.dtype.names else y

    @cached_property
    def target(self) -> Floats:
        """The sampled rows' outcome as a number: the class's place, the value, or the time."""
        outcome = self.data.outcome
        values = outcome.values["time"] if outcome.type == "survival" else outcome.coded
        return values[self.rows].astype(np.float64)

    @cached_property
    def directions(self) -> Floats:
        """Centred orthonormal columns that span the outcome: one, or one less than the classes."""
        spanning = self.target[:, None]
        if self.data.outcome.type == "multiclass":
            spanning = spanning == np.unique(spanning)[1:_MOST_CLASSES]
        centred = spanning - spanning.mean(axis=0)
        single = centred.shape[1] == 1
        return centred / np.linalg.norm(centred) if single else np.linalg.qr(centred)[0]

    @cached_property
    def levels(self) -> dict[int, Positions]:
        """The sampled rows' codes in each column that could name things."""
        columns = self.columns
        text, whole = columns.likely_labels(columns.text), columns.whole
        block = columns.numbers(whole, self.rows).T if len(whole) else ()
        return {int(p): columns.codes(p, self.rows) for p in text} | {
            int(p): pd.factorize(values)[0] for p, values in zip(whole, block, strict=True)
        }

    @cached_property
    def ids(self) -> list[int]:
        """The columns that look as if they name single rows."""
        columns, count = self.columns, len(self.rows)
        if count < FEWEST_ROWS or columns.width == 1:
            return []
        distinct = [p for p, codes in self.levels.items() if codes.max() + 1 >= _NEARLY_ALL * count]
        numbered = [p for p in distinct if p not in columns.text]
        found = [p for p in distinct if p in columns.text and not columns.is_prose(p)]
        found += [p for p in numbered if names_an_id(columns.name(p))]
        rest = np.array([p for p in numbered if p not in found], dtype=np.intp)
        counting = rest[_count_rows(columns.numbers(rest, self.rows))].tolist() if len(rest) else []
        found += counting if len(counting) <= _MOST_UNNAMED_IDS else []
        return [p for p in found if self.has_distinct(p, _NEARLY_ALL)]

    def has_distinct(self, position: int, share: float) -> bool:
        """Whether a column has this many values per row. A sample alone would overstate them."""
        if self.levels[position].max() + 1 < share * len(self.rows):
            return False
        whole = len(self.rows) == self.data.n_rows
        return whole or bool(self.columns.codes(position).max() + 1 >= share * self.data.n_rows)

    def like_groups(self, codes: Positions) -> bool:
        """Whether there are many levels, and more than a mere copy of the classes would have."""
        return bool(codes.max() + 1 >= max(MANY_LEVELS, len(self.data.outcome.classes) + 1))

    def explained_by(self, codes: Positions) -> tuple[float, float]:
        """The outcome's adjusted share of variance between levels, and its chance under noise."""
        places = codes + 1
        sizes = np.bincount(places)
        levels, directions = np.count_nonzero(sizes), self.directions.T
        # Rows that share the commonest outcome agree at no cost, so few others prove little.
        rows = min(len(codes), 4 * self.informative)
        if not 1 < levels <= 0.6 * rows:
            return 0.0, 1.0
        between = sum(np.bincount(places, one) ** 2 for one in directions) / np.maximum(sizes, 1)
        left = max(0.0, 1 - float(between.sum()) / len(directions))
        chance = float(betainc((rows - levels) / 2, (levels - 1) / 2, min(left, 1.0)))
        return 1 - left * (len(codes) - 1) / (len(codes) - levels), chance

    def chance_of_agreement(self, codes: Positions) -> float:
        """How often rows with one code, if not -1, would agree this well in outcome by chance."""
        rows = np.flatnonzero(codes >= 0)
        rows = rows[np.argsort(codes[rows], kind="stable")]
        neighbours = np.flatnonzero(np.diff(codes[rows]) == 0)[:_SAMPLE]
        others = np.sort(self.outcomes[self.rows])[:: 1 + len(self.rows) // 200]
        first, second = self.outcomes[rows[neighbours]], self.outcomes[rows[neighbours + 1]]
        apart: np.ufunc = np.not_equal
        if not self.data.outcome.classifies:
            first, second, others = (others.searchsorted(one) for one in (first, second, others))
            apart = np.subtract
        unrelated = np.abs(apart.outer(first, others))
        lead = (unrelated.mean(axis=1) - np.abs(apart(first, second))).sum()
        return float(ndtr(-lead / np.sqrt(unrelated.var(axis=1).sum()))) if lead > 0 else 1.0

    @cached_property
    def informative(self) -> int:
        """How many sampled rows differ from the commonest outcome."""
        return int(len(self.rows) - np.unique(self.target, return_counts=True)[1].max())

    @cached_property
    def measured(self) -> Positions:
        """The numeric columns that are no ids."""
        numeric = self.columns.numeric
        return np.setdiff1d(numeric, self.ids, assume_unique=True) if self.ids else numeric

    def share_seen(self, codes: Positions, among: Positions | None = None) -> float:
        """The share of tested rows whose code, if not -1, is also among their training rows'."""
        asked = np.zeros(len(codes), dtype=bool)
        asked[slice(None) if among is None else among] = True
        places, seen, tested = codes + 1, 0, 0
        size, pool = places.max() + 1, None
        for split in self.record.outer.splits:
            if split.pool is not pool:  # leave-one-out splits share theirs
                pool, counts = split.pool, np.bincount(places[split.pool], minlength=size)
            own = places[split.test]
            trained = counts[own]
            if split.pool_holds_test:
                trained = trained - (np.bincount(own)[own] if len(own) > 1 else 1)
            seen += int(np.count_nonzero(trained * own * asked[split.test]))
            tested += int(asked[split.test].sum())
        return seen / max(tested, 1)


def _count_rows(whole: Floats) -> Array:
    """Which columns only ever rise, or are too tightly packed to be distinct by chance."""
    ordered = np.sort(whole, axis=0)
    steps = np.diff(ordered, axis=0)
    clashes = len(whole) ** 2 / (2 * (ordered[-1] - ordered[0]))
    packed = (clashes > _EXPECTED_CLASHES) | (steps == 1).all(axis=0)
    return np.asarray((steps > 0).all(axis=0) & (packed | (ordered == whole).all(axis=0)))
