"""Walks one split for many outcomes, doing once whatever reads only X."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from nestfold.arrays import Array, Floats, Positions
from nestfold.data import Dataset, Rows
from nestfold.design import Split
from nestfold.design.metrics import Truth
from nestfold.design.metrics.resolve import is_built_in
from nestfold.engine.descent import letting_go, visiting
from nestfold.engine.fitting import Fitter
from nestfold.engine.job import Job
from nestfold.engine.schedule import Branch, Siblings
from nestfold.engine.walk import FirstHalves, Walk
from nestfold.store.task_result import TaskResult

# Some candidates, some outcomes, and the responses by candidate, outcome and row.
Block = tuple[list[int], Positions, Array]
_BLOCK_VALUES = 2**17


@dataclass(frozen=True)
class Outcomes:
    """Outcomes for the same rows, each a reordering of the data's own."""

    job: Job
    orders: Positions  # a row for each outcome
    _made: dict[int, Dataset] = field(default_factory=dict)

    def data(self, number: int) -> Dataset:
        if number not in self._made:
            self._made[number] = self.job.data.reordered(
                self.orders[number], self.job.data.metadata
            )
        return self._made[number]

    def responses(self, branch: Branch, split: Split, seed: int, wanted: Array) -> Iterator[Block]:
        """At least those that are `wanted`, by outcome and candidate, unless they fail."""
        fitter = Fitter(self.job.data, self.job.procedure, seed)
        walk = Walk(self.job, branch, split, fitter, TaskResult())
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
        left = np.asarray(wanted[:, siblings.candidates].any(axis=1))
        if siblings.shortcut and siblings.shortcut.serves_many:
            with suppress(Exception):  # alone, each outcome meets the same and is fitted plainly
                for block in self._at_once(walk, siblings, train, held, np.flatnonzero(left)):
                    left[block[1]] = False
                    yield block
        for number in np.flatnonzero(left).tolist():
            data = self.data(number)
            own = replace(
                walk, job=replace(self.job, data=data), fitter=replace(walk.fitter, data=data)
            )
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
        alignment, values = (
            walk.fitter.alignment(nodes[0].step, train),
            self.job.data.outcome.values,
        )
        size = max(1, _BLOCK_VALUES // (len(nodes) * n_tested))
        for own in np.split(numbers, range(size, len(numbers), size)):
            outputs, doubtful = ready.solve_each(values[self.orders[own][:, train.positions]])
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
        y = data.outcome.coded[self.orders[numbers][:, rows]]
        if is_built_in(scoring.metric) and not scoring.per_group and len(numbers) > 1:
            truth = Truth(y, np.ones(len(rows)), data.outcome.classes, scoring.positive)
            if data.outcome.type == "regression":
                with np.errstate(all="ignore"):
                    found = scoring.metric.compute(truth, responses)
                return np.where(np.isfinite(found) & (np.ptp(y, axis=1) > 0), found, np.nan)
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
