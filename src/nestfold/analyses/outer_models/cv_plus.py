"""CV+ (Barber and others): an interval for a new outcome, from the outer models and errors."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from nestfold.analyses.outer_models.analysis import MODELS
from nestfold.arrays import Floats
from nestfold.drawing.phrases import percent
from nestfold.errors import InPython, NestfoldError, Option
from nestfold.results import Record

KEEP_THEM = (
    "Run it again with ",
    InPython('extras=["models"]', Option("extras", "models")),
    ". A run directory keeps the work already done.",
)
_CELLS = 2**22  # that are ranked at once


def check_cv_plus(result: Record, level: float) -> None:
    info, rows = result.info, result.table("rows")
    if info.task != "regression":
        raise NestfoldError(
            f"Intervals for predictions are for a numeric outcome, and this one is {info.task}.",
            "The extra 'instability' shows how far a predicted risk would move in another sample.",
        )
    unlike = {
        "groups": "group" in rows,
        "time order": "time" in rows or result.outer.scheme == "forward",
        "weights": "weight" in rows,
    }
    if causes := [name for name, present in unlike.items() if present]:
        raise NestfoldError(
            f"CV+ needs exchangeable rows, and this run has {' and '.join(causes)}.",
            "Quote the held-out error instead.",
        )
    first = [split for split in result.outer.splits if split.repeat == 0]
    tested = np.sort(np.concatenate([split.test for split in first]))
    if not np.array_equal(tested, rows["row"]) or any(
        split.n_train + split.n_test != len(rows) for split in first
    ):
        raise NestfoldError(
            "CV+ needs outer folds that hold out every row once, and train on all the others.",
            ("Give ", Option("outer"), " as a count."),
        )
    if _upper_rank(level, len(rows)) > len(rows):
        raise NestfoldError(
            f"{len(rows):,} rows are too few for an interval of {percent(level)}.",
            ("Give a ", Option("level"), f" of {math.floor(100 - 100 / (len(rows) + 1)) / 100}."),
        )
    if MODELS.name not in result.table_names:
        raise NestfoldError("CV+ needs the outer models, which this run did not keep.", KEEP_THEM)


def _upper_rank(level: float, n_rows: int) -> int:
    return math.ceil(round(level * (n_rows + 1), 9))


def cv_plus(result: Record, predicted: Sequence[Floats], level: float) -> pd.DataFrame:
    """`predicted` is from each model of the first repeat, in order."""
    held_out = result.predictions.query("repeat == 0")
    errors = (held_out["y_true"] - held_out["y_pred"]).abs().to_numpy()
    owner, by_row = pd.factorize(held_out["fold"])[0], np.column_stack(predicted)
    rank, limits = _upper_rank(level, len(errors)) - 1, []
    for block in np.array_split(by_row, 1 + len(by_row) * len(errors) // _CELLS):
        low, high = (np.partition(s * block[:, owner] + errors, rank)[:, rank] for s in (-1, 1))
        limits.append(np.column_stack([-low, high]))
    known = np.isfinite(by_row).all(axis=1, keepdims=True)
    return pd.DataFrame(np.where(known, np.vstack(limits), np.nan), columns=["low", "high"])


def cv_plus_words(level: float) -> str:
    return (
        f"low and high are a {percent(level)} CV+ interval for the outcome. It holds about that "
        "share of new rows that are like the training rows, taken together. It is no promise for "
        "one row or one kind of row, and no confidence interval for the mean."
    )
