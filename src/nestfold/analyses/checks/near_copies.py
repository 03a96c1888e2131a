"""Rows that nearly repeat one another, as replicate measurements of one sample do."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from nestfold.analyses.checks.evidence import Evidence, Finding, noted
from nestfold.analyses.checks.neighbours import Neighbours
from nestfold.arrays import Array, Floats
from nestfold.errors import listing

# A distance as a share of the next one, and the share of rows that must have a copy so near.
_NEARNESS = (0.75, 0.6), (0.25, 0.15)
_UNLIKELY_GAP = 0.02
_UNLIKELY_AGREEMENT = 0.01
_SAME_OUTCOME = 0.4  # of rows, with their nearest
_OVER_NEXT_OUTCOME = 4
_WORRYING_SHARE = 0.05  # of tested rows


def check(evidence: Evidence, near: Neighbours) -> Finding | None:
    """Copies matter only if their outcomes agree too, and the folds divide them."""
    count = evidence.data.n_rows
    for copies in _candidates(evidence, near):
        pairs = near.probes[np.nonzero(copies)[0]], near.rows[copies]
        sets = connected_components(coo_array((copies[copies], pairs), (count, count)))[1]
        sets[np.bincount(sets)[sets] == 1] = -1
        share = evidence.share_seen(sets, near.probes)
        if share >= _WORRYING_SHARE and evidence.chance_of_agreement(sets) < _UNLIKELY_AGREEMENT:
            example = np.flatnonzero(sets == sets[pairs[0][0]])
            return noted(
                f"Some rows nearly repeat others, as replicates do: rows {listing(example, 3)}, "
                f"counted from 0, are one set. About {share:.0%} of held-out rows had a near copy "
                "among their training rows, which can flatter the estimate greatly. If they are "
                "of one sample or subject, put them in one group.",
                worrying=True,
            )
    return None


def _candidates(evidence: Evidence, near: Neighbours) -> Iterator[Array]:
    """Which neighbours are copies, by each sign that enough rows show."""
    if not evidence.data.outcome.classifies:
        # Replicates share their outcome exactly. Rows that are merely alike miss it as often.
        _, places, sizes = np.unique(evidence.outcomes, return_inverse=True, return_counts=True)
        own = places[near.probes][:, None]
        rare = sizes[own] <= min(near.rows.shape[1], len(places) / 8)
        same, next_to = (rare & (np.abs(places[near.rows] - own) == step) for step in (0, 1))
        if same[:, 0].mean() >= max(_SAME_OUTCOME, _OVER_NEXT_OUTCOME * next_to[:, 0].mean()):
            yield np.logical_and.accumulate(same, axis=1)
    for ratio, share in _NEARNESS:
        counts = _before_a_gap(near.distances, ratio)
        if np.mean(counts > 0) >= share:
            yield np.arange(near.rows.shape[1]) < counts[:, None]


def _before_a_gap(distances: Floats, ratio: float) -> Array:
    """How many neighbours lie before the widest gap, if chance would not leave it.

    Where rows spread evenly in d dimensions, the k-th distance is under r times the next with
    chance r ** (k * d). The neighbours beyond the gap tell d.
    """
    gaps = np.diff(np.log(distances), axis=1)
    ranks = np.arange(1, gaps.shape[1] + 1)
    scaled, tried = gaps * ranks, 3 * len(ranks) // 4
    beyond = scaled[:, :0:-1].cumsum(axis=1)[:, ::-1] / (len(ranks) - ranks[:-1])
    unlikely = scaled[:, :tried] > -np.log(_UNLIKELY_GAP) * beyond[:, :tried]
    widths = gaps[:, :tried] * unlikely
    return np.where(widths.max(axis=1) > -np.log(ratio), widths.argmax(axis=1) + 1, 0)
