"""What the coordinator asks of an executor."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from nestfold.execution.task import Task
from nestfold.store.task_result import TaskResult

T = TypeVar("T", bound=Task[Any])
Keep = Callable[[Task[Any], TaskResult], None]


@dataclass(frozen=True)
class Lost:
    """A task's worker died or ran out of memory, perhaps through no fault of the task."""

    fresh: bool = False  # that worker had run nothing else


class Executor(ABC):
    @abstractmethod
    def run(self, tasks: Sequence[T], keep: Keep) -> Generator[tuple[T, TaskResult | Lost]]:
        """Yield each task once, as it ends. Closing the generator drops those not yet begun.

        `keep` gets each result on arrival, in any thread, so that none waits to be committed.
        """

    @abstractmethod
    def run_alone(self, task: Task[Any]) -> TaskResult | Lost:
        """Run one task on a worker while nothing else of this job runs."""

    @abstractmethod
    def close(self) -> None:
        """Stop all work. `keep` is not called after this."""
