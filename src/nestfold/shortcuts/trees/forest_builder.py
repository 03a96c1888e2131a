"""Fits a forest by calling scikit-learn's tree builder with the seeds that `fit` would give it.

On a few hundred rows, cloning and checking each tree outlasts building it. The builder is private,
so the first tree of every forest comes from a real fit, which also checks the input, and has to be
repeated to the bit. One whole forest confirms the later seeds in each process.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy, deepcopy
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils import check_array, check_random_state
from sklearn.utils.class_weight import compute_sample_weight

from nestfold.arrays import Array, Estimator, Floats, Matrix

_LARGEST = np.iinfo(np.int32).max


def fit_forest(forest: Estimator, X: Matrix, y: Array, sample_weight: Any = None) -> Estimator:
    """Leave an unfitted forest as its own `fit` would."""
    if not forest.oob_score and _builder_is_as_expected() and _built(forest, X, y, sample_weight):
        return forest
    return forest.fit(X, y, sample_weight)


def _built(forest: Estimator, X: Matrix, y: Array, weight: Any) -> bool:
    """Whether the builder repeated the real first tree. If not, the forest is untouched."""
    pilot = deepcopy(forest)
    pilot.n_estimators = 1
    [real] = pilot.fit(X, y, weight).estimators_
    with suppress(Exception):
        seeds = check_random_state(deepcopy(forest.random_state))
        trees = _trees(pilot, X, y, weight, seeds.randint(_LARGEST, size=forest.n_estimators))
        if _same(next(trees), real):
            pilot.estimators_ += trees
            forest.__dict__ = vars(pilot) | {"n_estimators": forest.n_estimators}
            return True
    return False


def _same(ours: Estimator, real: Estimator) -> bool:
    one, other = ours.tree_.__getstate__(), real.tree_.__getstate__()
    same_nodes = all(np.array_equal(one[part], other[part]) for part in ("nodes", "values"))
    return same_nodes and ours.random_state == real.random_state


def _trees(pilot: Estimator, X: Matrix, y: Array, weight: Any, seeds: Array) -> Iterator[Estimator]:
    from sklearn.tree import _classes as private

    [real] = pilot.estimators_
    X = check_array(X, "csc", dtype=np.float32, ensure_all_finite=False)
    X = X.sorted_indices() if sparse.issparse(X) else X
    missing = real._compute_missing_values_in_feature_mask(X)
    (n_rows, width), classifies = X.shape, is_classifier(pilot)
    codes = pilot.classes_.searchsorted(y) if classifies else y
    target = np.ascontiguousarray(codes, dtype=np.float64).reshape(n_rows, 1)
    n_classes = np.array([pilot.n_classes_ if classifies else 1], dtype=np.intp)
    if classifies:
        criterion = private.CRITERIA_CLF[real.criterion](1, n_classes)
    else:
        criterion = private.CRITERIA_REG[real.criterion](1, n_rows)
    splitters = private.SPARSE_SPLITTERS if sparse.issparse(X) else private.DENSE_SPLITTERS
    leaf = _rows(real.min_samples_leaf, n_rows)
    split = max(_rows(real.min_samples_split, n_rows), 2 * leaf)
    limits, builder = [real.max_depth or _LARGEST], private.DepthFirstTreeBuilder
    if real.max_leaf_nodes is not None:
        limits, builder = [*limits, real.max_leaf_nodes], private.BestFirstTreeBuilder
    signs = real.monotonic_cst
    if signs is not None:  # a classifier's trees constrain the first class
        signs = np.asarray(signs, dtype=np.int8) * np.int8(-1 if classifies else 1)
    # Seeding a generator again is far quicker than making one.
    random, draw = np.random.RandomState(0), _sampler(pilot, y, codes, weight)
    for seed in seeds.tolist():
        own = draw(random, seed)
        least = real.min_weight_fraction_leaf * (n_rows if own is None else own.sum())
        random.seed(seed)
        splitter = splitters[real.splitter](
            criterion, real.max_features_, leaf, least, random, signs
        )
        tree: Estimator = object.__new__(type(real))
        tree.__dict__.update(vars(real), random_state=seed, tree_=private.Tree(width, n_classes, 1))
        builder(splitter, split, leaf, least, *limits, real.min_impurity_decrease).build(
            tree.tree_, X, target, own, missing
        )
        if real.ccp_alpha:
            tree._prune_tree()
        yield tree


def _rows(setting: Any, n_rows: int) -> int:
    return int(setting) if isinstance(setting, Integral) else math.ceil(setting * n_rows)


def _sampler(
    pilot: Estimator, y: Array, codes: Array, weight: Any
) -> Callable[[np.random.RandomState, int], Floats | None]:
    """Gives the weights of the rows in the tree that has some seed."""
    by_class, n_rows = pilot.class_weight, len(y)
    rebalances = by_class == "balanced_subsample" and pilot.bootstrap
    # Newer releases draw rows by their weight. Older ones draw evenly, and weigh afterwards.
    if draws_by_weight := hasattr(pilot, "_sample_weight"):
        weight = pilot._sample_weight
    elif by_class is not None and not rebalances:
        rule = "balanced" if isinstance(by_class, str) else by_class
        weight = compute_sample_weight(rule, y) * (1 if weight is None else weight)
    weight = None if weight is None else np.ascontiguousarray(weight, dtype=np.float64)
    shares = weight / weight.sum() if draws_by_weight and weight is not None else None

    def draw(random: np.random.RandomState, seed: int) -> Floats | None:
        if not pilot.bootstrap:
            return weight  # type: ignore[no-any-return]
        random.seed(seed)
        if shares is None:
            rows = random.randint(0, n_rows, pilot._n_samples_bootstrap, dtype=np.int32)
        else:
            rows = random.choice(n_rows, pilot._n_samples_bootstrap, p=shares)
        own: Floats = np.bincount(rows, minlength=n_rows).astype(np.float64)
        if weight is not None and not draws_by_weight:
            own *= weight
        if rebalances:
            counts = np.bincount(codes[rows], minlength=pilot.n_classes_)
            own *= (len(rows) / (np.count_nonzero(counts) * np.maximum(counts, 1)))[codes]
        return own

    return draw


@cache
def _builder_is_as_expected() -> bool:
    random = np.random.default_rng(0)
    X, y = random.normal(size=(30, 5)), np.arange(30) % 3
    ours = RandomForestClassifier(3, random_state=0)
    real = copy(ours).fit(X, y)
    return _built(ours, X, y, None) and all(map(_same, ours.estimators_, real.estimators_))
