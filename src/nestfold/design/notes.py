"""Things that the reader of a result should know."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from nestfold.design.metrics import Trait
from nestfold.design.procedure import CheckedProcedure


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


def pooling_notes(procedure: CheckedProcedure) -> Iterator[Note]:
    for scoring in (procedure.scoring, *procedure.also):
        if scoring.pools_responses and Trait.RANKS in scoring.metric.traits:
            yield Note(
                "pooled-ranking",
                f"Pooled {scoring.metric.label} ranks scores from different models together. It is "
                "biased downward, most of all with leave-one-out or unstratified folds.",
                "warning" if scoring is procedure.scoring else "note",
            )
