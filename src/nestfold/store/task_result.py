"""What a task hands back: plain data, which can be stored without pickle."""

from collections import Counter
from dataclasses import dataclass, field

from nestfold.arrays import Array


@dataclass
class TaskResult:
    arrays: dict[str, Array] = field(default_factory=dict)
    failures: list[tuple[int, str]] = field(default_factory=list)  # candidate's position, cause
    warnings: Counter[str] = field(default_factory=Counter)
    shortcuts: Counter[str] = field(default_factory=Counter)  # fits, by "name|guarantee|declined"

    def absorb_messages(self, other: "TaskResult") -> None:
        self.failures += other.failures
        self.warnings.update(other.warnings)
        self.shortcuts.update(other.shortcuts)
