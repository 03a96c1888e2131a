"""The one list of analyses, and what an evaluation takes from it."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from importlib import import_module
from typing import Any

from pandas.api.types import is_list_like

from nestfold.analyses.base import Analysis, Extra, Findings
from nestfold.design import Design
from nestfold.engine import Refitted
from nestfold.errors import NestfoldError, check_choice, suggest
from nestfold.results import Record

# In the report's order.
_FOLDERS = """description folds performance intervals comparators permutation confounds subgroups
    centres groups calibration net_benefit thresholds final_model instability outer_models gap
    selection stability signatures importance learning_curve shortcuts checks"""
ANALYSES: tuple[Analysis, ...] = tuple(
    import_module(f"nestfold.analyses.{folder}.analysis").ANALYSIS for folder in _FOLDERS.split()
)
EXTRAS: dict[str, Any] = dict(
    sorted(
        (extra.asked_as or extra.name, extra) for analysis in ANALYSES for extra in analysis.extras
    )
)


def findings(design: Design, refitted: Sequence[Refitted], record: Record) -> Findings:
    """The tables and notes that the analyses add to the record of the core tables."""
    found = [analysis.findings(design, refitted, record) for analysis in ANALYSES]
    tables = {schema: table for own, _ in found for schema, table in own.items()}
    return tables, [note for _, notes in found for note in notes]


def resolve_extras(given: Any) -> list[Extra]:
    """From a name, a list of names, or a dict of options by name."""
    if not isinstance(given, Mapping):
        given = {name: {} for name in (given if is_list_like(given) else [given] * bool(given))}
    extras = []
    for name, options in given.items():
        check_choice("extra", name, EXTRAS)
        known = [one.name for one in fields(EXTRAS[name]) if "declared" not in one.metadata]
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
