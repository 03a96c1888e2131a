"""What a task hands back: plain data, which can be stored without pickle."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from nestfold.arrays import Array


class ShortcutUse(NamedTuple):
    shortcut: str
    guarantee: str = ""
    declined: str = ""  # the reason, unless it was taken


@dataclass
class TaskResult:
    arrays: dict[str, Array] = field(default_factory=dict)
    failures: list[tuple[int, str]] = field(default_factory=list)  # candidate's position, cause
    warnings: Counter[str] = field(default_factory=Counter)
    shortcuts: Counter[ShortcutUse] = field(default_factory=Counter)  # in fits

    def absorb_messages(self, other: "TaskResult") -> None:
        self.failures += other.failures
        self.warnings.update(other.warnings)
        self.shortcuts.update(other.shortcuts)
