"""What a run directory keeps of the command's table."""

from pathlib import Path

import numpy as np
import pandas as pd

from nestfold.analyses.external.digests import chance_of, id_digests, row_digests
from nestfold.presets.preprocessing import text_columns
from nestfold.results import Record
from nestfold.store.directory import RESUME
from nestfold.store.files import write_whole
from nestfold.store.table_file import ROW_SOURCES, TrainingTable, key_of, write_table
from nestfold.tables.table import StudyTable
from nestfold.tables.writing import as_csv


def remember_table(folder: Path, table: StudyTable, result: Record) -> None:
    """Rows are digested for each predictor set: finding the winner's would mean unpickling."""
    X, rows, chance = table.X, {}, {}
    sets = {tuple(family["columns"] or X.columns) for family in result.info.families}
    for names in sorted(sets | {tuple(X.columns)}):
        key, part = key_of(names), X[list(names)]
        rows[key] = row_digests(part)
        chance[key] = vars(chance_of(part))
    ids = None if table.ids is None else id_digests(table.ids)
    complete = [name for name in text_columns(X) if X[name].notna().all()]
    write_table(
        folder,
        TrainingTable(
            table.roles.named(), table.schema, rows, chance, ids, complete, [*table.roles.by]
        ),
    )


def write_row_sources(folder: Path, table: StudyTable) -> None:
    """Results number the rows that were kept. This leads from those numbers back to the file."""
    sources = pd.DataFrame({"row": np.arange(len(table.X)), "line": table.lines})
    if table.ids is not None:
        sources["id"] = table.ids
    write_whole({folder / ROW_SOURCES: as_csv(sources)}, then=RESUME)
