"""Things that the reader of a result should know."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from nestfold.design.metrics import Metric, Trait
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


def pooling_understates(metric: Metric) -> bool:
    """A training mean falls as the held-out mean rises, which such a metric takes for an error."""
    return bool(metric.traits & (Trait.RANKS | Trait.CONSTANT_BASELINE))


def pooling_warning(label: str) -> Note:
    return Note(
        "pooled-ranking",
        f"Pooled {label} ranks scores from different models together. It is biased downward, most "
        "of all with leave-one-out or unstratified folds.",
        "warning",
    )


def pooling_notes(procedure: CheckedProcedure) -> Iterator[Note]:
    for scoring in (procedure.scoring, *procedure.also):
        if scoring.pools_responses and pooling_understates(scoring.metric):
            yield pooling_warning(scoring.metric.label)
