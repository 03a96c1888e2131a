"""Held-out predictions by group, as a metric that gives each group one vote sees them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from nestfold.design.scoring import without_rounding_error
from nestfold.results.tables import GROUP_PREDICTIONS


def group_predictions(
    predictions: pd.DataFrame, rows: pd.DataFrame, classes: Sequence[Any]
) -> pd.DataFrame:
    """Numbers are a group's means, and its class is the majority, or else the first that ties."""
    members = predictions.drop(columns="row_score", errors="ignore")
    members = members.merge(rows.filter(["row", "group", "weight"]), on="row").drop(columns="row")
    grouped = members.groupby(["repeat", "fold", "group"])
    shared = members.columns.intersection(["y_true", "event"]).tolist()
    table = grouped[shared].first()
    table.insert(0, "n_rows", grouped.size())
    if len(classes):
        counts = np.zeros((len(table), len(classes)), np.intp)
        np.add.at(counts, (grouped.ngroup(), pd.Index(classes).get_indexer(members["y_pred"])), 1)
        table["y_pred"] = pd.Index(classes).take(counts.argmax(axis=1))
    numbers = members.columns.drop([*table.index.names, *table], errors="ignore")
    means = grouped[numbers.tolist()].mean()
    if len(classes):
        scores = numbers.drop("weight", errors="ignore")
        means[scores] = without_rounding_error(means[scores].to_numpy(float))
    return GROUP_PREDICTIONS.checked(table.join(means).reset_index())
