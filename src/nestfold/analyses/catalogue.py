"""The one list of analyses, and what an evaluation takes from it."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from nestfold.analyses.base import Analysis, Findings
from nestfold.analyses.calibration.analysis import ANALYSIS as CALIBRATION
from nestfold.analyses.checks.analysis import ANALYSIS as CHECKS
from nestfold.analyses.extra import Extra
from nestfold.analyses.final_model.analysis import ANALYSIS as FINAL_MODEL
from nestfold.analyses.folds.analysis import ANALYSIS as FOLDS
from nestfold.analyses.gap.analysis import ANALYSIS as GAP
from nestfold.analyses.groups.analysis import ANALYSIS as GROUPS
from nestfold.analyses.importance.analysis import ANALYSIS as IMPORTANCE
from nestfold.analyses.intervals.analysis import ANALYSIS as INTERVALS
from nestfold.analyses.performance.analysis import ANALYSIS as PERFORMANCE
from nestfold.analyses.permutation.analysis import ANALYSIS as PERMUTATION
from nestfold.analyses.selection.analysis import ANALYSIS as SELECTION
from nestfold.analyses.shortcuts.analysis import ANALYSIS as SHORTCUTS
from nestfold.analyses.stability.analysis import ANALYSIS as STABILITY
from nestfold.design.whole import Design
from nestfold.engine.loop import Refitted
from nestfold.errors import NestfoldError, suggest
from nestfold.results.record import Record

__all__ = ["EXTRAS", "Extra", "analyses_of", "findings", "resolve_extras"]

# In the report's order.
ANALYSES = (
    FOLDS,
    PERFORMANCE,
    GROUPS,
    INTERVALS,
    PERMUTATION,
    GAP,
    SELECTION,
    STABILITY,
    IMPORTANCE,
    CALIBRATION,
    FINAL_MODEL,
    SHORTCUTS,
    CHECKS,
)
EXTRAS: dict[str, Any] = dict(
    sorted((extra.name, extra) for analysis in ANALYSES for extra in analysis.extras)
)


def findings(design: Design, refitted: Sequence[Refitted], record: Record) -> Findings:
    """The tables and notes that the analyses add to the record of the core tables."""
    found = [analysis.findings(design, refitted, record) for analysis in ANALYSES]
    tables = {schema: table for own, _ in found for schema, table in own.items()}
    return tables, [note for _, notes in found for note in notes]


def resolve_extras(given: Any) -> list[Extra]:
    """From a name, a list of names, or a dict of options by name."""
    if not isinstance(given, Mapping):
        given = {name: {} for name in ([given] if isinstance(given, str) else given or ())}
    extras = []
    for name, options in given.items():
        if name not in EXTRAS:
            raise NestfoldError(f"Unknown extra {name!r}.", suggest(name, EXTRAS))
        known = [field.name for field in fields(EXTRAS[name])]
        if not isinstance(options, Mapping):
            raise NestfoldError(
                f"The options of the extra {name!r} are {options!r}.", "Give a dict, empty or not."
            )
        for option in options:
            if option not in known:
                remedy = suggest(option, known) if known else "It has none."
                raise NestfoldError(f"Unknown option {option!r} of the extra {name!r}.", remedy)
        extras.append(EXTRAS[name](**options))
    return extras


def analyses_of(result: Record) -> list[Analysis]:
    return [one for one in ANALYSES if not one.needs or one.needs.name in result.table_names]
