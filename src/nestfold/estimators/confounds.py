"""Confounds as columns of a regression, and their removal from the predictors."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import SplineTransformer
from sklearn.utils.validation import check_is_fitted, validate_data

from nestfold.arrays import Floats, Matrix
from nestfold.data import CONFOUNDS
from nestfold.data.covariates import as_columns, holds_labels
from nestfold.design.correction import Correction, Need
from nestfold.design.covariate_checks import CONFOUND
from nestfold.errors import NestfoldError, Option, check_choice, listing

FORMS = ("linear", "spline")
KNOTS = 4
_EXPLAINED = 1e-10  # of a column's spread, below which only rounding error is left


class ConfoundTerms(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Centred columns for each confound. A missing or unknown value gets zero in all of its own."""

    def __init__(self, form: str = "spline") -> None:
        self.form = form

    def fit(self, X: Any, y: Any = None) -> Self:
        columns = as_columns(X, "confound")
        self.names_ = list(columns)
        self.coders_ = [self._coder(own.dropna()) for _, own in columns.items()]
        self.centres_ = [np.nanmean(own, axis=0) for own in self._raw(columns)]
        return self

    def _coder(self, known: pd.Series) -> Any:
        if holds_labels(known) or known.empty:
            return pd.Index(known.unique(), dtype=object)
        knots = np.unique(np.quantile(known, np.linspace(0, 1, KNOTS)))
        if self.form == "linear" or known.nunique() < 3:
            return float(np.ptp(known) or 1)
        return SplineTransformer(knots=knots[:, None], extrapolation="linear").fit(knots[:, None])

    def _raw(self, columns: pd.DataFrame) -> list[Floats]:
        blocks = []
        for coder, (name, column) in zip(self.coders_, columns.items(), strict=True):
            if isinstance(coder, pd.Index):
                codes = coder.get_indexer(column)
                block, unknown = np.eye(len(coder) + 1)[codes][:, 1:-1], codes < 0
            else:
                unknown = column.isna().to_numpy()
                if holds_labels(column) and not unknown.all():
                    raise NestfoldError(f"{name!r} was a number in training.", "Give numbers.")
                values = np.nan_to_num(column.to_numpy(np.float64))[:, None]
                block = values / coder if isinstance(coder, float) else coder.transform(values)
            blocks.append(np.where(unknown[:, None], np.nan, block))
        return blocks

    def columns(self, X: Any) -> pd.DataFrame:
        """Those of training: by name where both have names, and else by position."""
        columns = as_columns(X, "confound")
        if set(self.names_) <= set(columns):
            return columns[self.names_]
        named = hasattr(X, "keys") and not self.names_[0].startswith("confound")
        if columns.shape[1] != len(self.names_) or (named and len(self.names_) > 1):
            raise NestfoldError(
                f"Training had the confounds {listing(self.names_)}, not {listing(columns)}.",
                "Give the same ones.",
            )
        return columns.set_axis(self.names_, axis=1)

    def blocks(self, X: Any) -> list[Floats]:
        """The columns of each confound."""
        pairs = zip(self._raw(self.columns(X)), self.centres_, strict=True)
        return [np.nan_to_num(block - centre) for block, centre in pairs]

    def transform(self, X: Any) -> Floats:
        return np.hstack(self.blocks(X))

    def refuse_unknown(self, X: Any) -> None:
        for coder, (name, column) in zip(self.coders_, self.columns(X).items(), strict=True):
            if isinstance(coder, pd.Index) and len(coder):
                refuse_unknown_levels(f"confound {name!r}", column.dropna(), coder)


def refuse_unknown_levels(subject: str, values: pd.Series, known: pd.Index) -> None:
    if len(new := values[known.get_indexer(values) < 0].unique()):
        raise NestfoldError(
            f"The {subject} is {listing(new)} in some rows, which training lacked. Its effect "
            "there is unknown, so those rows cannot be corrected.",
            f"Training had {listing(known)}. Write it so, or use a model without that correction.",
        )


def check_given(values: Any, n_rows: int, name: str, step: BaseEstimator) -> None:
    if values is None:
        raise NestfoldError(
            f"{type(step).__name__} needs {name!r} for every row that it fits or transforms.",
            ("Pass ", Option(name), "."),
        )
    if (count := len(as_columns(values, name))) != n_rows:
        raise NestfoldError(
            f"X and {name} have different lengths: {n_rows:,} and {count:,} rows.",
            "Pass the values of the same rows, in the same order.",
        )


class RemoveConfounds(Correction):
    """Subtract from each column its regression on the confounds, as fitted on the training rows.

    It requests `confounds`, in `fit` and in `transform`. Text, truth values and categoricals are
    labels, and all else is a number. Nothing is removed for a confound that a row lacks, and a
    level that training lacked is refused. X must be dense and complete: put an imputer first.

    Parameters
    ----------
    form : {"linear", "spline"}
        How a number acts: in a straight line, or as a cubic spline with 4 knots at quantiles.

    Examples
    --------
    >>> age, X = [20, 30, 40, 50], [[3.0], [2.0], [3.0], [6.0]]
    >>> RemoveConfounds().fit_transform(X, confounds=age).round(9).ravel().tolist()
    [1.0, -1.0, -1.0, 1.0]
    """

    __metadata_request__fit = {CONFOUNDS: True}  # noqa: RUF012
    __metadata_request__transform = {CONFOUNDS: True}  # noqa: RUF012

    def __init__(self, form: Literal["linear", "spline"] = "linear") -> None:
        self.form = form

    def needs(self) -> Mapping[str, Need]:
        check_choice("form of RemoveConfounds", self.form, FORMS)
        return {CONFOUNDS: CONFOUND}

    def fit(
        self, X: Matrix, y: Any = None, confounds: Any = None, sample_weight: Any = None
    ) -> Self:
        """Fit by least squares, with any weights. `y` is not read."""
        self.needs()
        X = validate_data(self, X, dtype=np.float64)
        check_given(confounds, len(X), CONFOUNDS, self)
        self.terms_ = ConfoundTerms(self.form).fit(confounds)
        root = np.sqrt(np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight))
        design = self._design(confounds)
        self.coef_ = np.linalg.pinv(design * root[:, None], rtol=1e-10) * root @ X
        # A scaler would blow that error up, and it is a function of the confounds.
        self.explained_ = np.ptp(X - design @ self.coef_, axis=0) <= _EXPLAINED * abs(X).max(axis=0)
        return self

    def transform(self, X: Matrix, confounds: Any = None) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        check_given(confounds, len(X), CONFOUNDS, self)
        self.terms_.refuse_unknown(confounds)
        residuals: Floats = X - self._design(confounds) @ self.coef_
        residuals[:, self.explained_] = 0
        return residuals

    def _design(self, confounds: Any) -> Floats:
        terms = self.terms_.transform(confounds)
        return np.column_stack([np.ones(len(terms)), terms])
