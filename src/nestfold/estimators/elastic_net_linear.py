"""Elastic-net linear regression in which columns can be spared the penalty."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from nestfold.arrays import Floats, Matrix
from nestfold.errors import NestfoldError
from nestfold.estimators.elastic_net_logistic import check_parameters
from nestfold.estimators.penalty_factor import penalty_factors
from nestfold.solvers.least_squares import factored_path
from nestfold.solvers.problem import Penalty, Solution


class ElasticNetLinear(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Linear regression with an elastic-net penalty, and a factor on it for each column.

    Minimises half the weighted mean squared error plus::

        alpha * sum(factor * (l1_ratio * |coef| + (1 - l1_ratio) / 2 * coef ** 2))

    Without factors it is scikit-learn's ``ElasticNet``. For an outcome of unit variance it is
    glmnet with ``standardize=FALSE``. X must be dense.

    Parameters
    ----------
    alpha, l1_ratio, penalty_factor
        As for `ElasticNetLogistic`.
    tol : float, default=1e-4
        No optimality condition is violated by more than this share of the L1 penalty.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> model = ElasticNetLinear(alpha=100, l1_ratio=1.0, penalty_factor={0: 0})
    >>> model.fit(*load_diabetes(return_X_y=True)).coef_.nonzero()[0].tolist()
    [0]
    """

    def __init__(
        self,
        alpha: float = 0.01,
        *,
        l1_ratio: float = 0.5,
        penalty_factor: Any = None,
        tol: float = 1e-4,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.penalty_factor = penalty_factor
        self.tol = tol

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. A sample weight of two counts as two copies of the row."""
        check_parameters(self)
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        penalty = Penalty.mixed(self.alpha, self.l1_ratio)
        (solution,) = self.path(X, y, sample_weight, [penalty])
        if not solution.converged:
            message = (
                "ElasticNetLinear had not converged. Scale the columns, or raise alpha or tol."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.coef_ = np.zeros(X.shape[1])
        self.coef_[solution.features] = solution.coef[0]
        self.intercept_ = float(solution.intercept[0])
        return self

    def path(
        self, X: Floats, y: Floats, sample_weight: Any, penalties: Sequence[Penalty]
    ) -> Iterator[Solution]:
        """The solutions at other penalties, all with or all without an L1 term."""
        weight = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
        if weight.shape != y.shape or not (weight.min() >= 0 and 0 < weight.sum() < np.inf):
            raise NestfoldError(
                "sample_weight does not weigh the rows, or every weight is zero.",
                "Give each row a weight of 0 or more.",
            )
        names = getattr(self, "feature_names_in_", None)
        factors = penalty_factors(self.penalty_factor, X.shape[1], names)
        factors = np.ones(X.shape[1]) if factors is None else factors
        return factored_path(X, y.astype(np.float64), weight, penalties, factors, self.tol)

    def predict(self, X: Matrix) -> Floats:
        check_is_fitted(self, "coef_")
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray(X @ self.coef_ + self.intercept_)
