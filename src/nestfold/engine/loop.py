"""Nested cross-validation itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from nestfold.design import Candidate, NestedSplit, Split, Standings, choose
from nestfold.design.candidates import labelled_apart
from nestfold.engine.inner_scores import score_candidates, splits_per_task
from nestfold.engine.job import Job
from nestfold.engine.refit_task import RefitTask
from nestfold.engine.sharing import Sharing
from nestfold.engine.work import Runner, Work, interleave
from nestfold.store.task_result import TaskResult


@dataclass(frozen=True)
class Choice:
    standings: Standings
    winner: int
    log: TaskResult  # failures, warnings and shortcuts

    @property
    def score(self) -> float:
        return float(self.standings.scores[self.winner])

    @property
    def candidate(self) -> Candidate:
        return self.standings.candidates[self.winner]

    def among(self, candidates: Sequence[Candidate]) -> "Choice":
        return replace(self, standings=replace(self.standings, candidates=candidates))


@dataclass(frozen=True)
class Refitted:
    """An outer split, its winner, and what that gave for the held-out rows."""

    nested: NestedSplit
    choice: Choice
    refit: TaskResult

    @property
    def split(self) -> Split:
        return self.nested.outer


def cross_validate(runner: Runner, splits: Sequence[NestedSplit]) -> list[Refitted]:
    """Inner folds choose, and outer folds evaluate. `yield` is where the fitting happens."""
    job, block = runner.job, splits_per_task(runner.job, splits)

    def outer_split(split: NestedSplit) -> Work[Refitted]:
        # The inner folds were drawn from this split's training rows alone.
        standings, log = yield from score_candidates(job, split, block)
        choice = Choice(standings, choose(standings, job.procedure.rule), log)
        # The winner is refitted on all of those rows, and only then predicts the held-out ones.
        [held_out] = yield [RefitTask(split, choice.candidate)]
        return Refitted(split, choice, held_out)

    runner = Sharing(runner) if job.procedure.shares_folds else runner
    return _told_apart(job, interleave(runner, [outer_split(split) for split in splits]))


def choose_final(runner: Runner, all_rows: NestedSplit) -> Choice:
    """The same choice on all rows. No outer score has a say in it."""
    job, block = runner.job, splits_per_task(runner.job, [all_rows])
    [(standings, log)] = interleave(runner, [score_candidates(job, all_rows, block)])
    [candidates] = labelled_apart([standings.candidates])
    return Choice(standings, choose(standings, job.procedure.rule), log).among(candidates)


def _told_apart(job: Job, refitted: list[Refitted]) -> list[Refitted]:
    """An adaptive search's settings are all known only now, and two must not share a label."""
    if not job.procedure.adaptive:
        return refitted
    labelled = labelled_apart([one.choice.standings.candidates for one in refitted])
    pairs = zip(refitted, labelled, strict=True)
    return [replace(one, choice=one.choice.among(own)) for one, own in pairs]
