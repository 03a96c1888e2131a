"""The one routine that selects and refits, for evaluation and for the final model alike."""

import math
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Protocol, TypeVar

from nestfold.design.identity import short_digest
from nestfold.design.nesting import NestedSplit
from nestfold.engine.inner_loop import Choice, InnerLoop
from nestfold.engine.job import MOST_TASKS, Job
from nestfold.engine.refit_task import RefitTask
from nestfold.execution.task import Task
from nestfold.store.task_result import TaskResult

T = TypeVar("T", bound=Task[Job])


class Runner(Protocol):
    job: Job

    def perform(self, tasks: Sequence[T]) -> Generator[tuple[T, TaskResult]]:
        """Yield each task with its result, in any order."""


@dataclass
class InPlace:
    """Runs tasks here and now: for a task that holds whole runs, such as a permutation."""

    job: Job

    def perform(self, tasks: Sequence[T]) -> Generator[tuple[T, TaskResult]]:
        return ((task, task.compute(self.job)) for task in tasks)


@dataclass(frozen=True)
class Refitted:
    run: NestedSplit
    choice: Choice
    refit: TaskResult


def select(runner: Runner, runs: Sequence[NestedSplit]) -> list[Choice]:
    """Run the inner loop of each run on its training rows."""
    job = runner.job
    parts = len(job.branches) + sum(family.trials for family in job.procedure.adaptive.values())
    pieces = parts * sum(len(run.inner_splits) for run in runs)
    per_task = math.ceil(pieces / (1 if isinstance(runner, InPlace) else MOST_TASKS))
    selections = [InnerLoop(job, run, max(1, per_task)) for run in runs]
    while owners := {task: one for one in selections for task in one.next_tasks()}:
        with closing(runner.perform(list(owners))) as results:
            for task, result in results:
                owners[task].receive(task, result)
    return [selection.choose() for selection in selections]


def refit(runner: Runner, runs: Sequence[NestedSplit], choices: Sequence[Choice]) -> list[Refitted]:
    """Refit each run's winner and predict its held-out rows. In place, only scores are wanted."""
    tasks = [
        RefitTask(
            f"{run.name}-refit-{short_digest([run.split.test.tolist(), choice.candidate.label])}",
            run.split,
            choice.candidate,
            run.place,
            for_tables=not isinstance(runner, InPlace),
        )
        for run, choice in zip(runs, choices, strict=True)
    ]
    results = dict(runner.perform(tasks))
    return list(map(Refitted, runs, choices, (results[task] for task in tasks)))


def run_all(runner: Runner, runs: Sequence[NestedSplit]) -> list[Refitted]:
    return refit(runner, runs, select(runner, runs))
