"""Runs the loops of many splits side by side, so that their tasks go out in common batches."""

from collections import deque
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias, TypeVar

from nestfold.engine.job import Job
from nestfold.execution.task import Task
from nestfold.store.task_result import TaskResult

R = TypeVar("R")
T = TypeVar("T", bound=Task[Job])

# Yields the tasks that it needs next, is sent their results in the same order, and returns its own.
Work: TypeAlias = Generator[Sequence[Task[Job]], list[TaskResult], R]


class Runner(Protocol):
    job: Job
    kept: dict[str, TaskResult]

    def perform(self, tasks: Sequence[T]) -> Generator[tuple[T, TaskResult]]:
        """Yield each task with its result, in any order."""


@dataclass
class InPlace:
    """Runs tasks here and now: for a task that holds whole evaluations, such as a permutation."""

    job: Job
    kept: dict[str, TaskResult] = field(default_factory=dict)

    def perform(self, tasks: Sequence[T]) -> Generator[tuple[T, TaskResult]]:
        return ((task, task.compute(self.job)) for task in tasks)


def in_order(runner: Runner, tasks: Sequence[Task[Job]]) -> list[TaskResult]:
    results = dict(runner.perform(tasks))
    return [results[task] for task in tasks]


def interleave(runner: Runner, works: Sequence[Work[R]]) -> list[R]:
    """Each goes on in its turn once its results are in, so no order depends on the workers."""
    ended: dict[Work[R], R] = {}
    waiting: deque[tuple[Work[R], Sequence[Task[Job]]]] = deque()

    def go_on(work: Work[R], results: Any) -> None:
        try:
            waiting.append((work, work.send(results)))
        except StopIteration as stop:
            ended[work] = stop.value

    for work in works:
        go_on(work, None)
    while waiting:
        arrived: dict[Task[Job], TaskResult] = {}
        with closing(runner.perform([task for _, tasks in waiting for task in tasks])) as results:
            for task, result in results:
                arrived[task] = result
                while waiting and all(one in arrived for one in reversed(waiting[0][1])):
                    work, tasks = waiting.popleft()
                    go_on(work, [arrived.pop(one) for one in tasks])
    return [ended[work] for work in works]
