"""Things that the reader of a result should know."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import pandas as pd


@dataclass(frozen=True)
class Note:
    code: str  # stable, for programs
    message: str
    level: Literal["warning", "note"] = "note"  # a warning bears on whether to trust the estimate
    count: int = 1


def notes_table(notes: Iterable[Note]) -> pd.DataFrame:
    ordered = sorted(dict.fromkeys(notes), key=lambda note: note.level != "warning")
    rows = [(note.code, note.level, note.message, note.count) for note in ordered]
    return pd.DataFrame(rows, columns=["code", "level", "message", "count"])
