"""Columns that name things: single rows, or groups that the folds divide."""

import numpy as np
import pandas as pd

from nestfold.analyses.checks import stems
from nestfold.analyses.checks.evidence import Evidence, Finding, noted, passed, unchecked
from nestfold.analyses.checks.names import names_a_group
from nestfold.analyses.checks.strength import CHANCE, FEWEST_ROWS, MANY_LEVELS
from nestfold.arrays import Positions
from nestfold.data import STRATIFY
from nestfold.errors import listing

_NEARLY_ALL = 0.95
_NO_TREND = 0.8  # squared correlation of a column's numbers with the outcome
_DIFFERS = 0.01  # the chance below which the outcome differs between levels
_SHOWN = 3
_MOSTLY_DISTINCT = 0.6


def check_ids(evidence: Evidence) -> Finding:
    if evidence.data.n_rows < FEWEST_ROWS:
        return unchecked(f"With fewer than {FEWEST_ROWS} rows, an id looks like any other column.")
    names = [evidence.columns.name(place) for place in evidence.ids if evidence.used[place]]
    found = []
    if names:
        looks = "looks like an id" if len(names) == 1 else "look like ids"
        found.append(
            f"{listing(names, 4)} {looks}, with a different value in all or nearly all rows. An id "
            "can give away the order or source of rows, and tells nothing about new ones. Drop it."
        )
    if texts := _free_text(evidence):
        found.append(
            f"{listing(texts, 4)} {'looks' if len(texts) == 1 else 'look'} like names or free "
            "text, with fewer than two rows to a value. As categories, such values tell little "
            "about new rows."
        )
    if not found:
        return passed("No predictor looks like an id.")
    return noted(" ".join(found), worrying=bool(names))


def _free_text(evidence: Evidence) -> list[str]:
    columns = evidence.columns
    text = (p for p in evidence.levels if p in columns.text and p not in evidence.ids)
    used = [place for place in text if evidence.used[place] and columns.width > 1]
    return [columns.name(p) for p in used if evidence.has_distinct(p, _MOSTLY_DISTINCT)]


def check_groups(evidence: Evidence) -> Finding:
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
            worrying |= not _is_stratified_on(evidence, codes) and (
                codes.max() + 1 >= MANY_LEVELS or evidence.explained_by(sampled)[1] < _DIFFERS
            )
    # Someone who declared groups or time has already said what new data will be.
    worrying &= evidence.data.groups is None and evidence.data.time is None
    if not worrying and (by_stem := stems.check(evidence)):
        return by_stem
    if not found:
        return passed("No column looks like a group that the folds divide, nor does an id's stem.")
    looks = "looks like a group" if len(found) == 1 else "look like groups"
    return noted(
        f"{', '.join(found[:_SHOWN])} {looks}, with the same values on both sides of the folds. "
        "The estimate is then for new rows of known groups. To estimate it for new groups, which "
        "is often worse, declare the column as the group.",
        worrying=worrying,
    )


def _is_stratified_on(evidence: Evidence, codes: Positions) -> bool:
    """Whoever spreads a site over the folds has said that new rows come from known sites."""
    data = evidence.data
    return STRATIFY in data.metadata and np.array_equal(pd.factorize(data.stratifier)[0], codes)


def _fixes_outcome(evidence: Evidence, place: int, codes: Positions) -> bool:
    """Whether there are many levels, each with an outcome of its own, as patients have."""
    if not evidence.like_groups(codes):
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
