"""What forests and boosting have in common: a smaller model is the start of a larger one."""

from collections.abc import Iterable, Sequence

import numpy as np
from sklearn.base import clone

from nestfold.arrays import Array, Estimator
from nestfold.shortcuts.base import Fold
from nestfold.shortcuts.guards import weight_argument


def fit_largest(members: Sequence[Estimator], sizes: Sequence[int], fold: Fold) -> Estimator:
    largest = clone(members[sizes.index(max(sizes))])
    return largest.fit(fold.X_train, fold.y_train, **weight_argument(fold))


def at_sizes(stages: Iterable[Array], sizes: Sequence[int]) -> Array:
    """Stack the stages with these numbers, counting from one."""
    kept = {size: np.array(stage) for size, stage in enumerate(stages, 1) if size in sizes}
    return np.stack([kept[size] for size in sizes])
