"""Per-row values: groups, time, weights and the user's own, all paired and checked alike."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from itertools import combinations
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from nestfold.arrays import Array, Floats, Matrix, Positions
from nestfold.data.covariates import named_columns
from nestfold.data.matrix import as_matrix, at_hand, take_rows
from nestfold.data.outcome import refuse_missing, refuse_units
from nestfold.errors import InPython, NestfoldError, Option

GROUPS, TIME, WEIGHT = "groups", "time", "sample_weight"
BATCH, CONFOUNDS, STRATIFY = "batch", "confounds", "stratify"

Metadata: TypeAlias = Mapping[str, Matrix]  # by the name that steps request


def gather(params: Any, **arguments: Any) -> dict[str, Any]:
    """Join `params` with the per-row arguments, leaving out those not given."""
    if params is not None and not (
        isinstance(params, Mapping) and all(isinstance(name, str) for name in params)
    ):
        raise NestfoldError(
            "params does not name its values.", 'Give a dict, such as {"batch": table["batch"]}.'
        )
    given = {name: values for name, values in (params or {}).items() if values is not None}
    if TIME in given and TIME in arguments:
        raise NestfoldError(
            "params holds 'time', and it is unclear whether the folds should follow it.",
            "If so, pass it as time=. If not, give it another name, and request it under that.",
        )
    for name, values in arguments.items():
        if values is not None and given.setdefault(name, values) is not values:
            raise NestfoldError(f"{name} is given twice.", "Leave it out of params.")
    columns = given.get(CONFOUNDS)
    if isinstance(columns, Mapping) or (
        isinstance(columns, pd.DataFrame) and columns.columns.has_duplicates
    ):
        given[CONFOUNDS] = _as_frame(columns)
    return {name: at_hand(values, name) for name, values in given.items()}


def _as_frame(columns: Any) -> pd.DataFrame:
    """Under the columns' own index, or else one that no X shares, and so pairs by position."""
    frame = pd.DataFrame(named_columns(columns, CONFOUNDS))
    check_pairing(None, len(frame), [(str(name), own) for name, own in columns.items()])
    indexes = (own.index for _, own in columns.items() if isinstance(own, pd.Series))
    return frame.set_axis(next(indexes, pd.RangeIndex(-len(frame), 0)))


def check_pairing(X: Any, n_rows: int, columns: Sequence[tuple[str, Any]]) -> None:
    """Refuse values that may not belong, position by position, to the rows of X."""
    named = [("X", X), *columns]
    indexed = [(name, v.index) for name, v in named if isinstance(v, pd.DataFrame | pd.Series)]
    for name, column in columns:
        shape = column.shape if hasattr(column, "shape") else np.asarray(column, object).shape
        if not shape or (name in (*_CONVERTERS, STRATIFY) and len(shape) > 1):
            raise NestfoldError(
                f"{name} must hold one value for each row of X, but it has shape {shape}.",
                "Pass the column's values, such as table['name'], not its name or a table.",
            )
        if shape[0] != n_rows:
            raise NestfoldError(
                f"X and {name} have different lengths: {n_rows:,} and {shape[0]:,} rows.",
                f"Pass one value of {name} for each row of X, in the same order"
                + (": the columns themselves, not their names." if name == CONFOUNDS else "."),
            )
    for (first, ours), (name, theirs) in combinations(indexed, 2):
        if _contradict(ours, theirs):
            raise NestfoldError(
                f"{first} and {name} have the same index labels in a different order, so it is "
                "unclear which value belongs to which row.",
                f"Pass {name}.loc[{first}.index] to pair them by label, "
                f"or {name}.to_numpy() to pair them by position.",
            )


def _contradict(ours: pd.Index, theirs: pd.Index) -> bool:
    """Whether most labels are common to both, in another order. A shift, as of a lag, is none."""
    if ours.nlevels != theirs.nlevels or ours.equals(theirs):
        return False
    if ours.nlevels == 1 and is_numeric_dtype(ours) != is_numeric_dtype(theirs):
        ours, theirs = ours.astype(str), theirs.astype(str)  # ids read as text from one file
    common, others = ours[ours.isin(theirs)], theirs[theirs.isin(ours)]
    if len(common) == len(others) == len(ours):
        return not ours.equals(theirs)
    # Rows numbered afresh share labels with a sample of rows, and mean nothing by it.
    renumbered = any(one.equals(pd.RangeIndex(len(one))) for one in (ours, theirs))
    return (
        2 * len(common) > len(ours)
        and not renumbered
        and not common.unique().equals(others.unique())
    )


def make_metadata(given: Mapping[str, Any]) -> Metadata:
    return {name: _CONVERTERS.get(name, _as_given)(one) for name, one in given.items()}


def take_metadata(metadata: Metadata, positions: Positions) -> Metadata:
    return {name: take_rows(values, positions) for name, values in metadata.items()}


def _as_given(values: Any) -> Matrix:
    """A step may read a column's name or its categories."""
    return values if isinstance(values, pd.Series) else as_matrix(values)


def _groups(groups: Any) -> Array:
    labels = np.array(groups, dtype=object if isinstance(groups, list | tuple) else None)
    refuse_missing(
        labels, Option(GROUPS), "Give every row a group, or drop the rows that have none."
    )
    if labels.dtype.kind == "O":
        if all(map(np.isscalar, labels)):
            native = np.array(labels.tolist())
            return native if native.dtype.kind != "O" else labels.astype(str)
        return np.array(list(map(str, labels)))
    return labels


def as_times(time: Any) -> Array:
    values = np.asarray(time)
    if values.dtype.kind == "O" and all(map(_is_number, values)):
        values = values.astype(np.float64)
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "D")
    if values.dtype.kind not in "fiuM":
        column = pd.Series(values)
        if isinstance(column.dtype, pd.PeriodDtype):
            column = column.dt.to_timestamp()
        try:
            dates = pd.to_datetime(column, format="ISO8601", utc=True)
        except (TypeError, ValueError):
            raise NestfoldError(
                f"time holds values such as {str(values[0])!r} whose order is not certain.",
                "Pass numbers, dates, or text in the form 2024-12-31.",
            ) from None
        values = dates.dt.tz_localize(None).to_numpy()
    refuse_missing(values, "time", "Give every row a time, or drop the rows that have none.")
    return values.astype("datetime64[us]") if values.dtype.kind == "M" else values


def _is_number(value: Any) -> bool:
    return isinstance(value, Real | Decimal) and not isinstance(value, np.timedelta64)


def _weights(sample_weight: Any) -> Floats:
    refuse_units(np.asarray(sample_weight), Option(WEIGHT))
    try:
        weight = np.array(np.asarray(sample_weight), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise NestfoldError(
            (Option(WEIGHT), f" is not numeric ({error})."), "Pass numbers."
        ) from None
    refuse_missing(weight, Option(WEIGHT), "Give every row a weight.")
    if (weight < 0).any() or not weight.any():
        raise NestfoldError(
            (InPython(WEIGHT, "The weight"), " is negative in some rows, or all weights are zero."),
            "Pass weights of zero or more, with some above zero.",
        )
    return weight


_CONVERTERS: dict[str, Callable[[Any], Any]] = {GROUPS: _groups, TIME: as_times, WEIGHT: _weights}
