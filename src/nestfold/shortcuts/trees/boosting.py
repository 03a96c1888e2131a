"""scikit-learn's gradient boosting: the longest run passes through every shorter one."""

from sklearn import ensemble

from nestfold.arrays import Array, Estimator
from nestfold.shortcuts.base import DeclinedError
from nestfold.shortcuts.trees.ensembles import EnsembleShortcut

SHARED_OPTIONS = """learning_rate loss max_depth max_features max_leaf_nodes min_samples_leaf
    n_iter_no_change random_state tol validation_fraction verbose warm_start"""
# Above this many rows, early_stopping="auto" is on.
AUTO_STOPPING_ROWS = 10_000


class _Staged(EnsembleShortcut):
    def outputs(self, largest: Estimator, method: str) -> Array:
        stages = self.at_sizes(getattr(largest, f"staged_{method}")(self.fold.X_test))
        # Staged methods keep a lone column of scores, and drop the axis of a lone row.
        flat = method == "predict" or (method == "decision_function" and len(largest.classes_) == 2)
        return stages.reshape(len(stages), -1) if flat else stages


class BoostingShortcut(_Staged):
    name = "boosting stages"
    classes = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
    options = f"""{SHARED_OPTIONS} alpha ccp_alpha criterion init min_impurity_decrease
        min_samples_split min_weight_fraction_leaf n_estimators subsample"""

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        stops = estimator.n_iter_no_change is not None
        return "early stopping" if stops else super().declines(estimator)


class HistogramBoostingShortcut(_Staged):
    name = "histogram boosting stages"
    classes = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
    varies = frozenset({"max_iter"})
    options = f"""{SHARED_OPTIONS} categorical_features class_weight early_stopping
        interaction_cst l2_regularization max_bins max_iter monotonic_cst quantile scoring"""

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        stops = estimator.early_stopping not in ("auto", False)
        return "early stopping" if stops else super().declines(estimator)

    def prepare(self) -> None:
        super().prepare()
        if self.first.early_stopping == "auto" and self.fold.X_train.shape[0] > AUTO_STOPPING_ROWS:
            raise DeclinedError("early stopping")
