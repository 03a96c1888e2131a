"""Bootstrap bias-corrected cross-validation (Tsamardinos): a cross-check on the nested estimate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nestfold.analyses.base import Extra, count_option, refuse_time
from nestfold.arrays import Array, Floats, Positions
from nestfold.design import Design, Metric
from nestfold.design.metrics import Truth
from nestfold.engine import Refitted, Runner, in_order
from nestfold.engine.inner_task import MOST_RESPONSES, OuterFitsTask
from nestfold.errors import NestfoldError
from nestfold.results import Schema, Tables

_ATTEMPTS = 100


@dataclass(frozen=True)
class Bbc(Extra):
    name = "bbc"
    title = "BBC-CV"
    schema = Schema(name, "bootstrap score")

    bootstraps: int = count_option(1000, least=100, most=10_000)

    def fits(self, design: Design) -> int:
        refuse_time(design, "BBC-CV resamples rows")
        if reason := _obstacle(design):
            raise NestfoldError(f"BBC-CV {reason}.", "Leave out this extra.")
        return len(design.splits) * design.procedure.n_candidates

    def run(self, design: Design, runner: Runner, refitted: Sequence[Refitted]) -> Tables:
        data, scoring = design.data, design.procedure.scoring
        rows, flat = np.arange(data.n_rows), _flat_responses(design, runner)
        votes = np.stack([scoring.voted(data, rows, one) for one in flat])
        truth = scoring.truth(data, rows)
        by_row = data.group_codes is None or scoring.per_group
        units = np.arange(len(truth.y)) if by_row else np.asarray(data.group_codes)
        random = np.random.default_rng([design.spec.seed, *b"bbc"])
        scores = [
            _bootstrap(scoring.metric, truth, votes, units, random) for _ in range(self.bootstraps)
        ]
        return {self.schema: self.schema.of(range(self.bootstraps), scores)}


def _obstacle(design: Design) -> str:
    procedure, outer, data = design.procedure, design.outer, design.data
    metric = procedure.scoring.metric
    if procedure.black_box or procedure.adaptive:
        return "needs a fixed list of candidates, and this search would see every row first"
    if design.settings.rule != "best":
        return "picks the best score, which is not this procedure's rule"
    if not metric.poolable:
        return f"pools predictions, which {metric.label} does not allow"
    if sum(len(split.test) for split in outer.splits) != outer.n_repeats * data.n_rows:
        return "needs folds that test every row in each repeat"
    values = (
        procedure.n_candidates * outer.n_repeats * data.n_rows * max(1, len(data.outcome.classes))
    )
    if values > MOST_RESPONSES:
        return f"would hold {values:,} predictions, past the limit of {MOST_RESPONSES:,}"
    return ""


def _flat_responses(design: Design, runner: Runner) -> Array:
    """By repeat, candidate and row. A candidate that fails anywhere is left out."""
    job = runner.job
    tasks = [
        OuterFitsTask.of(job, one, part)
        for one in design.outer.splits
        for part in range(len(job.branches))
    ]
    found = in_order(runner, tasks)
    shape = (design.outer.n_repeats, design.procedure.n_candidates, design.data.n_rows)
    flat = np.full((*shape, *found[0].arrays["responses"].shape[2:]), np.nan)
    for task, result in zip(tasks, found, strict=True):
        [(_, split)], candidates = task.splits, np.array([*task.branch(job).candidates])
        flat[split.repeat, candidates[:, None], split.test] = result.arrays["responses"]
    usable = np.isfinite(flat).all(axis=(0, *range(2, flat.ndim)))
    if not usable.any():
        raise NestfoldError(
            "BBC-CV found no candidate that fits on every outer fold.", "Leave out this extra."
        )
    return np.asarray(flat[:, usable])


def _bootstrap(
    metric: Metric, truth: Truth, votes: Array, units: Positions, random: np.random.Generator
) -> float:
    """Choose on drawn rows or groups, and score the choice on the rest. NaN if none can be."""
    count, sign = int(units.max()) + 1, 1 if metric.direction == "higher" else -1
    for _ in range(_ATTEMPTS):
        copies = np.bincount(random.integers(count, size=count), minlength=count)[units]
        inside = sign * _scores(metric, truth, votes, np.repeat(np.arange(len(units)), copies))
        if np.isfinite(inside).any():
            best = np.isclose(inside, np.nanmax(inside), rtol=1e-12, atol=0).argmax()
            [outside] = _scores(metric, truth, votes[:, [best]], np.flatnonzero(copies == 0))
            if np.isfinite(outside):
                return float(outside)
    return np.nan


def _scores(metric: Metric, truth: Truth, votes: Array, rows: Positions) -> Floats:
    """Each candidate's pooled score on these rows, as the mean of the repeats."""
    own = truth.take(rows)
    if not own.weight.any() or metric.undefined(own):
        return np.full(votes.shape[1], np.nan)
    scores = metric.compute(own, np.concatenate(votes[:, :, rows]))
    return np.asarray(np.reshape(scores, votes.shape[:2]).mean(axis=0))
