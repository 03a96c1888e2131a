"""What a run directory keeps of the table, so that `predict` can read another one like it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nestfold.design import short_digest
from nestfold.errors import NestfoldError
from nestfold.presets.preprocessing import text_columns
from nestfold.results import Record
from nestfold.store.directory import RESUME
from nestfold.store.files import read_if_there, write_whole
from nestfold.tables.roles import Roles
from nestfold.tables.table import StudyTable
from nestfold.tables.writing import as_csv

FILE = "table.json"


@dataclass(frozen=True)
class TrainingTable:
    schema: dict[str, Any]  # with only the predictors that the final model takes
    roles: Roles
    rows: frozenset[str]  # a digest of each row's values of those


def remember_table(folder: Path, table: StudyTable, result: Record) -> None:
    """Rows are digested for each predictor set: finding the winner's would mean unpickling."""
    sets = {tuple(family["columns"] or table.X.columns) for family in result.info.families}
    facts = {
        "roles": table.roles.named(),
        "schema": table.schema,
        "rows": {_key(names): row_digests(table.X[list(names)]) for names in sorted(sets)},
    }
    content, path = json.dumps(facts).encode(), folder / FILE
    if read_if_there(path) != content:
        write_whole({path: content}, then=RESUME)


def write_row_sources(folder: Path, table: StudyTable) -> None:
    """Results number the rows that were kept. This leads from those numbers back to the file."""
    sources = pd.DataFrame({"row": np.arange(len(table.X)), "line": table.lines})
    if table.ids is not None:
        sources["id"] = table.ids
    write_whole({folder / "tables" / "row_sources.csv": as_csv(sources)}, then=RESUME)


def recall_table(folder: Path, columns: Sequence[str]) -> TrainingTable:
    try:
        facts = json.loads((folder / FILE).read_bytes())
        described = {entry["name"]: entry for entry in facts["schema"]["predictors"]}
        schema = facts["schema"] | {"predictors": [described[name] for name in columns]}
        return TrainingTable(
            schema, Roles(**facts["roles"]), frozenset(facts["rows"][_key(columns)])
        )
    except (FileNotFoundError, KeyError, TypeError, ValueError):
        raise NestfoldError(
            f"{folder} has no readable {FILE}, which says how the training table was read.",
            "Repeat the command that made the run. For a run made from Python, use "
            "nestfold.load_model there.",
        ) from None


def row_digests(X: pd.DataFrame) -> list[str]:
    text = list(text_columns(X))
    numbers = X.drop(columns=text).to_numpy(np.float64)
    # Single precision, so that a row is still recognised after a spreadsheet has rounded it.
    with np.errstate(over="ignore"):
        numbers = np.where(np.isnan(numbers), np.inf, numbers + 0.0).astype("<f4")
    return [
        hashlib.blake2b(values.tobytes() + json.dumps(labels).encode(), digest_size=8).hexdigest()
        for values, labels in zip(numbers, X[text].to_numpy().tolist(), strict=True)
    ]


def _key(columns: Sequence[str]) -> str:
    return short_digest(list(columns))
