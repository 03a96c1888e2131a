"""Permutations that all have the same folds, and so share the work that reads only X."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn import model_selection as ms

from nestfold.analyses.permutation.shuffles import Shuffle, generator
from nestfold.arrays import Array, Floats, Positions
from nestfold.design import Design, Folds, FoldSpec, Split, Standings, choose
from nestfold.design.folds import kinds
from nestfold.engine import REFIT, Job, Runner, in_order, make_job
from nestfold.engine.many_outcomes import Outcomes, Saving, joined, saving_of
from nestfold.engine.schedule import make_branches
from nestfold.errors import NestfoldError
from nestfold.execution.task import Task
from nestfold.store.task_result import TaskResult

_UNSTRATIFIED = (
    ms.KFold, ms.GroupKFold, ms.RepeatedKFold, ms.ShuffleSplit, ms.GroupShuffleSplit,
    ms.LeaveOneOut, ms.LeaveOneGroupOut,
)  # fmt: skip
_AT_ONCE, _IN_TURN = 1_000, 25  # permutations in a task, by how its models take them
_MOST_SCORES = 2**21


def same_folds_for_all(design: Design) -> bool:
    """Whether both levels are drawn without a look at the outcome."""

    def blind(spec: FoldSpec) -> bool:
        if spec.is_count:
            return design.data.outcome.strata is None
        return isinstance(spec.given, str) or kinds.splits_as(spec.given, *_UNSTRATIFIED)

    return blind(design.spec) and (design.procedure.shares_folds or blind(design.procedure.inner))


def scores_on_fixed_folds(
    design: Design, runner: Runner, shuffle: Shuffle, count: int, name: str
) -> Floats:
    """Each permutation's estimate. NaN where it must be run by itself, as when anything fails."""
    if not (size := _block_size(design, runner.job)):
        return np.full(count, np.nan)
    blocks = [range(start, min(start + size, count)) for start in range(0, count, size)]
    shuffled = [Shuffled(own, shuffle, design.spec.seed) for own in blocks]
    cost = design.n_fits // len(design.splits)
    tasks = [
        SplitTask(
            f"{name}-{one.name}-{own.numbers.start}-{own.numbers.stop}",
            cost * len(own.numbers),
            own,
            one.outer,
            one.inner,
        )
        for own in shuffled
        for one in design.splits
        if one.inner
    ]
    results = iter(one.arrays["scores"] for one in in_order(runner, tasks))
    by_split = np.hstack([[next(results) for _ in design.splits] for _ in blocks])
    scoring = design.procedure.scoring
    return np.asarray(scoring.by_repeat(design.data, design.outer.splits, by_split).mean(axis=0))


def share_of_work(design: Design) -> float:
    """Roughly what one permutation costs, beside the evaluation itself."""
    size = _block_size(design, make_job(design.data, design.procedure, len(design.splits)))
    return 1 if not size else 0.5 if size == _IN_TURN else 0.01


def _block_size(design: Design, job: Job) -> int:
    """Zero where permutations have nothing to share."""
    procedure, data = design.procedure, design.data
    unsuited = (
        procedure.scoring.pools_responses
        or procedure.scoring.skips
        or data.weight is not None
        or any(one.inner and one.inner.scheme == "leave-one-out" for one in design.splits[:1])
    )
    if unsuited or (saving := saving_of(job)) is Saving.NONE:
        return 0
    each = max(procedure.n_candidates * len(design.splits[0].inner_splits), data.n_rows)
    return _IN_TURN if saving is Saving.SOME else max(1, min(_AT_ONCE, _MOST_SCORES // each))


@dataclass(frozen=True)
class Shuffled:
    numbers: range
    shuffle: Shuffle
    seed: int

    @cached_property
    def orders(self) -> Positions:
        return np.array([self.shuffle.order(generator(self.seed, one)) for one in self.numbers])


@dataclass(eq=False)
class SplitTask(Task[Job]):
    """One outer split of some permutations. Gives each one's outer score, or else NaN."""

    shuffled: Shuffled
    outer: Split
    inner: Folds

    def compute(self, job: Job) -> TaskResult:
        stack = self.shuffled.shuffle.outcome(job.data.outcome, self.shuffled.orders)
        outcomes, procedure = Outcomes(job, stack), replace(job.procedure, also=())
        winners = self._winners(outcomes, self._inner_scores(outcomes))
        chosen = {
            index: procedure.candidates[index]
            for index in np.unique(winners[winners >= 0]).tolist()
        }
        wanted = winners[:, None] == np.arange(procedure.n_candidates)
        scores = np.full(len(winners), np.nan)
        for branch in make_branches(replace(procedure, shortcuts="exact"), chosen):
            for indices, numbers, found in outcomes.responses(branch, self.outer, REFIT, wanted):
                own, places = np.nonzero(wanted[numbers][:, indices])
                if len(own):
                    with suppress(ArithmeticError, ValueError):
                        [scores[numbers[own]]] = outcomes.scores(
                            self.outer, numbers[own], found[places, own][None]
                        )
        return TaskResult({"scores": scores})

    def _inner_scores(self, outcomes: Outcomes) -> Floats:
        """By inner split, candidate and permutation."""
        job, count = outcomes.job, len(outcomes)
        scores = np.full((len(self.inner.splits), job.procedure.n_candidates, count), np.nan)
        wanted = np.broadcast_to(self._has_every_class(outcomes)[:, None], scores.shape[:0:-1])
        for fold, split in enumerate(self.inner.splits):
            seed = REFIT if job.procedure.shares_folds else fold
            for branch in job.branches:
                for indices, numbers, stack in joined(
                    outcomes.responses(branch, split, seed, wanted)
                ):
                    with suppress(Exception):  # a foreign metric's, which the other route reports
                        scores[fold][np.array(indices)[:, None], numbers] = outcomes.scores(
                            split, numbers, stack
                        )
        return scores

    def _has_every_class(self, outcomes: Outcomes) -> Array:
        """In each training set. The other route draws afresh, or notes it."""
        outcome, whole = outcomes.job.data.outcome, np.ones(len(outcomes), bool)
        for split in self.inner.splits if outcome.strata is not None else ():
            trained = np.asarray(outcomes.stack.strata)[:, split.train]
            for stratum in range(len(outcome.classes)) or [1]:  # or an event
                whole &= (trained == stratum).any(axis=1)
        return whole

    def _winners(self, outcomes: Outcomes, by_fold: Floats) -> Positions:
        """-1 unless every candidate has every score, so that one route deals with all failures."""
        data, procedure, splits = outcomes.job.data, outcomes.job.procedure, self.inner.splits
        scoring, winners = procedure.scoring, np.full(by_fold.shape[2], -1)
        combined = scoring.by_repeat(data, splits, by_fold).mean(axis=0)
        weights, direction = scoring.fold_weights(data, splits), scoring.metric.direction
        for number in np.flatnonzero(np.isfinite(combined).all(axis=0)):
            standings = Standings(
                procedure.candidates, combined[:, number], by_fold[:, :, number], weights, direction
            )
            with suppress(NestfoldError):
                winners[number] = choose(standings, procedure.rule)
        return winners

    def crashed(self, job: Job, reason: str) -> TaskResult:
        return TaskResult({"scores": np.full(len(self.shuffled.numbers), np.nan)})
