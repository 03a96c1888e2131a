"""Things that the reader of a result should know."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Note:
    code: str  # stable, for programs
    message: str
    level: Literal["warning", "note"] = "note"  # a warning bears on whether to trust the estimate
    count: int = 1
