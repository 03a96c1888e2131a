"""Reruns the whole evaluation on shuffled outcomes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit

from nestfold.analyses.base import Extra, count_option, refuse_time
from nestfold.analyses.permutation.conditional import conditional_shuffle
from nestfold.analyses.permutation.fixed_folds import (
    same_folds_for_all,
    scores_on_fixed_folds,
    share_of_work,
)
from nestfold.analyses.permutation.power import conditional_notes, shuffle_notes
from nestfold.analyses.permutation.shuffles import (
    SHUFFLES,
    Shuffle,
    choose_shuffle,
    generator,
    shuffle_in_folds,
    strata_follow,
)
from nestfold.analyses.permutation.significance import (
    GIVEN,
    PERMUTATION_TEST,
    PERMUTATIONS,
    WITHIN_FOLDS,
    as_good,
)
from nestfold.data import CONFOUNDS, WEIGHT, Dataset
from nestfold.data.covariates import as_columns
from nestfold.design import Design, Folds, FoldSpec, NestedSplit, Note, draw_folds
from nestfold.design.nesting import nest_each
from nestfold.design.requests import requests_of
from nestfold.drawing.phrases import joined
from nestfold.engine import Job, OuterScores, Refitted, cross_validate
from nestfold.engine.work import InPlace, Runner
from nestfold.errors import NestfoldError, check_choice, spell
from nestfold.execution.task import Task
from nestfold.results import Tables
from nestfold.store.task_result import TaskResult
from nestfold.wording import one_line

_ATTEMPTS = 100


@dataclass(eq=False)
class PermutationTask(Task[Job]):
    """Gives each permutation's `scores` and `redraws`. One that fails scores NaN."""

    numbers: range
    shuffle: Shuffle
    spec: FoldSpec
    weights: set[str]
    fixed: Folds | None  # the outer folds, where outcomes are shuffled within them

    def compute(self, job: Job) -> TaskResult:
        procedure, result = replace(job.procedure, also=()), self._blank()
        job = replace(job, procedure=procedure, scores_only=True, most_tasks=1)
        for place, number in enumerate(self.numbers):
            try:
                data, splits, result.arrays["redraws"][place] = self._draw(job, number)
                refitted = cross_validate(InPlace(replace(job, data=data)), splits)
                scores = OuterScores.of(data, procedure.scoring, refitted)
                result.arrays["scores"][place] = scores.estimate()
            except NestfoldError as error:
                result.failures.append((number, one_line(spell(error.cause))))
        return result

    def _draw(self, job: Job, number: int) -> tuple[Dataset, list[NestedSplit], int]:
        """A labelling on whose folds the metric is defined, with those folds.

        The real labelling had to pass the same checks, which read no predictor and no score.
        Drawing only from the labellings that pass them therefore keeps the test exact.
        """
        random, redraws = generator(self.spec.seed, number), 0
        while True:
            data = self.shuffle.apply(job.data, self.shuffle.order(random), self.weights)
            try:
                outer = self.fixed or draw_folds(self.spec, data, np.arange(data.n_rows))
                splits = [one.checked() for one in nest_each(data, job.procedure, outer)]
                return data, splits, redraws
            except NestfoldError:
                redraws += 1
                if redraws == _ATTEMPTS:
                    raise

    def _blank(self) -> TaskResult:
        count = len(self.numbers)
        return TaskResult({"scores": np.full(count, np.nan), "redraws": np.zeros(count, np.intp)})

    def pieces(self, job: Job) -> Sequence[Task[Job]]:
        singles = [replace(self, numbers=range(number, number + 1)) for number in self.numbers]
        return singles if len(singles) > 1 else ()

    def joined(self, job: Job, results: Sequence[TaskResult]) -> TaskResult:
        names = results[0].arrays
        arrays = {name: np.concatenate([one.arrays[name] for one in results]) for name in names}
        return TaskResult(arrays, [failure for one in results for failure in one.failures])

    def crashed(self, job: Job, reason: str) -> TaskResult:
        return replace(self._blank(), failures=[(self.numbers[0], f"It {reason}.")])


