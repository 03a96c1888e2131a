"""The distribution of each of a few predictors: in all rows, by outcome and by centre."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.checks.columns import BLOCK, Columns
from nestfold.analyses.description.predictors import as_label
from nestfold.arrays import Array, Floats, Positions
from nestfold.data import Dataset
from nestfold.design.folds.chance import are_centres
from nestfold.design.metrics.horizon import FollowUp
from nestfold.results import Schema

CHARACTERISTICS = Schema(
    "characteristics", "column level by stratum n_rows n_missing count median q1 q3 mean sd"
)
INCOMPLETE = Schema("incomplete", "by stratum n_rows n_incomplete")
ALL, OUTCOME, GROUP = "all", "outcome", "group"
MOST_DESCRIBED, _MOST_STRATA = 60, 6
_FEWEST_VALUES, _MOST_LEVELS = 6, 12
_OTHER = "(other)"

Strata = Mapping[tuple[str, str], Array | slice]
EVERYONE: Strata = {(ALL, "All"): slice(None)}


def strata_of(data: Dataset) -> Strata:
    strata = {**EVERYONE, **{(OUTCOME, name): own for name, own in _by_outcome(data).items()}}
    if data.groups is not None and 1 < (data.n_groups or 0) <= _MOST_STRATA and are_centres(data):
        strata |= {(GROUP, str(name)): data.groups == name for name in np.unique(data.groups)}
    return {key: own for key, own in strata.items() if isinstance(own, slice) or own.any()}


def _by_outcome(data: Dataset) -> dict[str, Array]:
    outcome, y = data.outcome, data.outcome.values
    if outcome.classifies:
        labels = outcome.classes.tolist() if len(outcome.classes) <= _MOST_STRATA else []
        return {str(label): outcome.coded == place for place, label in enumerate(labels)}
    if outcome.type == "regression":
        high = y > (cut := np.median(y))
        return {f"up to {cut:.4g}": ~high, f"over {cut:.4g}": high}
    if outcome.horizon is None:
        return {"Event": y["event"], "Censored": ~y["event"]}
    follow_up = FollowUp(y, np.ones(len(y)), outcome.horizon)
    return {
        f"Event by {outcome.horizon:g}": follow_up.case,
        "Free of it": follow_up.control,
        "Censored before": follow_up.lost,
    }


def characteristics(
    data: Dataset,
    positions: Sequence[int],
    strata: Strata,
    levels: Mapping[str, list[str]] | None = None,
) -> pd.DataFrame:
    """`levels` are those of another table, and empty for its numbers."""
    columns, rows = Columns.of(data), list[dict[str, Any]]()
    if not len(positions):
        return _no_characteristics()
    numeric = set(columns.numeric.tolist()).intersection(positions)
    for place in positions:
        name = data.feature_names[place]
        given = None if levels is None else levels[name]
        if place in numeric:
            values = np.ascontiguousarray(columns.numbers(np.array([place]))[:, 0])
            if given == [] or (given is None and _has_many_values(values)):
                rows += ({"column": name} | row for row in _of_number(values, strata))
                continue
        cells = pd.Series(values) if place in numeric else columns.cells(place)
        rows += ({"column": name} | row for row in _of_levels(*_coded(cells, given), strata))
    return pd.DataFrame(rows, columns=CHARACTERISTICS.columns.split()).astype({"level": object})


@cache
def _no_characteristics() -> pd.DataFrame:
    return pd.DataFrame([], columns=CHARACTERISTICS.columns.split()).astype({"level": object})


def _has_many_values(values: Floats) -> bool:
    """Or none at all. Fewer are counted, as grades and flags are."""
    if len(np.unique(values[:50])) > _FEWEST_VALUES:
        return True
    return not 0 < len(np.unique(values[~np.isnan(values)])) < _FEWEST_VALUES


def _of_number(values: Floats, strata: Strata) -> Iterator[dict[str, Any]]:
    for (by, stratum), chosen in strata.items():
        own = np.sort(values[chosen])
        known = own[: np.searchsorted(own, np.nan)]
        row = {"by": by, "stratum": stratum, "n_rows": len(own), "n_missing": len(own) - len(known)}
        if len(known):
            places = np.array([0.5, 0.25, 0.75]) * (len(known) - 1)
            below, above = (known[end(places).astype(np.intp)] for end in (np.floor, np.ceil))
            row |= zip(("median", "q1", "q3"), below + places % 1 * (above - below), strict=True)
            row |= {"mean": known.mean(), "sd": known.std(ddof=1) if len(known) > 1 else np.nan}
        yield row | {"level": None}


def _coded(cells: pd.Series, given: list[str] | None) -> tuple[Positions, list[str]]:
    """Each row's place among the levels that are listed, or -1."""
    codes, found = pd.factorize(cells, sort=pd.api.types.infer_dtype(cells)[:5] != "mixed")
    labels = [as_label(one) for one in found]
    if given is None:
        commonest = np.argsort(-np.bincount(codes + 1)[1:], kind="stable")[:_MOST_LEVELS]
        given = [labels[place] for place in np.sort(commonest)]
    listed = list(dict.fromkeys([*given, *[_OTHER] * bool(set(labels) - set(given))]))
    places = [listed.index(one if one in given else _OTHER) for one in labels]
    return np.array([*places, -1])[codes], listed or [_OTHER]


def _of_levels(codes: Positions, levels: list[str], strata: Strata) -> Iterator[dict[str, Any]]:
    counts = {
        key: np.bincount(codes[chosen] + 1, minlength=1 + len(levels))
        for key, chosen in strata.items()
    }
    for place, level in enumerate(levels, 1):
        for (by, stratum), own in counts.items():
            sizes = {"n_rows": own.sum(), "n_missing": own[0], "count": float(own[place])}
            yield {"level": level, "by": by, "stratum": stratum} | sizes


def incomplete(data: Dataset, positions: Positions, strata: Strata) -> pd.DataFrame:
    """How many rows lack a value in any of these columns."""
    columns, lacking = Columns.of(data), np.zeros(data.n_rows, bool)
    numeric = positions[np.isin(positions, columns.numeric)] if len(positions) else positions
    for own in (
        np.array_split(numeric, 1 + len(numeric) * data.n_rows // BLOCK) if len(numeric) else ()
    ):
        lacking |= np.isnan(columns.numbers(own)).any(axis=1) if len(own) else False
    for place in np.setdiff1d(positions, numeric):
        lacking |= columns.cells(place).isna().to_numpy()
    rows = [(*key, len(lacking[own]), int(lacking[own].sum())) for key, own in strata.items()]
    return pd.DataFrame(rows, columns=INCOMPLETE.columns.split())


def levels_in(table: pd.DataFrame) -> dict[str, list[str]]:
    by_column = table.groupby("column", sort=False)["level"]
    return {str(name): own.dropna().unique().tolist() for name, own in by_column}
