"""The kind of step that takes a known source of variation out of each column."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin

from nestfold.arrays import Matrix


class Need(NamedTuple):
    """What a step needs of one of its per-row arguments."""

    noun: str  # for one of its columns
    fewest: int = 1  # training rows of each level
    all_labels: bool = False  # its numbers are labels too


class Correction(OneToOneFeatureMixin, TransformerMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """It reads per-row values to fit and to transform, and never the outcome."""

    packages: ClassVar[tuple[str, ...]] = ()  # whose versions bear on its numbers

    @abstractmethod
    def needs(self) -> Mapping[str, Need]:
        """By argument. Raises NestfoldError if it could not be fitted on any rows."""

    def fit_transform(self, X: Matrix, y: Any = None, **values: Any) -> Matrix:
        """scikit-learn's own would pass the values to `fit` alone."""
        return self.fit(X, y, **values).transform(X, **{k: values.get(k) for k in self.needs()})
