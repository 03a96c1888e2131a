"""The coordinator: reuses stored work, commits new work, and retries what was lost."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass

from nestfold.engine.executors import Executor, Lost
from nestfold.engine.executors.base import T
from nestfold.engine.job import Job, Task
from nestfold.engine.progress import Progress
from nestfold.store.directory import RunDirectory
from nestfold.store.results import TaskResult


@dataclass
class Session:
    job: Job
    executor: Executor
    progress: Progress
    directory: RunDirectory | None = None

    def perform(self, tasks: Sequence[T]) -> Generator[tuple[T, TaskResult]]:
        pending, lost = [], []
        for task in tasks:
            if self.directory and (stored := self.directory.read_task(task.key)):
                self.progress.skip(task.cost)
                yield task, stored
            else:
                pending.append(task)
        with closing(self.executor.run(pending)) as outcomes:
            for task, outcome in outcomes:
                if isinstance(outcome, Lost):
                    lost.append(task)
                else:
                    yield task, self._commit(task, outcome)
        for task in lost:
            yield task, self._commit(task, self._recover(task))

    def _commit(self, task: Task, result: TaskResult) -> TaskResult:
        if self.directory:
            self.directory.write_task(task.key, result)
        self.progress.advance(task.cost)
        return result

    def _recover(self, task: Task) -> TaskResult:
        """Retry a task alone, then piece by piece, down to the fit that kills a fresh worker."""
        while True:
            start = time.monotonic()
            outcome = self.executor.run_alone(task)
            if not isinstance(outcome, Lost):
                return outcome
            if pieces := task.pieces(self.job):
                return task.joined(self.job, [self._recover(piece) for piece in pieces])
            if outcome.fresh:
                return task.crashed(self.job, self._reason(time.monotonic() - start))

    def _reason(self, seconds: float) -> str:
        limit = self.job.time_limit
        if limit is not None and seconds >= limit:
            return f"crashed or passed the time limit of {limit:g} s, alone on a fresh worker"
        return "crashed a fresh worker or ran out of memory, alone"

    def close(self) -> None:
        self.progress.close()
        self.executor.close()
