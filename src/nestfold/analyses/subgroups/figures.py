"""Each metric within each subgroup, from the predictions already made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from nestfold.analyses.base import Extra
from nestfold.analyses.jackknife import figure_of
from nestfold.analyses.parts import Judged
from nestfold.analyses.subgroups.levels import Levels, check_votes
from nestfold.design import Design, short_digest
from nestfold.engine import Refitted, Runner
from nestfold.errors import NestfoldError, Option
from nestfold.results import Schema, Tables

SUBGROUPS = Schema(
    "subgroups",
    "by level metric n_rows estimate low high n_events label aggregate warning unavailable",
)


@dataclass(frozen=True)
class Subgroups(Extra):
    name = "subgroups"
    title = "Subgroups"

    by: tuple[Levels, ...]

    @property
    def options(self) -> dict[str, Any]:
        return {
            "by": [[one.name, short_digest([one.labels, one.codes.tolist()])] for one in self.by]
        }

    def fits(self, design: Design) -> int:
        if (metric := design.procedure.scoring.metric).response == "model":
            raise NestfoldError(
                f"The scorer {metric.name!r} calls the model, and cannot score subgroups.",
                ("Use a named metric or nestfold.metric(...), or leave out ", Option("by"), "."),
            )
        for levels in self.by if design.procedure.scoring.per_group else ():
            check_votes(levels, design.data)
        return 0

    def run(self, design: Design, runner: Runner, refitted: Sequence[Refitted]) -> Tables:
        return {SUBGROUPS: subgroups_table(Judged.of(design, refitted), self.by)}


def subgroups_table(judged: Judged, columns: Sequence[Levels]) -> pd.DataFrame:
    rows, levels = [], []
    for by in columns:
        parts = [by.codes == place for place in range(len(by.labels))]
        figures = list(judged.on_parts(parts))
        for place, label in enumerate(by.labels):
            facts = {"by": by.name} | judged.sizes(parts[place])
            for one in figures:
                rows.append(facts | one.columns | figure_of(one.found[place], one.metric)._asdict())
                levels.append(label)
    table = pd.DataFrame(rows).assign(level=pd.Series(levels, dtype=object))
    return table[SUBGROUPS.columns.split()]
