"""A column that seems to hold groups, which the folds divide."""

import numpy as np

from nestfold.analyses.checks.evidence import FEWEST_ROWS, MANY_LEVELS, Evidence
from nestfold.analyses.checks.finding import CHANCE, Finding, noted, passed, unchecked
from nestfold.analyses.checks.names import names_a_group
from nestfold.arrays import Positions

_NEARLY_ALL = 0.95
_NO_TREND = 0.8  # squared correlation of a column's numbers with the outcome
_DIFFERS = 0.01  # the chance below which the outcome differs between levels
_SHOWN = 3


def check(evidence: Evidence) -> Finding:
    if evidence.data.n_rows < FEWEST_ROWS:
        return unchecked(f"With fewer than {FEWEST_ROWS} rows, groups cannot be recognised.")
    found, worrying = [], False
    for place, sampled in evidence.levels.items():
        if place in evidence.ids or sampled.max() < 1:
            continue
        name = evidence.columns.name(place)
        if not (names_a_group(name) or _fixes_outcome(evidence, place, sampled)):
            continue
        codes = evidence.columns.codes(place)
        if evidence.share_seen(codes) > 0:
            found.append(f"{name!r} ({codes.max() + 1:,} values)")
            worrying |= (
                codes.max() + 1 >= MANY_LEVELS or evidence.explained_by(sampled)[1] < _DIFFERS
            )
    if not found:
        return passed("No column looks like a group that the folds divide.")
    # Someone who declared groups or time has already said what new data will be.
    undeclared = evidence.data.groups is None and evidence.data.time is None
    looks = "looks like a group" if len(found) == 1 else "look like groups"
    return noted(
        f"{', '.join(found[:_SHOWN])} {looks}, with the same values on both sides of the folds. "
        "The estimate is then for new rows of known groups. To estimate it for new groups, which "
        "is often worse, declare the column as the group.",
        worrying=worrying and undeclared,
    )


def _fixes_outcome(evidence: Evidence, place: int, codes: Positions) -> bool:
    """Whether there are many levels, each with an outcome of its own, as patients have."""
    if codes.max() + 1 < MANY_LEVELS:
        return False
    share, chance = evidence.explained_by(codes)
    if not (share >= _NEARLY_ALL and chance * len(evidence.levels) < CHANCE):
        return False
    if place in evidence.columns.text:
        return True
    values = evidence.columns.numbers(np.array([place]), evidence.rows)[:, 0]
    by_value = evidence.target[np.argsort(values, kind="stable")]
    if evidence.data.outcome.classifies:  # a measurement would sort the classes into few runs
        return bool(np.count_nonzero(np.diff(by_value)) > 2 * len(evidence.data.outcome.classes))
    return bool(np.corrcoef(np.arange(len(by_value)), by_value)[0, 1] ** 2 < _NO_TREND)
