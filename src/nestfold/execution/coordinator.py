"""The coordinator: reuses stored work, commits new work, and retries what was lost."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, Generic

from nestfold.errors import NestfoldError
from nestfold.execution import Executor, Lost
from nestfold.execution.base import T
from nestfold.execution.progress import Progress
from nestfold.execution.task import Task, W
from nestfold.store.directory import RunDirectory
from nestfold.store.task_result import TaskResult

_MOST_RETRIES = 5


@dataclass
class Coordinator(Generic[W]):
    job: W
    executor: Executor
    progress: Progress
    directory: RunDirectory | None = None
    kept: dict[str, TaskResult] = field(default_factory=dict)

    def perform(self, tasks: Sequence[T]) -> Generator[tuple[T, TaskResult]]:
        pending, lost = [], []
        for task in tasks:
            stored = self.kept.get(task.key) or (
                self.directory and self.directory.read_task(task.key)
            )
            if stored:
                self._keep(task, stored)
                self.progress.skip(task.cost)
                yield task, stored
            else:
                pending.append(task)
        with closing(self.executor.run(pending)) as outcomes:
            for task, outcome in outcomes:
                if isinstance(outcome, Lost):
                    lost.append(task)
                else:
                    self._commit(task, outcome)
                    yield task, outcome
        for task in lost:
            result = self._recover(task)
            self._commit(task, result)
            yield task, result

    def _keep(self, task: Task[Any], result: TaskResult) -> None:
        if task.kept:
            self.kept[task.key] = result

    def _commit(self, task: Task[Any], result: TaskResult) -> None:
        self._keep(task, result)
        if self.directory:
            self.directory.write_task(task.key, result)
        self.progress.advance(task.cost)

    def _recover(self, task: Task[Any]) -> TaskResult:
        """Retry a task alone, then piece by piece, down to the fit that kills a fresh worker."""
        for _ in range(_MOST_RETRIES):
            outcome = self.executor.run_alone(task)
            if not isinstance(outcome, Lost):
                return outcome
            if pieces := task.pieces(self.job):
                return task.joined(self.job, [self._recover(piece) for piece in pieces])
            if outcome.fresh:
                limit = self.job.time_limit
                cause = f"passed the time limit of {limit:g} s" if limit else "ran out of memory"
                return task.crashed(self.job, f"{cause} or crashed, alone on a fresh worker")
        raise NestfoldError(
            "Something keeps ending the worker processes.",
            "Check the machine's memory and limits. A run directory keeps the finished work.",
        )

    def close(self) -> None:
        try:
            self.executor.close()
        finally:
            self.progress.close()
