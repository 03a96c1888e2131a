"""Extras that run the whole procedure on further splits of the same data."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import pandas as pd

from nestfold.api.extras.base import Extra
from nestfold.api.outer_scores import OuterScores
from nestfold.api.study import Study
from nestfold.design.fold_checks import check_folds
from nestfold.design.folds import Folds, Split
from nestfold.design.layout import Run, check_fit_count, count_fits, make_run
from nestfold.engine.nested import Finished, run_all
from nestfold.engine.session import Session
from nestfold.errors import NestfoldError

# Runs are drawn to be checked, counted and performed. Once is enough.
_DRAWN: WeakKeyDictionary[Study, dict[Extra, list[Run]]] = WeakKeyDictionary()


class Reruns(Extra):
    """A split that the evaluation itself has run is not run again."""

    @property
    @abstractmethod
    def n_runs(self) -> int: ...

    @abstractmethod
    def draw(self, study: Study) -> list[Run]:
        """Its runs, each from `checked_run`. Raises NestfoldError if the study allows none."""

    @abstractmethod
    def table(self, scores: OuterScores) -> pd.DataFrame:
        """What the result keeps, from the responses of the runs in the order drawn."""

    def fits(self, study: Study) -> int:
        return sum(count_fits(study.method, run) for run in self._new_runs(study).values())

    def run(
        self, study: Study, session: Session, finished: Sequence[Finished]
    ) -> dict[str, pd.DataFrame]:
        more = run_all(session, list(self._new_runs(study).values()))
        done = {_digest(one.run.split): one for one in (*finished, *more)}
        runs = self._runs(study)
        ordered = [done[_digest(run.split)] for run in runs]
        responses = OuterScores.of(study.data, study.method.scoring, ordered).responses
        splits = [run.split for run in runs]
        scores = OuterScores(study.data, study.method.scoring, splits, responses)
        return {self.name: self.table(scores)}

    def checked_run(self, study: Study, split: Split) -> Run:
        folds, place = _alone(split), f"a split of the extra {self.name!r}"
        check_folds(study.data, study.method.scoring, folds, "outer", f" in {place}")
        return make_run(study.data, study.method, f"rerun-{_digest(split)}", split, place)

    def _runs(self, study: Study) -> list[Run]:
        drawn = _DRAWN.setdefault(study, {})
        if self not in drawn:
            refuse_time(study, f"The extra {self.name!r} splits rows at random")
            check_fit_count(self.n_runs * count_fits(study.method, study.runs[0]))
            drawn[self] = self.draw(study)
        return drawn[self]

    def _new_runs(self, study: Study) -> dict[str, Run]:
        known = {_digest(split) for split in study.outer.splits}
        wanted = {_digest(run.split): run for run in self._runs(study)}
        return {digest: run for digest, run in wanted.items() if digest not in known}


def _alone(split: Split) -> Folds:
    return Folds((replace(split, repeat=0, fold=0),), "given", "")


def _digest(split: Split) -> str:
    return _alone(split).digest


def refuse_time(study: Study, doing: str) -> None:
    if study.outer.scheme == "forward" or study.data.time is not None:
        raise NestfoldError(
            f"{doing}, which is not valid for rows in time order.",
            "Leave it out, and report each period's score beside the baseline's.",
        )
