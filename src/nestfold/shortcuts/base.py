"""What a shortcut is: one computation, in two halves, that stands in for a group of fits.

The schedule groups sibling steps that have the same class and differ only in the parameters that
a shortcut `varies`. Every member has passed scikit-learn's parameter validation and the shortcut's
`declines`. On each inner split the engine hands over fresh, seeded, unfitted members, in no
particular order. Whatever a shortcut declines, or fails on, is fitted plainly instead, so errors
are always the estimator's own.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from nestfold.arrays import Array, Estimator, Floats, Matrix
from nestfold.data.matrix import as_floats, float_type

NOT_FINITE = "missing, infinite or enormous values"
NOT_NUMBERS = "input is not all numbers of single or double precision"
SPARSE = "sparse input"


class DeclinedError(Exception):
    """Declines every member that is still unanswered, for a short reason such as "sparse input"."""


@dataclass(frozen=True)
class Fold:
    """One split as a step sees it, without the outcome. Steps share these arrays: never write."""

    X_train: Matrix
    X_test: Matrix
    weight: Floats | None = None  # None as well when the estimator takes no weights
    methods: frozenset[str] = frozenset()  # that are asked of a model
    leave_one_out: bool = False  # predict each training row from the others, in place of X_test
    standardise: bool = False  # first do the work of a default StandardScaler

    @property
    def single(self) -> bool:
        """Whether an estimator that keeps float32 would work in it."""
        return float_type(self.X_train) is np.float32

    def floats(self) -> tuple[Array, Array]:
        """Both matrices as finite arrays, in float32 if `single`. Declines anything else."""
        return _finite(floats_of(self.X_train)), _finite(floats_of(self.X_test))

    def dense(self) -> tuple[Floats, Floats]:
        """The same in float64."""
        train, test = self.floats()
        return train.astype(np.float64, copy=False), test.astype(np.float64, copy=False)

    def checked_weight(self) -> Floats | None:
        if self.weight is None:
            return None
        weight = np.asarray(self.weight, dtype=np.float64)
        if weight.min() < 0 or not 0 < weight.sum() < np.inf:
            raise DeclinedError("negative, missing or all-zero weights")
        return weight

    def fit(self, model: Estimator, X: Matrix, y: Array) -> Estimator:
        """Fit a real estimator with these rows' weights."""
        return model.fit(X, y, **{} if self.weight is None else {"sample_weight": self.weight})


@dataclass(frozen=True)
class Outlook:
    """What is known of a step's rows before anything is fitted."""

    n_rows: int
    n_columns: int | None
    n_classes: int
    weighted: bool
    obstacle: str | None  # why they will not be a dense table of finite numbers
    single: bool = False  # as in Fold


@dataclass(frozen=True)
class Served:
    """What some members' methods would return, by method and then in the members' order."""

    members: Sequence[int]
    outputs: Mapping[str, Any]  # class columns follow `np.unique(y)`


@dataclass(frozen=True)
class Declined:
    members: Sequence[int]
    reason: str


Answers = Iterable[Served | Declined]  # each member is in exactly one


