"""Walks one split for many outcomes, doing once whatever reads only X."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial

import numpy as np

from nestfold.arrays import Array, Floats, Positions
from nestfold.data import Dataset, Outcome, Rows
from nestfold.design import Split
from nestfold.design.metrics import Truth
from nestfold.design.metrics.base import always_defined
from nestfold.design.metrics.resolve import is_built_in
from nestfold.engine.descent import letting_go, visiting
from nestfold.engine.fitting import Fitter
from nestfold.engine.job import Job
from nestfold.engine.schedule import Branch, Siblings
from nestfold.engine.walk import FirstHalves, Walk
from nestfold.store.task_result import ShortcutUse, TaskResult

# Some candidates, some outcomes, and the responses by candidate, outcome and row.
Block = tuple[list[int], Positions, Array]
_BLOCK_VALUES = 2**17


class Saving(Enum):
    """How much of a job's work can be done once for many outcomes."""

    NONE = auto()
    SOME = auto()
    MOST = auto()  # its models too are solved for all at once


def saving_of(job: Job) -> Saving:
    procedure = job.procedure
    if procedure.black_box or procedure.adaptive or procedure.shortcuts == "off":
        return Saving.NONE
    if any(branch.whole for branch in job.branches):
        return Saving.NONE
    roots = [root for branch in job.branches for root in branch.roots]
    firsts = [first for root in roots for first in _first_to_read_outcomes(root)]
    if all(one.shortcut and one.shortcut.serves_many for one in firsts):
        return Saving.MOST
    halved = [bool(one.shortcut and one.shortcut.has_first_half()) for one in firsts]
    if procedure.shares_folds:  # whose fits serve two splits only on the other route
        return Saving.SOME if all(halved) else Saving.NONE
    return Saving.SOME if any(halved) or any(one.reads_only_X for one in roots) else Saving.NONE


def _first_to_read_outcomes(siblings: Siblings) -> list[Siblings]:
    if not siblings.reads_only_X:
        return [siblings]
    children = (child for node in siblings.nodes for child in node.children)
    return [first for child in children for first in _first_to_read_outcomes(child)]


