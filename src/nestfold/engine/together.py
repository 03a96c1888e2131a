"""Does for several outcomes at once the tasks that the loop will ask of each by itself.

The results go under those tasks' own keys. Whatever is missing, as after any failure or warning,
the loop does as usual, so this can only save time.
"""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline

from nestfold.arrays import Array, Estimator
from nestfold.data import Dataset, Outcome, Rows, digest, matrix
from nestfold.design import Candidate, Design, NestedSplit, Standings, Step, choose, short_digest
from nestfold.engine.fitting import REFIT, Fitter
from nestfold.engine.inner_scores import score_candidates, splits_per_task
from nestfold.engine.inner_task import MOST_RESPONSES, InnerTask
from nestfold.engine.job import Job
from nestfold.engine.many_outcomes import Outcomes, Saving, joined, saving_of
from nestfold.engine.model import as_model, fit_transformers
from nestfold.engine.refit_task import RefitTask
from nestfold.engine.responses import Alignment
from nestfold.engine.work import Runner
from nestfold.errors import NestfoldError
from nestfold.execution.task import Task
from nestfold.shortcuts.base import obstacle_in
from nestfold.shortcuts.linear.ridge import RidgeShortcut
from nestfold.store.task_result import ShortcutUse, TaskResult

Known = dict[str, TaskResult]  # by the task's key
_TOGETHER = {Saving.NONE: 1, Saving.SOME: 10, Saving.MOST: 200}


