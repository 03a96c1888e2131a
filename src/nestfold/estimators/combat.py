"""combatlearn's ComBat, as a step that gets each row's batch through metadata routing."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted, validate_data

from nestfold.arrays import Floats, Matrix
from nestfold.data import BATCH
from nestfold.data.covariates import as_columns
from nestfold.design.correction import Correction, Need
from nestfold.errors import NestfoldError, listing, require
from nestfold.estimators.confounds import ConfoundTerms, check_given, refuse_unknown_levels
from nestfold.wording import counted

_COVARIATES = "covariates"
_BATCH = Need("batch", fewest=2, all_labels=True)  # it takes two rows to tell a spread


class ComBat(Correction):
    """Bring each batch's mean and spread of every column to those of all the training rows.

    It requests `batch`, in `fit` and in `transform`, and refuses one that training lacked. X must
    be dense and complete: put an imputer first. It needs the `combat` extra.

    Parameters
    ----------
    covariates : str, optional
        The name of per-row values whose linear effects are to be preserved, such as "confounds" or
        an entry of `params`. The outcome is refused among them, and one that is constant within
        each batch is not preserved.
    columns : slice or list of int, optional
        The columns to correct. The others pass unchanged.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(40, 3))
    >>> X[20:] += 5
    >>> corrected = ComBat().fit_transform(X, batch=[1] * 20 + [2] * 20)
    >>> bool(abs(corrected[20:].mean() - corrected[:20].mean()) < 0.1)
    True
    """

    __metadata_request__fit = {BATCH: True}  # noqa: RUF012
    __metadata_request__transform = {BATCH: True}  # noqa: RUF012
    packages = ("combatlearn",)

    def __init__(self, covariates: str | None = None, *, columns: Any = None) -> None:
        self.covariates = covariates
        self.columns = columns

    def needs(self) -> Mapping[str, Need]:
        _library()
        if not isinstance(self.covariates, str | None):
            raise NestfoldError(
                "ComBat's covariates is not a name, so its values could not follow their rows.",
                'Give ComBat("covariates"), and pass params={"covariates": values}.',
            )
        return {BATCH: _BATCH} | ({_COVARIATES: Need("covariate")} if self.covariates else {})

    def get_metadata_routing(self) -> Any:
        routing = super().get_metadata_routing()
        for method in (routing.fit, routing.transform) if isinstance(self.covariates, str) else ():
            method.add_request(param=_COVARIATES, alias=self.covariates)
        return routing

    def fit(self, X: Matrix, y: Any = None, batch: Any = None, covariates: Any = None) -> Self:
        """`y` is not read."""
        self.needs()
        X = validate_data(self, X, dtype=np.float64)
        batches = self._batches(batch, len(X))
        counts = batches.value_counts(sort=False)
        if len(scarce := counts.index[counts < _BATCH.fewest]):
            raise NestfoldError(
                f"ComBat cannot learn the spread of the batch {listing(scarce)}.",
                "Give every batch two rows or more.",
            )
        self.batches_, self.terms_, self.model_ = counts.index, None, None
        if self.covariates:
            check_given(covariates, len(X), _COVARIATES, self)
            self.terms_ = ConfoundTerms("linear").fit(covariates)
            # A term that the batch fixes would take a share of its effect, and preserve that.
            terms = pd.DataFrame(self.terms_.transform(covariates))
            self.preserved_ = (terms.groupby(batches).nunique().max() > 1).to_numpy()
        if len(counts) > 1:
            model = _library().ComBatModel(method="fortin")
            self.model_ = model.fit(X[:, self._places], **self._values(batch, covariates, len(X)))
        return self

    def transform(self, X: Matrix, batch: Any = None, covariates: Any = None) -> Floats:
        check_is_fitted(self)
        corrected: Floats = validate_data(self, X, dtype=np.float64, reset=False, copy=True)
        values = self._values(batch, covariates, len(corrected))
        if self.model_:
            corrected[:, self._places] = self.model_.transform(corrected[:, self._places], **values)
        return corrected

    @property
    def _places(self) -> Any:
        return slice(None) if self.columns is None else self.columns

    def _batches(self, batch: Any, n_rows: int) -> pd.Series:
        check_given(batch, n_rows, BATCH, self)
        if (columns := as_columns(batch, BATCH)).shape[1] > 1:
            raise NestfoldError("batch has several columns.", "Join them into one label a row.")
        if count := int((batches := columns.iloc[:, 0]).isna().sum()):
            raise NestfoldError(
                f"The batch {batches.name!r} is missing in {counted(count, 'row')}.",
                "Give every row a batch, or drop those rows.",
            )
        return batches.astype(object)

    def _values(self, batch: Any, covariates: Any, n_rows: int) -> dict[str, Any]:
        """Coded here: combatlearn would code held-out rows by their own levels."""
        batches = self._batches(batch, n_rows)
        refuse_unknown_levels(f"batch {batches.name!r}", batches, self.batches_)
        values = {BATCH: self.batches_.get_indexer(batches)}
        if self.terms_:
            check_given(covariates, n_rows, _COVARIATES, self)
            self.terms_.refuse_unknown(covariates)
            if (terms := self.terms_.transform(covariates)[:, self.preserved_]).size:
                values["continuous_covariates"] = terms
        return values


def _library() -> Any:
    return require("combatlearn.core", "combat", "ComBat")
