"""With shared inner folds, a fit without folds j and k is made once, and scored on each of them."""

import hashlib
import math
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nestfold.design import Split, short_digest
from nestfold.engine.fitting import Fitter
from nestfold.engine.inner_task import InnerTask, batched
from nestfold.engine.job import Job
from nestfold.engine.schedule import make_branches
from nestfold.engine.walk import Walk
from nestfold.engine.work import Runner, T
from nestfold.execution.task import Task
from nestfold.store.task_result import TaskResult

Sides = tuple[InnerTask, ...]  # each with one split, all on the same training rows


@dataclass
class Sharing:
    """A runner that finds, among the tasks of a batch, those that would make the same fits."""

    runner: Runner

    def __post_init__(self) -> None:
        self.job, self.kept = self.runner.job, self.runner.kept

    def perform(self, tasks: Sequence[T]) -> Generator[tuple[T, TaskResult]]:
        alike: dict[object, list[InnerTask]] = {}
        sides: dict[Task[Job], list[InnerTask]] = {}
        for task in tasks:
            is_new = task.key not in self.kept
            if isinstance(task, InnerTask) and is_new and not task.in_closed_form(self.job):
                sides[task] = [replace(task, splits=(one,)) for one in task.splits]
                for side in sides[task]:
                    alike.setdefault(_fits_of(side, self.job), []).append(side)
        owners = {side: task for task, own in sides.items() for side in own}
        pairs, done = [tuple(own) for own in alike.values()], {}
        size = math.ceil(len(pairs) / self.job.most_tasks) or 1
        shared = [
            _task(pairs[start : start + size], self.job) for start in range(0, len(pairs), size)
        ]
        batch: list[Any] = [*shared, *(task for task in tasks if task not in sides)]
        with closing(self.runner.perform(batch)) as results:
            for task, result in results:
                if not isinstance(task, SharedTask):
                    yield task, result
                    continue
                for side, own in task.parted(result).items():
                    done[side], owner = own, owners[side]
                    if all(one in done for one in reversed(sides[owner])):
                        found = [done.pop(one) for one in sides[owner]]
                        yield owner, found[0] if len(found) == 1 else owner.joined(self.job, found)  # type: ignore[misc]


def _fits_of(side: InnerTask, job: Job) -> object:
    [(_, split)] = side.splits
    if isinstance(side.part, int):
        return _digest(split), side.part
    trials = side.part.candidates.items()
    return _digest(split), *((i, c.key, *(step.key for step in c.steps)) for i, c in trials)


def _digest(split: Split) -> bytes:
    return hashlib.blake2b(split.train.tobytes(), digest_size=16).digest()


def _task(pairs: Sequence[Sides], job: Job) -> "SharedTask":
    names = [(side.key, side.splits[0][1].fold) for pair in pairs for side in pair]
    cost = sum(len(pair[0].branch(job).candidates) for pair in pairs)
    return SharedTask(f"shared-{short_digest(names)}", cost, tuple(pairs))


@dataclass(eq=False)
class SharedTask(Task[Job]):
    """Gives what each side would give alone, in one result."""

    pairs: tuple[Sides, ...]

    @property
    def sides(self) -> list[InnerTask]:
        return [side for pair in self.pairs for side in pair]

    def compute(self, job: Job) -> TaskResult:
        return self.joined(job, [one for pair in self.pairs for one in _together(job, pair)])

    def pieces(self, job: Job) -> Sequence[Task[Job]]:
        return self.sides

    def joined(self, job: Job, results: Sequence[TaskResult]) -> TaskResult:
        whole = TaskResult()
        for place, result in enumerate(results):
            whole.arrays |= {f"{place} {name}": array for name, array in result.arrays.items()}
            failures = [(index * len(results) + place, cause) for index, cause in result.failures]
            whole.absorb_messages(replace(result, failures=failures))
        return whole

    def parted(self, whole: TaskResult) -> dict[InnerTask, TaskResult]:
        results = [TaskResult() for _ in self.sides]
        results[0].absorb_messages(replace(whole, failures=[]))
        for key, array in whole.arrays.items():
            place, _, name = key.partition(" ")
            results[int(place)].arrays[name] = array
        for number, cause in whole.failures:
            results[number % len(results)].failures.append((number // len(results), cause))
        return dict(zip(self.sides, results, strict=True))


def _together(job: Job, sides: Sides) -> list[TaskResult]:
    if len(sides) == 1:
        return [sides[0].compute(job)]
    branch, log = sides[0].branch(job), TaskResult()
    numbers, splits = zip(*(side.splits[0] for side in sides), strict=True)
    both = Split(0, 0, np.concatenate([split.test for split in splits]), splits[0].train)
    ends = np.cumsum([split.n_test for split in splits])[:-1]
    walk = Walk(job, branch, both, Fitter(job.data, job.procedure, numbers[0]), log, tuple(ends))
    results = [side.blank(job) for side in sides]
    for indices, responses in batched(walk.responses(branch.roots)):
        by_model = job.procedure.scoring.metric.response == "model"
        parts = responses.T if by_model else np.split(responses, ends, axis=1)
        for side, result, own in zip(sides, results, parts, strict=True):
            side.record(job, result, 0, indices, own)
    results[0].absorb_messages(replace(log, failures=[]))
    # One side's rows may be the cause, and must have no say in the choice that holds them out.
    failed = {index: branch.candidates[index] for index, _ in sorted(log.failures)}
    for again in make_branches(job.procedure, failed):
        columns = [branch.places[index] for index in again.candidates]
        for side, result in zip(sides, results, strict=True):
            alone = replace(side, part=again).compute(job)
            result.failures += alone.failures
            result.arrays["scores"][:, columns] = alone.arrays["scores"]
            if "responses" in result.arrays:
                result.arrays["responses"][columns] = alone.arrays["responses"]
    return results
