"""Walks a branch of the schedule depth first on one split, yielding responses as they appear."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import sklearn

from nestfold.arrays import Array
from nestfold.data import Rows
from nestfold.data.matrix import copy_of, is_frame
from nestfold.design.folds import Split
from nestfold.design.steps import Step
from nestfold.engine.fitting import Fitter, transform
from nestfold.engine.job import Job
from nestfold.engine.model import as_array, fit_model, survival_times
from nestfold.engine.responses import Alignment, method_for
from nestfold.engine.schedule import Branch, Node, Siblings
from nestfold.errors import failure_of
from nestfold.shortcuts.base import (
    DeclinedError,
    Fold,
    LeaveOneOutShortcut,
    ModelShortcut,
    Predictions,
    ScalingShortcut,
    Shortcut,
    StepShortcut,
)
from nestfold.store.task_result import TaskResult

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
            if source != (
                own := (self.job.procedure.columns[first.family_name], first.needs_names)
            ):
                source = own
                train, held = (
                    self.fitter.rows(one, positions, first) for one in (positions, self.split.test)
                )
            yield from self._group(root, train, held)
        for index in self.branch.whole:
            yield from self._whole(index)

    def leave_one_out(self, root: Siblings) -> Responses | None:
        """Every row's response from a fit on the rest of the pool, if a shortcut gives them all."""
        first = self.branch.candidates[root.candidates[0]]
        if not isinstance(root.shortcut, LeaveOneOutShortcut) or self.job.procedure.pairwise:
            return None
        train = self.fitter.rows(self.split.pool, self.split.pool, first)
        alignment, methods = (
            self.fitter.alignment(first.steps[-1], train),
            self._methods(root.nodes),
        )
        answer = self._attempt(root.shortcut.leave_one_out, root, train, train, methods)
        if isinstance(answer, str) or answer.declined:
            return None
        return next(self._read(root.nodes, answer.outputs, alignment))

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

    def _group(self, group: Siblings, train: Rows, held: Rows) -> Iterator[Responses]:
        if isinstance(group.shortcut, ModelShortcut):
            for start in range(0, len(group.nodes), most := self._most_members):
                some = replace(group, nodes=group.nodes[start : start + most])
                yield from self._models_at_once(some, group.shortcut, train, held)
            return
        if found := self._scaled_at_once(group, train, held):
            yield from found
            return
        ready = self._transforms_at_once(group, train, held)
        for node in group.nodes:
            if not node.children:
                yield from self._model(node, train, held)
            elif outputs := next(ready) or self._transform(node, train, held):
                for child in node.children:
                    yield from self._group(child, *outputs)
            outputs = None  # freed before the next sibling's are made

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
                for method in self._methods([node]):
                    X = copy_of(held.X) if step.may_write else held.X
                    output = step.requests.call(estimator, method, X, held.metadata)
                    outputs[method] = as_array(output, estimator, method, X, times)[None]
            return list(self._read([node], outputs, alignment))
        except Exception as error:
            self._fail(node.candidates, error)
            return []

    def _models_at_once(
        self, group: Siblings, shortcut: ModelShortcut, train: Rows, held: Rows
    ) -> Iterator[Responses]:
        alignment = self.fitter.alignment(group.nodes[0].step, train)
        taught = alignment.encoded(train)
        answer = self._attempt(shortcut.predict, group, taught, held, self._methods(group.nodes))
        if isinstance(answer, str):
            answer = Predictions({}, dict.fromkeys(range(len(group.nodes)), answer))
        served = [place for place in range(len(group.nodes)) if place not in answer.declined]
        if served:
            nodes = [group.nodes[place] for place in served]
            outputs = {
                name: stack[served] if answer.declined else stack
                for name, stack in answer.outputs.items()
            }
            self.count(shortcut, len(nodes))
            try:
                yield from list(self._read(nodes, outputs, alignment))
            except ValueError as error:
                self._fail([index for node in nodes for index in node.candidates], error)
        for place, reason in answer.declined.items():
            self.count(shortcut, 1, reason)
            yield from self._model(group.nodes[place], train, held)

    def _scaled_at_once(self, scaler: Siblings, train: Rows, held: Rows) -> list[Responses]:
        """The responses of the models behind a scaler, if one shortcut gives all of them."""
        group = scaler.scaling_model if train.weight is None else None
        if not (group and scaler.shortcut and isinstance(group.shortcut, ScalingShortcut)):
            return []
        if len(group.nodes) > self._most_members:
            return []
        methods = self._methods(group.nodes)
        answer = self._attempt(group.shortcut.scale_and_predict, group, train, held, methods)
        if isinstance(answer, str) or answer.declined:
            return []
        alignment = self.fitter.alignment(group.nodes[0].step, train)
        try:
            found = list(self._read(group.nodes, answer.outputs, alignment))
        except ValueError:  # the usual route records it
            return []
        self.count(scaler.shortcut, 1)
        self.count(group.shortcut, len(group.nodes))
        return found

    def _transforms_at_once(
        self, group: Siblings, train: Rows, held: Rows
    ) -> Iterator[tuple[Rows, Rows] | None]:
        """For each node in turn, its outputs from the shortcut, or None to fit it plainly."""
        shortcut = group.shortcut
        if not isinstance(shortcut, StepShortcut):
            yield None
            return
        stream: Any = "input is a data frame"
        if not is_frame(train.X):
            stream = self._attempt(shortcut.transform, group, train, held)
        for _ in group.nodes:
            try:
                with self.job.timed(len(group.nodes)):
                    output = stream if isinstance(stream, str) else next(stream)
            except Exception as error:
                output = stream = _reason(error)
            self.count(shortcut, 1, output if isinstance(output, str) else "")
            yield (
                None
                if isinstance(output, str)
                else (train.with_X(output[0]), held.with_X(output[1]))
            )

    def _attempt(self, compute: Any, group: Siblings, train: Rows, held: Rows, *more: Any) -> Any:
        """A shortcut's answer, or the reason why it has none."""
        step = group.nodes[0].step
        fold = Fold(train.X, train.y, train.weight if step.takes_weight else None, held.X)
        self.fitter.seed_globally(step)
        try:
            with self.job.timed(len(group.nodes)):
                if group.shortcut and group.shortcut.only_reads_members:
                    return compute([node.step.estimator for node in group.nodes], fold, *more)
                return compute([n.step.fresh(self.fitter.seed) for n in group.nodes], fold, *more)
        except Exception as error:
            return _reason(error)

    def _methods(self, nodes: Sequence[Node]) -> frozenset[str]:
        response, estimator = self.job.procedure.scoring.metric.response, nodes[0].step.estimator
        thresholds = {
            self.branch.candidates[i].threshold for node in nodes for i in node.candidates
        }
        return frozenset(method_for(response, estimator, threshold) for threshold in thresholds)

    def _read(
        self, nodes: Sequence[Node], outputs: Any, alignment: Alignment
    ) -> Iterator[Responses]:
        """Turn the nodes' outputs into their candidates' responses, one threshold at a time."""
        response, estimator = self.job.procedure.scoring.metric.response, nodes[0].step.estimator
        sharing: dict[float | None, list[tuple[int, int]]] = {}
        for place, node in enumerate(nodes):
            for index in node.candidates:
                sharing.setdefault(self.branch.candidates[index].threshold, []).append(
                    (place, index)
                )
        for threshold, members in sharing.items():
            places, indices = map(list, zip(*members, strict=True))
            method = method_for(response, estimator, threshold)
            yield indices, alignment.response(response, method, outputs[method][places], threshold)

    def count(self, shortcut: Shortcut, fits: int, declined: str = "") -> None:
        self.log.shortcuts[f"{shortcut.name}|{shortcut.guarantee}|{declined}"] += fits

    def _fail(self, indices: Sequence[int], error: Exception) -> None:
        cause = failure_of(error)
        self.log.failures += [(index, cause) for index in indices]


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, DeclinedError) else f"it raised {type(error).__name__}"


def _validated_already(step: Step) -> AbstractContextManager[None]:
    if step.flat and step.fault is None:
        return sklearn.config_context(skip_parameter_validation=True)  # type: ignore[no-any-return]
    return nullcontext()
