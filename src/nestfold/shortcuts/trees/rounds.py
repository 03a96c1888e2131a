"""LightGBM and XGBoost: the model with the most rounds can predict from its first few."""

import sys
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from nestfold.arrays import Array, Estimator, Matrix
from nestfold.shortcuts.base import DeclinedError
from nestfold.shortcuts.loaded import ForLoadedModule
from nestfold.shortcuts.trees.ensembles import EnsembleShortcut, overriding

_AFTER_BINNING = """colsample_bylevel colsample_bynode colsample_bytree gamma grow_policy
    learning_rate max_delta_step max_depth max_leaves min_child_weight n_estimators
    num_parallel_tree reg_alpha reg_lambda scale_pos_weight subsample"""


class _Rounds(ForLoadedModule, EnsembleShortcut):
    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        rounds = cls.size_of(estimator)
        if not isinstance(rounds, Integral) or int(rounds) < 1:
            return f"n_estimators={rounds!r}"
        if callable(estimator.objective):
            return "objective is a function"
        return super().declines(estimator)

    def stacked(self, fitted: Estimator, X: Matrix, limits: Sequence[Any]) -> dict[str, Array]:
        return {
            method: np.stack([getattr(fitted, method)(X, **limit) for limit in limits])
            for method in self.fold.methods
        }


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

    def outputs(self, largest: Estimator, sizes: Sequence[int], y: Array) -> Mapping[str, Array]:
        self.fold.fit(largest, self.fold.X_train, y)
        # A round without a split adds no tree. With sampling a later round may still add one, and
        # then trees and rounds are numbered differently.
        sampled = largest.subsample != 1 or largest.colsample_bytree != 1
        if sampled and largest.booster_.current_iteration() < max(sizes):
            raise DeclinedError("some rounds found no split")
        return self.stacked(largest, self.fold.X_test, [{"num_iteration": size} for size in sizes])


class XGBoostShortcut(_Rounds):
    """Bins the rows once, in the first real fit, and keeps them for other runs and outcomes."""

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
    saved_a_tree = 3e-4
    varies = frozenset(_AFTER_BINNING.split())
    smallest_group = 1
    first_half_counts = True

    @classmethod
    def size_of(cls, member: Estimator) -> int:
        return member.get_num_boosting_rounds()  # type: ignore[no-any-return]

    def prepare(self) -> None:
        super().prepare()
        self.binned: Any = None
        # Every round compares the columns' names, which on a few hundred rows is much of its time.
        first, train, test = self.first, self.fold.X_train, self.fold.X_test
        by_name = first.monotone_constraints, first.interaction_constraints, first.feature_types
        self.drops_names = all(one is None for one in by_name) and _plain_frames(train, test)
        self.X_test = test.to_numpy(np.float32) if self.drops_names else test

    def outputs(self, largest: Estimator, sizes: Sequence[int], y: Array) -> Mapping[str, Array]:
        def bin_once(**arguments: Any) -> Any:
            if self.binned is not None:
                self.binned.set_label(arguments["label"])
                return self.binned
            matrix = type(largest)._create_dmatrix(largest, **arguments)
            if self.drops_names:
                matrix.feature_names = matrix.feature_types = None
            if isinstance(matrix, sys.modules[self.library].QuantileDMatrix):
                self.binned = matrix
            return matrix

        with overriding(largest, "_create_dmatrix", bin_once):
            self.fold.fit(largest, self.fold.X_train, y)
        return self.stacked(
            largest, self.X_test, [{"iteration_range": (0, size)} for size in sizes]
        )


def _plain_frames(train: Matrix, test: Matrix) -> bool:
    """Whether both are pandas frames of the same columns, which hold NumPy's numbers."""
    if not (isinstance(train, pd.DataFrame) and isinstance(test, pd.DataFrame)):
        return False
    types = {*train.dtypes, *test.dtypes}
    numeric = all(isinstance(one, np.dtype) and one.kind in "biuf" for one in types)
    return numeric and train.columns.equals(test.columns)
