"""What an evaluation is asked beyond its estimate, as either front end gathers it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from nestfold.analyses.base import Extra
from nestfold.analyses.catalogue import resolve_extras
from nestfold.analyses.comparators.fits import Comparators
from nestfold.analyses.instability.fits import Instability
from nestfold.analyses.intervals.description import AROUND_THE_ESTIMATE
from nestfold.analyses.subgroups.figures import Subgroups
from nestfold.analyses.subgroups.levels import checked_levels
from nestfold.analyses.thresholds.figures import RiskThresholds, checked_thresholds
from nestfold.data import matrix
from nestfold.design import Design
from nestfold.design.settings import ProcedureSettings
from nestfold.errors import NestfoldError, Option, check_choice
from nestfold.runs.comparators import with_comparators


@dataclass(frozen=True)
class Questions:
    extras: Any
    interval: str | None
    against: Mapping[str, Callable[[], ProcedureSettings]]
    by: Any
    risk_thresholds: Any

    def put_to(self, design: Design, X: Any, y: Any) -> tuple[Design, list[Extra]]:
        """Checks each. `X` and `y` are as they were given, with any index."""
        interval, scoring = self.interval or design.interval, design.procedure.scoring
        check_choice("interval for a run", interval, AROUND_THE_ESTIMATE)
        if interval == "jackknife" and scoring.metric.response == "model":
            raise NestfoldError(
                f"The scorer {scoring.metric.name!r} calls the model, and leaves the jackknife "
                "nothing to score again.",
                (
                    "Use a named metric or nestfold.metric(...), or leave out ",
                    Option("interval"),
                    ".",
                ),
            )
        extras = with_comparators(resolve_extras(self.extras), design, self.against)
        by = {} if self.by is None else self.by
        if levels := checked_levels(by, X, matrix.at_hand(y, "y")):
            extras.append(Subgroups(levels))
        if self.risk_thresholds is not None and (cuts := checked_thresholds(self.risk_thresholds)):
            extras = [
                replace(one, threshold=cuts[0])
                if isinstance(one, Instability) and one.threshold is None
                else one
                for one in (*extras, RiskThresholds(cuts))
            ]
        remarks = [note for one in extras if isinstance(one, Comparators) for note in one.remarks()]
        return replace(design, interval=interval, remarks=(*design.remarks, *remarks)), extras
