"""What the coordinator asks of an executor."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from nestfold.execution.task import Task
from nestfold.store.task_result import TaskResult

T = TypeVar("T", bound=Task[Any])

POLL_SECONDS = 0.2  # every wait has this limit, or on Windows Ctrl-C would not end it


@dataclass(frozen=True)
class Lost:
    """A task's worker died or ran out of memory, perhaps through no fault of the task."""

    fresh: bool = False  # that worker had run nothing else


class Executor(Protocol):
    def run(self, tasks: Sequence[T]) -> Generator[tuple[T, TaskResult | Lost]]:
        """Yield each task once, as it ends. Closing the generator drops the rest."""

    def run_alone(self, task: Task[Any]) -> TaskResult | Lost:
        """Run one task on a worker while nothing else of this job runs."""

    def close(self) -> None:
        """Stop all work."""