def most_together(job: Job) -> int:
    """How many outcomes a task should hold."""
    data, most = job.data, _TOGETHER[saving_of(job)]
    held = job.procedure.n_candidates * data.n_rows * max(1, len(data.outcome.classes))
    return max(1, min(most, MOST_RESPONSES // held))


def work_together(runner: Runner, designs: Sequence[Design]) -> list[Known]:
    """For each design. They differ only in the outcome, and the runner's job is the first's."""
    job, splits = runner.job, designs[0].splits
    block, known = splits_per_task(job, splits), [Known() for _ in designs]
    outcomes = [design.data.outcome for design in designs]
    inner = [task for split in splits for task in next(score_candidates(job, split, block))]
    # A closed form is quicker alone.
    inner = [one for one in inner if isinstance(one, InnerTask) and not one.in_closed_form(job)]
    _share(runner, [dict.fromkeys(range(len(designs)), task) for task in inner], outcomes, known)
    refits: dict[object, dict[int, Task[Job]]] = {}
    shows_models = Fitter(job.data, job.procedure, REFIT).shows_models
    for number, design in () if shows_models else enumerate(designs):
        own = replace(job, data=design.data)
        for split in design.splits:
            if (winner := _winner(own, split, block, known[number])) is None:
                continue
            before = winner.steps[:-1]
            if all(step.ignores_outcome for step in before):
                keys = (step.key for step in before)
                alike = split.name, winner.family_name, winner.needs_names, *keys
                refits.setdefault(alike, {})[number] = RefitTask(split, winner)
    _share(runner, list(refits.values()), outcomes, known)
    return known


def _winner(job: Job, split: NestedSplit, block: int, known: Known) -> Candidate | None:
    """None where the loop has more to fit, or an error to report."""
    scoring = score_candidates(job, split, block)
    with suppress(KeyError, NestfoldError):
        try:
            scoring.send([known[task.key] for task in next(scoring)])
        except StopIteration as done:
            standings: Standings = done.value[0]
            return standings.candidates[choose(standings, job.procedure.rule)]
    return None


def _share(
    runner: Runner,
    wanted: Sequence[Mapping[int, Task[Job]]],
    outcomes: Sequence[Outcome],
    known: list[Known],
) -> None:
    """Each of `wanted` has a task for some outcomes, by their number."""
    digests = [digest(one.values) for one in outcomes]
    tasks = {
        ForEach(
            f"together-{short_digest([(digests[at], task.key) for at, task in own.items()])}",
            sum(task.cost for task in own.values()),
            list(own.values()),
            [outcomes[at] for at in own],
        ): list(own)
        for own in wanted
    }
    for task, result in runner.perform(list(tasks)):
        for place, own in () if result.warnings else _parted(result).items():
            known[tasks[task][place]][task.tasks[place].key] = own


@dataclass(eq=False)
class ForEach(Task[Job]):
    """Gives the arrays of each outcome that went without a fault, behind its number.

    Its tasks are one inner task, or refits on one split of candidates with the same transformers.
    """

    tasks: Sequence[Any]
    outcomes: Sequence[Outcome]

    def compute(self, job: Job) -> TaskResult:
        outcomes, found = Outcomes.of(job, self.outcomes), dict[int, TaskResult]()
        with suppress(Exception):  # which each outcome then meets, and reports, by itself
            if isinstance(self.tasks[0], InnerTask):
                found = _scored(outcomes, self.tasks[0])
            else:
                found = dict(_refitted(outcomes, self.tasks))
        arrays = {f"{at}:{k}": v for at, own in found.items() for k, v in own.arrays.items()}
        uses = {at: [[*use, n] for use, n in own.shortcuts.items()] for at, own in found.items()}
        return TaskResult(arrays | {"uses": np.frombuffer(json.dumps(uses).encode(), np.uint8)})

    def crashed(self, job: Job, reason: str) -> TaskResult:
        return TaskResult()


def _parted(result: TaskResult) -> dict[int, TaskResult]:
    arrays = dict(result.arrays)
    uses = json.loads(arrays.pop("uses").tobytes()) if arrays else {}
    found = {
        int(at): TaskResult(shortcuts=Counter({ShortcutUse(*use): n for *use, n in own}))
        for at, own in uses.items()
    }
    for key, values in arrays.items():
        at, _, name = key.partition(":")
        found[int(at)].arrays[name] = values
    return found


def _scored(outcomes: Outcomes, task: InnerTask) -> dict[int, TaskResult]:
    job, count = outcomes.job, len(outcomes)
    branch, wanted = task.branch(job), np.ones((count, job.procedure.n_candidates), bool)
    arrays = {k: np.repeat(v[None], count, axis=0) for k, v in task.blank(job).arrays.items()}
    answered = np.zeros(count, np.intp)
    for row, (seed, split) in enumerate(task.splits):
        for indices, numbers, stack in joined(outcomes.responses(branch, split, seed, wanted)):
            columns = np.array([branch.places[index] for index in indices])[:, None]
            arrays["scores"][numbers, row, columns] = outcomes.scores(split, numbers, stack)
            if "responses" in arrays:
                arrays["responses"][numbers, columns, task.spans[row]] = stack
            answered[numbers] += len(indices)
    return {
        at: TaskResult({k: v[at] for k, v in arrays.items()}, shortcuts=outcomes.uses(at))
        for at in np.flatnonzero(answered == len(task.splits) * len(branch.candidates)).tolist()
    }


def _refitted(outcomes: Outcomes, tasks: Sequence[RefitTask]) -> Iterator[tuple[int, TaskResult]]:
    job, first, split = outcomes.job, tasks[0].candidate, tasks[0].split
    fitter, before = Fitter(job.data, job.procedure, REFIT), first.steps[:-1]
    parts = [step.fresh(fitter.seed) for step in before]
    rows, held = (fitter.rows(own, split.train, first) for own in (split.train, split.test))
    with job.timed():
        rows, held = fit_transformers(fitter, zip(before, parts, strict=True), rows, held)
    datas = [outcomes.data(number) for number in range(len(tasks))]
    models = _fitted(job, [task.candidate.steps[-1] for task in tasks], rows, datas)
    checked = obstacle_in(held.X) is None  # once, and not again by each model
    for number, (task, data, (fitted, alignment)) in enumerate(
        zip(tasks, datas, models, strict=True)
    ):
        whole = Pipeline([(str(at), part) for at, part in enumerate([*parts, fitted])])
        model = as_model(whole, task.candidate, alignment, split.train)
        own, behind = replace(job, data=data), (replace(model, estimator=fitted), held)
        with config_context(assume_finite=checked):
            responses = task.responses(own, model, behind)
        yield number, task.finished(own, model, responses)


def _fitted(
    job: Job, steps: Sequence[Step], rows: Rows, datas: Sequence[Dataset]
) -> Iterator[tuple[Estimator, Alignment]]:
    """Ridge solves for many outcomes in one fit, each with its own penalty."""

    def fit(step: Step, data: Dataset, y: Array, **changes: Any) -> tuple[Estimator, Alignment]:
        fitter = Fitter(data, job.procedure, REFIT)
        model = step.fresh(fitter.seed)
        model = model.set_params(**changes) if changes else model
        with job.timed():
            return model, fitter.fit_last(step, model, replace(rows, y=y))

    targets = [data.outcome.values[rows.positions] for data in datas]
    if not (len(datas) > 1 and _are_ridges(set(steps)) and matrix.float_type(rows.X) is np.float64):
        yield from map(fit, steps, datas, targets)
        return
    alphas = np.array([step.params["alpha"] for step in steps], np.float64)
    many, alignment = fit(steps[0], datas[0], np.transpose(targets), alpha=alphas)
    for own in zip(alphas, many.coef_, np.broadcast_to(many.intercept_, len(datas)), strict=True):
        one = copy(many)
        one.alpha, one.coef_, one.intercept_ = own
        yield one, alignment


def _are_ridges(steps: Set[Step]) -> bool:
    """With direct solvers, and differing only in their penalty."""
    if any(
        type(one.estimator) is not Ridge or RidgeShortcut.declines(one.estimator) for one in steps
    ):
        return False
    return (
        len({repr((one.params | {"alpha": 0}, one.takes_weight, one.requests)) for one in steps})
        == 1
    )
