"""Splits the gap into a part common to all candidates, and the winner's excess."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nestfold.analyses.base import Extra
from nestfold.arrays import Floats
from nestfold.design import Design, signed_gap
from nestfold.engine import REFIT, Job, OuterScores, Refitted, Runner, in_order
from nestfold.engine.inner_task import InnerTask, OuterFitsTask
from nestfold.engine.schedule import make_branches
from nestfold.errors import InPython, NestfoldError
from nestfold.execution.task import Task
from nestfold.results import Schema, Tables, split_columns
from nestfold.store.task_result import TaskResult

GAP_SPLIT = Schema("gap_split", "repeat fold gap common winners_excess")


@dataclass(eq=False)
class CommonGapTask(Task[Job]):
    """Gives the mean gap of one split's eligible candidates.

    Their outer scores stay in the worker, so that nobody can choose by them.
    """

    scoring: InnerTask
    inner_scores: Floats

    def compute(self, job: Job) -> TaskResult:
        outer = self.scoring.compute(job).arrays["scores"][0]
        gaps = signed_gap(self.inner_scores, outer, job.procedure.scoring.metric.direction)
        return TaskResult({"common": np.asarray(gaps.mean())})

    def crashed(self, job: Job, reason: str) -> TaskResult:
        """A candidate that lost must not cost the estimate."""
        return TaskResult({"common": np.asarray(np.nan)})


@dataclass(frozen=True)
class GapSplit(Extra):
    name = "gap_split"
    title = "Splitting the gap"
    reuses = True

    def fits(self, design: Design) -> int:
        if design.procedure.black_box:
            grid = InPython("nestfold.grid", "a family's tune table")
            raise NestfoldError(
                "An estimator that tunes itself hides its candidates, so its gap cannot be split.",
                ("Put its settings in ", grid, ", or leave out this extra."),
            )
        return len(design.splits) * design.procedure.n_candidates

    def run(self, design: Design, runner: Runner, refitted: Sequence[Refitted]) -> Tables:
        known = {one.split: _from_kept_fits(runner, one) for one in refitted}
        tasks = {one.split: _task(design, one) for one in refitted if known[one.split] is None}
        results = in_order(runner, [*tasks.values()])
        known |= {
            split: float(one.arrays["common"]) for split, one in zip(tasks, results, strict=True)
        }
        common = np.array([*known.values()])
        scores = OuterScores.of(design.data, design.procedure.scoring, refitted)
        inner = np.array([one.choice.score for one in refitted])
        gaps = signed_gap(inner, scores.by_split, scores.scoring.metric.direction)
        splits = split_columns(scores.splits, 1).values()
        return {GAP_SPLIT: GAP_SPLIT.of(*splits, gaps, common, gaps - common)}


def _from_kept_fits(runner: Runner, refitted: Refitted) -> float | None:
    """The mean gap, if an earlier phase has fitted every candidate on these training rows."""
    job, standings = runner.job, refitted.choice.standings
    outer = np.full(len(standings.scores), np.nan)
    for part, branch in enumerate(job.branches):
        kept = runner.kept.get(OuterFitsTask.of(job, refitted.split, part).key)
        if kept is None:
            return None
        outer[[*branch.candidates]] = kept.arrays["scores"][0]
    gaps = signed_gap(standings.scores, outer, standings.direction)
    return None if job.procedure.adaptive else float(gaps[np.isfinite(standings.scores)].mean())


def _task(design: Design, refitted: Refitted) -> CommonGapTask:
    standings = refitted.choice.standings
    eligible = np.flatnonzero(np.isfinite(standings.scores))
    [branch] = make_branches(
        design.procedure, {i: standings.candidates[i] for i in eligible.tolist()}
    )
    key, cost = f"{refitted.nested.name}-gap-split-{branch.digest}", len(standings.scores)
    scoring = InnerTask(key, cost, ((REFIT, refitted.split),), branch)
    return CommonGapTask(key, cost, scoring, standings.scores[eligible])
