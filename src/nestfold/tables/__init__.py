"""Read tables as people save them, and write CSV that spreadsheets open safely.

The readers load on first use, so that `ReadOptions` and `Roles` come without pandas.
"""

import importlib
from typing import TYPE_CHECKING

from nestfold.tables.options import ReadOptions, Roles

_HOMES = {
    "NewTable": "table",
    "Scores": "scores",
    "StudyTable": "table",
    "read_new_table": "new",
    "read_scores": "scores",
    "read_study_table": "study",
    "write_csv": "writing",
}

if TYPE_CHECKING:
    from nestfold.tables.new import read_new_table
    from nestfold.tables.scores import Scores, read_scores
    from nestfold.tables.study import read_study_table
    from nestfold.tables.table import NewTable, StudyTable
    from nestfold.tables.writing import write_csv
else:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


__all__ = [
    "NewTable",
    "ReadOptions",
    "Roles",
    "Scores",
    "StudyTable",
    "read_new_table",
    "read_scores",
    "read_study_table",
    "write_csv",
]
