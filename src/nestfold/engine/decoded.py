"""A booster that was taught class numbers, as a scorer must see it: with the user's labels."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from nestfold.arrays import Array, Estimator, Matrix


class Decoded(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, fitted: Estimator, labels: Array) -> None:
        self.fitted, self.labels = fitted, labels
        self.classes_ = labels

    def predict(self, X: Matrix) -> Array:
        return np.asarray(self.labels[np.asarray(self.fitted.predict(X), np.intp)])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "fitted":
            raise AttributeError(name)
        return getattr(self.fitted, name)
