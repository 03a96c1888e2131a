"""What several analyses read from a result in the same way."""

from typing import Any

import numpy as np
import pandas as pd

from nestfold.arrays import Positions
from nestfold.data import GROUPS, TIME, WEIGHT, Dataset, Outcome, OutcomeType
from nestfold.data.outcome import survival_outcome
from nestfold.design import Scoring, resolve_metric
from nestfold.errors import NestfoldError
from nestfold.results import Info, Record
from nestfold.results.tables import GROUP_PREDICTIONS, PREDICTIONS

SPLIT = ["repeat", "fold"]


def check_result(given: object, needs: str) -> None:
    """`needs` begins the message, as in "gap needs a result, not"."""
    if not isinstance(given, Record):
        raise NestfoldError(
            f"{needs} a {type(given).__name__}.",
            "Pass what nestfold.evaluate or nestfold.load returned.",
        )


def weighted_rows(result: Record) -> pd.DataFrame:
    """The table `rows`, with weights of one where the user gave none."""
    rows = result.table("rows")
    return rows.assign(weight=rows.get("weight", 1.0))


def units(result: Record) -> pd.DataFrame:
    """What the metric counts: `weighted_rows`, or each group's earliest, with its mean weight."""
    rows = weighted_rows(result)
    if not result.info.per_group:
        return rows
    rows["weight"] = rows.groupby("group")["weight"].transform("mean")
    return rows.sort_values("time" if "time" in rows else "row").drop_duplicates("group")


def held_out_units(result: Record) -> pd.DataFrame:
    """The predictions of the rows or groups that carry weight, with any group and time."""
    info = result.info
    predicted = result.table(GROUP_PREDICTIONS.name) if info.per_group else result.predictions
    known = units(result).filter(["row", "group", "time", "weight"])
    table = predicted.drop(columns="weight", errors="ignore").merge(known, on=info.unit)
    return table[table["weight"] > 0]


def fold_sizes(result: Record) -> pd.Series:
    """How many rows or groups each outer split was scored on."""
    if result.info.per_group:
        return result.table(GROUP_PREDICTIONS.name).groupby(SPLIT).size()
    return result.folds["n_test"]


def data_without_predictors(result: Record) -> Dataset:
    """As much of the data as a result keeps, which is all that scoring needs."""
    info = result.info
    return data_of_rows(result.table("rows"), info.task, info.classes, info.horizon)


def data_of_rows(
    rows: pd.DataFrame, task: OutcomeType, classes: Any, horizon: float | None
) -> Dataset:
    y, strata = rows["y"].to_numpy(), None
    if len(classes):
        strata = class_places(y, classes)
    elif task == "survival":
        y, strata = survival_outcome(rows["event"], y), rows["event"].to_numpy(np.intp)
    known = {GROUPS: "group", TIME: "time", WEIGHT: "weight"}
    metadata = {role: rows[name].to_numpy() for role, name in known.items() if name in rows}
    outcome = Outcome(task, y, np.array(classes), strata, horizon=horizon)
    return Dataset(np.empty((len(rows), 0)), outcome, metadata)


def known_scoring(result: Record) -> Scoring | None:
    """None for a user's own metric, even one that borrows a known name."""
    info = result.info
    if not info.metric.standard:
        return None
    metric = resolve_metric(info.metric.standard, info.task)
    positive = abs(positive_place(result) - info.metric.of_other_class)
    return Scoring(metric, info.aggregate, positive, info.per_group, info.skips_undefined)


def positive_place(result: Record) -> int:
    info = result.info
    return 1 if info.positive is None else info.classes.index(info.positive)


def with_tables(result: Record, info: Info | None = None, **tables: pd.DataFrame) -> Record:
    """A bare record with some of its parts replaced."""
    kept = dict(result._tables)
    if PREDICTIONS.name in tables:  # from which the groups' are made
        kept.pop(GROUP_PREDICTIONS.name, None)
    return Record(info or result.info, result.outer, result.inner, kept | tables)


def judged_classes(result: Record) -> list[Any]:
    """The positive class of two, or else each class, to be set against the rest."""
    return [result.info.positive] if result.info.task == "binary" else result.info.classes


def class_places(labels: Any, classes: Any) -> Positions:
    """Each label's place among the classes, or -1."""
    return np.asarray(pd.Index(classes).get_indexer(labels))
