"""The nearest training rows of each held-out row."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from nestfold.arrays import Estimator, Floats, Positions
from nestfold.shortcuts.blocks import blocks

# A search tree pays only with at most this many features and more than this many rows.
TREE_FEATURES, TREE_ROWS = 15, 1000


def nearest_rows(
    model: Estimator, train: Floats, test: Floats, count: int
) -> tuple[Floats, Positions]:
    """Squared distances by the model's metric, and rows: (count, test rows), nearest first."""
    euclidean = model.metric in ("euclidean", "l2") or (model.metric, model.p) == ("minkowski", 2)
    if euclidean and (train.shape[1] > TREE_FEATURES or len(train) <= TREE_ROWS):
        return _euclidean(train, test, count)
    settings = ("algorithm", "leaf_size", "metric", "n_jobs", "p")
    search = NearestNeighbors(n_neighbors=count, **{key: getattr(model, key) for key in settings})
    distances, nearest = search.fit(train).kneighbors(test)
    return distances.T**2, nearest.T


def _euclidean(train: Floats, test: Floats, count: int) -> tuple[Floats, Positions]:
    """A partition is faster than scikit-learn's heap when many neighbours are wanted."""
    halves = np.vecdot(train, train) / 2
    keys, nearest = np.empty((len(test), count)), np.empty((len(test), count), dtype=np.intp)
    # Enough rows for a fast product, and few enough that the block stays well under X in size.
    for rows in blocks(len(test), len(train), at_least=min(64, 1 + train.shape[1] // 8)):
        block = test[rows] @ train.T
        np.subtract(halves, block, out=block)
        nearest[rows] = block.argpartition(count - 1, axis=1)[:, :count]
        keys[rows] = np.take_along_axis(block, nearest[rows], axis=1)
    order = (np.arange(len(test)), keys.argsort(axis=1).T)
    return np.maximum(2 * keys[order] + np.vecdot(test, test), 0), nearest[order]
