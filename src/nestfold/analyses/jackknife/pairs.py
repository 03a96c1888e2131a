"""Shares of pairs in order, without each unit: its pairs go, and those within it only once."""

import numpy as np

from nestfold.arrays import Array, Floats, Positions
from nestfold.design.metrics import Truth
from nestfold.design.metrics.horizon import FollowUp

_TIED = 1e-8  # risks this close tie, as in scikit-survival


def auc(truth: Truth, scores: Array, member: Positions) -> Floats:
    labels = [1] if len(truth.classes) == 2 else range(len(truth.classes))
    areas = [_auc(scores[:, one], truth.y == one, truth.weight, member) for one in labels]
    return np.asarray(np.mean(areas, axis=0))


def auc_at_horizon(truth: Truth, risks: Array, member: Positions) -> Floats:
    """Deletions leave the weights for censoring as they are."""
    follow_up = FollowUp.of(truth)
    return _auc(risks, follow_up.case, truth.weight * follow_up.inverse, member)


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


def concordance(y: Array, weight: Floats, risks: Floats) -> float:
    """`weight` is that of the pairs in which a row has the earlier event."""
    ordered, comparable = _pairs(y, weight, risks, np.zeros(len(y), np.intp))[0].sum(axis=1)
    return float(ordered / comparable) if comparable else np.nan


def concordances(y: Array, weight: Floats, risks: Floats, member: Positions) -> Floats:
    begun, ended = _pairs(y, weight, risks, np.zeros_like(member))
    within = _pairs(y, weight, risks, member)[0] if member.max() < len(y) - 1 else 0
    totals = begun.sum(axis=1, keepdims=True)
    kept = totals - [np.bincount(member, own) for own in begun + ended - within]
    return np.asarray(kept[0] / np.where(kept[1] > 1e-9 * totals[1], kept[1], np.nan))


def _pairs(y: Array, weight: Floats, risks: Floats, block: Positions) -> Array:
    """For the pairs in its block that each row begins, and ends: the ordered ones, and all.

    Two times first differ in one bit of their ranks, so each bit's pairs are counted by sorting.
    """
    later = 2 * np.unique(y["time"], return_inverse=True)[1] + ~y["event"]
    values, place = np.unique(risks, return_inverse=True)
    ranks = np.cumsum(np.diff(values, prepend=values[0]) > _TIED, dtype=np.intp)[place]
    sums = np.zeros((2, 2, len(y)))
    for bit in range(int(later.max()).bit_length()):
        alike = np.unique(block * 2 * len(y) + (later >> bit + 1), return_inverse=True)[1]
        second = (later >> bit & 1) * 1.0
        first = weight * (1 - second)
        firsts, seconds = (np.bincount(alike, side)[alike] for side in (first, second))
        sums[0] += first * [_below(ranks, second, alike), seconds]
        sums[1] += second * [firsts - _below(ranks, first, alike), firsts]
    return sums
