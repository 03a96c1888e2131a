"""All that a preset may know of the data. No outcome is among it."""

from dataclasses import dataclass

import pandas as pd

from nestfold.data import Task
from nestfold.presets.preprocessing import encoded_width, text_columns


@dataclass(frozen=True)
class Shape:
    task: Task
    rows: int  # in the smallest training part
    columns: int  # encoding never gives fewer
    width: int  # the columns after encoding, at most
    text: tuple[str, ...] = ()

    @classmethod
    def of(cls, X: pd.DataFrame, task: Task, rows: int) -> "Shape":
        return cls(task, rows, X.shape[1], encoded_width(X), text_columns(X))

    @property
    def classifies(self) -> bool:
        return self.task in ("binary", "multiclass")

    @property
    def wide(self) -> bool:
        return self.width > self.rows
