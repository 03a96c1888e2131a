"""Random folds that keep classes in proportion and groups whole."""

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from nestfold.arrays import Array, Positions


def assign_folds(
    n_folds: int, strata: Positions, units: Positions | None, random: np.random.RandomState
) -> Array:
    """Each row's fold. `units` numbers the sets of rows that must stay together."""
    if units is None:
        return _by_row(n_folds, strata, random)
    counts = np.zeros((units.max() + 1, strata.max() + 1))
    np.add.at(counts, (units, strata), 1)
    if counts.shape[1] > 1 and ((counts > 0).sum(axis=1) == 1).all():
        # One label a group: stratifying the groups puts a class in as many folds as possible.
        return np.asarray(_by_row(n_folds, counts.argmax(axis=1), random)[units])
    return np.asarray(deal_groups(n_folds, counts, random)[units])


def _by_row(n_folds: int, strata: Array, random: np.random.RandomState) -> Array:
    sizes = np.bincount(strata)
    splitter = StratifiedKFold if n_folds <= sizes.max() < len(strata) else KFold
    fold_of = np.empty(len(strata), dtype=np.intp)
    pairs = splitter(n_folds, shuffle=True, random_state=random).split(strata, strata)
    for fold, (_, test) in enumerate(pairs):
        fold_of[test] = fold
    return fold_of


def deal_groups(n_folds: int, counts: Array, random: np.random.RandomState) -> Array:
    """Put each group where its classes are scarcest, roughly from the largest group down.

    StratifiedGroupKFold shuffles only groups with equal counts, so its repeats often coincide.
    """
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    order = np.argsort(-shares.max(axis=1) * random.lognormal(0, 0.5, len(shares)))
    fold_of = np.empty(len(shares), dtype=np.intp)
    fold_of[order] = _turns(n_folds, shares[order])
    return fold_of


def _turns(n_folds: int, shares: Array) -> Array:
    """The fold that each group goes to, in the order given. The first few open a fold each."""
    turns = np.arange(len(shares)) % n_folds
    if (shares == shares[0, 0]).all() and shares.shape[1] == 1:  # equal groups go round
        return turns
    filled = shares[:n_folds].copy()
    tiebreak = 1e-9 * filled.sum(axis=1)
    for turn, share in enumerate(shares[n_folds:], n_folds):
        turns[turn] = fold = (filled @ share + tiebreak).argmin()
        filled[fold] += share
        tiebreak[fold] = 1e-9 * np.add.reduce(filled[fold])
    return turns
