"""Which shortcuts the data will let through, so far as that shows without fitting."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.feature_selection import SelectorMixin

from nestfold.arrays import Matrix
from nestfold.data.matrix import float_type
from nestfold.design import Design, Step
from nestfold.design.composites import Composite, taken
from nestfold.design.seeding import seeded
from nestfold.design.steps import tags_of
from nestfold.engine.fitting import Fitter
from nestfold.engine.schedule import Branch, Siblings
from nestfold.shortcuts.base import Outlook, obstacle_in
from nestfold.store.task_result import ShortcutUse

Uses = Iterator[tuple[ShortcutUse, int]]  # each with a number of candidates


def foreseen_uses(design: Design, branch: Branch) -> Uses:
    data, fitter = design.data, Fitter(design.data, design.procedure, 0)
    rows, n_rows = np.arange(data.n_rows), design.splits[0].inner_splits[0].n_train
    seen: dict[object, tuple[Outlook, Matrix]] = {}
    for root in branch.roots:
        first = branch.candidates[root.candidates[0]]
        if (source := (design.procedure.columns[first.family_name], first.needs_names)) not in seen:
            X = fitter.rows(rows, rows, first).X
            known = Outlook(n_rows, None, len(data.outcome.classes), data.weight is not None, None)
            seen[source] = _of(X, known), X
        yield from _uses(root, *seen[source])


def _of(X: Matrix, outlook: Outlook) -> Outlook:
    width, single = X.shape[1] if len(X.shape) > 1 else None, float_type(X) is np.float32
    return replace(outlook, n_columns=width, obstacle=obstacle_in(X), single=single)


def _inside(group: Siblings, composite: Composite, outlook: Outlook, X: Matrix) -> Uses:
    """Behind another step the input is unknown, and each part is hoped to get numbers."""
    outlook = replace(outlook, weighted=False)
    parts = dict.fromkeys(group.lanes, replace(outlook, n_columns=None, obstacle=None))
    if X is not None:
        try:
            with seeded():
                columns = composite.columns(X)
        except Exception:  # as the composite's own fit will report
            return
        parts = {name: _of(taken(X, own), outlook) for name, own in columns.items()}
    for name, own in parts.items():
        for root in group.lanes[name].roots:
            yield from _uses(root, own)


def _uses(group: Siblings, outlook: Outlook, X: Matrix = None) -> Uses:
    if group.composite:
        yield from _inside(group, group.composite, outlook, X)
    for node in group.nodes:
        step, shortcut = node.step, group.shortcut
        if shortcut:
            own = replace(outlook, weighted=outlook.weighted and step.takes_weight)
            reason = shortcut.foresees(step.estimator, own)
            yield ShortcutUse(shortcut.name, shortcut.guarantee, reason or ""), len(node.candidates)
        elif group.declined:
            yield group.declined, len(node.candidates)
        for child in node.children:
            yield from _uses(child, _behind(step, outlook))


def _behind(step: Step, outlook: Outlook) -> Outlook:
    """A scaler or a selector leaves its input's form. Any other step is hoped to mend it."""
    same_columns = isinstance(step.estimator, OneToOneFeatureMixin)
    keeps_form = isinstance(step.estimator, SelectorMixin) or (
        same_columns and not tags_of(step.estimator).input_tags.categorical
    )
    preserved = getattr(tags_of(step.estimator).transformer_tags, "preserves_dtype", ())
    return replace(
        outlook,
        n_columns=outlook.n_columns if same_columns else None,
        obstacle=outlook.obstacle if keeps_form else None,
        single=outlook.single and (keeps_form or "float32" in preserved),
    )
