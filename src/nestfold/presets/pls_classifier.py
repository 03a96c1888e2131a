"""Partial least squares for classes. Stored models refer to this module by name."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import label_binarize
from sklearn.utils.validation import check_is_fitted, validate_data

from nestfold.arrays import Array, Floats, Matrix


class PLSClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Linear discriminant analysis of the components that best predict the class indicators."""

    def __init__(self, n_components: int = 2) -> None:
        self.n_components = n_components

    def fit(self, X: Matrix, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_ = np.unique(y)
        indicators = label_binarize(y, classes=self.classes_)
        self.pls_ = PLSRegression(self.n_components, scale=False).fit(X, indicators)
        self.discriminant_ = LinearDiscriminantAnalysis().fit(self.pls_.transform(X), y)
        self.coef_ = self.discriminant_.coef_ @ self.pls_.x_rotations_.T
        return self

    def predict(self, X: Matrix) -> Array:
        return self._respond("predict", X)

    def predict_proba(self, X: Matrix) -> Floats:
        return self._respond("predict_proba", X)

    def decision_function(self, X: Matrix) -> Floats:
        return self._respond("decision_function", X)

    def _respond(self, method: str, X: Matrix) -> Array:
        check_is_fitted(self)
        components = self.pls_.transform(validate_data(self, X, reset=False))
        return np.asarray(getattr(self.discriminant_, method)(components))
