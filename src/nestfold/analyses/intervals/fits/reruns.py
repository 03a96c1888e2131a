"""Extras that run the whole procedure on further splits of the same data."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import pandas as pd

from nestfold.analyses.extra import Extra, refuse_time
from nestfold.design.fold_checks import check_folds
from nestfold.design.folds import Folds, Split
from nestfold.design.nesting import Design, NestedSplit, check_fit_count, count_fits, make_run
from nestfold.engine.job import Job
from nestfold.engine.nested import Refitted, run_all
from nestfold.engine.outer_scores import OuterScores
from nestfold.execution.coordinator import Coordinator

# Runs are drawn to be checked, counted and performed. Once is enough.
_DRAWN: WeakKeyDictionary[Design, dict[Extra, list[NestedSplit]]] = WeakKeyDictionary()


class Reruns(Extra):
    """A split that the evaluation itself has run is not run again."""

    @property
    @abstractmethod
    def n_runs(self) -> int: ...

    @abstractmethod
    def draw(self, design: Design) -> list[NestedSplit]:
        """Its runs, each from `checked_run`. Raises NestfoldError if the study allows none."""

    @abstractmethod
    def table(self, scores: OuterScores) -> pd.DataFrame:
        """What the result keeps, from the responses of the runs in the order drawn."""

    def fits(self, design: Design) -> int:
        return sum(count_fits(design.procedure, run) for run in self._new_runs(design).values())

    def run(
        self, design: Design, coordinator: Coordinator[Job], finished: Sequence[Refitted]
    ) -> dict[str, pd.DataFrame]:
        more = run_all(coordinator, list(self._new_runs(design).values()))
        done = {_digest(one.run.split): one for one in (*finished, *more)}
        runs = self._runs(design)
        ordered = [done[_digest(run.split)] for run in runs]
        responses = OuterScores.of(design.data, design.procedure.scoring, ordered).responses
        splits = [run.split for run in runs]
        scores = OuterScores(design.data, design.procedure.scoring, splits, responses)
        return {self.name: self.table(scores)}

    def checked_run(self, design: Design, split: Split) -> NestedSplit:
        folds, place = _alone(split), f"a split of the extra {self.name!r}"
        check_folds(design.data, design.procedure.scoring, folds, "outer", f" in {place}")
        return make_run(design.data, design.procedure, f"rerun-{_digest(split)}", split, place)

    def _runs(self, design: Design) -> list[NestedSplit]:
        drawn = _DRAWN.setdefault(design, {})
        if self not in drawn:
            refuse_time(design, f"The extra {self.name!r} splits rows at random")
            check_fit_count(self.n_runs * count_fits(design.procedure, design.runs[0]))
            drawn[self] = self.draw(design)
        return drawn[self]

    def _new_runs(self, design: Design) -> dict[str, NestedSplit]:
        known = {_digest(split) for split in design.outer.splits}
        wanted = {_digest(run.split): run for run in self._runs(design)}
        return {digest: run for digest, run in wanted.items() if digest not in known}


def _alone(split: Split) -> Folds:
    return Folds((replace(split, repeat=0, fold=0),), "given", "")


def _digest(split: Split) -> str:
    return _alone(split).digest
