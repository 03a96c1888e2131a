"""Forced covariates come first after encoding, in as many columns in every fold."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from nestfold.arrays import Estimator
from nestfold.presets.preprocessing import text_columns


def _levels(column: pd.Series) -> list[Any]:
    """Of the whole table, which tells a fold only their names. The first is the reference."""
    gaps = column.astype(object)[column.isna()]
    return [*sorted(column.dropna().unique(), key=str), *gaps.iloc[:1]]


def forced_width(forced: pd.DataFrame) -> int:
    text = text_columns(forced)
    return sum(len(_levels(own)) - 1 if name in text else 1 for name, own in forced.items())


def forcing_first(encode: Estimator, forced: pd.DataFrame) -> ColumnTransformer:
    """`encode` is the presets' own step, for the other columns."""
    text, parts = list(text_columns(forced)), []
    if numbers := [name for name in forced if name not in text]:
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        parts.append(("forced_numbers", imputer, numbers))
    if text:
        levels = [np.array(_levels(forced[name]), object) for name in text]
        coder = OneHotEncoder(
            categories=levels, drop="first", handle_unknown="ignore", sparse_output=False
        )
        parts.append(("forced_categories", coder, text))
    if isinstance(encode, ColumnTransformer):
        return ColumnTransformer([*parts, *encode.transformers], remainder=encode.remainder)
    return ColumnTransformer(parts, remainder=encode)
