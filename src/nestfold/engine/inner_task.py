"""Scores a branch of candidates on some splits."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np

from nestfold.arrays import Array
from nestfold.design import Split
from nestfold.engine.fitting import Fitter
from nestfold.engine.job import Job
from nestfold.engine.schedule import Branch, Siblings, make_branches
from nestfold.engine.walk import Responses, Walk
from nestfold.errors import failure_of
from nestfold.execution.task import Task
from nestfold.store.task_result import TaskResult

_BATCH_VALUES = 500_000  # responses are scored and dropped in batches of about this size


@dataclass(eq=False)
class InnerTask(Task[Job]):
    """Gives `scores` (split by candidate) and, where they must be pooled, `responses`."""

    splits: tuple[tuple[int, Split], ...]  # each with the number that seeds it
    part: int | Branch  # one of the job's branches, or candidates that it does not know

    def branch(self, job: Job) -> Branch:
        return job.branches[self.part] if isinstance(self.part, int) else self.part

    def compute(self, job: Job) -> TaskResult:
        branch, result = self.branch(job), self._blank(job)
        walks = [
            Walk(job, branch, split, Fitter(job.data, job.procedure, number), result)
            for number, split in self.splits
        ]
        answered = _closed_forms(walks)
        remaining = [root for root in branch.roots if root not in answered]
        column = {index: place for place, index in enumerate(branch.candidates)}
        for row, (walk, span) in enumerate(zip(walks, self.spans(), strict=True)):
            split = walk.split
            known = [
                (i, all_rows[:, split.pool == split.test[0]]) for i, all_rows in answered.values()
            ]
            for indices, responses in _batched(known, walk.responses(remaining)):
                columns = [column[index] for index in indices]
                result.arrays["scores"][row, columns] = _scores(walk, indices, responses)
                if "responses" in result.arrays:
                    result.arrays["responses"][columns, span] = responses
        return result

    def spans(self) -> list[slice]:
        """Where each split's rows lie among the responses."""
        ends = np.cumsum([0, *(len(split.test) for _, split in self.splits)])
        return [slice(start, end) for start, end in pairwise(ends)]

    def _blank(self, job: Job) -> TaskResult:
        count, scoring = len(self.branch(job).candidates), job.procedure.scoring
        arrays = {"scores": np.full((len(self.splits), count), np.nan)}
        if scoring.pools_responses:
            n_classes, response = len(job.data.outcome.classes), scoring.metric.response
            per_class = response in ("proba", "score")
            shape = (count, self.spans()[-1].stop, *([n_classes] if per_class else []))
            arrays["responses"] = np.full(shape, np.nan)
        return TaskResult(arrays)

    def pieces(self, job: Job) -> Sequence[Task[Job]]:
        candidates = self.branch(job).candidates
        if len(self.splits) > 1:
            return [replace(self, splits=(split,)) for split in self.splits]
        if len(candidates) == 1:
            return ()
        alone = (make_branches(job.procedure, {index: one})[0] for index, one in candidates.items())
        return [replace(self, part=branch) for branch in alone]

    def joined(self, job: Job, results: Sequence[TaskResult]) -> TaskResult:
        by_split = len(self.splits) > 1
        axes = {"scores": int(not by_split), "responses": int(by_split)}
        stacks = {name: [one.arrays[name] for one in results] for name in results[0].arrays}
        whole = TaskResult({name: np.concatenate(own, axes[name]) for name, own in stacks.items()})
        for result in results:
            whole.absorb_messages(result)
        return whole

    def crashed(self, job: Job, reason: str) -> TaskResult:
        result = self._blank(job)
        result.failures += [(index, f"The fit {reason}") for index in self.branch(job).candidates]
        return result


def _closed_forms(walks: Sequence[Walk]) -> dict[Siblings, Responses]:
    """The roots whose leave-one-out responses one computation gives."""
    if len(walks) < 2 or not all(w.split.pool_holds_test and len(w.split.test) == 1 for w in walks):
        return {}
    answered = {}
    for root in walks[0].branch.roots:
        if root.shortcut and (responses := walks[0].leave_one_out(root)):
            answered[root] = responses
            walks[0].count(root.shortcut, len(root.nodes) * len(walks))
    return answered


def _batched(*streams: Iterable[Responses]) -> Iterator[Responses]:
    indices: list[int] = []
    stacks: list[Array] = []
    for more, stack in chain(*streams):
        indices += more
        stacks.append(stack)
        if len(indices) * stack[0].size >= _BATCH_VALUES:
            yield indices, np.concatenate(stacks)
            indices, stacks = [], []
    if indices:
        yield indices, np.concatenate(stacks)


def _scores(walk: Walk, indices: list[int], responses: Array) -> Array:
    job, split = walk.job, walk.split
    try:
        return job.procedure.scoring.score(job.data, split.test, responses, split)
    except Exception as error:
        if len(indices) > 1:  # a foreign metric may reject only some candidates' predictions
            each = (
                _scores(walk, [i], one[None]) for i, one in zip(indices, responses, strict=True)
            )
            return np.concatenate(list(each))
        if not job.procedure.scoring.pools_responses:
            walk.log.failures.append((indices[0], f"Scoring failed. {failure_of(error)}"))
        return np.array([np.nan])
