"""How closely columns of numbers follow an outcome, and how often noise would do as well."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.special import betainc

from nestfold.arrays import Floats, Positions

CHANCE = 1e-4  # a pattern is reported only if noise would show it less often than this
FEWEST_ROWS = 20
MANY_LEVELS = 8
_MOST_TERMS = 4
_MISPLACED = 0.04  # of the smaller class


def spreads(block: Floats) -> Floats:
    """Sums of squares about the means, from raw moments, which take no copy. NaN if not finite."""
    squares = np.einsum("ij,ij->j", block, block)
    spread = squares - (np.ones(len(block)) @ block) ** 2 / len(block)
    return np.where(spread <= 1e-13 * squares, np.inf, spread)  # a constant has no share


def screen(block: Floats, spread: Floats, directions: Floats) -> Floats:
    """Two rows: the share of variance along the outcome of each column, and of its gaps."""

    def shares(columns: Floats, spread: Floats) -> Floats:
        return np.asarray(((directions.T @ columns) ** 2).sum(axis=0) / spread)

    found = np.zeros((2, block.shape[1]))
    found[0] = shares(block, spread)
    if (gappy := np.isnan(found[0])).any():
        parts = standardised(block[:, gappy]), np.isnan(block[:, gappy]).astype(np.float64)
        found[:, gappy] = [shares(part, spreads(part)) for part in parts]
    return np.where(np.isfinite(found), found, 0.0)


def standardised(block: Floats) -> Floats:
    """Centred columns of length one, with missing cells at the centre."""
    known = np.isfinite(block)
    if known.all():
        centred = block - block.mean(axis=0)
    else:
        means = np.where(known, block, 0).sum(axis=0) / known.sum(axis=0)
        centred = np.where(known, block - means, 0)
    lengths = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    return np.asarray(centred / np.where(lengths > 0, lengths, 1))


def tie_chances(values: Floats) -> Floats:
    """For each row of `values`, how often two of its cells are equal. It is never quite zero."""
    ordered = np.sort(np.where(np.isnan(values), np.inf, values), axis=1)
    places = np.arange(1, values.shape[1])
    run_starts = np.maximum.accumulate(places * (ordered[:, 1:] != ordered[:, :-1]), axis=1)
    return np.asarray((places - run_starts).sum(axis=1).clip(1) / places.sum())


def best_combinations(scaled: Floats, target: Floats) -> Iterator[tuple[list[int], Floats, float]]:
    """The best pair of columns, then one more at a time: each with its fit and share of variance.

    Every pair is tried, because two columns can say little apart and everything as a difference.
    """
    centred = target - target.mean()
    gram, along = scaled.T @ scaled, scaled.T @ (centred / np.linalg.norm(centred))
    apart = 1 - gram**2
    paired = (along[:, None] ** 2 + along**2 - 2 * np.outer(along, along) * gram) / apart
    paired[~(apart > 1e-9) | np.eye(len(gram), dtype=bool)] = 0
    chosen = [int(index) for index in np.unravel_index(paired.argmax(), paired.shape)]
    while paired.any() and len(chosen) <= _MOST_TERMS:
        inverse = np.linalg.inv(gram[np.ix_(chosen, chosen)])
        weights = inverse @ along[chosen]
        yield chosen, scaled[:, chosen] @ weights, float(weights @ along[chosen])
        left = np.diag(gram) - ((inverse @ gram[chosen]) * gram[chosen]).sum(axis=0)
        gains = np.where(left > 1e-6, (along - weights @ gram[chosen]) ** 2 / left, 0)
        if not gains.any():
            return
        chosen = [*chosen, int(gains.argmax())]


def rank_fit(score: Floats, target: Floats, terms: int) -> tuple[float, float]:
    """The squared rank correlation, and its chance for one set of noise columns."""
    ranks = standardised(np.column_stack([_ranks(score), _ranks(target)]))
    share = min(float(ranks[:, 0] @ ranks[:, 1]) ** 2, 1.0)
    free = len(target) - np.unique(target, return_counts=True)[1].max() - terms
    return share, float(betainc(free / 2, terms / 2, max(1 - share, 1e-3))) if free > 0 else 1.0


def _ranks(values: Floats) -> Floats:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[places])


def misplaced(score: Floats, classes: Positions, terms: int) -> tuple[int, float]:
    """The rows that the best cuts put in a wrong class, and the chance of so few under noise.

    The chance is 1 unless the rows are few beside each class.
    """
    sizes = np.bincount(classes)
    present = np.flatnonzero(sizes)
    order = present[np.argsort(np.bincount(classes, score)[present] / sizes[present])]
    wrong, log_chance = 0, 0.0
    for lower, upper in pairwise(order):
        low, high = np.sort(score[classes == lower]), np.sort(score[classes == upper])
        errors = int((np.arange(len(low))[::-1] + np.searchsorted(high, low, side="right")).min())
        if errors > _MISPLACED * min(len(low), len(high)):
            return errors, 1.0
        both = len(low) + len(high)
        # Cover's bound on the ways in which a plane can divide rows, over all ways to label them.
        ways = math.log(2) + (terms - 1) * math.log(both) + _log_choose(both, errors)
        wrong, log_chance = wrong + errors, log_chance + ways - _log_choose(both, len(low))
    return wrong, math.exp(min(log_chance, 0))


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
