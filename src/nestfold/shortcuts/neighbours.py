"""Nearest neighbours: one query for the largest k serves every k and both weightings."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from nestfold.arrays import Array, Estimator, Floats, Positions
from nestfold.shortcuts.base import DeclinedError, Fold, ModelShortcut, Predictions
from nestfold.shortcuts.blocks import blocks
from nestfold.shortcuts.distances import nearest_rows
from nestfold.shortcuts.guards import (
    class_codes,
    flagged,
    numeric_target,
    unknown_option,
    unsupported,
)

OPTIONS = "algorithm leaf_size metric metric_params n_jobs n_neighbors p weights"
METRICS = ("minkowski", "euclidean", "l2", "manhattan", "cityblock", "l1", "chebyshev")
# A squared distance below this share of the row's squared norm has lost too many digits to invert.
NEAREST = 1e-6
VOTE_MARGIN = 1e-8
RANK_MARGIN = 1e-12


class NeighboursShortcut(ModelShortcut):
    name = "nearest neighbours"
    classes = (KNeighborsClassifier, KNeighborsRegressor)
    varies = frozenset({"n_neighbors", "weights"})

    def declines(self, estimator: Estimator) -> str | None:
        if estimator.n_neighbors is None or estimator.p is None or estimator.p < 1:
            return "n_neighbors or p is unset, or p is below 1"
        return unknown_option(estimator, OPTIONS) or unsupported(
            estimator, metric=METRICS, metric_params=(None,), weights=("uniform", "distance", None)
        )

    def predict(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        train, test = fold.dense()
        wanted = np.array([member.n_neighbors for member in members])
        last = np.minimum(wanted, len(train)) - 1
        weighted = np.array([member.weights == "distance" for member in members])
        # One neighbour more than any member uses shows whether the last place is tied.
        squares, nearest = nearest_rows(members[0], train, test, min(last.max() + 2, len(train)))
        size = np.vecdot(test, test) + squares
        if not np.isfinite(size.sum()):
            raise DeclinedError("values overflow")
        rounding = 8 * (train.shape[1] + 4) * np.finfo(np.float64).eps * size
        tied = (np.diff(squares, axis=0, append=np.inf) <= rounding).any(axis=1)
        touching = squares <= NEAREST * size
        closeness = 1 / np.sqrt(np.where(touching, 1, squares))
        weights = np.stack([np.ones_like(closeness), closeness])
        places = (weighted.astype(np.intp), last)
        if isinstance(members[0], KNeighborsRegressor):
            sums = (weights * numeric_target(fold)[nearest]).cumsum(axis=1)
            answer = Predictions({"predict": sums[places] / weights.cumsum(axis=1)[places]})
        else:
            answer = _classify(fold, nearest, weights, places, methods)
        return Predictions(
            answer.outputs,
            dict(answer.declined)
            | flagged(weighted & touching.any(), "a neighbour at next to no distance")
            | flagged(tied[last], "tied distances")
            | flagged(wanted > len(train), "more neighbours than rows"),
        )


def _classify(
    fold: Fold,
    nearest: Positions,
    weights: Floats,
    places: tuple[Positions, Positions],
    methods: frozenset[str],
) -> Predictions:
    classes, codes = class_codes(fold)
    shape = (len(places[0]), nearest.shape[1])
    outputs: dict[str, Array] = {}
    if "predict" in methods:
        outputs["predict"] = np.empty(shape, dtype=classes.dtype)
    if "predict_proba" in methods:
        outputs["predict_proba"] = np.empty((*shape, len(classes)))
    # Equal weights give whole numbers of votes, whose ties go to the first class on every route.
    weighted, close = places[0] == 1, np.zeros(shape[0], dtype=bool)
    for rows, votes in _votes(codes[nearest], len(classes), weights, places):
        if "predict_proba" in methods:
            outputs["predict_proba"][:, rows] = votes / votes.sum(axis=2, keepdims=True)
        if "predict" in methods:
            winner = votes.argmax(axis=2)
            outputs["predict"][:, rows] = classes[winner]
            most = np.take_along_axis(votes, winner[:, :, None], axis=2)
            rivals = votes[weighted] > most[weighted] * (1 - VOTE_MARGIN)
            close[weighted] |= rivals.sum(axis=(1, 2)) > winner.shape[1]
    if "predict_proba" in methods:
        close[weighted] |= _tied_across_rows(outputs["predict_proba"][weighted])
    return Predictions(outputs, flagged(close, "tied votes"))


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
