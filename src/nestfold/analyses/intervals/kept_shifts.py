"""The jackknife of a metric that a stored result could not score again, such as the user's own."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nestfold.analyses.base import Findings
from nestfold.analyses.jackknife import Jackknife, jackknife
from nestfold.analyses.jackknife.combining import Support, without_interval
from nestfold.analyses.parts import Judged
from nestfold.analyses.predictions import stored_responses
from nestfold.design import Design
from nestfold.engine import Refitted
from nestfold.results import Record, Schema

SHIFTS = Schema("jackknife", f"metric repeat unit shift {' '.join(Support._fields)} unavailable")


def findings(design: Design, refitted: Sequence[Refitted], record: Record) -> Findings:
    tables = []
    for scores in Judged.of(design, refitted).metrics if design.interval == "jackknife" else ():
        metric = scores.scoring.metric
        if not metric.standard or stored_responses(record, metric.response) is None:
            found = jackknife(scores, design.outer)
            shifts = found.shifts if found.shifts.size else np.full((1, 1), np.nan)
            repeats, units = np.indices(shifts.shape).reshape(2, -1)
            facts = *found.support, found.unavailable
            tables.append(SHIFTS.of(metric.name, repeats, units, shifts.ravel(), *facts))
    return {SHIFTS: pd.concat(tables, ignore_index=True)} if tables else {}, []


def kept_jackknife(result: Record) -> Jackknife | None:
    if SHIFTS.name not in result.table_names:
        return None
    table = result.table(SHIFTS.name)
    own = table[table["metric"] == result.info.metric.name]
    if own.empty:
        return None
    first, shifts = own.iloc[0], own["shift"].to_numpy().reshape(own["repeat"].max() + 1, -1)
    if first["unavailable"]:
        return without_interval(result.estimate, first["unavailable"])
    return Jackknife(result.estimate, shifts, Support(*first[list(Support._fields)]))
