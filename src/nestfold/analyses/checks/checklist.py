"""Runs every check, and gives the table and the notes of what they found."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from nestfold.analyses.analysis import Findings
from nestfold.analyses.checks import (
    determined,
    duplicates,
    fold_sizes,
    grid_edge,
    hidden_groups,
    identifiers,
)
from nestfold.analyses.checks.evidence import Evidence
from nestfold.analyses.checks.finding import Finding, unchecked
from nestfold.arrays import Array
from nestfold.data.matrix import column_positions
from nestfold.design.nesting import Design
from nestfold.design.notes import Note
from nestfold.engine.nested import Refitted
from nestfold.results.record import Record
from nestfold.results.schema import Schema

CHECKS = Schema("checks", "code status message")


def _earlier_steps(evidence: Evidence) -> Finding:
    return unchecked(
        "What was done to the table beforehand cannot be seen. If predictors were chosen, values "
        "filled in or rows resampled with the help of all rows, the estimate is optimistic, and no "
        "fold design undoes that. Make such steps part of the procedure."
    )


_CHECKS: dict[str, Callable[[Evidence], Finding]] = {
    "duplicate-rows": duplicates.check,
    "id-column": identifiers.check,
    "undeclared-group": hidden_groups.check,
    "target-determined": determined.check,
    "fold-sizes": fold_sizes.check,
    "grid-edge": grid_edge.check,
    "earlier-steps": _earlier_steps,
}


def findings(design: Design, refitted: Sequence[Refitted], record: Record) -> Findings:
    found = _run_checks(Evidence(design.data, record, _used_columns(design)))
    rows = [(code, one.status, one.message) for code, one in found.items()]
    notes = [
        Note(code, one.message, "warning" if one.worrying else "note")
        for code, one in found.items()
        if one.status == "note"
    ]
    return {CHECKS: pd.DataFrame(rows, columns=CHECKS.columns.split())}, notes


def _run_checks(evidence: Evidence) -> dict[str, Finding]:
    """Every check's finding, by its stable code."""
    findings = {}
    with np.errstate(all="ignore"):
        for code, check in _CHECKS.items():
            try:
                findings[code] = check(evidence)
            except Exception as error:  # X can hold anything, and advice must not cost a run
                findings[code] = unchecked(f"X is not in a form that this check reads: {error}.")
    return findings


def _used_columns(design: Design) -> Array:
    X = design.data.X
    sets = [family.columns for family in design.procedure.families.values()]
    used = np.full(int(np.prod(X.shape[1:])), any(columns is None for columns in sets))
    for columns in sets:
        if columns is not None:
            used[list(column_positions(X, columns))] = True
    return used
