"""LightGBM and XGBoost: the model with the most rounds can predict from its first few."""

import sys
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import ClassVar

import numpy as np

from nestfold.arrays import Estimator, Matrix
from nestfold.shortcuts.base import DeclinedError, Fold, ModelShortcut, Predictions
from nestfold.shortcuts.ensembles import fit_largest
from nestfold.shortcuts.guards import unknown_option, unsupported

LIGHTGBM_OPTIONS = """boosting_type class_weight colsample_bytree deterministic force_col_wise
    force_row_wise importance_type is_unbalance learning_rate max_bin max_depth min_child_samples
    min_child_weight min_split_gain n_estimators n_jobs num_leaves objective random_state reg_alpha
    reg_lambda scale_pos_weight subsample subsample_for_bin subsample_freq verbose verbosity"""
XGBOOST_OPTIONS = """base_score booster callbacks colsample_bylevel colsample_bynode
    colsample_bytree device early_stopping_rounds enable_categorical eval_metric feature_types
    feature_weights gamma grow_policy importance_type interaction_constraints learning_rate max_bin
    max_cat_threshold max_cat_to_onehot max_delta_step max_depth max_leaves min_child_weight missing
    monotone_constraints multi_strategy n_estimators n_jobs num_parallel_tree objective random_state
    reg_alpha reg_lambda sampling_method scale_pos_weight subsample tree_method validate_parameters
    verbosity"""


class RoundsShortcut(ModelShortcut):
    """Finds its classes among the loaded modules: whoever holds such a model has imported it."""

    classes = ()
    varies = frozenset({"n_estimators"})
    library: ClassVar[str]
    class_names: ClassVar[tuple[str, ...]]
    options: ClassVar[str]

    def handles(self, estimator: Estimator) -> bool:
        return isinstance(estimator, self._loaded())

    def is_subclass(self, estimator: Estimator) -> bool:
        return type(estimator) not in self._loaded()

    def declines(self, estimator: Estimator) -> str | None:
        rounds = estimator.n_estimators
        if not isinstance(rounds, Integral) or int(rounds) < 1:
            return f"n_estimators={rounds!r}"
        if callable(estimator.objective):
            return "objective is a function"
        return unknown_option(estimator, self.options)

    def _loaded(self) -> tuple[type, ...]:
        module = sys.modules.get(self.library)
        return tuple(getattr(module, name) for name in self.class_names if hasattr(module, name))


class LightGBMShortcut(RoundsShortcut):
    name = "LightGBM rounds"
    library = "lightgbm"
    class_names = ("LGBMClassifier", "LGBMRegressor")
    options = LIGHTGBM_OPTIONS

    def declines(self, estimator: Estimator) -> str | None:
        return super().declines(estimator) or unsupported(estimator, boosting_type=("gbdt",))

    def predict(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        sizes = [int(member.n_estimators) for member in members]
        model = fit_largest(members, sizes, fold)
        # A round without a split adds no tree. With sampling a later round may still add one, and
        # then trees and rounds are numbered differently.
        sampled = model.subsample != 1 or model.colsample_bytree != 1
        if sampled and model.booster_.current_iteration() < max(sizes):
            raise DeclinedError("some rounds found no split")
        return _truncated(model, fold.X_test, methods, [{"num_iteration": n} for n in sizes])


class XGBoostShortcut(RoundsShortcut):
    name = "XGBoost rounds"
    library = "xgboost"
    class_names = ("XGBClassifier", "XGBRegressor")
    options = XGBOOST_OPTIONS

    def declines(self, estimator: Estimator) -> str | None:
        return super().declines(estimator) or unsupported(
            estimator, booster=(None, "gbtree"), callbacks=(None,), early_stopping_rounds=(None,)
        )

    def predict(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        sizes = [int(member.n_estimators) for member in members]
        model = fit_largest(members, sizes, fold)
        return _truncated(model, fold.X_test, methods, [{"iteration_range": (0, n)} for n in sizes])


def _truncated(
    model: Estimator, X: Matrix, methods: frozenset[str], limits: Sequence[Mapping[str, object]]
) -> Predictions:
    return Predictions(
        {name: np.stack([getattr(model, name)(X, **limit) for limit in limits]) for name in methods}
    )
