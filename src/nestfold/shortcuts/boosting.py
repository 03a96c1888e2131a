"""scikit-learn's gradient boosting: the longest run passes through every shorter one."""

from collections.abc import Sequence

from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)

from nestfold.arrays import Array, Estimator
from nestfold.shortcuts.base import DeclinedError, Fold, ModelShortcut, Predictions
from nestfold.shortcuts.ensembles import at_sizes, fit_largest
from nestfold.shortcuts.guards import unknown_option

SHARED_OPTIONS = """learning_rate loss max_depth max_features max_leaf_nodes min_samples_leaf
    n_iter_no_change random_state tol validation_fraction verbose warm_start"""
OPTIONS = f"""{SHARED_OPTIONS} alpha ccp_alpha criterion init min_impurity_decrease
    min_samples_split min_weight_fraction_leaf n_estimators subsample"""
HISTOGRAM_OPTIONS = f"""{SHARED_OPTIONS} categorical_features class_weight early_stopping
    interaction_cst l2_regularization max_bins max_iter monotonic_cst quantile scoring"""
# Above this many rows, early_stopping="auto" is on.
AUTO_STOPPING_ROWS = 10_000


class BoostingShortcut(ModelShortcut):
    name = "boosting stages"
    classes = (GradientBoostingClassifier, GradientBoostingRegressor)
    varies = frozenset({"n_estimators"})

    def declines(self, estimator: Estimator) -> str | None:
        if estimator.n_iter_no_change is not None:
            return "early stopping"
        return unknown_option(estimator, OPTIONS)

    def predict(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        return _staged(members, [member.n_estimators for member in members], fold, methods)


class HistogramBoostingShortcut(ModelShortcut):
    name = "histogram boosting stages"
    classes = (HistGradientBoostingClassifier, HistGradientBoostingRegressor)
    varies = frozenset({"max_iter"})

    def declines(self, estimator: Estimator) -> str | None:
        if estimator.early_stopping not in ("auto", False):
            return "early stopping"
        return unknown_option(estimator, HISTOGRAM_OPTIONS)

    def predict(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        if members[0].early_stopping == "auto" and len(fold.y_train) > AUTO_STOPPING_ROWS:
            raise DeclinedError("early stopping")
        return _staged(members, [member.max_iter for member in members], fold, methods)


def _staged(
    members: Sequence[Estimator], sizes: list[int], fold: Fold, methods: frozenset[str]
) -> Predictions:
    model = fit_largest(members, sizes, fold)
    outputs: dict[str, Array] = {}
    for name in methods:
        stages = at_sizes(getattr(model, f"staged_{name}")(fold.X_test), sizes)
        # Staged methods keep a lone column of scores, and drop the axis of a lone row.
        flat = name == "predict" or (name == "decision_function" and len(model.classes_) == 2)
        outputs[name] = stages.reshape(len(sizes), -1) if flat else stages
    return Predictions(outputs)
