"""LightGBM and XGBoost: the model with the most rounds can predict from its first few."""

import sys
from numbers import Integral
from typing import ClassVar

import numpy as np

from nestfold.arrays import Array, Estimator
from nestfold.shortcuts.base import DeclinedError, is_among
from nestfold.shortcuts.trees.ensembles import EnsembleShortcut


class _Rounds(EnsembleShortcut):
    """Finds its classes among the loaded modules: whoever holds such a model has imported it."""

    library: ClassVar[str]
    class_names: ClassVar[tuple[str, ...]]

    @classmethod
    def handles(cls, estimator: Estimator, *, exactly: bool = False) -> bool:
        module = sys.modules.get(cls.library)
        loaded = tuple(getattr(module, name) for name in cls.class_names if hasattr(module, name))
        return is_among(estimator, loaded, exactly)

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        rounds = estimator.n_estimators
        if not isinstance(rounds, Integral) or int(rounds) < 1:
            return f"n_estimators={rounds!r}"
        if callable(estimator.objective):
            return "objective is a function"
        return super().declines(estimator)


class LightGBMShortcut(_Rounds):
    name = "LightGBM rounds"
    library = "lightgbm"
    class_names = ("LGBMClassifier", "LGBMRegressor")
    options = """boosting_type class_weight colsample_bytree deterministic force_col_wise
        force_row_wise importance_type is_unbalance learning_rate max_bin max_depth
        min_child_samples min_child_weight min_split_gain n_estimators n_jobs num_leaves objective
        random_state reg_alpha reg_lambda scale_pos_weight subsample subsample_for_bin
        subsample_freq verbose verbosity"""
    allowed = {"boosting_type": ("gbdt",)}

    def outputs(self, largest: Estimator, method: str) -> Array:
        # A round without a split adds no tree. With sampling a later round may still add one, and
        # then trees and rounds are numbered differently.
        sampled = largest.subsample != 1 or largest.colsample_bytree != 1
        if sampled and largest.booster_.current_iteration() < max(self.sizes):
            raise DeclinedError("some rounds found no split")
        respond = getattr(largest, method)
        return np.stack([respond(self.fold.X_test, num_iteration=n) for n in self.sizes])


class XGBoostShortcut(_Rounds):
    name = "XGBoost rounds"
    library = "xgboost"
    class_names = ("XGBClassifier", "XGBRegressor")
    options = """base_score booster callbacks colsample_bylevel colsample_bynode colsample_bytree
        device early_stopping_rounds enable_categorical eval_metric feature_types feature_weights
        gamma grow_policy importance_type interaction_constraints learning_rate max_bin
        max_cat_threshold max_cat_to_onehot max_delta_step max_depth max_leaves min_child_weight
        missing monotone_constraints multi_strategy n_estimators n_jobs num_parallel_tree objective
        random_state reg_alpha reg_lambda sampling_method scale_pos_weight subsample tree_method
        validate_parameters verbosity"""
    allowed = {"booster": (None, "gbtree"), "callbacks": (None,), "early_stopping_rounds": (None,)}

    def outputs(self, largest: Estimator, method: str) -> Array:
        respond = getattr(largest, method)
        return np.stack([respond(self.fold.X_test, iteration_range=(0, n)) for n in self.sizes])
