"""Walks a branch of the schedule depth first on one split, yielding responses as they appear."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import sklearn

from nestfold.arrays import Array, Estimator, Matrix
from nestfold.data import Rows, copy_of
from nestfold.data.matrix import stack_rows
from nestfold.design import Split, Step
from nestfold.design.composites import Composite
from nestfold.engine.descent import T, Transformed, letting_go, visiting
from nestfold.engine.fitting import Fitter, transform
from nestfold.engine.job import Job
from nestfold.engine.lanes import Lanes
from nestfold.engine.model import fit_model, read_output, survival_times
from nestfold.engine.responses import Alignment, method_for
from nestfold.engine.schedule import Branch, Node, Siblings, exact_in_place_of
from nestfold.errors import failure_of
from nestfold.shortcuts.base import Declined, DeclinedError, Fold, Served, Shortcut
from nestfold.store.task_result import ShortcutUse, TaskResult

Responses = tuple[list[int], Array]  # candidates, and their responses stacked
FirstHalves = dict[tuple[type[Shortcut], tuple[Node, ...]], Shortcut]  # by shortcut and members

_MOST_VALUES, _FEWEST_AT_ONCE = 2**22, 16


@dataclass(frozen=True)
class Walk:
    job: Job
    branch: Branch
    split: Split
    fitter: Fitter
    log: TaskResult  # takes the failures, and the use of shortcuts
    # These part the held-out rows into folds, which no step sees together.
    ends: tuple[int, ...] = ()
    # By the identity of a matrix that other outcomes meet too: the first halves done on it.
    prepared: Mapping[int, FirstHalves] = field(default_factory=dict)

    def from_roots(
        self, roots: Sequence[Siblings], visit: Callable[[Siblings, Rows, Rows], Iterator[T]]
    ) -> Iterator[T]:
        """Neighbours that read the same columns in the same form share one copy of the rows."""

        def source(root: Siblings) -> object:
            first = self.branch.candidates[root.nodes[0].candidates[0]]
            return self.job.procedure.columns[first.family_name], first.needs_names

        for _, alike in groupby(roots, source):
            own, train = list(alike), self.split.train
            first = self.branch.candidates[own[0].nodes[0].candidates[0]]
            rows = [self.fitter.rows(one, train, first) for one in (train, self.split.test)]
            yield from visiting(own, rows, visit)

    def responses(self, roots: Sequence[Siblings]) -> Iterator[Responses]:
        yield from self.from_roots(roots, self.through)
        for index in self.branch.whole:
            yield from self._whole(index)

    def leave_one_out(self, root: Siblings) -> Responses | None:
        """Every row's response from a fit on the rest of the pool, if a shortcut gives them all."""
        if not (root.shortcut and root.shortcut.can_leave_one_out) or self.job.procedure.pairwise:
            return None
        first = self.branch.candidates[root.candidates[0]]
        train = self.fitter.rows(self.split.pool, self.split.pool, first)
        return next(iter(self._all_or_none(root, train, train, leave_one_out=True)), None)

    @property
    def _most_members(self) -> int:
        """How many models a shortcut serves at a time, so that memory does not follow the grid."""
        each = len(self.split.test) * max(1, len(self.job.data.outcome.classes))
        return max(_FEWEST_AT_ONCE, _MOST_VALUES // each)

    def _whole(self, index: int) -> Iterator[Responses]:
        candidate, metric = self.branch.candidates[index], self.job.procedure.scoring.metric
        try:
            with self.job.timed():
                model = fit_model(self.fitter, candidate, self.split.train)
                held = self.fitter.rows(self.split.test, model.train, candidate)
                response = self._by_fold(
                    lambda rows: model.held_out(self.job.data, rows, metric), held
                )
        except Exception as error:
            self._fail([index], error)
        else:
            yield [index], response[None]

    def through(self, siblings: Siblings, train: Rows, held: Rows) -> Iterator[Responses]:
        """The responses of all candidates that pass through these steps."""
        nodes = siblings.nodes
        if not nodes[0].children:
            for start in range(0, len(nodes), most := self._most_members):
                yield from self._models(siblings.shortcut, nodes[start : start + most], train, held)
        elif found := not self.prepared and self._scaled_by_models(siblings, train, held):
            yield from found
        else:
            outputs = self.transformed(siblings, train, held)
            del train, held
            for node, *rows in letting_go(siblings, outputs):
                yield from visiting(node.children, rows, self.through)

    def transformed(self, siblings: Siblings, train: Rows, held: Rows) -> Transformed:
        """Each of these transformers that does not fail, with what it makes of the rows."""
        if siblings.composite:
            yield from self._composites(siblings, siblings.composite, train, held)
            return
        for nodes, outputs in self._served(siblings.shortcut, siblings.nodes, train, held):
            if outputs:
                [trained], [tested] = outputs["fit_transform"], outputs["transform"]
                yield nodes[0], train.with_X(trained), held.with_X(tested)
                del outputs, trained, tested
            elif rows := self._transform(nodes[0], train, held):
                yield nodes[0], *rows
                del rows

    def _composites(
        self, siblings: Siblings, composite: Composite, train: Rows, held: Rows
    ) -> Transformed:
        """Whatever fails part by part is fitted whole, so that errors are the composite's own."""
        inside = replace(self, log=replace(self.log, failures=[]))
        left = dict.fromkeys(siblings.nodes)
        self.fitter.seed_globally(siblings.nodes[0].step)  # for a function that selects columns
        with suppress(Exception):
            for output in Lanes(siblings, composite, train, held, inside.transformed).outputs():
                del left[output[0]]
                yield output
                del output
        for node in left:
            if rows := self._transform(node, train, held):
                yield node, *rows
                del rows

    def _models(
        self, shortcut: type[Shortcut] | None, nodes: Sequence[Node], train: Rows, held: Rows
    ) -> Iterator[Responses]:
        for own, outputs in self._served(shortcut, nodes, train, held):
            if not outputs:
                yield from self._model(own[0], train, held)
                continue
            try:
                yield from self.read(own, outputs, self.fitter.alignment(own[0].step, train))
            except ValueError as error:
                self._fail([index for node in own for index in node.candidates], error)

    def _served(
        self, shortcut: type[Shortcut] | None, nodes: Sequence[Node], train: Rows, held: Rows
    ) -> Iterator[tuple[Sequence[Node], Mapping[str, Any] | None]]:
        """Some nodes with their outputs from the shortcut, or one that must be fitted plainly."""
        if shortcut is None:
            yield nodes, None
            return
        for answer in self._answers(shortcut, nodes, train, held):
            own = [nodes[member] for member in answer.members]
            self.count(shortcut, len(own), answer.reason if isinstance(answer, Declined) else "")
            if isinstance(answer, Declined):
                for node in own:
                    other = exact_in_place_of(shortcut, self.job.procedure, node.step)
                    yield from self._served(other, [node], train, held)
            else:
                yield own, answer.outputs
            del answer

    def _transform(self, node: Node, train: Rows, held: Rows) -> tuple[Rows, Rows] | None:
        step = node.step
        try:
            with self.job.timed(), _validated_already(step):
                estimator = step.fresh(self.fitter.seed)
                trained = self.fitter.fit_transform(step, estimator, train)
                applied = self._by_fold(lambda rows: transform(step, estimator, rows).X, held)
                return trained, held.with_X(applied)
        except Exception as error:
            self._fail(node.candidates, error)
            return None

    def _model(self, node: Node, train: Rows, held: Rows) -> list[Responses]:
        step, response = node.step, self.job.procedure.scoring.metric.response
        times = survival_times(self.job.data, self.split.train, response)
        try:
            with self.job.timed(), _validated_already(step):
                estimator = step.fresh(self.fitter.seed)
                alignment = self.fitter.fit_last(step, estimator, train)

                def output(method: str, rows: Rows) -> Array:
                    X = copy_of(rows.X) if step.may_write else rows.X
                    raw = step.requests.call(estimator, method, X, rows.metadata)
                    return read_output(raw, estimator, method, X, times)

                methods = self._methods([node], estimator)
                outputs = {one: self._by_fold(partial(output, one), held)[None] for one in methods}
            return self.read([node], outputs, alignment, estimator)
        except Exception as error:
            self._fail(node.candidates, error)
            return []

    def _by_fold(self, call: Callable[[Rows], Matrix], held: Rows) -> Matrix:
        if not self.ends:
            return call(held)
        return stack_rows(
            [call(held.take(own)) for own in np.split(np.arange(len(held.y)), self.ends)]
        )

    def _scaled_by_models(self, scaler: Siblings, train: Rows, held: Rows) -> list[Responses]:
        """The responses of the models behind a scaler, if their shortcut can do its work too."""
        models = scaler.scaling_models
        if not (models and models.shortcut and scaler.shortcut) or train.weight is not None:
            return []
        few = len(models.nodes) <= self._most_members
        if found := few and self._all_or_none(models, train, held, standardise=True):
            self.count(scaler.shortcut, 1)
            self.count(models.shortcut, len(models.nodes))
        return found or []

    def _all_or_none(
        self, models: Siblings, train: Rows, held: Rows, **asked: bool
    ) -> list[Responses]:
        """Where any model is declined, the usual route serves them all and records why."""
        assert models.shortcut
        answer, *others = self._answers(models.shortcut, models.nodes, train, held, **asked)
        if isinstance(answer, Served) and not others:
            alignment = self.fitter.alignment(models.nodes[0].step, train)
            with suppress(ValueError):
                return self.read(models.nodes, answer.outputs, alignment)
        return []

    def _answers(
        self, shortcut: type[Shortcut], nodes: Sequence[Node], train: Rows, held: Rows, **asked: Any
    ) -> Iterator[Served | Declined]:
        """Both halves of a shortcut. If it fails, the members still unanswered are declined."""
        step, left = nodes[0].step, set(range(len(nodes)))
        if step.needs_class_numbers:
            train = self.fitter.alignment(step, train).encoded(train)
        try:
            with self.job.timed(len(nodes)):
                ready = self.first_half(shortcut, nodes, train, held, **asked)
                if not (step.flat and shortcut.only_reads_members):
                    self.fitter.seed_globally(step)
                answers = iter(ready.solve(train.y.copy() if step.may_write else train.y))
            while left:
                with self.job.timed(len(nodes)):
                    answer = next(answers)
                left -= set(answer.members)
                yield answer
                del answer
        except DeclinedError as error:
            reason = str(error)
        except Exception as error:
            reason = f"it raised {type(error).__name__}"
        if left:
            yield Declined(sorted(left), reason)

    def first_half(
        self, shortcut: type[Shortcut], nodes: Sequence[Node], train: Rows, held: Rows, **asked: Any
    ) -> Shortcut:
        step = nodes[0].step
        done = {} if step.may_write else self.prepared.get(id(train.X), {})
        if (key := (shortcut, tuple(nodes))) not in done:
            if not shortcut.transforms:
                asked["methods"] = self._methods(nodes, step.estimator)
            X = copy_of(train.X) if step.may_write else train.X
            fold = Fold(X, held.X, train.weight if step.takes_weight else None, **asked)
            seed, shared = self.fitter.seed, shortcut.only_reads_members
            members = [n.step.estimator if shared else n.step.fresh(seed) for n in nodes]
            done[key] = shortcut(members, fold)
        return done[key]

    def _methods(self, nodes: Sequence[Node], estimator: Estimator) -> frozenset[str]:
        response = self.job.procedure.scoring.metric.response
        thresholds = {
            self.branch.candidates[i].threshold for node in nodes for i in node.candidates
        }
        return frozenset(method_for(response, estimator, threshold) for threshold in thresholds)

    def read(
        self, nodes: Sequence[Node], outputs: Any, alignment: Alignment, fitted: Estimator = None
    ) -> list[Responses]:
        """Turn the nodes' outputs into their candidates' responses, one threshold at a time."""
        response = self.job.procedure.scoring.metric.response
        estimator = nodes[0].step.estimator if fitted is None else fitted
        sharing: dict[float | None, list[tuple[int, int]]] = {}
        for place, node in enumerate(nodes):
            for index in node.candidates:
                threshold = self.branch.candidates[index].threshold
                sharing.setdefault(threshold, []).append((place, index))
        found = []
        for threshold, members in sharing.items():
            places, indices = map(list, zip(*members, strict=True))
            method = method_for(response, estimator, threshold)
            stack = alignment.response(response, method, outputs[method][places], threshold)
            found.append((indices, stack))
        return found

    def count(self, shortcut: type[Shortcut], fits: int, declined: str = "") -> None:
        self.log.shortcuts[ShortcutUse(shortcut.name, shortcut.guarantee, declined)] += fits

    def _fail(self, indices: Sequence[int], error: Exception) -> None:
        cause = failure_of(error)
        self.log.failures += [(index, cause) for index in indices]


def _validated_already(step: Step) -> AbstractContextManager[None]:
    if step.flat and step.fault is None:
        return sklearn.config_context(skip_parameter_validation=True)  # type: ignore[no-any-return]
    return nullcontext()