@dataclass(frozen=True)
class Outcomes:
    """Outcomes of the job's kind and classes, for the same rows."""

    job: Job
    stack: Outcome  # with a row of values for each
    _made: dict[int, Dataset] = field(default_factory=dict)
    _common: TaskResult = field(default_factory=TaskResult)
    _logs: defaultdict[int, TaskResult] = field(default_factory=lambda: defaultdict(TaskResult))

    @classmethod
    def of(cls, job: Job, each: Sequence[Outcome]) -> "Outcomes":
        values = np.array([one.values for one in each])
        strata = None if each[0].strata is None else np.array([one.strata for one in each])
        made = {number: job.data.with_outcome(one) for number, one in enumerate(each)}
        return cls(job, replace(each[0], values=values, strata=strata), made)

    def __len__(self) -> int:
        return len(self.stack.values)

    def data(self, number: int) -> Dataset:
        if number not in self._made:
            self._made[number] = self.job.data.with_outcome(self.stack.reordered(number))
        return self._made[number]

    def uses(self, number: int) -> Counter[ShortcutUse]:
        return self._common.shortcuts + self._logs[number].shortcuts

    def responses(self, branch: Branch, split: Split, seed: int, wanted: Array) -> Iterator[Block]:
        """At least those that are `wanted`, by outcome and candidate, unless they fail."""
        fitter = Fitter(self.job.data, self.job.procedure, seed)
        walk = Walk(self.job, branch, split, fitter, self._common)
        yield from walk.from_roots(branch.roots, partial(self._through, walk, wanted))

    def _through(
        self, walk: Walk, wanted: Array, siblings: Siblings, train: Rows, held: Rows
    ) -> Iterator[Block]:
        if siblings.reads_only_X:
            outputs = walk.transformed(siblings, train, held)
            del train, held
            for node, *made in letting_go(siblings, outputs):
                yield from visiting(node.children, made, partial(self._through, walk, wanted))
            return
        done: FirstHalves = {}
        walk = replace(walk, prepared={id(train.X): done})
        asked = np.asarray(wanted[:, siblings.candidates].any(axis=1))
        left = asked.copy()
        if siblings.shortcut and siblings.shortcut.serves_many:
            with suppress(Exception):  # alone, each outcome meets the same and is fitted plainly
                for block in self._at_once(walk, siblings, train, held, np.flatnonzero(left)):
                    left[block[1]] = False
                    yield block
        for number in np.flatnonzero(asked & ~left).tolist():
            assert siblings.shortcut
            use = ShortcutUse(siblings.shortcut.name, siblings.shortcut.guarantee)
            self._logs[number].shortcuts[use] += len(siblings.nodes)
        for number in np.flatnonzero(left).tolist():
            data = self.data(number)
            job, fitter = replace(self.job, data=data), replace(walk.fitter, data=data)
            own = replace(walk, job=job, fitter=fitter, log=self._logs[number])
            rows = (replace(one, y=data.outcome.values[one.positions]) for one in (train, held))
            part = (
                siblings
                if siblings.shortcut and siblings.shortcut.has_first_half()
                else siblings.leading_to(wanted[number])
            )
            for indices, responses in own.through(part, *rows):
                yield indices, np.array([number]), responses[:, None]

    def _at_once(
        self, walk: Walk, models: Siblings, train: Rows, held: Rows, numbers: Positions
    ) -> Iterator[Block]:
        assert models.shortcut
        nodes, n_tested = models.nodes, len(held.y)
        with self.job.timed(len(nodes)):
            ready = walk.first_half(models.shortcut, nodes, train, held)
        # Outcomes are coded alike only where their training rows hold every class.
        classes = self.stack.classes
        alignment = replace(walk.fitter.alignment(nodes[0].step, train), known=classes)
        for code in range(len(classes)):
            numbers = numbers[(self.stack.coded[numbers][:, train.positions] == code).any(axis=1)]
        size = max(1, _BLOCK_VALUES // (len(nodes) * n_tested))
        for own in (numbers[start : start + size] for start in range(0, len(numbers), size)):
            outputs, doubtful = ready.solve_each(self.stack.values[own][:, train.positions])
            if doubtful.any():
                own, outputs = own[~doubtful], {k: v[:, ~doubtful] for k, v in outputs.items()}
            as_rows = {k: v.reshape(len(nodes), -1, *v.shape[3:]) for k, v in outputs.items()}
            for indices, stack in walk.read(nodes, as_rows, alignment) if len(own) else ():
                yield (
                    indices,
                    own,
                    stack.reshape(len(indices), len(own), n_tested, *stack.shape[2:]),
                )

    def scores(self, split: Split, numbers: Positions, responses: Array) -> Floats:
        """By candidate and outcome. NaN where a score is undefined."""
        scoring, data, rows = self.job.procedure.scoring, self.job.data, split.test
        y = self.stack.coded[numbers][:, rows]
        plain = is_built_in(scoring.metric) and not scoring.per_group and data.weight is None
        if plain and len(numbers) > 1:
            truth = Truth(y, np.ones(len(rows)), data.outcome.classes, scoring.positive)
            if data.outcome.type == "regression":
                with np.errstate(all="ignore"):
                    found = scoring.metric.compute(truth, responses)
                defined = (y != y[:, :1]).any(axis=1) | (scoring.metric.undefined is always_defined)
                return np.where(np.isfinite(found) & defined, found, np.nan)
            if data.outcome.classifies and not np.ptp(np.sort(y), axis=0).any():
                return self._of_equal_classes(split, numbers, y, responses)
        each = zip(numbers.tolist(), responses.swapaxes(0, 1), strict=True)
        return np.transpose([scoring.score(self.data(n), rows, own, split) for n, own in each])

    def _of_equal_classes(
        self, split: Split, numbers: Positions, y: Array, responses: Array
    ) -> Floats:
        """With its rows in the order of their classes, each outcome is the same as the first."""
        order = y.argsort(axis=1, kind="stable")
        places = (order + y.shape[1] * np.arange(len(y))[:, None]).ravel()
        by_class = responses.reshape(len(responses), -1, *responses.shape[3:]).take(places, axis=1)
        stack, first = by_class.reshape(-1, *responses.shape[2:]), self.data(int(numbers[0]))
        found = self.job.procedure.scoring.score(first, split.test[order[0]], stack, split)
        return found.reshape(responses.shape[:2])


def joined(blocks: Iterator[Block]) -> Iterator[Block]:
    """Consecutive blocks of the same outcome as one, which is scored at less cost."""
    waiting: list[Block] = []
    for block in blocks:
        if waiting and not np.array_equal(block[1], waiting[0][1]):
            yield _stacked(waiting)
            waiting = []
        waiting.append(block)
    if waiting:
        yield _stacked(waiting)


def _stacked(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    indices = [index for own, _, _ in blocks for index in own]
    return indices, blocks[0][1], np.concatenate([responses for _, _, responses in blocks])
