"""Scores a branch of candidates on some splits."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from nestfold.arrays import Array
from nestfold.design import Split, short_digest
from nestfold.engine.fitting import REFIT, Fitter
from nestfold.engine.job import Job
from nestfold.engine.schedule import Branch, Siblings, make_branches
from nestfold.engine.walk import Responses, Walk
from nestfold.errors import failure_of
from nestfold.execution.task import Task
from nestfold.store.task_result import TaskResult

MOST_RESPONSES = 20_000_000  # held at once, for every candidate and row
_BATCH_VALUES = 500_000  # responses are scored and dropped in batches of about this size


@dataclass(eq=False)
class InnerTask(Task[Job]):
    """Gives `scores` (split by candidate) and, where they must be pooled, `responses`."""

    splits: tuple[tuple[int, Split], ...]  # each with the number that seeds it
    part: int | Branch  # one of the job's branches, or candidates that it does not know

    def branch(self, job: Job) -> Branch:
        return job.branches[self.part] if isinstance(self.part, int) else self.part

    def compute(self, job: Job) -> TaskResult:
        branch, result = self.branch(job), self.blank(job)
        walks = [
            Walk(job, branch, split, Fitter(job.data, job.procedure, number), result)
            for number, split in self.splits
        ]
        answered = _closed_forms(walks)
        remaining = [root for root in branch.roots if root not in answered]
        for row, walk in enumerate(walks):
            split = walk.split
            known = [
                (i, all_rows[:, split.pool == split.test[0]]) for i, all_rows in answered.values()
            ]
            for indices, responses in batched(known, walk.responses(remaining)):
                self.record(job, result, row, indices, responses)
        return result

    def record(
        self, job: Job, result: TaskResult, row: int, indices: list[int], responses: Array
    ) -> None:
        """Score these candidates' responses on one of its splits."""
        columns, (_, split) = (
            [self.branch(job).places[index] for index in indices],
            self.splits[row],
        )
        result.arrays["scores"][row, columns] = _scores(job, split, result, indices, responses)
        if "responses" in result.arrays:
            result.arrays["responses"][columns, self.spans[row]] = responses

    def in_closed_form(self, job: Job) -> bool:
        """Whether one computation may answer all of its splits."""
        return (
            _leave_one_out([split for _, split in self.splits]) and self.branch(job).has_closed_form
        )

    @cached_property
    def spans(self) -> list[slice]:
        """Where each split's rows lie among the responses."""
        ends = np.cumsum([0, *(len(split.test) for _, split in self.splits)])
        return [slice(start, end) for start, end in pairwise(ends)]

    def blank(self, job: Job) -> TaskResult:
        count, scoring = len(self.branch(job).candidates), job.procedure.scoring
        arrays = {"scores": np.full((len(self.splits), count), np.nan)}
        if self.gives_responses(job):
            n_classes, response = len(job.data.outcome.classes), scoring.metric.response
            per_class = response in ("proba", "score")
            shape = (count, self.spans[-1].stop, *([n_classes] if per_class else []))
            arrays["responses"] = np.full(shape, np.nan)
        return TaskResult(arrays)

    def gives_responses(self, job: Job) -> bool:
        return job.procedure.scoring.pools_responses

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
        result = self.blank(job)
        result.failures += [(index, f"The fit {reason}") for index in self.branch(job).candidates]
        return result


class OuterFitsTask(InnerTask):
    """A branch fitted on an outer split's training rows.

    BBC-CV, the split of the gap and, with shared folds, the final choice all read this one result.
    """

    kept = True

    @classmethod
    def of(cls, job: Job, split: Split, part: int) -> "OuterFitsTask":
        branch = job.branches[part]
        key = f"outer-fits-{short_digest([split.test.tolist(), split.repeat, branch.digest])}"
        return cls(key, len(branch.candidates), ((REFIT, split),), part)

    def gives_responses(self, job: Job) -> bool:
        held = job.procedure.n_candidates * job.data.n_rows * max(1, len(job.data.outcome.classes))
        poolable = job.procedure.scoring.metric.poolable
        return super().gives_responses(job) or (poolable and held <= MOST_RESPONSES)


def _leave_one_out(splits: Sequence[Split]) -> bool:
    return len(splits) > 1 and all(one.pool_holds_test and one.n_test == 1 for one in splits)


def _closed_forms(walks: Sequence[Walk]) -> dict[Siblings, Responses]:
    """The roots whose leave-one-out responses one computation gives."""
    if not _leave_one_out([walk.split for walk in walks]):
        return {}
    answered = {}
    for root in walks[0].branch.roots:
        if root.shortcut and (responses := walks[0].leave_one_out(root)):
            answered[root] = responses
            walks[0].count(root.shortcut, len(root.nodes) * len(walks))
    return answered


def batched(*streams: Iterable[Responses]) -> Iterator[Responses]:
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


def _scores(job: Job, split: Split, log: TaskResult, indices: list[int], responses: Array) -> Array:
    try:
        return job.procedure.scoring.score(job.data, split.test, responses, split)
    except Exception as error:
        if len(indices) > 1:  # a foreign metric may reject only some candidates' predictions
            each = (
                _scores(job, split, log, [i], one[None])
                for i, one in zip(indices, responses, strict=True)
            )
            return np.concatenate(list(each))
        if not job.procedure.scoring.pools_responses:
            log.failures.append((indices[0], f"Scoring failed. {failure_of(error)}"))
        return np.array([np.nan])
