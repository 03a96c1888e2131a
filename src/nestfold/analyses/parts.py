"""Every metric and calibration figure of a run, on each of several parts of its rows."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from nestfold.analyses.calibration.figures import calibration_scores
from nestfold.analyses.jackknife import Jackknife, for_parts, jackknife, metrics_of
from nestfold.arrays import Array, Positions
from nestfold.design import Design, Metric, Scoring
from nestfold.engine import Refitted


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


def on_parts(
    design: Design,
    refitted: Sequence[Refitted],
    parts: Sequence[Array],
    units: Positions | None = None,
) -> Iterator[OnParts]:
    """`parts` flag the rows of each."""
    metrics = metrics_of(design, refitted)
    taken = {one.scoring.metric.name for one in metrics}
    figures = calibration_scores(design, refitted)
    for scores in (*metrics, *(one for one in figures if one.scoring.metric.name not in taken)):
        own = for_parts(scores, parts)
        yield OnParts(own.scoring, [jackknife(own, design.outer, part, units) for part in parts])


def sizes(design: Design, part: Array) -> dict[str, Any]:
    """Of its held-out rows that have weight. Events are of the positive class, or uncensored."""
    outcome, tested = design.data.outcome, np.zeros(len(part), bool)
    for split in design.outer.splits:
        tested[split.test] = True
    rows = np.flatnonzero(
        part & tested & (True if design.data.weight is None else design.data.weight > 0)
    )
    event = {"binary": design.procedure.scoring.positive, "survival": 1}.get(outcome.type)
    events = np.nan if event is None else int((np.asarray(outcome.strata)[rows] == event).sum())
    return {"n_rows": len(rows), "n_events": events}
