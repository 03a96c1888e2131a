"""Forests: trees are seeded in order, so the largest forest begins with each smaller one."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from sklearn.base import is_classifier
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.utils import check_array

from nestfold.arrays import Estimator
from nestfold.shortcuts.base import Fold, ModelShortcut, Predictions
from nestfold.shortcuts.ensembles import at_sizes, fit_largest
from nestfold.shortcuts.guards import unknown_option, unsupported

OPTIONS = """bootstrap ccp_alpha class_weight criterion max_depth max_features max_leaf_nodes
    max_samples min_impurity_decrease min_samples_leaf min_samples_split min_weight_fraction_leaf
    monotonic_cst n_estimators n_jobs oob_score random_state verbose warm_start"""


class ForestShortcut(ModelShortcut):
    name = "forest sizes"
    classes = (
        RandomForestClassifier,
        RandomForestRegressor,
        ExtraTreesClassifier,
        ExtraTreesRegressor,
    )
    varies = frozenset({"n_estimators"})

    def declines(self, estimator: Estimator) -> str | None:
        return unknown_option(estimator, OPTIONS) or unsupported(estimator, oob_score=(False, True))

    def predict(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        sizes = [member.n_estimators for member in members]
        forest = fit_largest(members, sizes, fold)
        X = check_array(fold.X_test, accept_sparse="csr", dtype=np.float32, ensure_all_finite=False)
        method = "predict_proba" if is_classifier(forest) else "predict"
        # The first tree checks the input for all of them.
        trees = enumerate(forest.estimators_)
        sums = accumulate(getattr(tree, method)(X, check_input=i == 0) for i, tree in trees)
        means = (at_sizes(sums, sizes).T / sizes).T
        if not is_classifier(forest):
            return Predictions({"predict": means})
        outputs = {"predict_proba": means, "predict": forest.classes_[means.argmax(axis=2)]}
        return Predictions({name: outputs[name] for name in methods})
