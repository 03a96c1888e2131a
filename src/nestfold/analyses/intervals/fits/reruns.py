"""Extras that run the whole procedure on further splits of the same data."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar
from weakref import WeakKeyDictionary

import pandas as pd

from nestfold.analyses.base import Extra, refuse_time
from nestfold.design import Design, Folds, NestedSplit, Split, check_fit_count, count_fits
from nestfold.design.fold_checks import check_folds
from nestfold.design.nesting import nest
from nestfold.engine import OuterScores, Refitted, Runner, cross_validate
from nestfold.results import Schema, Tables

# Splits are drawn to be checked, counted and performed. Once is enough.
_DRAWN: WeakKeyDictionary[Design, dict[Extra, list[NestedSplit]]] = WeakKeyDictionary()


class Reruns(Extra):
    """A split that the evaluation itself has run is not run again."""

    schema: ClassVar[Schema]

    @property
    @abstractmethod
    def n_splits(self) -> int: ...

    @abstractmethod
    def draw(self, design: Design) -> list[NestedSplit]:
        """Its splits, each from `checked_split`. Raises NestfoldError if the design allows none."""

    @abstractmethod
    def table(self, scores: OuterScores) -> pd.DataFrame:
        """What the result keeps, from the responses of the splits in the order drawn."""

    def fits(self, design: Design) -> int:
        return count_fits(design.procedure, self._new_splits(design).values())

    def run(self, design: Design, runner: Runner, refitted: Sequence[Refitted]) -> Tables:
        more = cross_validate(runner, list(self._new_splits(design).values()))
        done = {_digest(one.split): one for one in (*refitted, *more)}
        nested = self._splits(design)
        ordered = [done[_digest(one.outer)] for one in nested]
        responses = OuterScores.of(design.data, design.procedure.scoring, ordered).responses
        splits = [one.outer for one in nested]
        scores = OuterScores(design.data, design.procedure.scoring, splits, responses)
        return {self.schema: self.table(scores)}

    def checked_split(self, design: Design, split: Split) -> NestedSplit:
        folds, place = _alone(split), f"a split of the extra {self.name!r}"
        check_folds(design.data, design.procedure.scoring, folds, "outer", f" in {place}")
        return nest(design.data, design.procedure, f"rerun-{_digest(split)}", split, place)

    def _splits(self, design: Design) -> list[NestedSplit]:
        drawn = _DRAWN.setdefault(design, {})
        if self not in drawn:
            refuse_time(design, f"The extra {self.name!r} splits rows at random")
            check_fit_count(self.n_splits * count_fits(design.procedure, design.splits[:1]))
            drawn[self] = self.draw(design)
        return drawn[self]

    def _new_splits(self, design: Design) -> dict[str, NestedSplit]:
        known = {_digest(split) for split in design.outer.splits}
        wanted = {_digest(one.outer): one for one in self._splits(design)}
        return {digest: one for digest, one in wanted.items() if digest not in known}


def _alone(split: Split) -> Folds:
    return Folds((replace(split, repeat=0, fold=0),), "given", "")


def _digest(split: Split) -> str:
    return _alone(split).digest
