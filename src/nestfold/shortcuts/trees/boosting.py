"""scikit-learn's gradient boosting: the longest run passes through every shorter one."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn import ensemble

from nestfold.arrays import Array, Estimator
from nestfold.shortcuts.base import Answers, DeclinedError, Outlook
from nestfold.shortcuts.trees import histogram_rounds
from nestfold.shortcuts.trees.ensembles import EnsembleShortcut, at_sizes, overriding

SHARED_OPTIONS = """learning_rate loss max_depth max_features max_leaf_nodes min_samples_leaf
    n_iter_no_change random_state tol validation_fraction verbose warm_start"""
# Above this many rows, early_stopping="auto" is on.
AUTO_STOPPING_ROWS = 10_000


class _Staged(EnsembleShortcut):
    def fit(self, model: Estimator, y: Array) -> Estimator:
        return self.fold.fit(model, self.fold.X_train, y)

    def outputs(self, largest: Estimator, sizes: Sequence[int], y: Array) -> Mapping[str, Array]:
        self.fit(largest, y)
        return {method: self._staged(largest, sizes, method) for method in self.fold.methods}

    def _staged(self, largest: Estimator, sizes: Sequence[int], method: str) -> Array:
        stages = at_sizes(getattr(largest, f"staged_{method}")(self.fold.X_test), sizes)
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
    """Bins the rows once, in the first real fit, and keeps them for other runs and outcomes."""

    name = "histogram boosting stages"
    classes = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
    size = "max_iter"
    varies = histogram_rounds.SETTINGS
    options = f"""{SHARED_OPTIONS} categorical_features class_weight early_stopping
        interaction_cst l2_regularization max_bins max_iter monotonic_cst quantile scoring"""
    smallest_group = 1
    saved_a_tree = 6e-4
    first_half_counts = True

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        stops = estimator.early_stopping not in ("auto", False)
        return "early stopping" if stops else super().declines(estimator)

    @classmethod
    def foresees(cls, estimator: Estimator, outlook: Outlook) -> str | None:
        return _stops_by_itself(estimator, outlook.n_rows)

    def prepare(self) -> None:
        super().prepare()
        if reason := _stops_by_itself(self.first, self.fold.X_train.shape[0]):
            raise DeclinedError(reason)
        self.bins: tuple[Any, Array] | None = None

    def solve(self, y: Array) -> Answers:
        if getattr(self.first, "class_weight", None) is not None:
            self.bins = None  # they follow the weights, and so the outcome
        self.rounds = self._confirmed_rounds(y)
        return super().solve(y)

    def fit(self, model: Estimator, y: Array) -> Estimator:
        def bin_once(*arguments: Any, **named: Any) -> Array:
            if self.bins is None:
                self.bins = model._bin_mapper, type(model)._bin_data(model, *arguments, **named)
            model._bin_mapper, binned = self.bins
            return binned

        with overriding(model, "_bin_data", bin_once):
            return super().fit(model, y)

    def outputs(self, largest: Estimator, sizes: Sequence[int], y: Array) -> Mapping[str, Array]:
        if self.rounds is None:
            return super().outputs(largest, sizes, y)
        stages = at_sizes(self.rounds.scores(largest), sizes)
        return {
            method: np.stack([self.rounds.output(method, stage) for stage in stages])
            for method in self.fold.methods
        }

    def _confirmed_rounds(self, y: Array) -> histogram_rounds.Rounds | None:
        """A real fit of one round checks the input, and has to be repeated to the bit."""
        if not histogram_rounds.are_as_expected():
            return None
        pilot = deepcopy(self.first)
        pilot.max_iter = 1
        self.fit(pilot, y)
        pilot.random_state = self.first.random_state  # its fit has moved a generator on
        with suppress(Exception):
            if self.bins and histogram_rounds.cover(pilot):
                X, weight = self.fold.X_test, self.fold.weight
                rounds = histogram_rounds.Rounds(pilot, self.bins[1], y, weight, X)
                if np.array_equal(next(rounds.scores(pilot)), pilot._raw_predict(X)):
                    return rounds
        return None


def _stops_by_itself(model: Estimator, n_rows: int) -> str | None:
    stops = model.early_stopping == "auto" and n_rows > AUTO_STOPPING_ROWS
    return "early stopping" if stops else None
