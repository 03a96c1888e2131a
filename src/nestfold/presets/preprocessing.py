"""Imputing, encoding and scaling, as pipeline steps that learn from training rows alone."""

from collections.abc import Sequence

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from nestfold.arrays import Estimator
from nestfold.errors import NestfoldError, Option

# Scaling would blow up the indicator of a rarer category, so those share one.
FEWEST_IN_CATEGORY = 3
MOST_ENCODED_CELLS = 200_000_000


def preprocessing(text: Sequence[str]) -> list[tuple[str, Estimator]]:
    """Steps that turn a frame with these text columns into standardised numbers."""
    # Even a complete table gets the imputer, because the final model may meet empty cells.
    encode = SimpleImputer(strategy="median", keep_empty_features=True)
    if text:
        indicators = OneHotEncoder(
            handle_unknown="infrequent_if_exist",
            min_frequency=FEWEST_IN_CATEGORY,
            sparse_output=False,
        )
        encode = ColumnTransformer([("categories", indicators, list(text))], remainder=encode)
    return [("encode", encode), ("scale", StandardScaler())]


def text_columns(X: pd.DataFrame) -> tuple[str, ...]:
    return tuple(name for name, dtype in X.dtypes.items() if dtype.kind == "O")


def encoded_width(X: pd.DataFrame) -> int:
    """The most columns that encoding can give. Refuses a table that would then be too large."""
    width = X.shape[1]
    for name in text_columns(X):
        common = X[name].value_counts(dropna=False) >= FEWEST_IN_CATEGORY
        width += int(common.sum()) - bool(common.all())
    if len(X) * width > MOST_ENCODED_CELLS:
        raise NestfoldError(
            f"With a column for each category, the table would have {len(X):,} rows and "
            f"{width:,} columns, past the limit of {MOST_ENCODED_CELLS:,} cells.",
            ("Remove columns that have many categories with ", Option("drop"), "."),
        )
    return int(width)
