"""Histogram boosting by scikit-learn's compiled histograms and splitter, with little around them.

On a few hundred rows, most of a round goes on setting up its tree and storing it. Here held-out
rows go down each tree while it grows, so none is stored. All of this is private API, and real
fits confirm it in each process.
"""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, partial
from heapq import heappop, heappush
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.utils import check_random_state

from nestfold.arrays import Array, Estimator, Floats, Matrix, Positions
from nestfold.shortcuts.trees.ensembles import overriding

# Those that are read from each run's own model. All others are the pilot's.
SETTINGS = frozenset(
    {
        "l2_regularization",
        "learning_rate",
        "max_depth",
        "max_features",
        "max_iter",
        "max_leaf_nodes",
        "min_samples_leaf",
    }
)
_LEAST_HESSIAN = 1e-3


def cover(fitted: Estimator) -> bool:
    """Whether its trees are plain: no categories, no constraints, no leaves refitted afterwards."""
    special = fitted.is_categorical_, fitted.monotonic_cst, fitted.interaction_cst
    return all(one is None for one in special) and fitted._loss.differentiable


@dataclass(slots=True, eq=False)
class _Node:
    rows: Any  # a view of the splitter's partition
    held: Positions
    depth: int
    gradient: float
    hessian: float
    value: float
    histograms: Any = None
    split: Any = None

    def __lt__(self, other: "_Node") -> bool:
        return self.split.gain > other.split.gain  # type: ignore[no-any-return]


class Rounds:
    """Runs on the rows that a pilot was fitted on."""

    def __init__(
        self, pilot: Estimator, binned: Array, y: Array, weight: Any, X_test: Matrix
    ) -> None:
        self.pilot, self.binned, self.bins = pilot, binned, pilot._bin_mapper
        self.y = np.ascontiguousarray(pilot._encode_y(y))
        weight = None if weight is None else np.ascontiguousarray(weight, dtype=np.float64)
        self.weight = pilot._finalize_sample_weight(weight, self.y)
        self.held = self.bins.transform(pilot._preprocess_X(X_test, reset=False))
        self.missing_bin = self.bins.missing_values_bin_idx_
        self.has_missing = (binned == self.missing_bin).any(axis=0).astype(np.uint8)
        self.held_has_missing = (self.held == self.missing_bin).any(axis=0).tolist()

    def scores(self, model: Estimator) -> Iterator[Floats]:
        """The held-out rows' raw scores after each round, in one array that is written over."""
        pilot, loss, n_rows = self.pilot, self.pilot._loss, len(self.y)
        trained, held = (
            np.asfortranarray(np.repeat(pilot._baseline_prediction, len(rows), axis=0))
            for rows in (self.binned, self.held)
        )
        gradient, hessian = loss.init_gradient_and_hessian(n_rows, np.float32, order="F")
        seeds = check_random_state(deepcopy(model.random_state))
        random = np.random.default_rng(seeds.randint(2**32 - 1, size=2, dtype="u8")[1])
        growers = [
            _Grower(self, model, random, gradients, hessians)
            for gradients, hessians in zip(
                gradient.reshape(n_rows, -1).T, hessian.reshape(len(hessian), -1).T, strict=True
            )
        ]
        for _ in range(model.max_iter):
            if loss.constant_hessian:
                loss.gradient(self.y, trained, self.weight, gradient)
            else:
                loss.gradient_hessian(self.y, trained, self.weight, gradient, hessian)
            for grower, own_trained, own_held in zip(growers, trained.T, held.T, strict=True):
                for leaf in grower.leaves():
                    step = leaf.value * model.learning_rate
                    own_trained[np.asarray(leaf.rows)] += step
                    own_held[leaf.held] += step
            yield held

    def output(self, method: str, scores: Floats) -> Array:
        """What the estimator's method makes of raw scores."""
        pilot = self.pilot
        with overriding(pilot, "_raw_predict", lambda _: np.array(scores, order="F")):
            return getattr(pilot, method)(None)  # type: ignore[no-any-return]


