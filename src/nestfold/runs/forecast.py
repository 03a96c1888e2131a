"""How long a design takes, and the one change that would shorten it most."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import joblib
import pandas as pd

from nestfold.analyses.base import Extra
from nestfold.design import Design, NestedSplit
from nestfold.design.folds.shared import SHARED
from nestfold.design.whole import with_shared_folds
from nestfold.engine.costs import Costs
from nestfold.engine.step_costs import is_guessed
from nestfold.errors import NestfoldError
from nestfold.execution import count_workers
from nestfold.results import SpeedUp
from nestfold.runs.planning import planned_shortcuts
from nestfold.runs.resources import Resources
from nestfold.shortcuts import SHORTCUTS
from nestfold.store.task_result import ShortcutUse

SLOW = 10.0  # seconds, from which a change is worth naming
_WORTHWHILE = 1.5  # times faster
_FIXED, _STARTING_WORKERS = 0.05, 2.0  # seconds


@dataclass(frozen=True)
class Forecast:
    design: Design
    extras: Sequence[Extra]
    has_final_model: bool
    n_workers: int | None  # unknown on a cluster
    uses: Counter[ShortcutUse]
    waived: ShortcutUse | None = None

    @classmethod
    def of(
        cls, design: Design, extras: Sequence[Extra], resources: Resources, uses: pd.DataFrame
    ) -> "Forecast":
        """`uses` is the table of shortcuts, from a plan or from a run."""
        n_jobs = design.settings.n_jobs if resources.n_jobs is None else resources.n_jobs
        n_workers = None if resources.scheduler is not None else count_workers(n_jobs)
        return cls(design, extras, bool(resources.folder), n_workers, _counted(uses))

    def with_unreached(self) -> "Forecast":
        """A run's table lacks the candidates whose settings kept them from a shortcut."""
        planned = _counted(planned_shortcuts(self.design))
        unreached = Counter({use: count for use, count in planned.items() if not use.guarantee})
        return replace(self, uses=self.uses + unreached)

    @cached_property
    def seconds(self) -> float:
        """On one core."""
        design = self.design
        costs = Costs(design.procedure, design.data.n_features, self._declined, self.waived)
        each = _selection(costs, design.splits[0])
        further = sum(extra.evaluations(design) for extra in self.extras)
        total = (_FIXED + each * len(design.splits)) * (1 + further)
        for other in (own for extra in self.extras for own in extra.designs.values()):
            total += Forecast(other, (), False, 1, _counted(planned_shortcuts(other))).seconds
        return total + (_selection(costs, design.all_rows) if self.has_final_model else 0)

    @property
    def wait(self) -> float:
        """With its workers."""
        return min(self.seconds, _STARTING_WORKERS + self.seconds / (self.n_workers or 1))

    @property
    def is_guessed(self) -> bool:
        steps = {step for one in self.design.procedure.examples for step in one.steps}
        return any(map(is_guessed, steps))

    @property
    def _declined(self) -> dict[ShortcutUse, float]:
        """A use without a guarantee never reached its shortcut: the schedule already shows that."""
        reached = {use: count for use, count in self.uses.items() if use.guarantee}
        totals = Counter[str]()
        for use, count in reached.items():
            totals[use.shortcut] += count
        return {use: count / totals[use.shortcut] for use, count in reached.items() if use.declined}


def _counted(uses: pd.DataFrame) -> Counter[ShortcutUse]:
    return Counter({ShortcutUse(*row[:3]): row[3] for row in uses.itertuples(index=False)})


def _selection(costs: Costs, split: NestedSplit) -> float:
    inner, refit = split.outline, costs.of_refit(split.outer.n_train)
    if not inner.n_splits:
        return refit
    n_rows = int(inner.n_train) if inner.n_train > 0 else split.outer.n_train  # NaN if not drawn
    n_splits = inner.n_splits / (2 if split.shares and split.outer.n_test else 1)
    return refit + costs.of_splits(n_splits, n_rows, split.outer.n_train - n_rows == 1)


def best_change(now: Forecast) -> SpeedUp | None:
    """Of changes that gain alike, the earlier is the easier to make."""
    best, to_beat = None, _WORTHWHILE
    for change in _changes(now):
        if change.times >= to_beat:
            best, to_beat = change, change.times * 1.1
    return best


def _changes(now: Forecast) -> Iterator[SpeedUp]:
    design, level = now.design, now.design.procedure.shortcuts
    if now.n_workers and (n_cores := joblib.cpu_count()) > now.n_workers:
        n_busy = min(n_cores, len(design.splits) * max(1, design.splits[0].outline.n_splits))
        # Workers neither start at once nor end together.
        yield SpeedUp(0.9 * n_busy / now.n_workers, "n_jobs", -1)
    for wider in {"off": ("exact", "all"), "exact": ("all",), "all": ()}[level]:
        other = replace(design, procedure=replace(design.procedure, shortcuts=wider))  # type: ignore[arg-type]
        found = Counter({use: n for use, n in now.uses.items() if use.guarantee})
        foreseen = _counted(planned_shortcuts(other))
        tried = {use.shortcut for use in found}
        uses = found + Counter({u: n for u, n in foreseen.items() if u.shortcut not in tried})
        yield SpeedUp(
            now.seconds / replace(now, design=other, uses=uses).seconds, "shortcuts", wider
        )
    if design.settings.origin == "procedure" and not design.procedure.shares_folds:
        with suppress(NestfoldError):
            then = replace(now, design=with_shared_folds(design))
            yield SpeedUp(now.seconds / then.seconds, "inner", SHARED)
    allowed = {one.name for one in SHORTCUTS if level in ("all", one.guarantee)}
    for use in now.uses:
        if use.declined and use.shortcut in allowed:
            times = now.seconds / replace(now, waived=use).seconds
            yield SpeedUp(times, shortcut=use.shortcut, declined=use.declined)
