"""Runs another procedure's tasks on the same workers, and keeps them in the same directory."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import cast

from nestfold.engine.job import Job
from nestfold.engine.work import Runner, T
from nestfold.execution.task import Task
from nestfold.store.task_result import TaskResult


class Beside:
    """A runner for the job that another holds under this digest of its procedure."""

    def __init__(self, runner: Runner, digest: str) -> None:
        self._runner, self._digest = runner, digest
        self.job = runner.job.beside[digest]
        self.kept: dict[str, TaskResult] = {}

    def perform(self, tasks: Sequence[T]) -> Generator[tuple[T, TaskResult]]:
        wrapped = [_OfAnother.of(task, self._digest) for task in tasks]
        with closing(self._runner.perform(wrapped)) as results:
            for one, result in results:
                yield cast("T", one.task), result


@dataclass(eq=False)
class _OfAnother(Task[Job]):
    task: Task[Job]
    digest: str

    @classmethod
    def of(cls, task: Task[Job], digest: str) -> "_OfAnother":
        return cls(f"beside-{digest}-{task.key}", task.cost, task, digest)

    def compute(self, job: Job) -> TaskResult:
        return self.task.compute(job.beside[self.digest])

    def pieces(self, job: Job) -> Sequence[Task[Job]]:
        return [self.of(one, self.digest) for one in self.task.pieces(job.beside[self.digest])]

    def joined(self, job: Job, results: Sequence[TaskResult]) -> TaskResult:
        return self.task.joined(job.beside[self.digest], results)

    def crashed(self, job: Job, reason: str) -> TaskResult:
        return self.task.crashed(job.beside[self.digest], reason)
