"""Forests: trees are seeded in order, so the largest forest begins with each smaller one."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from sklearn import ensemble
from sklearn.base import is_classifier

from nestfold.arrays import Array, Estimator
from nestfold.shortcuts.trees.ensembles import EnsembleShortcut, at_sizes
from nestfold.shortcuts.trees.forest_builder import fit_forest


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
    smallest_group = 1
    saved_a_tree = 1e-3

    def outputs(self, largest: Estimator, sizes: Sequence[int], y: Array) -> Mapping[str, Array]:
        if largest.bootstrap:  # nothing reads the score, but without a bootstrap it is an error
            largest.oob_score = False
        fit_forest(largest, self.fold.X_train, y, self.fold.weight)
        X = largest._validate_X_predict(self.fold.X_test)
        sums = accumulate(tree.tree_.predict(X) for tree in largest.estimators_)
        means: Array = (at_sizes(sums, sizes).T / sizes).T
        if not is_classifier(largest):
            return {"predict": means.reshape(len(sizes), -1)}
        both = {"predict_proba": means, "predict": largest.classes_[means.argmax(axis=2)]}
        return {method: both[method] for method in self.fold.methods}
