"""Shares of pairs in order, without each unit: its pairs go, and those within it only once."""

import numpy as np

from nestfold.arrays import Array, Floats, Positions
from nestfold.design.metrics import Truth, survival

_PAIRS_AT_ONCE = 1_000_000
_TIED = 1e-8  # risks this close tie, as in scikit-survival


def auc(truth: Truth, scores: Array, member: Positions) -> Floats:
    labels = [1] if len(truth.classes) == 2 else range(len(truth.classes))
    areas = [_auc(scores[:, one], truth.y == one, truth.weight, member) for one in labels]
    return np.asarray(np.mean(areas, axis=0))


def _auc(scores: Floats, is_case: Array, weight: Floats, member: Positions) -> Floats:
    ranks, everyone = np.unique(scores, return_inverse=True)[1], np.zeros_like(member)
    cases, controls = weight * is_case, weight * ~is_case
    as_case = cases * _below(ranks, controls, everyone)
    as_control = controls * (cases.sum() - _below(ranks, cases, everyone))
    within = cases * _below(ranks, controls, member)
    ordered = as_case.sum() - np.bincount(member, as_case + as_control - within)
    left = (side.sum() - np.bincount(member, side) for side in (cases, controls))
    return np.asarray(ordered / np.multiply(*left))


def _below(ranks: Positions, weight: Floats, block: Positions) -> Floats:
    """The weight of the rows that rank lower in each row's block, and half that of its ties."""
    keys, place = np.unique(block * len(ranks) + ranks, return_inverse=True)
    tied = np.bincount(place, weight)
    before = tied.cumsum() - tied
    first = np.searchsorted(keys, keys - keys % len(ranks))
    return np.asarray((before - before[first] + tied / 2)[place])


def harrell(truth: Truth, risks: Array, member: Positions) -> Floats:
    return _concordance(truth.y, truth.y["event"] * 1.0, risks, member)


def uno(truth: Truth, risks: Array, member: Positions) -> Floats:
    """The censoring weights stay as they are."""
    return _concordance(*survival.uno_weights(truth), risks, member)


def _concordance(y: Array, weight: Floats, risks: Floats, member: Positions) -> Floats:
    """A pair weighs as its earlier row does."""
    later = 2 * np.unique(y["time"], return_inverse=True)[1] + ~y["event"]
    totals, lost = np.zeros((2, 1)), np.zeros((2, len(y)))
    events = np.flatnonzero(weight)
    for rows in np.array_split(events, 1 + len(events) * len(y) // _PAIRS_AT_ONCE):
        comparable = weight[rows, None] * (later > later[rows, None])
        lead = risks[rows, None] - risks
        ordered = comparable * np.where(np.abs(lead) <= _TIED, 0.5, lead > 0)
        apart = member[rows, None] != member
        for total, own, pairs in zip(totals, lost, (ordered, comparable), strict=True):
            total += pairs.sum()
            own[rows] += pairs.sum(axis=1)
            own += pairs.sum(axis=0, where=apart)
    kept = totals - [np.bincount(member, own) for own in lost]
    return np.asarray(kept[0] / np.where(kept[1] > 1e-9 * totals[1], kept[1], np.nan))
