"""table.json: what a run keeps of the command's table, so that another can be read like it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from itertools import chain
from pathlib import Path
from typing import Any

from nestfold.design import short_digest
from nestfold.errors import NestfoldError
from nestfold.store.directory import RESUME
from nestfold.store.files import read_if_there, write_whole
from nestfold.tables.table import COVARIATES

TABLE = "table.json"
ROW_SOURCES = "tables/row_sources.csv"  # which only the command writes
_CHECKSUM = "checksum"


@dataclass(frozen=True)
class TrainingTable:
    """`rows` and `chance` are by `key_of` a set of predictors. 0.1.0 had the first three fields."""

    roles: dict[str, Any]
    schema: dict[str, Any]
    rows: dict[str, list[str]]  # a digest of each row
    chance: dict[str, dict[str, Any]] = field(default_factory=dict)  # how readily rows coincide
    ids: list[str] | None = None  # a digest of each
    complete: list[str] = field(default_factory=list)  # the text predictors without a gap
    by: list[str] = field(default_factory=list)  # the subgroups, as typed

    @property
    def predictors(self) -> list[str]:
        return [entry["name"] for entry in self.schema["predictors"]]

    @property
    def covariates(self) -> dict[str, list[str]]:
        """The columns of the confounds and of the batch."""
        roles = self.schema.get(COVARIATES, {})
        return {role: [entry["name"] for entry in own] for role, own in roles.items()}

    def schema_of(self, predictors: Sequence[str]) -> dict[str, Any]:
        entries = chain(self.schema["predictors"], *self.schema.get(COVARIATES, {}).values())
        described = {entry["name"]: entry for entry in entries}
        return self.schema | {"predictors": [described[name] for name in predictors]}


def key_of(predictors: Sequence[str]) -> str:
    return short_digest(list(predictors))


def write_table(folder: Path, table: TrainingTable) -> None:
    """A file that says the same, be it in fewer facts, is left as it is."""
    try:
        stored = read_table(folder, [])
    except NestfoldError:
        stored = None
    text = json.dumps(vars(table))
    facts = json.loads(text)
    same = stored and (stored.roles, stored.schema) == (facts["roles"], facts["schema"])
    same = same and stored and facts["by"] in ([], stored.by)
    if not (stored and same and stored.rows.items() <= facts["rows"].items()):
        content = json.dumps(facts | {_CHECKSUM: short_digest(text)}).encode()
        write_whole({folder / TABLE: content}, then=RESUME)


def read_table(folder: Path, predictors: Sequence[str]) -> TrainingTable | None:
    """None for a run made from Python. The file must describe these predictors."""
    content = read_if_there(folder / TABLE)
    if content is None and not (folder / ROW_SOURCES).exists():
        return None
    try:
        facts = json.loads(content or "")
        checksum = facts.pop(_CHECKSUM, None)
        table = TrainingTable(
            **{f.name: facts[f.name] for f in fields(TrainingTable) if f.name in facts}
        )
        table.schema_of(predictors)
        has_rows = not predictors or key_of(predictors) in table.rows
        if has_rows and checksum in (None, short_digest(json.dumps(facts))):
            return table
    except (AttributeError, KeyError, TypeError, ValueError):
        pass
    state = "missing" if content is None else "damaged"
    raise NestfoldError(
        f"{folder / TABLE} is {state}. It says how the training table was read.",
        "Repeat the command that made the run: the file is rebuilt, and nothing is refitted.",
    )
