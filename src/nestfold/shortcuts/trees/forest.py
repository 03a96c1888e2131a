"""Forests: trees are seeded in order, so the largest forest begins with each smaller one."""

from itertools import accumulate

import numpy as np
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.utils import check_array

from nestfold.arrays import Array, Estimator
from nestfold.shortcuts.trees.ensembles import EnsembleShortcut


class ForestShortcut(EnsembleShortcut):
    name = "forest sizes"
    classes = (
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        ensemble.ExtraTreesClassifier,
        ensemble.ExtraTreesRegressor,
    )
    options = """bootstrap ccp_alpha class_weight criterion max_depth max_features max_leaf_nodes
        max_samples min_impurity_decrease min_samples_leaf min_samples_split monotonic_cst
        min_weight_fraction_leaf n_estimators n_jobs oob_score random_state verbose warm_start"""
    allowed = {"oob_score": (False, True)}

    def outputs(self, largest: Estimator, method: str) -> Array:
        X = check_array(self.fold.X_test, "csr", dtype=np.float32, ensure_all_finite=False)
        averaged = "predict_proba" if is_classifier(largest) else "predict"
        # The first tree checks the input for all of them.
        trees = enumerate(largest.estimators_)
        sums = accumulate(getattr(tree, averaged)(X, check_input=i == 0) for i, tree in trees)
        means: Array = (self.at_sizes(sums).T / self.sizes).T
        return means if method == averaged else largest.classes_[means.argmax(axis=2)]
