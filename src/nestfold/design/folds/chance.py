"""Whether chance alone parts the two sides of a split, so that one can stand in for the other."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import stats

from nestfold.arrays import Positions
from nestfold.data import Dataset
from nestfold.design.folds.kinds import K_FOLDS, REPEATED, SUBSAMPLES, splits_as
from nestfold.design.folds.split import Split

_CENTRE_ROWS = 10
_FALSE_ALARMS = 0.01


def stands_in(data: Dataset, rows: Positions, split: Split) -> bool:
    """Whether a split's training rows are of the same population as these held-out rows."""
    return split.by_chance and not _holds_a_centre(data, rows)


def _holds_a_centre(data: Dataset, rows: Positions) -> bool:
    """A centre is a group of many different cases. A patient's rows are few, or alike."""
    if data.groups is None:
        return False
    _, first, member, sizes = np.unique(
        data.units[rows], return_index=True, return_inverse=True, return_counts=True
    )
    y = data.outcome.coded[rows]
    return bool((sizes[member[y != y[first][member]]] >= _CENTRE_ROWS).any())


def are_centres(data: Dataset) -> bool:
    """Whether most groups are."""
    if data.n_groups is None:
        return False
    members = (np.flatnonzero(data.units == place) for place in range(data.n_groups))
    return 2 * sum(_holds_a_centre(data, rows) for rows in members) > data.n_groups


def splits_by_chance(splitter: Any, data: Dataset, splits: Iterable[Split]) -> bool:
    """Unshuffled folds are as random as the rows' order, which may follow centres or periods."""
    if data.time is not None or not splits_as(splitter, *K_FOLDS, *REPEATED, *SUBSAMPLES):
        return False
    if getattr(splitter, "shuffle", True) or data.outcome.type != "survival":
        return True
    p_values = [_censoring_p_value(data, split) for split in splits]
    return not (np.array(p_values) < _FALSE_ALARMS / len(p_values)).any()


def _censoring_p_value(data: Dataset, split: Split) -> float:
    """The log-rank test, with the end of follow-up as the event. NaN if nobody is censored."""
    ends = []
    for rows in (split.test, split.train):
        y = data.outcome.values[
            rows[np.unique(data.units[rows], return_index=True)[1]]
        ]  # a group once
        ends.append(stats.CensoredData.right_censored(y["time"], y["event"]))
    with np.errstate(all="ignore"):
        return float(stats.logrank(*ends).pvalue)
