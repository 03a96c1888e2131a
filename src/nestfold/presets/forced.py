"""Forced covariates come first after encoding, in as many columns in every fold."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from nestfold.arrays import Estimator
from nestfold.presets.preprocessing import text_columns

_NUMBERS, _CATEGORIES = "forced_numbers", "forced_categories"


def _levels(column: pd.Series) -> list[Any]:
    """Of the whole table, which tells a fold only their names. The first is the reference."""
    gaps = column.astype(object)[column.isna()]
    known = list(column.dropna().unique())
    numeric = all(isinstance(level, Real) for level in known)  # which the encoder wants in order
    return [*sorted(known, key=None if numeric else str), *gaps.iloc[:1]]


def forced_width(forced: pd.DataFrame) -> int:
    text = text_columns(forced)
    return sum(len(_levels(own)) - 1 if name in text else 1 for name, own in forced.items())


def forcing_first(encode: Estimator, forced: pd.DataFrame) -> ColumnTransformer:
    """`encode` is the presets' own step, for the other columns."""
    text, parts = list(text_columns(forced)), []
    if numbers := [name for name in forced if name not in text]:
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        parts.append((_NUMBERS, imputer, numbers))
    if text:
        levels = [np.array(_levels(forced[name]), object) for name in text]
        coder = OneHotEncoder(
            categories=levels, drop="first", handle_unknown="ignore", sparse_output=False
        )
        parts.append((_CATEGORIES, coder, text))
    if isinstance(encode, ColumnTransformer):
        return ColumnTransformer([*parts, *encode.transformers], remainder=encode.remainder)
    return ColumnTransformer(parts, remainder=encode)


def forced_columns(encode: Estimator) -> list[Any]:
    """The names or positions that `forcing_first` was given, and none for any other step."""
    parts = encode.transformers if isinstance(encode, ColumnTransformer) else ()
    return [column for name, _, own in parts if name in (_NUMBERS, _CATEGORIES) for column in own]