class Shortcut(ABC):
    """The class says what it can serve. An instance is its first half, done on one fold."""

    name: ClassVar[str]
    guarantee: ClassVar[Literal["exact", "tolerance"]] = "exact"
    classes: ClassVar[tuple[type, ...]]
    varies: ClassVar[frozenset[str]]
    options: ClassVar[str]  # every parameter that it knows of, between spaces
    allowed: ClassVar[Mapping[str, tuple[object, ...]]] = {}  # where only some values will do
    smallest_group: ClassVar[int] = 2
    only_reads_members: ClassVar[bool] = False  # and needs no seed, so they need not be copied
    needs_dense: ClassVar[bool] = True
    transforms: ClassVar[bool] = False  # it stands in for a transformer, not for the last step
    can_leave_one_out: ClassVar[bool] = False
    can_standardise: ClassVar[bool] = False
    first_half_counts: ClassVar[bool] = True  # `prepare` does real work, if it is defined
    serves_many: ClassVar[bool] = False
    # Its time in plain fits, for plans: of the slowest member once, and of each member.
    cost: ClassVar[tuple[float, float]] = (0.4, 0.005)

    @classmethod
    def handles(cls, estimator: Estimator, *, exactly: bool = False) -> bool:
        """Whether the estimator is of its `classes`, or, unless `exactly`, derived from one."""
        return is_among(estimator, cls.classes, exactly)

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        """Why this estimator's settings rule the shortcut out, or None."""
        if unknown := estimator.get_params(deep=False).keys() - cls.options.split():
            return f"unknown option {min(unknown)}"
        for name, values in cls.allowed.items():
            if (value := getattr(estimator, name)) not in values:
                return f"{name} is a function" if callable(value) else f"{name}={value!r}"
        return None

    @classmethod
    def foresees(cls, estimator: Estimator, outlook: Outlook) -> str | None:
        """Why it would decline such rows, whatever their values, or None."""
        return outlook.obstacle if cls.needs_dense else None

    @classmethod
    def seconds(cls, members: Sequence[Estimator], plain: Sequence[float]) -> float:
        """Roughly its time on one split, from that of fitting each member."""
        once, each = cls.cost
        return once * max(plain) + each * sum(plain)

    @classmethod
    def has_first_half(cls) -> bool:
        return cls.first_half_counts and cls.prepare is not Shortcut.prepare

    def __init__(self, members: Sequence[Estimator], fold: Fold) -> None:
        self.members, self.fold = members, fold
        self.first = members[0]  # speaks for all in what does not vary
        self.prepare()

    def prepare(self) -> None:  # noqa: B027
        """The first half: whatever needs only X."""

    @abstractmethod
    def solve(self, y: Array) -> Answers:
        """The second half, for one outcome of the training rows. It may be called many times."""

    def solve_each(self, outcomes: Array) -> tuple[Mapping[str, Array], Array]:
        """Many outcomes at once, a row each, where it `serves_many`.

        Gives outputs by member, outcome and row, and flags the outcomes that are left to `solve`.
        """
        raise NotImplementedError

    def answers(self, outputs: Mapping[str, Array], *declined: tuple[Any, str]) -> Answers:
        """From outputs stacked over all members. A member's first flag gives its reason."""
        served, refusals = list(range(len(self.members))), []
        for flags, reason in declined:
            if np.count_nonzero(flags) and (flagged := [one for one in served if flags[one]]):
                refusals.append(Declined(flagged, reason))
                served = [one for one in served if not flags[one]]
        kept = {name: stack[served] for name, stack in outputs.items()} if refusals else outputs
        return [Served(served, kept), *refusals] if served else refusals


def transformed(member: int, train: Matrix, test: Matrix) -> Served:
    """Transformers are served one at a time, so that memory does not follow the grid."""
    return Served([member], {"fit_transform": [train], "transform": [test]})


def is_among(estimator: Estimator, classes: tuple[type, ...], exactly: bool) -> bool:
    return type(estimator) in classes if exactly else isinstance(estimator, classes)


def obstacle_in(X: Matrix) -> str | None:
    try:
        _finite(floats_of(X))
    except DeclinedError as error:
        return str(error)
    return None


def floats_of(X: Matrix) -> Array:
    if hasattr(X, "tocsr"):
        raise DeclinedError(SPARSE)
    if len(X.shape) != 2 or X.shape[1] == 0:
        raise DeclinedError("input is not a matrix with columns")
    if isinstance(X, np.ndarray) and X.dtype == object:  # as when booleans pass through a composite
        with suppress(OverflowError, TypeError, ValueError):
            return X.astype(np.float64)
    if (values := as_floats(X)) is None:
        raise DeclinedError(NOT_NUMBERS)
    return values


def _finite(X: Array) -> Array:
    flat = X.ravel(order="K")
    if not math.isfinite(np.vdot(flat, flat)):  # the quickest pass over every value
        raise DeclinedError(NOT_FINITE)
    return X
