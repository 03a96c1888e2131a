"""Steps that spare the first columns. Stored models refer to this module by name."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import SelectKBest, SelectorMixin, f_classif
from sklearn.utils.validation import validate_data

from nestfold.arrays import Array, Estimator, Matrix


class ForcingFilter(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Passes the first `n_forced` columns, and the best `k` of the others."""

    def __init__(
        self, score_func: Callable[..., Any] = f_classif, k: Any = 10, n_forced: int = 0
    ) -> None:
        self.score_func, self.k, self.n_forced = score_func, k, n_forced

    def fit(self, X: Matrix, y: Any) -> Self:
        others = validate_data(self, X)[:, self.n_forced :]
        chosen = SelectKBest(self.score_func, k=self.k).fit(others, y).get_support()
        self.support_ = np.r_[np.ones(self.n_forced, bool), chosen]
        return self

    def _get_support_mask(self) -> Array:
        return np.asarray(self.support_)


class ForcingCox(BaseEstimator):  # type: ignore[misc]
    """A Cox model of scikit-survival's with no penalty on the first `n_forced` columns.

    Its own settings for that need the number of columns, which differs between folds.
    """

    def __init__(self, estimator: Estimator, n_forced: int = 0) -> None:
        self.estimator, self.n_forced = estimator, n_forced

    def fit(self, X: Matrix, y: Any) -> Self:
        X, model = validate_data(self, X), clone(self.estimator)
        factors = 1.0 * (np.arange(X.shape[1]) >= self.n_forced)
        if hasattr(model, "penalty_factor"):
            model.set_params(penalty_factor=factors)
        else:  # a level that these rows lack would make Newton's step singular
            model.set_params(alpha=np.maximum(model.alpha * factors, 1e-8))
        self.estimator_ = model.fit(X, y)
        return self

    def predict(self, X: Matrix) -> Array:
        return np.asarray(self.estimator_.predict(X))

    def predict_survival_function(self, X: Matrix, **options: Any) -> Any:
        return self.estimator_.predict_survival_function(X, **options)
