"""Nearest neighbours: one query for the largest k serves every k and both weightings."""

from collections.abc import Iterator

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors

from nestfold.arrays import Array, Estimator, Floats, Positions
from nestfold.shortcuts.base import Answers, DeclinedError, Shortcut
from nestfold.shortcuts.blocks import blocks
from nestfold.shortcuts.outcomes import class_codes, numeric_target

METRICS = ("minkowski", "euclidean", "l2", "manhattan", "cityblock", "l1", "chebyshev")
WEIGHTINGS = ("uniform", "distance", None)
# A squared distance below this share of the row's squared norm has lost too many digits to invert.
NEAREST = 1e-6
VOTE_MARGIN = 1e-8
RANK_MARGIN = 1e-12
# A search tree pays only with at most this many features and more than this many rows.
TREE_FEATURES, TREE_ROWS = 15, 1000


class NeighboursShortcut(Shortcut):
    name = "nearest neighbours"
    classes = (KNeighborsClassifier, KNeighborsRegressor)
    varies = frozenset({"n_neighbors", "weights"})
    options = "algorithm leaf_size metric metric_params n_jobs n_neighbors p weights"
    allowed = {"metric": METRICS, "metric_params": (None,), "weights": WEIGHTINGS}
    only_reads_members = True

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        if estimator.n_neighbors is None or estimator.p is None or estimator.p < 1:
            return "n_neighbors or p is unset, or p is below 1"
        return super().declines(estimator)

    def prepare(self) -> None:
        train, test = self.fold.dense()
        wanted = np.array([member.n_neighbors for member in self.members])
        last = np.minimum(wanted, len(train)) - 1
        weighted = np.array([member.weights == "distance" for member in self.members])
        # One neighbour more than any member uses shows whether the last place is tied.
        count = min(last.max() + 2, len(train))
        squares, self.nearest = nearest_rows(self.first, train, test, count)
        size = np.vecdot(test, test) + squares
        if not np.isfinite(size.sum()):
            raise DeclinedError("values overflow")
        rounding = 8 * (train.shape[1] + 4) * np.finfo(np.float64).eps * size
        if self.fold.single:  # some metrics subtract in that precision
            rounding += 8 * np.finfo(np.float32).eps * squares
        tied = (np.diff(squares, axis=0, append=np.inf) <= rounding).any(axis=1)
        touching = squares <= NEAREST * size
        closeness = 1 / np.sqrt(np.where(touching, 1, squares))
        self.weights = np.stack([np.ones_like(closeness), closeness])
        self.places = (weighted.astype(np.intp), last)  # each member's weighting and last neighbour
        self.declined = [
            (wanted > len(train), "more neighbours than rows"),
            (tied[last], "tied distances"),
            (weighted & touching.any(), "a neighbour at next to no distance"),
        ]

    def solve(self, y: Array) -> Answers:
        if isinstance(self.first, KNeighborsClassifier):
            return self._classify(*class_codes(y))
        sums = (self.weights * numeric_target(y)[self.nearest]).cumsum(axis=1)
        means = sums[self.places] / self.weights.cumsum(axis=1)[self.places]
        return self.answers({"predict": means}, *self.declined)

    def _classify(self, classes: Array, codes: Positions) -> Answers:
        shape = (len(self.members), self.nearest.shape[1])
        outputs: dict[str, Array] = {}
        if "predict" in self.fold.methods:
            outputs["predict"] = np.empty(shape, dtype=classes.dtype)
        if "predict_proba" in self.fold.methods:
            outputs["predict_proba"] = np.empty((*shape, len(classes)))
        # Equal weights give whole votes, whose ties go to the first class on every route.
        weighted, close = self.places[0] == 1, np.zeros(shape[0], dtype=bool)
        for rows, votes in _votes(codes[self.nearest], len(classes), self.weights, self.places):
            if "predict_proba" in outputs:
                outputs["predict_proba"][:, rows] = votes / votes.sum(axis=2, keepdims=True)
            if "predict" in outputs:
                winner = votes.argmax(axis=2)
                outputs["predict"][:, rows] = classes[winner]
                most = np.take_along_axis(votes, winner[:, :, None], axis=2)
                rivals = votes[weighted] > most[weighted] * (1 - VOTE_MARGIN)
                close[weighted] |= rivals.sum(axis=(1, 2)) > winner.shape[1]
        if "predict_proba" in outputs:
            close[weighted] |= _tied_across_rows(outputs["predict_proba"][weighted])
        return self.answers(outputs, *self.declined, (close, "tied votes"))


def _tied_across_rows(probabilities: Floats) -> Array:
    """AUC turns on the order of the rows. Only ties at 0 and 1 are safe from rounding."""
    ranked = np.sort(probabilities, axis=1)
    tied = (np.diff(ranked, axis=1) < RANK_MARGIN) & (ranked[:, 1:] > 0) & (ranked[:, :-1] < 1)
    return np.asarray(tied.any(axis=(1, 2)))


def _votes(
    labels: Positions, n_classes: int, weights: Floats, places: tuple[Positions, Positions]
) -> Iterator[tuple[slice, Floats]]:
    """Blocks of test rows with their votes, (members, rows, classes)."""
    count, n_rows = labels.shape
    for rows in blocks(n_rows, 2 * count * n_classes):
        block = labels[:, rows]
        votes = np.zeros((count, 2, block.shape[1], n_classes))
        place, row = np.arange(count)[:, None], np.arange(block.shape[1])
        for weighting in range(2):
            votes[place, weighting, row, block] = weights[weighting, :, rows]
        for k in range(1, count):  # several times faster than cumsum along this axis
            votes[k] += votes[k - 1]
        yield rows, votes[places[::-1]]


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
