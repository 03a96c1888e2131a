"""What several analyses read from a result in the same way."""

from typing import Any

import numpy as np
import pandas as pd

from nestfold.arrays import Positions
from nestfold.errors import NestfoldError
from nestfold.results import Record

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


def held_out_rows(result: Record) -> pd.DataFrame:
    """The predictions, with each row's weight, and any group and time."""
    known = weighted_rows(result).filter(["row", "group", "time", "weight"])
    return result.predictions.merge(known, on="row")


def judged_classes(result: Record) -> list[Any]:
    """The positive class of two, or else each class, to be set against the rest."""
    return [result.info.positive] if result.info.task == "binary" else result.info.classes


def class_places(labels: Any, classes: Any) -> Positions:
    """Each label's place among the classes, or -1."""
    return np.asarray(pd.Index(classes).get_indexer(labels))
