"""What an evaluation is asked beyond its estimate, as either front end gathers it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from nestfold.analyses.base import Extra
from nestfold.analyses.catalogue import resolve_extras
from nestfold.analyses.comparators.fits import Comparators
from nestfold.analyses.instability.fits import Instability
from nestfold.analyses.intervals.description import AROUND_THE_ESTIMATE
from nestfold.analyses.permutation.fits import Permutation
from nestfold.analyses.subgroups.figures import Subgroups
from nestfold.analyses.subgroups.levels import checked_levels
from nestfold.analyses.thresholds.figures import RiskThresholds, checked_thresholds
from nestfold.data import CONFOUNDS, matrix
from nestfold.design import Design, Note
from nestfold.design.settings import ProcedureSettings
from nestfold.errors import NestfoldError, Option, check_choice
from nestfold.runs.comparators import with_comparators
from nestfold.runs.confounds import (
    ALONE,
    confound_notes,
    confounds_model,
    controls,
    declines_test,
    on_confounds,
    with_test,
)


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
        extras, remarks = self._with_confounds(design)
        by = {} if self.by is None else self.by
        if levels := checked_levels(by, X, matrix.at_hand(y, "y")):
            extras.append(Subgroups(levels))
        if self.risk_thresholds is not None and (cuts := checked_thresholds(self.risk_thresholds)):
            extras = [*(_at_thresholds(one, cuts) for one in extras), RiskThresholds(cuts)]
        remarks += [
            note for one in extras if isinstance(one, Comparators) for note in one.remarks()
        ]
        return replace(design, interval=interval, remarks=(*design.remarks, *remarks)), extras

    def _with_confounds(self, design: Design) -> tuple[list[Extra], list[Note]]:
        """The extras and comparators, with those that confounds and corrections bring."""
        against = {name: (design, settings) for name, settings in self.against.items()}
        declared, remarks = CONFOUNDS in design.data.metadata, list[Note]()
        if declared and ALONE in against:
            raise NestfoldError(f"The confounds' comparator is named {ALONE!r}.", "Rename yours.")
        if declared:
            alone = on_confounds(design)
            against = {ALONE: (alone, partial(confounds_model, alone)), **against}
        if declared and declines_test(self.extras):
            extras = resolve_extras({k: v for k, v in self.extras.items() if k != Permutation.name})
        elif declared:
            extras, remarks = with_test(design, resolve_extras(self.extras))
        else:
            extras = resolve_extras(self.extras)
        remarks += confound_notes(design) if declared else ()
        return [*with_comparators(extras, against), *controls(design)], remarks


def _at_thresholds(extra: Extra, cuts: tuple[float, ...]) -> Extra:
    if isinstance(extra, Instability) and extra.threshold is None:
        return replace(extra, threshold=cuts[0])
    return replace(extra, thresholds=cuts) if isinstance(extra, Comparators) else extra
