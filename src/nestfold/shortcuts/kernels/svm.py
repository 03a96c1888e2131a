"""Support vector machines: one matrix of inner products serves every C, gamma and epsilon.

libsvm stops at a loose tolerance, so a kernel that differs in its last bit can send it down another
path. The kernels here are built with libsvm's own operations, one pair of rows at a time.
"""

from collections.abc import Iterator, Sequence
from copy import copy

import numpy as np
from scipy.linalg.blas import ddot
from scipy.special import inv_boxcox
from sklearn import config_context
from sklearn.svm import SVC, SVR

from nestfold.arrays import Array, Estimator, Floats
from nestfold.shortcuts.base import Answers, DeclinedError, Shortcut
from nestfold.shortcuts.blocks import blocks
from nestfold.shortcuts.kernels.libsvm import bare_libsvm
from nestfold.shortcuts.outcomes import class_codes, numeric_target

# Kernels up to this many values are always held; larger ones only if small beside X.
KERNEL_VALUES = 2000**2
# libsvm computes only the entries it needs. With many rows and few features, that beats a whole
# kernel unless several members share it.
MANY_ROWS, FEW_FEATURES, SEVERAL = 256, 100, 4
# libsvm calibrates probabilities with a second formula for distances between training rows. The two
# differ by rounding times gamma times a row's squared norm, which must stay below this.
FARTHEST = 1e5


class SVMShortcut(Shortcut):
    name = "support vector machine"
    classes = (SVC, SVR)
    varies = frozenset({"C", "coef0", "degree", "epsilon", "gamma"})
    options = """C break_ties cache_size class_weight coef0 decision_function_shape degree epsilon
        gamma kernel max_iter probability random_state shrinking tol verbose"""
    allowed = {"kernel": ("rbf", "linear", "poly")}

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        by_class = getattr(estimator, "class_weight", None)
        if isinstance(by_class, dict) and not all(weight > 0 for weight in by_class.values()):
            return "a class weight is not positive"
        return super().declines(estimator)

    def prepare(self) -> None:
        train, test = map(np.ascontiguousarray, self.fold.dense())
        self.weight = self.fold.checked_weight()
        if self.weight is not None and not self.weight.all():
            # libsvm drops these rows, and then misreads a precomputed kernel.
            raise DeclinedError("zero weights")
        if len(train) * (len(train) + len(test)) > max(KERNEL_VALUES, train.size // 8):
            raise DeclinedError("too many rows to hold the kernel")
        if np.vecdot(train[:8], train[-1]).tolist() != [ddot(row, train[-1]) for row in train[:8]]:
            raise DeclinedError("NumPy and SciPy round inner products differently")
        self.groups = _by_kernel(self.members, train)
        narrow = len(train) > MANY_ROWS and train.shape[1] < FEW_FEATURES
        if narrow and len(self.members) < SEVERAL * len(self.groups):
            raise DeclinedError("plain fits are cheaper at this size")
        radial = self.first.kernel == "rbf"
        calibrated = radial and getattr(self.first, "probability", False) == 1
        if calibrated and max(self.groups)[0] * np.vecdot(train, train).max() > FARTHEST:
            raise DeclinedError("probabilities for rows far from the origin")
        self.pairs = _pairs(train, test, radial)

    def solve(self, y: Array) -> Answers:
        (class_codes if isinstance(self.first, SVC) else numeric_target)(y)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            found = [outputs for _, outputs in sorted(self._fits(y), key=lambda fit: fit[0])]
        return self.answers({name: np.stack([one[name] for one in found]) for name in found[0]})

    def _fits(self, y: Array) -> Iterator[tuple[int, dict[str, Array]]]:
        bare, untried = None, isinstance(self.first, SVC)
        for settings, positions in self.groups.items():
            own, cross = np.split(_kernel(self.pairs, self.first.kernel, *settings), [len(y)])
            for position in positions:
                outputs = bare(self.members[position].C, own, cross) if bare else None
                if not outputs:
                    model = copy(self.members[position])
                    # Unlike "precomputed", a function spares scikit-learn's checks of X.
                    model.kernel = lambda rows, _: rows
                    self.fold.fit(model, own, y)
                    outputs = {name: getattr(model, name)(cross) for name in self.fold.methods}
                    if untried:
                        bare = bare_libsvm(model, own, cross, y, self.weight, outputs)
                    untried = False
                    del model  # or it would keep this kernel while libsvm serves the later ones
                yield position, outputs


def _pairs(train: Floats, test: Floats, radial: bool) -> Floats:
    """Inner products or squared distances to the training rows: theirs, then the test rows'."""
    n_rows = len(train)
    pairs = np.empty((n_rows + len(test), n_rows))
    own, cross = pairs[:n_rows], pairs[n_rows:]
    for rows in blocks(n_rows, 2 * train.shape[1]):
        own[rows.start :, rows] = np.vecdot(train[rows.start :, None], train[rows], order="C")
        own[rows, rows.stop :] = own[rows.stop :, rows].T
        if not radial:
            cross[:, rows] = np.vecdot(test[:, None], train[rows], order="C")
            continue
        difference = np.empty_like(train[rows])
        for row, distances in zip(test, cross, strict=True):
            np.subtract(train[rows], row, out=difference)
            np.vecdot(difference, difference, out=distances[rows])
    if radial:
        own[:] = own.diagonal()[:, None] + own.diagonal() - 2 * own
    return pairs


def _by_kernel(
    members: Sequence[Estimator], train: Floats
) -> dict[tuple[float, float, int], list[int]]:
    """The members' positions under each (gamma, coef0, degree)."""
    named = {"auto": 1 / train.shape[1]}
    if any(member.gamma == "scale" for member in members):
        variance = float(train.var())
        named["scale"] = 1 / (train.shape[1] * variance) if variance else 1.0
    groups: dict[tuple[float, float, int], list[int]] = {}
    for position, member in enumerate(members):
        gamma = float(named.get(member.gamma, member.gamma))
        groups.setdefault((gamma, float(member.coef0), member.degree), []).append(position)
    return groups


def _kernel(pairs: Floats, name: str, gamma: float, coef0: float, degree: int) -> Floats:
    kernel = pairs
    if name == "rbf":
        # This is the C library's exp. NumPy's vectorised one differs from it in the last bit.
        kernel = inv_boxcox(-gamma * pairs, 0.0)
    elif name == "poly":
        kernel, square = np.ones_like(pairs), gamma * pairs + coef0
        for bit in range(int(degree).bit_length()):
            square = square * square if bit else square
            if degree >> bit & 1:
                kernel *= square
    if not np.isfinite(kernel.sum()):
        raise DeclinedError("values overflow")
    return kernel
