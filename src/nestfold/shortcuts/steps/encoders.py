"""Encoders of categories that are all text or all numbers, with or without NaN among them."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from nestfold.arrays import Array, Estimator, Matrix, Positions
from nestfold.shortcuts.base import SPARSE, DeclinedError, Fold, Outlook
from nestfold.shortcuts.steps.columnwise import ColumnwiseShortcut

UNKNOWN = "a category that the training rows lack"
OTHER_CELLS = "categories that are not plain text or numbers"


class _EncoderShortcut(ColumnwiseShortcut):
    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        if not isinstance(estimator.categories, str):
            return "the categories are listed"
        listed = not isinstance(getattr(estimator, "drop", None), str | None)
        return "the categories to drop are listed" if listed else super().declines(estimator)

    @classmethod
    def foresees(cls, estimator: Estimator, outlook: Outlook) -> str | None:
        return SPARSE if outlook.obstacle == SPARSE else None

    @staticmethod
    def samples(X: Array) -> list[Array]:
        codes = np.arange(len(X))[:, None] % np.array([3, 2, 1, 4])
        codes[:2, 1] = 2, 3  # rare ones
        return [codes, np.array(list("bcad"), object)[codes]]


class OneHotShortcut(_EncoderShortcut):
    name = "one-hot encoder"
    classes = (OneHotEncoder,)
    options = """categories drop dtype feature_name_combiner handle_unknown max_categories
        min_frequency sparse_output"""
    allowed = {
        "dtype": (np.float64, float, np.float32, int),
        "feature_name_combiner": ("concat",),
        "max_categories": (None,),
    }

    @staticmethod
    def outputs(step: Estimator, fold: Fold) -> tuple[Matrix, Matrix]:
        codes, counts, _ = _coded(fold)
        silent = step.handle_unknown in ("ignore", "infrequent_if_exist") and step.drop is None
        if not silent and codes.min() < 0:
            raise DeclinedError(UNKNOWN)
        if step.min_frequency is not None:
            if step.drop is not None:
                raise DeclinedError("both drop and min_frequency")
            counts = _pool_infrequent(step, codes, fold.X_train.shape[0])
        dropped = (step.drop == "first") | ((step.drop == "if_binary") & (counts == 2))
        ends = np.cumsum(counts - dropped)
        if not ends[-1]:
            raise DeclinedError("keeps no features")
        made = []
        for own in np.split(codes, [fold.X_train.shape[0]]):
            hot, shape = own >= dropped, (len(own), ends[-1])
            places = (own + ends - counts)[hot]
            if step.sparse_output:
                parts = np.ones(len(places), step.dtype), places, np.r_[0, hot.sum(axis=1).cumsum()]
                made.append(sparse.csr_matrix(parts, shape))
            else:
                made.append(np.zeros(shape, step.dtype))
                made[-1][hot.nonzero()[0], places] = 1
        return made[0], made[1]


class OrdinalShortcut(_EncoderShortcut):
    name = "ordinal encoder"
    classes = (OrdinalEncoder,)
    options = """categories dtype encoded_missing_value handle_unknown max_categories min_frequency
        unknown_value"""
    allowed = {"dtype": (np.float64, float), "max_categories": (None,), "min_frequency": (None,)}

    @staticmethod
    def outputs(step: Estimator, fold: Fold) -> tuple[Matrix, Matrix]:
        codes, counts, gaps = _coded(fold)
        if step.unknown_value is not None and 0 <= step.unknown_value < counts.max():
            raise DeclinedError("unknown_value is a category's number")
        if gaps.any() and 0 <= step.encoded_missing_value < counts.max():
            raise DeclinedError("encoded_missing_value is a category's number")
        made = np.where(gaps & (codes == counts - 1), float(step.encoded_missing_value), codes)
        if (unknown := codes < 0).any():
            if step.handle_unknown != "use_encoded_value":
                raise DeclinedError(UNKNOWN)
            made[unknown] = step.unknown_value
        train, test = np.split(made, [fold.X_train.shape[0]])
        return train, test


def _pool_infrequent(step: Estimator, codes: Positions, n_rows: int) -> Positions:
    """Gives a column's rare categories its last code, in place. Returns the numbers of codes."""
    least, counts = step.min_frequency * (1 if step.min_frequency >= 1 else n_rows), []
    for column in codes.T:
        common = np.bincount(column[:n_rows]) >= least
        last, pooled = common.sum(), not common.all()
        unknown = last if pooled and step.handle_unknown == "infrequent_if_exist" else -1
        column[:] = np.r_[np.where(common, common.cumsum() - 1, last), unknown][column]
        counts.append(last + pooled)
    return np.array(counts)


def _coded(fold: Fold) -> tuple[Positions, Positions, Array]:
    """The codes of the training rows, then of the others, with -1 for an unknown category.

    Also each column's number of categories, and whether the last of them is NaN.
    """
    n_rows, found = fold.X_train.shape[0], []
    for parts in zip(_columns(fold.X_train), _columns(fold.X_test), strict=True):
        cells = np.concatenate(parts)
        if cells.dtype == object:
            plain = all(
                isinstance(one, str) or (isinstance(one, float) and one != one) for one in {*cells}
            )
        else:
            plain = cells.dtype.kind in "biuf" and not np.isinf(cells).any()
        if not plain or parts[0].dtype != parts[1].dtype:
            raise DeclinedError(OTHER_CELLS)
        codes, levels = pd.factorize(cells, sort=True)  # -1, and so the last place, for NaN
        known = np.zeros(len(levels) + 1, bool)
        known[codes[:n_rows]] = True
        found.append((np.where(known, known.cumsum() - 1, -1)[codes], known.sum(), known[-1]))
    columns, counts, gaps = zip(*found, strict=True)
    return np.column_stack(columns), np.array(counts), np.array(gaps)


def _columns(X: Matrix) -> list[Array]:
    if sparse.issparse(X):
        raise DeclinedError(SPARSE)
    if not isinstance(X, pd.DataFrame | np.ndarray) or X.ndim != 2 or not X.shape[1]:
        raise DeclinedError("input is not an array or a pandas frame with columns")
    return list(X.T) if isinstance(X, np.ndarray) else [np.asarray(one) for _, one in X.items()]
