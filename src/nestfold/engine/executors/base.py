"""What the session asks of an executor."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from nestfold.engine.job import Task
from nestfold.store.results import TaskResult

T = TypeVar("T", bound=Task)


@dataclass(frozen=True)
class Lost:
    """A task's worker died, perhaps through no fault of the task."""

    fresh: bool = False  # that worker had run nothing else


class Executor(ABC):
    @abstractmethod
    def run(self, tasks: Sequence[T]) -> Generator[tuple[T, TaskResult | Lost]]:
        """Yield each task once, as it ends. Closing the generator stops the rest."""

    @abstractmethod
    def run_alone(self, task: Task) -> TaskResult | Lost:
        """Run one task on a worker while nothing else of this job runs."""

    @abstractmethod
    def close(self) -> None: ...
