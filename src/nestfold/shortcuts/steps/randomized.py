"""PCA's randomized solver in its own operations, without its checks, copies and variances.

Real fits confirm in each process that the outputs are identical.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import linalg
from sklearn.decomposition import PCA

from nestfold.arrays import Array, Estimator
from nestfold.shortcuts.base import DeclinedError

_SETTINGS = ("iterated_power", "n_oversamples", "power_iteration_normalizer", "whiten")


class Randomized:
    """For members that differ only in their number of components."""

    def __init__(self, members: Sequence[Estimator], train: Array, test: Array) -> None:
        self.train, self.test, self.mean = train, test, train.mean(axis=0)
        self.starts = Starts(members, min(train.shape))

    def outputs(self, member: Estimator) -> tuple[Array, Array]:
        """What its `fit_transform` and `transform` give."""
        (n_rows, width), count, kind = self.train.shape, member.n_components, self.train.dtype
        tall = (self.train - self.mean).T if width > n_rows else self.train - self.mean
        basis = _basis(member, tall, self.starts.of(member).astype(kind))
        small, values, right = linalg.svd(basis.T @ tall, full_matrices=False, check_finite=False)
        left, values, right = (basis @ small)[:, :count], values[:count], right[:count]
        scores, axes = (right.T, left.T) if width > n_rows else (left, right)
        signs = signs_of(axes)
        scores *= signs
        axes *= signs[:, None]
        held_out = self.test @ axes.T
        held_out -= self.mean[None] @ axes.T
        scores *= (n_rows - 1) ** 0.5 if member.whiten else values
        if member.whiten:
            held_out /= np.sqrt(values**2 / (n_rows - 1)).clip(np.finfo(kind).eps)
        return scores, held_out


class Starts:
    """The random vectors from which members set out. They share one seed."""

    def __init__(self, members: Sequence[Estimator], length: int) -> None:
        if not isinstance(seed := members[0].random_state, int | np.integer):
            raise DeclinedError("random_state is not a number")
        most = max(member.n_components + member.n_oversamples for member in members)
        self.length, self.drawn = length, np.random.RandomState(seed).normal(size=length * most)

    def of(self, member: Estimator) -> Array:
        size = member.n_components + member.n_oversamples
        return np.reshape(self.drawn[: self.length * size], (self.length, size))


def signs_of(axes: Array) -> Array:
    """Each component is turned so that its largest entry is positive."""
    rows, top, bottom = np.arange(len(axes)), axes.argmax(axis=1), axes.argmin(axis=1)
    lead = axes[rows, top] + axes[rows, bottom]
    return np.where((lead > 0) | ((lead == 0) & (top < bottom)), 1, -1).astype(axes.dtype)


def n_rounds(member: Estimator, smaller: int) -> int:
    if member.iterated_power != "auto":
        return int(member.iterated_power)
    return 7 if member.n_components < 0.1 * smaller else 4


def _basis(member: Estimator, tall: Array, vectors: Array) -> Array:
    rounds, name = n_rounds(member, tall.shape[1]), member.power_iteration_normalizer
    if name == "auto":
        name = "LU" if rounds > 2 else "none"
    normalised = {"LU": _lower, "QR": _orthogonal}.get(name, _as_they_are)
    for _ in range(rounds):
        vectors = normalised(tall.T @ normalised(tall @ vectors))
    return _orthogonal(tall @ vectors)


def _as_they_are(X: Array) -> Array:
    return X


def _orthogonal(X: Array) -> Array:
    return np.asarray(linalg.qr(X, mode="economic", check_finite=False)[0])


def _lower(X: Array) -> Array:
    """The permuted lower factor, as `linalg.lu` gives it at twice the cost."""
    getrf, laswp = linalg.get_lapack_funcs(("getrf", "laswp"), (X,))
    packed, pivots, _ = getrf(X)
    size = min(X.shape)
    lower = packed[:, :size]
    lower[:size] = np.tril(lower[:size], -1) + np.eye(size, dtype=X.dtype)
    return np.ascontiguousarray(laswp(lower, pivots, inc=-1, overwrite_a=True))


def confirm(member: Estimator, kind: np.dtype[Any]) -> None:
    if not _confirmed(tuple((name, getattr(member, name)) for name in _SETTINGS), kind):
        raise DeclinedError("a real fit did not confirm it")


@lru_cache(64)
def _confirmed(settings: tuple[tuple[str, Any], ...], kind: np.dtype[Any]) -> bool:
    for shape, count in (((45, 70), 3), ((75, 36), 30)):
        X = np.random.default_rng(0).normal(1, size=shape).astype(kind)
        real = PCA(count, svd_solver="randomized", random_state=0, **dict(settings))
        found = Randomized([real.set_output(transform="default")], X[5:], X[:5]).outputs(real)
        if not all(map(np.array_equal, found, (real.fit_transform(X[5:]), real.transform(X[:5])))):
            return False
    return True
