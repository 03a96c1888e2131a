"""Which shortcuts the data will let through, so far as that shows without fitting an estimator."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
from scipy import sparse
from sklearn.base import OneToOneFeatureMixin
from sklearn.feature_selection import SelectorMixin

from nestfold.arrays import Matrix
from nestfold.data.matrix import float_type
from nestfold.design import CheckedProcedure, Design, Step
from nestfold.design.composites import Composite, taken, taken_apart
from nestfold.design.seeding import seeded
from nestfold.design.steps import tags_of
from nestfold.engine.fitting import Fitter
from nestfold.engine.schedule import Branch, Siblings, exact_in_place_of
from nestfold.shortcuts import SHORTCUTS
from nestfold.shortcuts.base import SPARSE, DeclinedError, Fold, Outlook, Shortcut, obstacle_in
from nestfold.shortcuts.steps.columnwise import ColumnwiseShortcut
from nestfold.store.task_result import ShortcutUse

Uses = Iterator[tuple[ShortcutUse, int]]  # each with a number of candidates

_MOST_REHEARSED = 2**20  # cells
_COLUMNWISE = [one for one in SHORTCUTS if issubclass(one, ColumnwiseShortcut)]


def foreseen_uses(design: Design, branch: Branch) -> Uses:
    data, fitter = design.data, Fitter(design.data, design.procedure, 0)
    rows, n_rows = np.arange(data.n_rows), design.splits[0].inner_splits[0].n_train
    known = Outlook(n_rows, None, len(data.outcome.classes), data.weight is not None, None)
    seen: dict[object, _Input] = {}
    for root in branch.roots:
        first = branch.candidates[root.candidates[0]]
        if (source := (design.procedure.columns[first.family_name], first.needs_names)) not in seen:
            seen[source] = _Input.of(fitter.rows(rows, rows, first).X, known)
        yield from _uses(design.procedure, root, seen[source])


@dataclass(frozen=True)
class _Input:
    """What some step will be given."""

    outlook: Outlook
    X: Matrix = None  # every row, where they are known
    declined: str | None = None  # why the shortcut for the step before would not make them
    _next: dict[str, "_Input"] = field(default_factory=dict)
    _parts: dict[str, dict[str, "_Input"]] = field(default_factory=dict)

    @classmethod
    def of(cls, X: Matrix, like: Outlook) -> "_Input":
        width, single = X.shape[1] if len(X.shape) > 1 else None, float_type(X) is np.float32
        return cls(replace(like, n_columns=width, obstacle=obstacle_in(X), single=single), X)

    def behind(self, step: Step) -> "_Input":
        if step.key not in self._next:
            composite = taken_apart(step)
            self._next[step.key] = self._joined(step, composite) if composite else self._made(step)
        return self._next[step.key]

    def parts(self, composite: Composite) -> dict[str, "_Input"]:
        """Where the rows are unknown, each part is hoped to get numbers."""
        if composite.layout not in self._parts:
            outlook, found = replace(self.outlook, weighted=False), {}
            if self.X is None:
                unknown = _Input(replace(outlook, n_columns=None, obstacle=None))
                found = dict.fromkeys(composite.chains, unknown)
            else:
                with suppress(Exception), seeded():  # the composite's own fit reports an error
                    columns = composite.columns(self.X).items()
                    found = {name: _Input.of(taken(self.X, own), outlook) for name, own in columns}
            self._parts[composite.layout] = found
        return self._parts[composite.layout]

    def _made(self, step: Step) -> "_Input":
        """The shortcuts for imputers, encoders and scalers are quick enough to rehearse."""
        hoped, model = _hoped(step, self.outlook), step.estimator
        small = self.X is not None and math.prod(self.X.shape) <= _MOST_REHEARSED
        for shortcut in _COLUMNWISE if small and not (step.fault or step.gives_frames) else ():
            try:
                if shortcut.handles(model, exactly=True) and not shortcut.declines(model):
                    return _Input.of(shortcut.outputs(model, Fold(self.X, self.X))[0], hoped)
            except DeclinedError as error:
                return _Input(hoped, declined=str(error))
            except Exception:  # as the step's own fit will report
                break
        return _Input(hoped)

    def _joined(self, step: Step, composite: Composite) -> "_Input":
        parts, hoped = self.parts(composite).items(), _hoped(step, self.outlook)
        ends = [reduce(_Input.behind, composite.chains[name], own) for name, own in parts]
        obstacles = [one.outlook.obstacle for one in ends]
        obstacle = next((one for one in obstacles if one and one != SPARSE), None)
        widths = [one.outlook.n_columns or 0 for one in ends]
        if not (ends and all(widths)):
            return _Input(replace(hoped, obstacle=obstacle))
        stored = sum(
            one.X.nnz / one.X.shape[0] if sparse.issparse(one.X) else width
            for one, width in zip(ends, widths, strict=True)
        )
        if SPARSE in obstacles and stored / sum(widths) < composite.sparse_below:
            obstacle = SPARSE
        return _Input(replace(hoped, n_columns=sum(widths), obstacle=obstacle))


def _uses(procedure: CheckedProcedure, group: Siblings, given: _Input) -> Uses:
    for name, own in given.parts(group.composite).items() if group.composite else ():
        for root in group.lanes[name].roots:
            yield from _uses(procedure, root, own)
    for node in group.nodes:
        step, shortcut = node.step, group.shortcut
        while shortcut:
            reason = _obstacle(shortcut, step, given)
            yield ShortcutUse(shortcut.name, shortcut.guarantee, reason or ""), len(node.candidates)
            shortcut = exact_in_place_of(shortcut, procedure, step) if reason else None
        if group.declined and not group.shortcut:
            yield group.declined, len(node.candidates)
        for child in node.children:
            yield from _uses(procedure, child, given.behind(step))


def _obstacle(shortcut: type[Shortcut], step: Step, given: _Input) -> str | None:
    outlook = replace(given.outlook, weighted=given.outlook.weighted and step.takes_weight)
    reason = shortcut.foresees(step.estimator, outlook)
    return reason or (given.behind(step).declined if shortcut in _COLUMNWISE else None)


def _hoped(step: Step, outlook: Outlook) -> Outlook:
    """A scaler or a selector leaves its input's form. Any other step is hoped to mend it."""
    same_columns = isinstance(step.estimator, OneToOneFeatureMixin)
    keeps_form = isinstance(step.estimator, SelectorMixin) or (
        same_columns and not tags_of(step.estimator).input_tags.categorical
    )
    gives_sparse = step.params.get("sparse_output")
    preserved = getattr(tags_of(step.estimator).transformer_tags, "preserves_dtype", ())
    return replace(
        outlook,
        n_columns=outlook.n_columns if same_columns else None,
        obstacle=outlook.obstacle if keeps_form else SPARSE if gives_sparse else None,
        single=outlook.single and (keeps_form or "float32" in preserved),
    )
