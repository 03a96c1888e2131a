"""The columns whose values are subgroups, and the bands into which a number is cut."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from nestfold.arrays import Array
from nestfold.errors import NestfoldError, Option
from nestfold.tables.cells.raw import RawTable
from nestfold.tables.lists import listed_names

_BY = Option("by")


def subgroup_columns(raw: RawTable, lists: Iterable[str]) -> dict[str, list[float]]:
    """Each column with its cut points, as in age:50:65. A name may hold a colon too."""
    found: dict[str, list[float]] = {}
    for typed in listed_names(raw, lists):
        name, cuts = typed, set[float]()
        while not raw.names.find(name) and ":" in name:
            name, _, cut = name.rpartition(":")
            cuts.add(_number(typed, cut))
        name = raw.resolve(name, _BY)
        if found.setdefault(name, sorted(cuts)) != sorted(cuts):
            raise NestfoldError((_BY, f" has {name!r} twice, cut in two ways."), "Keep one.")
    return found


def _number(typed: str, cut: str) -> float:
    try:
        value = float(cut)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise NestfoldError(
            (Option("by", typed), f" names no column, and {cut!r} is no number to cut one at."),
            "Write the column alone, or with cut points, as in age:50:65.",
        )
    return value


def as_levels(name: str, values: Array, cuts: Sequence[float]) -> Any:
    if not cuts:
        return values
    if values.dtype == object:
        raise NestfoldError(f"{name!r} is read as labels, and cannot be cut.", "Name it alone.")
    between = [f"{low:.12g} to under {high:.12g}" for low, high in pairwise(cuts)]
    labels = [f"under {cuts[0]:.12g}", *between, f"{cuts[-1]:.12g} or more"]
    return pd.cut(values, [-np.inf, *cuts, np.inf], right=False, labels=labels)
