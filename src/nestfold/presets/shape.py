"""All that a preset may know of the data. No outcome is among it."""

import math
from dataclasses import dataclass

import pandas as pd

from nestfold.arrays import Array
from nestfold.data import OutcomeType
from nestfold.presets.preprocessing import encoded_width, text_columns


@dataclass(frozen=True)
class Shape:
    task: OutcomeType
    rows: int  # in the smallest training part
    columns: int  # encoding never gives fewer
    width: int  # the columns after encoding, at most
    text: tuple[str, ...] = ()
    weight: float = 1  # the power of ten nearest the mean weight, for losses that are summed

    @classmethod
    def of(
        cls, X: pd.DataFrame, task: OutcomeType, rows: int, weights: Array | None = None
    ) -> "Shape":
        weight = 1 if weights is None else 10 ** round(math.log10(weights.mean()))
        return cls(task, rows, X.shape[1], encoded_width(X), text_columns(X), weight)

    @property
    def classifies(self) -> bool:
        return self.task in ("binary", "multiclass")

    @property
    def wide(self) -> bool:
        return self.width > self.rows
