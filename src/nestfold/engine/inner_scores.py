"""Scores every candidate on the inner folds of one training set."""

import math
from collections.abc import Sequence

import numpy as np

from nestfold.arrays import Floats
from nestfold.design import Candidate, NestedSplit, Standings, short_digest
from nestfold.design.candidates import CandidateMaker
from nestfold.design.trials import Trials
from nestfold.engine.diagnosis import commonest_failure
from nestfold.engine.fitting import REFIT
from nestfold.engine.inner_task import InnerTask, OuterFitsTask
from nestfold.engine.job import Job
from nestfold.engine.schedule import Branch, make_branches
from nestfold.engine.work import Work
from nestfold.errors import NestfoldError, failure_of
from nestfold.store.task_result import TaskResult

Scores = dict[int, tuple[float, Floats]]  # by candidate: the combined score, and each fold's


class NoEligibleCandidateError(NestfoldError, TypeError):
    """Every candidate failed. scikit-learn expects a TypeError where X is of the wrong type."""


def splits_per_task(job: Job, splits: Sequence[NestedSplit]) -> int:
    parts = len(job.branches) + sum(family.trials for family in job.procedure.adaptive.values())
    pieces = parts * sum(len(split.inner_splits) for split in splits)
    return max(1, math.ceil(pieces / job.most_tasks))


def score_candidates(
    job: Job, split: NestedSplit, block: int
) -> Work[tuple[Standings, TaskResult]]:
    """In rounds: all fixed candidates in the first, and one trial of a search in each."""
    procedure, direction = job.procedure, job.procedure.scoring.metric.direction
    candidates, log = list(procedure.candidates), TaskResult()
    if split.inner is None:
        unscored = np.full(1, np.nan), np.empty((0, 1)), np.empty(0)  # a black box, on no folds
        return Standings(candidates, *unscored, direction), log
    searches = [
        (Trials(family, procedure.seed, direction), CandidateMaker(name, family))
        for name, family in procedure.adaptive.items()
    ]
    scores: Scores = {}
    parts: list[int | Branch] = list(range(len(job.branches)))
    while True:
        proposed = {}
        for search, maker in searches:
            if search.has_more:
                proposed[search] = dict(enumerate(maker.make(search.propose()), len(candidates)))
                candidates += proposed[search].values()
                parts += make_branches(procedure, proposed[search])
        if not parts:
            break
        by_part = [_tasks(job, split, part, block) for part in parts]
        results = iter((yield [task for tasks in by_part for task in tasks]))
        for tasks in by_part:
            scores |= _combined(job, split, {task: next(results) for task in tasks}, log)
        for search, own in proposed.items():
            search.record(np.array([scores[index][0] for index in own]))
        parts = []
    if all(np.isnan(score) for score, _ in scores.values()):
        failures = [(candidates[index], cause) for index, cause in sorted(log.failures)]
        cause, advice = yield from commonest_failure(job, split, failures)
        raise NoEligibleCandidateError(
            f"No candidate was fitted and scored on every inner fold of {split.place}. "
            f"The commonest cause: {cause}",
            advice or "Mend that cause, or try other candidates.",
        )
    return _standings(job, split, candidates, scores, log), log


def _tasks(job: Job, split: NestedSplit, part: int | Branch, block: int) -> list[InnerTask]:
    assert split.inner is not None
    branch = job.branches[part] if isinstance(part, int) else part
    shared = split.shares is not None  # then a fit must not depend on which split asks for it
    folds = tuple((REFIT if shared else n, one) for n, one in enumerate(split.inner.splits))
    if split.inner.scheme == "leave-one-out" and branch.has_closed_form:
        block = len(folds)
    elif shared and not split.outer.n_test and isinstance(part, int) and block == 1:
        return [OuterFitsTask.of(job, one, part) for _, one in folds]
    name = f"{split.name}-{short_digest([split.inner.digest, branch.digest, block])}"
    return [
        InnerTask(f"{name}-{start}", len(own) * len(branch.candidates), own, part)
        for start in range(0, len(folds), block)
        if (own := folds[start : start + block])
    ]


def _combined(
    job: Job, split: NestedSplit, results: dict[InnerTask, TaskResult], log: TaskResult
) -> Scores:
    """One branch's scores. A candidate that failed in any fold gets NaN, and cannot win."""
    scoring, branch = job.procedure.scoring, next(iter(results)).branch(job)
    fold_scores = np.concatenate([result.arrays["scores"] for result in results.values()])
    responses = [
        result.arrays["responses"][:, span]
        for task, result in results.items()
        if scoring.pools_responses
        for span in task.spans
    ]
    for result in results.values():
        log.absorb_messages(result)

    def combine(indices: list[int], columns: slice) -> Floats:
        own = fold_scores[:, columns], [one[columns] for one in responses]
        try:
            return np.asarray(scoring.by_repeat(job.data, split.inner_splits, *own).mean(axis=0))
        except Exception as error:
            if len(indices) > 1:  # a foreign metric may reject only some of the pooled predictions
                return np.hstack([combine([i], slice(c, c + 1)) for c, i in enumerate(indices)])
            log.failures.append((indices[0], f"Scoring failed. {failure_of(error)}"))
            return np.array([np.nan])

    combined = combine(list(branch.candidates), slice(None))
    failed = {index for index, _ in log.failures}
    scores = {}
    for index, score, own in zip(branch.candidates, combined, fold_scores.T, strict=True):
        if np.isnan(score) and index not in failed:
            log.failures.append((index, "Its predictions or its score were not finite"))
        scores[index] = (np.nan if index in failed else score), own
    return scores


def _standings(
    job: Job, split: NestedSplit, candidates: Sequence[Candidate], scores: Scores, log: TaskResult
) -> Standings:
    """In the order declared, which settles ties. The log's failures are renumbered to match."""
    families, scoring = list(job.procedure.families), job.procedure.scoring
    declared = sorted(scores, key=lambda i: (families.index(candidates[i].family_name), i))
    place = {index: position for position, index in enumerate(declared)}
    log.failures = sorted((place[index], cause) for index, cause in log.failures)
    return Standings(
        [candidates[index] for index in declared],
        np.array([scores[index][0] for index in declared]),
        np.array([scores[index][1] for index in declared]).T,
        scoring.fold_weights(job.data, split.inner_splits),
        scoring.metric.direction,
    )
