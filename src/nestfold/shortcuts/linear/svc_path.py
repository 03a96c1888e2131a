"""LinearSVC along a path of penalties, for each class against the rest."""

from functools import partial

import numpy as np

from nestfold.arrays import Array, Estimator, Floats
from nestfold.estimators.elastic_net_logistic import respond
from nestfold.shortcuts.base import Answers, DeclinedError
from nestfold.shortcuts.linear.liblinear import LinearSVCSettings
from nestfold.shortcuts.linear.paths import (
    LOOSEST_TOL,
    MAX_ITER,
    PLAIN_IS_CHEAPER,
    follow_paths,
    stops_early,
)
from nestfold.shortcuts.linear.repeated import class_weights, weighed_classes
from nestfold.solvers.logistic import LARGEST_NEWTON, classifier_path
from nestfold.solvers.losses import SquaredHingeLoss


class LinearSVCPath(LinearSVCSettings):
    name = "linear SVC path"
    guarantee = "tolerance"
    varies = frozenset({"C"})
    allowed = {**LinearSVCSettings.allowed, "loss": ("squared_hinge",)}
    only_reads_members = True

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        return super().declines(estimator) or stops_early(estimator, 100)

    def solve(self, y: Array) -> Answers:
        train, test = self.fold.dense()
        if self.first.penalty == "l2" and min(train.shape) > LARGEST_NEWTON:
            raise DeclinedError(PLAIN_IS_CHEAPER)
        classes, codes, given = weighed_classes(y, self.fold)
        by_class = class_weights(self.first.class_weight, classes, codes, given)
        weight = np.ones(len(y)) if given is None else given
        if len(classes) == 2:
            sides = [(codes == 1, by_class[codes])]
        else:  # liblinear gives no class weight to the rest
            sides = [(codes == k, np.where(codes == k, own, 1)) for k, own in enumerate(by_class)]
        paths = [self._path(train, test, positive, weight * more) for positive, more in sides]
        scores = np.concatenate([scores for scores, _ in paths], axis=-1)
        outputs = {method: respond(method, scores, classes) for method in self.fold.methods}
        return self.answers(outputs, *(declined for _, declined in paths))

    def _path(
        self, train: Floats, test: Floats, positive: Array, weight: Floats
    ) -> tuple[Floats, tuple[Array, str]]:
        first, total = self.first, float(weight.sum())
        solve = partial(
            classifier_path,
            train,
            SquaredHingeLoss(positive, weight / total),
            penalised_constant=first.intercept_scaling if first.fit_intercept else 0.0,
            tol=min(first.tol, LOOSEST_TOL),
            max_iter=MAX_ITER,
        )
        settings = [(1 / (one.C * total), float(one.penalty == "l1")) for one in self.members]
        return follow_paths(solve, settings, test, outputs=1)
