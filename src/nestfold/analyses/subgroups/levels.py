"""The labels that part the rows into subgroups, checked before any fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nestfold.arrays import Positions
from nestfold.data import Dataset, as_pandas, is_frame, matrix
from nestfold.data.metadata import check_pairing
from nestfold.errors import InPython, NestfoldError, Option, listing

MOST_LEVELS, MOST_COLUMNS = 50, 50
_MANY, _SMALL = 10, 10  # so many levels of under so many rows are those of a measurement
MISSING = "(missing)"
_BY = Option("by")


@dataclass(frozen=True, eq=False)
class Levels:
    name: str
    labels: list[Any]  # in the order shown
    codes: Positions  # each row's place among them


def checked_levels(by: Any, X: Any, y: Any) -> tuple[Levels, ...]:
    """`X` and `y` are as the user gave them, with any index."""
    if isinstance(by, pd.Series) and by.name is not None:
        by = by.to_frame()
    if is_frame(by):
        by = dict(as_pandas(by).items())
    if not isinstance(by, Mapping) or len(set(map(str, by))) < len(by):
        raise NestfoldError(
            (_BY, " does not give each set of labels a name of its own."),
            'Give a dict, such as {"sex": table["sex"]}.',
        )
    if len(by) > MOST_COLUMNS:
        raise NestfoldError(
            (_BY, f" has {len(by):,} columns, past the limit of {MOST_COLUMNS}."), "Name fewer."
        )
    found = []
    for name, given in by.items():
        values = matrix.at_hand(given, place := f"by[{name!r}]")
        check_pairing(X, len(y), [("y", y), (place, values)])
        found.append(_levels(str(name), values))
    return tuple(found)


def _levels(name: str, values: Any) -> Levels:
    if not isinstance(values, pd.Series | pd.Categorical):
        values = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if values.ndim > 1:
        raise NestfoldError(
            f"by[{name!r}] has shape {values.shape}.", "Give one label for each row."
        )
    try:
        codes, found = pd.factorize(values, sort=True)
    except TypeError:
        raise NestfoldError(
            f"by[{name!r}] holds values that are no labels.", "Give text or numbers."
        ) from None
    labels = [_plain(label) for label in found.tolist()] + [MISSING] * bool((codes < 0).any())
    cut = InPython("pandas.cut", ("cut points, as in ", Option("by", f"{name}:50:65")))
    remedy = "Merge some, or part numbers into bands with ", cut, "."
    if len(labels) > MOST_LEVELS:
        raise NestfoldError(
            f"{name!r} has {len(labels):,} values, past the limit of {MOST_LEVELS} subgroups.",
            remedy,
        )
    if len(labels) > _MANY and np.median(np.bincount(codes[codes >= 0])) < _SMALL:
        raise NestfoldError(
            f"{name!r} has {len(labels)} values, and most are in under {_SMALL} rows: too few to "
            "judge a subgroup by.",
            remedy,
        )
    if len(set(map(str, labels))) < len(labels):
        raise NestfoldError(
            f"Two levels of {name!r} would look alike: {listing(labels)}.", "Write each in one way."
        )
    if len(labels) < 2:
        raise NestfoldError(
            f"{name!r} is {listing(labels)} in every row, and so gives no subgroups.",
            ("Leave it out of ", _BY, "."),
        )
    return Levels(name, labels, np.where(codes < 0, len(labels) - 1, codes))


def _plain(label: Any) -> Any:
    """A stored table holds text and numbers. A gap makes whole numbers floats."""
    if isinstance(label, float) and label.is_integer():
        return int(label)
    return label if isinstance(label, str | int | float) else str(label)


def check_votes(levels: Levels, data: Dataset) -> None:
    """For a metric that gives each group one vote."""
    assert data.groups is not None
    first = np.unique(data.units, return_index=True)[1]
    if (differs := levels.codes != levels.codes[first][data.units]).any():
        raise NestfoldError(
            f"Each group has one vote, but {levels.name!r} varies within "
            f"{listing(np.unique(data.groups[differs]), 3)}.",
            ("Score rows instead, or leave it out of ", _BY, "."),
        )
