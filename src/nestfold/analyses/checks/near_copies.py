"""Rows that nearly repeat one another, as replicate measurements of one sample do."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import binom

from nestfold.analyses.checks.evidence import Evidence, Finding, noted
from nestfold.analyses.checks.neighbours import Neighbours
from nestfold.arrays import Array, Floats
from nestfold.errors import listing

# A distance as a share of the next one, and the share of rows that must have a copy so near.
_NEARNESS = (0.75, 0.6), (0.25, 0.15)
_UNLIKELY_GAP = 0.02
_UNUSUAL_GAP, _AT_ONE_RANK, _RARE = 0.05, 0.25, 1e-6  # a chance, a share of rows, and its chance
_MOST_NOISY_COPIES = 8
_FURTHER = slice(5, 10)  # ranks of neighbours that are seldom copies
_NEAR_CHANCE, _OVER_NEAREST = 0.9, 2.5  # how often these are of another class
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
        if len(np.unique(sets[sets >= 0])) < 2 * len(evidence.data.outcome.classes):
            continue  # small classes that lie well apart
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
    ranks, classifies = np.arange(near.rows.shape[1]), evidence.data.outcome.classifies
    if not classifies:
        # Replicates share their outcome exactly. Rows that are merely alike miss it as often.
        _, places, sizes = np.unique(evidence.outcomes, return_inverse=True, return_counts=True)
        own = places[near.probes][:, None]
        rare = sizes[own] <= min(len(ranks), len(places) / 8)
        same, next_to = (rare & (np.abs(places[near.rows] - own) == step) for step in (0, 1))
        if same[:, 0].mean() >= max(_SAME_OUTCOME, _OVER_NEXT_OUTCOME * next_to[:, 0].mean()):
            yield np.logical_and.accumulate(same, axis=1)
    gaps, chances = _gaps(near.distances)
    widths = gaps * (chances < _UNLIKELY_GAP)
    for ratio, share in _NEARNESS:
        wide = widths.max(axis=1) > -np.log(ratio)
        if wide.mean() >= share:
            yield wide[:, None] & (ranks <= widths.argmax(axis=1)[:, None])
    # Noise narrows the gap, but a fixed number of replicates leaves it at one rank.
    unusual = chances[:, :_MOST_NOISY_COPIES] < _UNUSUAL_GAP
    rank = unusual.sum(axis=0).argmax()
    seen, count = unusual[:, rank].sum(), len(gaps)
    if seen > _AT_ONE_RANK * count and seen > binom.isf(_RARE, count, _UNUSUAL_GAP):
        yield unusual[:, [rank]] & (ranks <= rank)
    if classifies and _only_the_nearest_agree(evidence.outcomes, near):
        yield np.broadcast_to(ranks == 0, near.rows.shape)


def _gaps(distances: Floats) -> tuple[Floats, Floats]:
    """The logarithm of each distance over the one before, and the chance of so wide a gap.

    Where rows spread evenly in d dimensions, the k-th distance is under r times the next with
    chance r ** (k * d). The neighbours beyond the gap tell d.
    """
    gaps = np.diff(np.log(distances), axis=1)
    ranks = np.arange(1, gaps.shape[1] + 1)
    scaled, tried = gaps * ranks, 3 * len(ranks) // 4
    beyond = scaled[:, :0:-1].cumsum(axis=1)[:, ::-1] / (len(ranks) - ranks[:-1])
    return gaps[:, :tried], np.exp(-scaled[:, :tried] / beyond[:, :tried])


def _only_the_nearest_agree(classes: Array, near: Neighbours) -> bool:
    """A real signal shows in a row's whole neighbourhood, and a replicate's in its copies alone."""
    sizes = np.bincount(classes)
    if min(np.median(sizes[classes]) / 3, len(classes) / 8) < _FURTHER.stop:
        return False  # in so small a class or table, the further ones are no neighbourhood
    differ = classes[near.rows] != classes[near.probes][:, None]
    further, by_chance = differ[:, _FURTHER].mean(), 1 - np.square(sizes / len(classes)).sum()
    misses = binom.cdf(differ[:, 0].sum(), len(differ), further / _OVER_NEAREST)
    return bool(further > _NEAR_CHANCE * by_chance and misses < _UNLIKELY_AGREEMENT)
