"""Elastic-net logistic regression that is quick on wide data."""

import warnings
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from nestfold.arrays import Array, Floats, Matrix, Positions
from nestfold.errors import NestfoldError, listing
from nestfold.estimators.penalty_factor import penalty_factors
from nestfold.solvers.logistic import logistic_path
from nestfold.solvers.problem import Penalty

ClassWeight = dict[Any, float] | str | None


class ElasticNetLogistic(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Binary or multinomial logistic regression with an elastic-net penalty.

    Minimises the weighted mean log loss plus::

        alpha * (l1_ratio * sum(|coef|) + (1 - l1_ratio) / 2 * sum(coef ** 2))

    The intercept is not penalised, and the columns are not standardised: put a scaler first.
    This is glmnet with ``lambda=alpha, alpha=l1_ratio, standardize=FALSE``, and scikit-learn's
    ``LogisticRegression`` with ``C = 1 / (alpha * total weight)``. X must be dense.

    Parameters
    ----------
    alpha : float, default=0.01
        Strength of the penalty, above zero.
    l1_ratio : float, default=0.5
        The L1 share of the penalty, from 0 (ridge) to 1 (lasso).
    fit_intercept : bool, default=True
        Whether to fit an intercept.
    class_weight : dict or "balanced", default=None
        A weight for each class, which multiplies the sample weights. "balanced" gives every
        class the same total weight.
    tol : float, default=1e-4
        The fit stops when no optimality condition is violated by more than ``tol`` times the
        least of 1, ``alpha`` and the largest gradient at zero coefficients.
    max_iter : int, default=100
        The most Newton steps at this penalty. A fit that needs more gives a
        ``ConvergenceWarning``.
    penalty_factor : array or dict, optional
        A multiplier of each column's penalty, where 0 forces the column in. A dict, by position
        or name, leaves the others at 1. As in glmnet, they are scaled to a mean of 1.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        With two classes, one row, for ``classes_[1]``.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        With more than two classes, they sum to zero.
    n_iter_ : int
        Newton steps taken.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, where X had names that are all strings.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.preprocessing import scale
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = ElasticNetLogistic(alpha=0.1, l1_ratio=1.0).fit(scale(X), y)
    >>> int((model.coef_ != 0).sum())
    4
    """

    penalty_factor: Any = None  # for one that release 0.1.0 pickled

    def __init__(
        self,
        alpha: float = 0.01,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        class_weight: ClassWeight = None,
        tol: float = 1e-4,
        max_iter: int = 100,
        penalty_factor: Any = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.penalty_factor = penalty_factor

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. A sample weight of two counts as two copies of the row."""
        check_parameters(self)
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        (solution,) = logistic_path(
            X,
            labels,
            row_weights(classes, labels, sample_weight, self.class_weight),
            [Penalty.mixed(self.alpha, self.l1_ratio)],
            penalised_constant=None if self.fit_intercept else 0.0,
            tol=self.tol,
            max_iter=self.max_iter,
            factors=penalty_factors(
                self.penalty_factor, X.shape[1], getattr(self, "feature_names_in_", None)
            ),
        )
        if not solution.converged:
            warnings.warn(
                f"ElasticNetLogistic had not converged after {solution.iterations} Newton steps. "
                "Scale the columns, or raise max_iter, alpha or tol.",
                ConvergenceWarning,
                stacklevel=2,
            )
        self.classes_ = classes
        self.coef_ = np.zeros((len(solution.coef), X.shape[1]))
        self.coef_[:, solution.features] = solution.coef
        self.intercept_ = solution.intercept
        self.n_iter_ = solution.iterations
        return self

    def decision_function(self, X: Matrix) -> Floats:
        """The log odds of ``classes_[1]``, or with more than two classes a score for each."""
        return self._respond("decision_function", X)

    def predict_proba(self, X: Matrix) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        return self._respond("predict_proba", X)

    def predict(self, X: Matrix) -> Array:
        """The most probable class."""
        return self._respond("predict", X)

    def _respond(self, method: str, X: Matrix) -> Array:
        check_is_fitted(self, "coef_")
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return respond(method, X @ self.coef_.T + self.intercept_, self.classes_)


def respond(method: str, scores: Floats, classes: Array) -> Array:
    """What a logistic model's method returns. The last axis has one score, or one a class."""
    binary = scores.shape[-1] == 1
    if method == "decision_function":
        return scores[..., 0] if binary else scores
    if method == "predict":
        return classes[(scores[..., 0] > 0).astype(np.intp) if binary else scores.argmax(axis=-1)]
    if not binary:
        return np.asarray(softmax(scores, axis=-1))
    positive = expit(scores)
    return np.concatenate([1 - positive, positive], axis=-1)


def _is_number(value: Any, kind: type = Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


_VALID: dict[str, tuple[Callable[[Any], Any], str]] = {
    "alpha": (lambda x: _is_number(x) and 0 < x < np.inf, "a finite number above 0"),
    "l1_ratio": (lambda x: _is_number(x) and 0 <= x <= 1, "a number from 0 to 1"),
    "tol": (lambda x: _is_number(x) and 0 <= x < np.inf, "a finite number, 0 or more"),
    "max_iter": (lambda x: _is_number(x, Integral) and x > 0, "an integer above 0"),
    "fit_intercept": (lambda x: isinstance(x, bool | np.bool_), "True or False"),
    "class_weight": (
        lambda x: isinstance(x, dict | None) or (isinstance(x, str) and x == "balanced"),
        "None, 'balanced' or a dict from class to weight",
    ),
}


def check_parameters(model: BaseEstimator) -> None:
    """Those that this elastic-net model has."""
    for name, (valid, wanted) in _VALID.items():
        if hasattr(model, name) and not valid(value := getattr(model, name)):
            cause = f"{type(model).__name__} cannot use {name}={value!r}."
            raise NestfoldError(cause, f"Set {name} to {wanted}.")


def row_weights(
    classes: Array, labels: Positions, sample_weight: Any, class_weight: ClassWeight
) -> Floats:
    """Sample weights times class weights. Refuses those that leave no finite optimum."""
    if len(classes) < 2:
        raise NestfoldError(f"y has only one class, {listing(classes)}.", "Give two or more.")
    weight = np.ones(len(labels)) if sample_weight is None else np.asarray(sample_weight, float)
    if weight.shape != labels.shape:
        cause = f"sample_weight has shape {weight.shape}, but there are {len(labels)} rows."
        raise NestfoldError(cause, "Give one weight for each row.")
    if isinstance(class_weight, dict):
        weight = weight * compute_class_weight(class_weight, classes=classes, y=classes)[labels]
    totals = np.bincount(labels, weight)
    if not (weight.min() >= 0 and np.isfinite(totals.sum())):
        raise NestfoldError("Some weights are negative or not finite.", "Use weights of 0 or more.")
    if not totals.all():
        cause = f"Every weight is zero in class {listing(classes[totals == 0])}."
        raise NestfoldError(cause, "Give each class some weight, or drop its rows.")
    return weight * (totals.mean() / totals)[labels] if class_weight == "balanced" else weight