class _Grower:
    """Grows one tree after another, from gradients that are written over between them."""

    def __init__(
        self, rounds: Rounds, model: Estimator, random: Any, gradients: Array, hessians: Array
    ) -> None:
        from sklearn.ensemble._hist_gradient_boosting import grower as private

        self.rounds, self.model = rounds, model
        binned, bins, constant = rounds.binned, rounds.bins, len(hessians) == 1
        threads = private._openmp_effective_n_threads()
        self.new_builder = partial(
            private.HistogramBuilder, binned, bins.n_bins, gradients, hessians, constant, threads
        )
        self.splitter = private.Splitter(
            X_binned=binned,
            n_bins_non_missing=bins.n_bins_non_missing_,
            missing_values_bin_idx=rounds.missing_bin,
            has_missing_values=rounds.has_missing,
            is_categorical=np.zeros(binned.shape[1], dtype=np.uint8),
            monotonic_cst=np.zeros(binned.shape[1], dtype=np.int8),
            l2_regularization=model.l2_regularization,
            min_hessian_to_split=_LEAST_HESSIAN,
            min_samples_leaf=model.min_samples_leaf,
            min_gain_to_split=0.0,
            hessians_are_constant=constant,
            feature_fraction_per_split=model.max_features,
            rng=random,
            n_threads=threads,
        )
        self.total_hessian = float(hessians[0]) * len(binned) if constant else None
        self.partition = np.asarray(self.splitter.partition)
        self.in_order, self.all_held = self.partition.copy(), np.arange(len(rounds.held))

    def leaves(self) -> list[_Node]:
        """Split the node with the most gain, again and again, in scikit-learn's order."""
        model, fewest = self.model, 2 * self.model.min_samples_leaf
        root = self._root()
        if len(root.rows) < fewest or root.hessian < _LEAST_HESSIAN:
            return [root]
        done: list[_Node] = []
        waiting: list[_Node] = []
        self._queue(root, waiting, done)
        while waiting:
            node = heappop(waiting)
            left, right = children = self._children(node)
            if len(done) + len(waiting) + 2 == model.max_leaf_nodes:
                return [*done, *waiting, *children]
            small, large = children if len(left.rows) < len(right.rows) else (right, left)
            if left.depth == model.max_depth or len(large.rows) < fewest:
                done += children
                continue
            small.histograms = self.builder.compute_histograms_brute(small.rows)
            large.histograms = self.builder.compute_histograms_subtraction(
                node.histograms, small.histograms
            )
            for child in children:
                self._queue(child, waiting, done)
        return done

    def _root(self) -> _Node:
        self.partition[:] = self.in_order
        self.builder = self.new_builder()  # for the root, it reads a copy made at its start
        rows = self.splitter.partition
        histograms = self.builder.compute_histograms_brute(rows)
        first = histograms.base[0]  # every feature's bins hold all the rows
        hessian = self.total_hessian or first["sum_hessians"].sum()
        return _Node(rows, self.all_held, 0, first["sum_gradients"].sum(), hessian, 0, histograms)

    def _queue(self, node: _Node, waiting: list[_Node], done: list[_Node]) -> None:
        if (n_rows := len(node.rows)) >= 2 * self.model.min_samples_leaf:
            node.split = self.splitter.find_node_split(
                n_rows, node.histograms, node.gradient, node.hessian, node.value
            )
        if node.split is None or node.split.gain <= 0:
            node.histograms = None
            done.append(node)
        else:
            heappush(waiting, node)

    def _children(self, node: _Node) -> tuple[_Node, _Node]:
        rounds, split, depth = self.rounds, node.split, node.depth + 1
        left, right, _ = self.splitter.split_indices(split, node.rows)
        bins = rounds.held[:, split.feature_idx][node.held]
        goes_left = bins <= split.bin_idx
        if rounds.held_has_missing[split.feature_idx]:
            learnt = rounds.has_missing[split.feature_idx]
            side = split.missing_go_to_left if learnt else len(left) > len(right)
            goes_left[bins == rounds.missing_bin] = side
        on_left = split.sum_gradient_left, split.sum_hessian_left, split.value_left
        on_right = split.sum_gradient_right, split.sum_hessian_right, split.value_right
        return (
            _Node(left, node.held[goes_left], depth, *on_left),
            _Node(right, node.held[~goes_left], depth, *on_right),
        )


@cache
def are_as_expected() -> bool:
    random = np.random.default_rng(0)
    X, y = random.normal(size=(90, 3)), np.arange(60) % 3
    X[::7, 0] = X[60::4, 1] = np.nan
    # Weights of many magnitudes make the order of a sum show in its last bits.
    spread = 10 ** random.uniform(-9, 1, 60)
    settings = {"max_iter": 3, "min_samples_leaf": 3, "max_leaf_nodes": 6, "random_state": 0}
    trials = (
        (HistGradientBoostingClassifier(max_features=0.6, **settings), spread),
        (HistGradientBoostingRegressor(max_depth=3, l2_regularization=1, **settings), None),
    )
    try:
        for model, weight in trials:
            binned = model.fit(X[:60], y, weight)._bin_mapper.transform(X[:60])
            rounds = Rounds(model, binned, y, weight, X[60:])
            *_, scores = rounds.scores(model)
            method = "predict" if weight is None else "decision_function"
            if not np.array_equal(rounds.output(method, scores), getattr(model, method)(X[60:])):
                return False
    except Exception:
        return False
    return True
