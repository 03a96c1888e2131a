"""A file's columns, read for a run made from Python and turned back into what training had."""

from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.description.predictors import as_label
from nestfold.engine.cell_values import Cells, PerRow
from nestfold.tables.cells.text import as_text
from nestfold.tables.table import ColumnFacts


def _by_text(labels: list[Any]) -> dict[str, Any]:
    """Of labels that read alike, the one without stray spaces is meant."""
    known = sorted((one for one in labels if one is not None), key=lambda x: as_text(x) == x)
    return {as_text(as_label(one)): one for one in known}


def entry_for(name: str, cells: Cells) -> ColumnFacts:
    """As the command would have recorded the column."""
    if isinstance(cells, list):
        return {"name": name, "kind": "text", "labels": [*_by_text(cells)]}
    return {"name": name, "kind": "date" if cells == "date" else "number"}


def restored(column: pd.Series, cells: Cells) -> pd.Series:
    """An encoder takes "1" for another label than 1, and NaN for another than None."""
    if cells == "date":
        return pd.to_datetime(np.round(column * 86_400_000), unit="ms")
    if not isinstance(cells, list):
        return column.astype(object) if cells == "object" else column
    known, gap = _by_text(cells), None if any(one is None for one in cells) else np.nan
    values = [gap if pd.isna(text) else known.get(text, text) for text in column]
    found = pd.Series(values, column.index, object, column.name)
    return found.infer_objects() if cells == [False, True] else found


def per_row_values(role: str, read: pd.DataFrame, form: PerRow) -> Any:
    shape, columns = form
    pairs = zip(read.items(), columns.items(), strict=True)
    frame = pd.DataFrame({name: restored(own, cells) for (_, own), (name, cells) in pairs})
    flat = shape == "series" or (shape == "array" and [*columns] == [role])
    values = frame.iloc[:, 0] if flat else frame
    return values.to_numpy() if shape == "array" else values
