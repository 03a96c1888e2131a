"""Predictions with all that it takes to score them, on all their rows or on parts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nestfold.analyses.calibration.figures import calibration_figures
from nestfold.analyses.jackknife import Jackknife, as_reported, for_parts, jackknife
from nestfold.arrays import Array, Positions
from nestfold.data import Dataset
from nestfold.design import Design, Folds, Metric, Scoring
from nestfold.engine import OuterScores, Refitted
from nestfold.engine.refit_task import response_key


class OnParts(NamedTuple):
    scoring: Scoring
    found: list[Jackknife]  # one for each part

    @property
    def metric(self) -> Metric:
        return self.scoring.metric

    @property
    def columns(self) -> dict[str, Any]:
        metric = self.metric
        return {"metric": metric.name, "label": metric.label, "aggregate": self.scoring.aggregate}


@dataclass(frozen=True, eq=False)
class Judged:
    """Those of a run's outer splits, or of one model on an external table."""

    data: Dataset
    outer: Folds
    scorings: Sequence[Scoring]  # the one that selected comes first
    responses: Sequence[Mapping[str, Array]]  # of each split, by name

    @classmethod
    def of(cls, design: Design, refitted: Sequence[Refitted]) -> "Judged":
        scorings = design.procedure.scoring, *design.procedure.also
        return cls(design.data, design.outer, scorings, [one.refit.arrays for one in refitted])

    def scores(self, scoring: Scoring) -> OuterScores:
        key = response_key(scoring.metric)
        return OuterScores(self.data, scoring, self.outer.splits, [r[key] for r in self.responses])

    def pooled(self, figure: Metric) -> OuterScores:
        main = self.scorings[0]
        return self.scores(Scoring(figure, "pooled", main.positive, main.per_group))

    @property
    def metrics(self) -> list[OuterScores]:
        return [as_reported(self.scores(one)) for one in self.scorings]

    @property
    def figures(self) -> list[OuterScores]:
        """The metrics, then calibration where every split has what it needs."""
        task, taken = self.data.outcome.type, {one.metric.name for one in self.scorings}
        return self.metrics + [
            self.pooled(figure)
            for name, figure in calibration_figures(task).items()
            if task != "multiclass" and name not in taken
            if all(figure.response in own for own in self.responses)
        ]

    def on_parts(self, parts: Sequence[Array], units: Positions | None = None) -> Iterator[OnParts]:
        """`parts` flag the rows of each."""
        for scores in self.figures:
            own = for_parts(scores, parts)
            yield OnParts(own.scoring, [jackknife(own, self.outer, part, units) for part in parts])

    def sizes(self, part: Array) -> dict[str, Any]:
        """Of its tested rows with weight. Events are the positive class, or by any horizon."""
        outcome, weight, tested = self.data.outcome, self.data.weight, np.zeros(len(part), bool)
        for split in self.outer.splits:
            tested[split.test] = True
        rows = np.flatnonzero(part & tested & (True if weight is None else weight > 0))
        event = {"binary": self.scorings[0].positive, "survival": 1}.get(outcome.type)
        events = np.nan if event is None else int((np.asarray(outcome.strata)[rows] == event).sum())
        if outcome.horizon is not None:
            events = int(
                (outcome.values["event"] & (outcome.values["time"] <= outcome.horizon))[rows].sum()
            )
        return {"n_rows": len(rows), "n_events": events}
