"""What a shortcut is: one computation that stands in for the fits of a group of candidates.

The schedule groups sibling steps that have the same class and differ only in the parameters that
a shortcut `varies`. Every member has passed scikit-learn's parameter validation and the shortcut's
`declines`. On each inner split the engine hands over fresh, seeded, unfitted members, in no
particular order. Whatever a shortcut declines, or fails on, is fitted plainly instead, so errors
are always the estimator's own.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np

from nestfold.arrays import Array, Estimator, Floats, Matrix

Guarantee = Literal["exact", "tolerance"]


class DeclinedError(Exception):
    """These data rule the shortcut out. The message is a short reason, such as "sparse input"."""


@dataclass(frozen=True)
class Fold:
    """One split as a pipeline step sees it. Other steps share these arrays: never write to them."""

    X_train: Matrix
    y_train: Array  # the user's own labels or values, one-dimensional
    weight: Floats | None  # None as well when the estimator takes no weights
    X_test: Matrix

    def dense(self) -> tuple[Floats, Floats]:
        """Both matrices as finite float64 arrays. Declines anything else."""
        return as_dense(self.X_train), as_dense(self.X_test)


@dataclass(frozen=True)
class Predictions:
    """What each member's methods would return for `X_test`, stacked along a first axis.

    Class columns follow `np.unique(y_train)`. `declined` gives the reason for each member, by
    position, that must be fitted plainly; its slice of `outputs` is ignored.
    """

    outputs: Mapping[str, Array]
    declined: Mapping[int, str] = field(default_factory=dict)


class Shortcut(ABC):
    name: ClassVar[str]
    guarantee: ClassVar[Guarantee] = "exact"
    classes: ClassVar[tuple[type, ...]]  # subclasses are declined for every shortcut
    varies: ClassVar[frozenset[str]]
    smallest_group: ClassVar[int] = 2
    only_reads_members: ClassVar[bool] = False  # and needs no seed, so they need not be copied

    def handles(self, estimator: Estimator) -> bool:
        """Whether this shortcut is about the estimator's class or one of its bases."""
        return isinstance(estimator, self.classes)

    def is_subclass(self, estimator: Estimator) -> bool:
        """Whether an estimator that it `handles` is of a derived class, which may fit otherwise."""
        return type(estimator) not in self.classes

    @abstractmethod
    def declines(self, estimator: Estimator) -> str | None:
        """Why this estimator's settings rule the shortcut out, or None."""


class ModelShortcut(Shortcut):
    """Stands in for the last step of a pipeline."""

    @abstractmethod
    def predict(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        """Answer `methods`: those of predict, predict_proba and decision_function asked for."""


class LeaveOneOutShortcut(ModelShortcut):
    """A model shortcut that can also answer every leave-one-out split at once.

    The engine asks only where no step comes before the model.
    """

    @abstractmethod
    def leave_one_out(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        """Predict each row of `X_train` from a fit on all the others. `X_test` is unused."""


class ScalingShortcut(ModelShortcut):
    """A model shortcut that can do the work of a default StandardScaler just before it.

    If it declines any member, the engine starts again with the scaler's real output.
    """

    @abstractmethod
    def scale_and_predict(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        """As `predict`, for a fold whose columns are still to be standardised."""


class StepShortcut(Shortcut):
    """Stands in for a transformer. Taken only where its output would be a plain array."""

    @abstractmethod
    def transform(
        self, members: Sequence[Estimator], fold: Fold
    ) -> Iterator[tuple[Matrix, Matrix] | str]:
        """Yield, member by member, its training and test output, or the reason to decline it."""


def as_dense(X: Matrix) -> Floats:
    if not isinstance(X, np.ndarray):
        raise DeclinedError("sparse input" if hasattr(X, "tocsr") else "input is a data frame")
    if X.ndim != 2 or X.shape[1] == 0:
        raise DeclinedError("input is not a matrix with columns")
    if X.dtype != np.float64 and X.dtype.kind not in "iu":
        raise DeclinedError(f"{X.dtype} input")
    dense: Floats = X.astype(np.float64, copy=False)
    flat = dense.ravel(order="K")
    if not math.isfinite(np.vdot(flat, flat)):  # the quickest pass over every value
        raise DeclinedError("missing, infinite or enormous values")
    return dense