@dataclass(frozen=True)
class Permutation(Extra):
    name = "permutation"
    title = "Permutation test"

    n_permutations: int = count_option(999, least=1, most=100_000)
    shuffle: str = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("shuffle", self.shuffle, SHUFFLES)

    def fits(self, design: Design) -> int:
        refuse_time(design, "A permutation test shuffles outcomes")
        given = design.spec.given
        redrawn = hasattr(given, "split") and not isinstance(given, PredefinedSplit)
        if design.outer.scheme == "given" and not redrawn:
            raise NestfoldError(
                "The outer folds are fixed, so they cannot be drawn afresh for shuffled outcomes. "
                "If they were balanced for the real ones, the test would find signal in noise.",
                "Give outer as a count or a splitter.",
            )
        self._shuffle(design)
        return self.n_permutations * design.n_fits

    def _shuffle(self, design: Design) -> Shuffle:
        if CONFOUNDS in design.data.metadata:
            return conditional_shuffle(design.data, self.shuffle, design.spec.seed)
        return choose_shuffle(design.data, self.shuffle)

    def evaluations(self, design: Design) -> float:
        shuffle = self._shuffle(design)
        return self.n_permutations * (share_of_work(design) if _keeps_folds(design, shuffle) else 1)

    def cautions(self, design: Design) -> Iterator[Note]:
        if not (shuffle := self._shuffle(design)).given:
            return shuffle_notes(design.data, self.shuffle)
        return conditional_notes(
            shuffle.moving, design.data.n_rows, shuffle.labellings(design.data)
        )

    def run(self, design: Design, runner: Runner, refitted: Sequence[Refitted]) -> Tables:
        shuffle, cost = self._shuffle(design), design.n_fits
        inside, keeps_folds = shuffle_in_folds(design, shuffle), _keeps_folds(design, shuffle)
        shuffle, count = inside or shuffle, self.n_permutations
        name, weights = f"permutation-{shuffle.name}", _weight_names(design)
        scores, redraws = np.full(count, np.nan), np.zeros(count, np.intp)
        if keeps_folds:
            scores = scores_on_fixed_folds(design, runner, shuffle, count, name)
        common = shuffle, design.spec, weights, design.outer if inside else None
        tasks = [
            PermutationTask(f"{name}-{own.start}-{own.stop}", cost * len(own), own, *common)
            for own in _blocks(count)
            if np.isnan(scores[own]).any()
        ]
        causes: dict[int, str] = {}
        for task, result in runner.perform(tasks):
            scores[task.numbers] = result.arrays["scores"]
            redraws[task.numbers] = result.arrays["redraws"]
            causes |= dict(result.failures)
        failures = [causes.get(number, "") for number in range(count)]
        table = PERMUTATIONS.of(range(count), scores, redraws, failures)
        scoring = design.procedure.scoring
        observed = OuterScores.of(design.data, scoring, refitted).estimate()
        count = as_good(observed, scores, scoring.metric.direction)
        p_value, labellings = (count + 1) / (len(scores) + 1), shuffle.labellings(design.data)
        test = {"p_value": p_value, "as_good": count, "shuffle": shuffle.name}
        test |= {"labellings": labellings} | ({WITHIN_FOLDS: True} if inside else {})
        if shuffle.given:
            names = joined(as_columns(design.data.metadata[CONFOUNDS], "confound"))
            test |= {GIVEN: shuffle.given, CONFOUNDS: names, "n_moving": shuffle.moving}
        return {PERMUTATIONS: table, PERMUTATION_TEST: pd.DataFrame([test])}


def _keeps_folds(design: Design, shuffle: Shuffle) -> bool:
    """Weights move with the outcomes, so with them no work is the same for all."""
    same = shuffle_in_folds(design, shuffle) or same_folds_for_all(design)
    same = same and strata_follow(design.data) is None
    return bool(same) and not _weight_names(design) & design.data.metadata.keys()


def _weight_names(design: Design) -> set[str]:
    """The per-row values that reach some sample_weight argument, under whatever name."""
    steps = {step for one in design.procedure.examples for step in one.steps if step.requests}
    parts = (part for step in steps for part in (step.estimator, *step.parts))
    asked = [dict(design.procedure.scoring.metric.requests)]
    asked += [dict(own) for part in parts for own in requests_of(part).wanted.values()]
    addressed = {name for name in design.data.metadata if name.rpartition("__")[2] == WEIGHT}
    return addressed | {own[WEIGHT] for own in asked if WEIGHT in own}


def _blocks(count: int) -> Iterator[range]:
    """Blocks that widen with their position and ignore `count`, so a longer test reuses them."""
    start = 0
    while start < count:
        size = 1 if start < 1_000 else 10 if start < 10_000 else 100
        yield range(start, min(start + size, count))
        start += size
