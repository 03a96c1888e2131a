"""Held-out permutation importance: how much worse the estimate is with a column shuffled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.base import Extra, count_option
from nestfold.analyses.importance.shuffling import ImportanceTask
from nestfold.arrays import Array, Floats, Positions
from nestfold.data import Dataset
from nestfold.data.matrix import column_positions
from nestfold.design import Design, Split, short_digest, signed_gap
from nestfold.engine import OuterScores, Refitted, Runner, in_order
from nestfold.errors import NestfoldError
from nestfold.results import Schema, Tables

IMPORTANCE = Schema("importance", "feature importance lowest highest shuffled skipped")

_ROUNDING = 1e-12  # of the estimate
_SCORED_AT_ONCE = 200  # columns, which bounds the memory of pooled responses


@dataclass(frozen=True)
class Importance(Extra):
    name = "importance"
    title = "Shuffling columns"

    shuffles: int = count_option(5, least=1, most=100)
    columns: Any = None  # a list, or lists by name whose columns are shuffled together
    max_columns: int = count_option(100, least=1, most=100_000)  # in a refit, without `columns`

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.columns, Mapping) and self.columns:
            sets = {str(name): _as_list(own) for name, own in self.columns.items()}
            object.__setattr__(self, "columns", sets)
        elif self.columns is not None:
            object.__setattr__(self, "columns", _as_list(self.columns))

    def fits(self, design: Design) -> int:
        if design.procedure.pairwise or len(design.data.X.shape) != 2:
            raise NestfoldError(
                "Importance shuffles columns of features, and this X has none.",
                "Pass a table of features, not a kernel or a list, or leave out this extra.",
            )
        if design.outer.scheme == "forward" and any(
            len(np.unique(design.data.units[split.test])) < 2 for split in design.outer.splits
        ):
            raise NestfoldError(
                "Importance shuffles within a forward fold, but one holds a single row or group.",
                "Use fewer outer folds, or leave out this extra.",
            )
        self._blocks(design.data)
        return len(design.splits)

    def run(self, design: Design, runner: Runner, refitted: Sequence[Refitted]) -> Tables:
        blocks = self._blocks(design.data)
        tasks = [self._task(design, one, blocks) for one in refitted]
        found = [result.arrays for result in in_order(runner, tasks)]
        scores = OuterScores.of(design.data, design.procedure.scoring, refitted)
        names = design.data.feature_names if blocks is None else list(blocks)
        shuffled, skipped = (
            np.bincount(np.concatenate([one[kind] for one in found]), minlength=len(names))
            for kind in ("shuffled", "skipped")
        )
        listed = np.flatnonzero(shuffled) if blocks is None else np.arange(len(names))
        losses = np.zeros((len(listed), self.shuffles))
        for start in range(0, len(listed), _SCORED_AT_ONCE):
            part = slice(start, start + _SCORED_AT_ONCE)
            losses[part] = self._losses(scores, found, listed[part])
        features = [names[number] for number in listed]
        figures = losses.mean(axis=1), losses.min(axis=1), losses.max(axis=1)
        table = IMPORTANCE.of(features, *figures, shuffled[listed], skipped[listed])
        order = {"ascending": False, "kind": "stable", "ignore_index": True}
        return {IMPORTANCE: table.sort_values("importance", **order)}

    def _blocks(self, data: Dataset) -> dict[str, tuple[int, ...]] | None:
        if self.columns is None:
            return None
        if isinstance(self.columns, dict):
            return {name: column_positions(data.X, own) for name, own in self.columns.items()}
        return {data.feature_names[one]: (one,) for one in column_positions(data.X, self.columns)}

    def _task(
        self, design: Design, one: Refitted, blocks: dict[str, tuple[int, ...]] | None
    ) -> ImportanceTask:
        split, candidate = one.split, one.choice.candidate
        donors = np.array([draw_donors(design, split, number) for number in range(self.shuffles)])
        sets = None if blocks is None else list(blocks.values())
        digest = short_digest([donors.tolist(), sets, self.max_columns, candidate.key])
        key = f"{one.nested.name}-importance-{digest}"
        return ImportanceTask(key, 1, split, candidate, donors, sets, self.max_columns)

    def _losses(
        self, scores: OuterScores, found: Sequence[dict[str, Array]], blocks: Positions
    ) -> Floats:
        """For each block and shuffle, how much worse the estimate is, combined just as it was."""
        stacks = []
        for intact, one in zip(scores.responses, found, strict=True):
            stack = np.tile(intact, (1 + len(blocks) * self.shuffles, *[1] * intact.ndim))
            _, places, own = np.intersect1d(blocks, one["shuffled"], return_indices=True)
            if len(own):
                stack[1:].reshape(len(blocks), -1, *intact.shape)[places] = one["responses"][own]
            stacks.append(stack)
        data, scoring, splits = scores.data, scores.scoring, scores.splits
        by_split = np.empty((len(splits), 0))
        if not scoring.pools_responses:
            pairs = zip(splits, stacks, strict=True)
            by_split = np.array([scoring.score(data, s.test, stack, s) for s, stack in pairs])
        estimates = scoring.by_repeat(data, splits, by_split, stacks).mean(axis=0)
        losses = signed_gap(estimates[0], estimates[1:], scoring.metric.direction)
        losses[np.abs(losses) <= _ROUNDING * abs(estimates[0])] = 0
        return np.asarray(losses).reshape(len(blocks), -1)


def _as_list(columns: Any) -> list[Any]:
    if np.ndim(np.asarray(columns, dtype=object)) != 1 or not len(columns):
        raise NestfoldError(
            f"columns of the extra 'importance' holds {columns!r}, which is no list of columns.",
            'List one or more, or name sets to shuffle together: {"size": ["height", "weight"]}.',
        )
    return list(np.asarray(columns, dtype=object).tolist())


def draw_donors(design: Design, split: Split, shuffle: int) -> Positions:
    """For each held-out row, the row whose value it takes. A group takes one other group's values.

    The shuffle runs over all rows, since a small fold has too few values of its own. Forward folds
    keep to their own period, or drift would pass for importance.
    """
    forward = design.outer.scheme == "forward"
    pool = split.test if forward else np.arange(design.data.n_rows)
    units = design.data.units
    known, members, sizes = np.unique(units[pool], return_inverse=True, return_counts=True)
    rng = np.random.default_rng([design.spec.seed, split.repeat, shuffle])
    ring, giver = rng.permutation(len(known)), np.empty(len(known), np.intp)
    giver[ring] = np.roll(ring, 1)  # so that none keeps its own values
    givers = giver[np.searchsorted(known, units[split.test])]
    own = pd.Series(givers)
    turn = own.groupby(own).cumcount().to_numpy()
    starts = np.cumsum(sizes) - sizes
    # In their own order, rows sorted by outcome would hand on values that still predict it.
    by_unit = pool[np.lexsort((rng.random(len(pool)), members))]
    return np.asarray(by_unit[starts[givers] + turn % sizes[givers]])
