"""Checks on the design of an evaluation. They advise, and never change the procedure."""

from collections.abc import Callable

import numpy as np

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


def run_checks(evidence: Evidence) -> dict[str, Finding]:
    """Every check's finding, by its stable code."""
    findings = {}
    with np.errstate(all="ignore"):
        for code, check in _CHECKS.items():
            try:
                findings[code] = check(evidence)
            except Exception as error:  # X can hold anything, and advice must not cost a run
                findings[code] = unchecked(f"X is not in a form that this check reads: {error}.")
    return findings
