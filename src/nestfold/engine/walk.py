"""Walks a branch of the schedule depth first on one split, yielding responses as they appear."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any

import sklearn

from nestfold.arrays import Array, Estimator
from nestfold.data import Rows, copy_of, is_frame
from nestfold.design import Split, Step
from nestfold.engine.fitting import Fitter, transform
from nestfold.engine.job import Job
from nestfold.engine.model import fit_model, read_output, survival_times
from nestfold.engine.responses import Alignment, method_for
from nestfold.engine.schedule import Branch, Node, Siblings
from nestfold.errors import failure_of
from nestfold.shortcuts.base import FRAME, Declined, DeclinedError, Fold, Served, Shortcut
from nestfold.store.task_result import ShortcutUse, TaskResult

Responses = tuple[list[int], Array]  # candidates, and their responses stacked

_MOST_VALUES, _FEWEST_AT_ONCE = 2**22, 16


@dataclass(frozen=True)
class Walk:
    job: Job
    branch: Branch
    split: Split
    fitter: Fitter
    log: TaskResult  # takes the failures, and the use of shortcuts

    def responses(self, roots: Sequence[Siblings]) -> Iterator[Responses]:
        positions, source = self.split.train, None
        for root in roots:
            first = self.branch.candidates[root.nodes[0].candidates[0]]
            own = self.job.procedure.columns[first.family_name], first.needs_names
            if source != own:
                source = own
                train, held = (
                    self.fitter.rows(one, positions, first) for one in (positions, self.split.test)
                )
            yield from self._siblings(root, train, held)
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
                response = model.held_out(self.job.data, held, metric)
        except Exception as error:
            self._fail([index], error)
        else:
            yield [index], response[None]

    def _siblings(self, siblings: Siblings, train: Rows, held: Rows) -> Iterator[Responses]:
        shortcut, nodes = siblings.shortcut, siblings.nodes
        if shortcut is None:
            yield from self._plainly(nodes[0], train, held)
        elif found := self._scaled_by_models(siblings, train, held):
            yield from found
        else:
            most = len(nodes) if shortcut.transforms else self._most_members
            for start in range(0, len(nodes), most):
                yield from self._together(shortcut, nodes[start : start + most], train, held)

    def _together(
        self, shortcut: type[Shortcut], nodes: Sequence[Node], train: Rows, held: Rows
    ) -> Iterator[Responses]:
        for answer in self._answers(shortcut, nodes, train, held):
            own = [nodes[member] for member in answer.members]
            self.count(shortcut, len(own), answer.reason if isinstance(answer, Declined) else "")
            if isinstance(answer, Declined):
                for node in own:
                    yield from self._plainly(node, train, held)
            elif shortcut.transforms:
                [trained], [tested] = answer.outputs["fit_transform"], answer.outputs["transform"]
                yield from self._below(own[0], train.with_X(trained), held.with_X(tested))
                del answer, trained, tested  # freed before the next sibling's are made
            else:
                alignment = self.fitter.alignment(own[0].step, train)
                try:
                    yield from self._read(own, answer.outputs, alignment)
                except ValueError as error:
                    self._fail([index for node in own for index in node.candidates], error)

    def _plainly(self, node: Node, train: Rows, held: Rows) -> Iterator[Responses]:
        if not node.children:
            yield from self._model(node, train, held)
        elif outputs := self._transform(node, train, held):
            yield from self._below(node, *outputs)

    def _below(self, node: Node, train: Rows, held: Rows) -> Iterator[Responses]:
        for child in node.children:
            yield from self._siblings(child, train, held)

    def _transform(self, node: Node, train: Rows, held: Rows) -> tuple[Rows, Rows] | None:
        step = node.step
        try:
            with self.job.timed(), _validated_already(step):
                estimator = step.fresh(self.fitter.seed)
                trained = self.fitter.fit_transform(step, estimator, train)
                return trained, transform(step, estimator, held)
        except Exception as error:
            self._fail(node.candidates, error)
            return None

    def _model(self, node: Node, train: Rows, held: Rows) -> list[Responses]:
        step, times = node.step, survival_times(self.job.data, self.split.train)
        try:
            with self.job.timed(), _validated_already(step):
                estimator = step.fresh(self.fitter.seed)
                alignment = self.fitter.fit_last(step, estimator, train)
                outputs = {}
                for method in self._methods([node], estimator):
                    X = copy_of(held.X) if step.may_write else held.X
                    output = step.requests.call(estimator, method, X, held.metadata)
                    outputs[method] = read_output(output, estimator, method, X, times)[None]
            return self._read([node], outputs, alignment, estimator)
        except Exception as error:
            self._fail(node.candidates, error)
            return []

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
                return self._read(models.nodes, answer.outputs, alignment)
        return []

    def _answers(
        self, shortcut: type[Shortcut], nodes: Sequence[Node], train: Rows, held: Rows, **asked: Any
    ) -> Iterator[Served | Declined]:
        """Both halves of a shortcut. If it fails, the members still unanswered are declined."""
        step, left = nodes[0].step, set(range(len(nodes)))
        if not shortcut.transforms:
            asked["methods"] = self._methods(nodes, step.estimator)
        if step.needs_class_numbers:
            train = self.fitter.alignment(step, train).encoded(train)
        if step.may_write:
            train = replace(train, X=copy_of(train.X), y=train.y.copy())
        fold = Fold(train.X, held.X, train.weight if step.takes_weight else None, **asked)
        if not (step.flat and shortcut.only_reads_members):
            self.fitter.seed_globally(step)
        try:
            if shortcut.transforms and is_frame(train.X):
                raise DeclinedError(FRAME)
            with self.job.timed(len(nodes)):
                seed, shared = self.fitter.seed, shortcut.only_reads_members
                members = [n.step.estimator if shared else n.step.fresh(seed) for n in nodes]
                answers = iter(shortcut(members, fold).solve(train.y))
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

    def _methods(self, nodes: Sequence[Node], estimator: Estimator) -> frozenset[str]:
        response = self.job.procedure.scoring.metric.response
        thresholds = {
            self.branch.candidates[i].threshold for node in nodes for i in node.candidates
        }
        return frozenset(method_for(response, estimator, threshold) for threshold in thresholds)

    def _read(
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
