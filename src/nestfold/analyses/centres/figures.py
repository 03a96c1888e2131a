"""Each centre's figures, from models that never saw it, and what they have in common."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.base import Extra, Findings, refuse_time
from nestfold.analyses.centres.pooling import FEWEST_CENTRES, Pooled, on_scale, pooled, scale_of
from nestfold.analyses.jackknife import figure_of
from nestfold.analyses.parts import Judged, OnParts
from nestfold.design import Design
from nestfold.design.folds.chance import are_centres
from nestfold.engine import Refitted, Runner
from nestfold.errors import InPython, NestfoldError, Option, listing
from nestfold.results import Record, Schema, Tables

CENTRES = Schema(
    "centres", "centre metric n_rows n_events estimate low high label warning unavailable"
)
POOLED = Schema(
    "centres_pooled",
    f"metric n_centres {' '.join(Pooled._fields)} scale label left_out warning unavailable",
)
MOST_CENTRES = 100
_HIDDEN = "Chance could hide how these centres differ, so that range may be too narrow."


@dataclass(frozen=True)
class Centres(Extra):
    """It runs unasked where each outer split leaves out one of a few large groups."""

    name = "centres"
    title = "Centres"

    def fits(self, design: Design) -> int:
        refuse_time(design, "The extra 'centres' takes a centre's rows as independent")
        if obstacle := _obstacle(design):
            raise obstacle
        return 0

    def run(self, design: Design, runner: Runner, refitted: Sequence[Refitted]) -> Tables:
        return _tables(design, refitted)


def findings(design: Design, refitted: Sequence[Refitted], record: Record) -> Findings:
    data = design.data
    one_by_one = all(not np.ptp(data.units[split.test]) for split in design.outer.splits)
    asked = CENTRES.name in record.table_names
    if asked or not one_by_one or data.time is not None or _obstacle(design):
        return {}, []
    return _tables(design, refitted) if are_centres(data) else {}, []


def _obstacle(design: Design) -> NestfoldError | None:
    count, scoring = design.data.n_groups, design.procedure.scoring
    if count is None:
        give = InPython("Pass", "Name"), " each row's centre as ", Option("groups"), "."
        return NestfoldError("The extra 'centres' needs folds that leave out whole centres.", give)
    if not FEWEST_CENTRES <= count <= MOST_CENTRES:
        return NestfoldError(
            f"The extra 'centres' takes {FEWEST_CENTRES} to {MOST_CENTRES} groups, not {count:,}.",
            ("Leave it out. ", Option("by"), " gives results for a few subgroups."),
        )
    if scoring.per_group or scoring.metric.response == "model":
        cause = "each has one vote" if scoring.per_group else "the scorer calls the model"
        return NestfoldError(
            f"The extra 'centres' scores the rows of each group afterwards, but {cause}.",
            "Score rows by a named metric, or leave it out.",
        )
    return None


def _tables(design: Design, refitted: Sequence[Refitted]) -> Tables:
    data, judged = design.data, Judged.of(design, refitted)
    names = np.unique(np.asarray(data.groups)).tolist()
    parts = [data.units == place for place in range(len(names))]
    figures = list(judged.on_parts(parts, units=np.arange(data.n_rows)))
    facts = [{"centre": name} | judged.sizes(part) for name, part in zip(names, parts, strict=True)]
    rows = [
        own
        | one.columns
        | figure_of(replace(one.found[place], fixed_model=True), one.metric)._asdict()
        for place, own in enumerate(facts)
        for one in figures
    ]
    summaries = [_pooled_row(one, names) for one in figures]
    return {
        CENTRES: pd.DataFrame(rows, columns=CENTRES.columns.split()),
        POOLED: pd.DataFrame(summaries, columns=POOLED.columns.split()),
    }


def _pooled_row(figures: OnParts, names: Sequence[Any]) -> dict[str, Any]:
    scaled = [on_scale(found, figures.metric) for found in figures.found]
    usable = [one for one in scaled if one]
    absent = [name for name, one in zip(names, scaled, strict=True) if not one]
    row = figures.columns | {"n_centres": len(usable), "scale": scale_of(figures.metric)}
    row |= {"left_out": listing(absent, MOST_CENTRES), "warning": "", "unavailable": ""}
    if len(usable) < FEWEST_CENTRES:
        return row | {"unavailable": f"Fewer than {FEWEST_CENTRES} centres have an interval."}
    found = pooled(usable, figures.metric)
    if found.tau2 < np.median([variance for _, variance in usable]):
        row["warning"] = _HIDDEN
    return row | found._asdict()
