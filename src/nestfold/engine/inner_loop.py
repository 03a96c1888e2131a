"""One run's inner loop: hands out tasks, takes their scores, and applies the rule."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from nestfold.arrays import Array
from nestfold.design.candidates import Candidate
from nestfold.design.identity import short_digest
from nestfold.design.nesting import NestedSplit
from nestfold.design.rules import Standings
from nestfold.design.trials import Trials
from nestfold.engine.inner_task import InnerTask
from nestfold.engine.job import Job
from nestfold.engine.schedule import Branch, make_branches
from nestfold.errors import NestfoldError
from nestfold.store.task_result import TaskResult


class NoEligibleCandidateError(NestfoldError, TypeError):
    """Every candidate failed. scikit-learn expects a TypeError where X is of the wrong type."""


@dataclass(frozen=True)
class Choice:
    standings: Standings
    winner: int
    log: TaskResult  # failures, warnings and shortcuts

    @property
    def candidate(self) -> Candidate:
        return self.standings.candidates[self.winner]


class InnerLoop:
    """Works in rounds: the fixed candidates all in the first, an adaptive search one trial each."""

    def __init__(self, job: Job, run: NestedSplit, splits_per_task: int) -> None:
        self._job, self._run, self._block = job, run, splits_per_task
        procedure = job.procedure
        self._candidates = list(procedure.candidates)
        self._searches = {
            name: Trials(name, family, procedure.seed, procedure.scoring.metric.direction)
            for name, family in procedure.adaptive.items()
        }
        self._trials: list[tuple[Trials, list[int]]] = []
        self._round = 0
        self._waiting: dict[int | Branch, dict[InnerTask, TaskResult | None]] = {}
        self._scores: dict[int, tuple[float, Array]] = {}
        self._log = TaskResult()

    def next_tasks(self) -> list[InnerTask]:
        """The next round's tasks, once the last round's are in. Empty when it is time to choose."""
        if self._run.inner is None:
            return []
        for search, indices in self._trials:
            search.record(np.array([self._scores[index][0] for index in indices]))
        parts: list[int | Branch] = [] if self._round else list(range(len(self._job.branches)))
        self._trials = []
        for name, search in self._searches.items():
            if self._round < self._job.procedure.families[name].trials:
                proposed = dict(enumerate(search.propose(), len(self._candidates)))
                self._candidates += proposed.values()
                self._trials.append((search, list(proposed)))
                parts += make_branches(self._job.procedure, proposed)
        self._round += 1
        self._waiting = {part: dict.fromkeys(self._tasks(part)) for part in parts}
        return [task for tasks in self._waiting.values() for task in tasks]

    def _tasks(self, part: int | Branch) -> list[InnerTask]:
        assert self._run.inner is not None
        branch = self._job.branches[part] if isinstance(part, int) else part
        splits = tuple(enumerate(self._run.inner.splits))
        block = self._block
        if self._run.inner.scheme == "leave-one-out" and branch.has_closed_form:
            block = len(splits)
        name = f"{self._run.name}-{short_digest([self._run.inner.digest, branch.digest, block])}"
        return [
            InnerTask(f"{name}-{start}", len(own) * len(branch.candidates), own, part)
            for start in range(0, len(splits), block)
            if (own := splits[start : start + block])
        ]

    def receive(self, task: InnerTask, result: TaskResult) -> None:
        siblings = self._waiting[task.part]
        siblings[task] = result
        done = {task: result for task, result in siblings.items() if result is not None}
        if len(done) == len(siblings):
            del self._waiting[task.part]
            self._combine(task.branch(self._job), done)
            if not self._waiting and not self._searches:
                self._check_eligible()

    def _combine(self, branch: Branch, results: dict[InnerTask, TaskResult]) -> None:
        scoring = self._job.procedure.scoring
        fold_scores = np.concatenate([result.arrays["scores"] for result in results.values()])
        responses = [
            result.arrays["responses"][:, span]
            for task, result in results.items()
            if scoring.pools_responses
            for span in task.spans()
        ]
        by_repeat = scoring.by_repeat(
            self._job.data, self._run.inner_splits, fold_scores, responses
        )
        for result in results.values():
            self._log.absorb_messages(result)
        failed = {index for result in results.values() for index, _ in result.failures}
        for index, score, own in zip(
            branch.candidates, by_repeat.mean(axis=0), fold_scores.T, strict=True
        ):
            if np.isnan(score) and index not in failed:
                self._log.failures.append((index, "Its predictions or its score were not finite"))
            self._scores[index] = (np.nan if index in failed else score), own

    def _check_eligible(self) -> None:
        if all(np.isnan(score) for score, _ in self._scores.values()):
            causes = Counter(cause for _, cause in sorted(self._log.failures))
            raise NoEligibleCandidateError(
                f"No candidate was fitted and scored on every inner fold of {self._run.place}. "
                f"The commonest cause: {causes.most_common(1)[0][0]}",
                "Mend the candidates or the data. Missing values and text columns need an imputer "
                "and an encoder in the pipeline.",
            )

    def choose(self) -> Choice:
        job, splits = self._job, self._run.inner_splits
        scoring = job.procedure.scoring
        if self._run.inner is None:
            nothing = np.full(1, np.nan), np.empty((0, 1)), np.empty(0)
            return Choice(
                Standings(self._candidates, *nothing, scoring.metric.direction), 0, self._log
            )
        self._check_eligible()
        families = list(job.procedure.families)
        declared = sorted(
            self._scores, key=lambda i: (families.index(self._candidates[i].family_name), i)
        )
        standings = Standings(
            [self._candidates[index] for index in declared],
            np.array([self._scores[index][0] for index in declared]),
            np.array([self._scores[index][1] for index in declared]).T,
            scoring.fold_weights(job.data, splits),
            scoring.metric.direction,
        )
        place = {index: position for position, index in enumerate(declared)}
        self._log.failures = sorted((place[index], cause) for index, cause in self._log.failures)
        return Choice(standings, job.procedure.rule(standings), self._log)
