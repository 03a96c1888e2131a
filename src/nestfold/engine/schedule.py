"""The candidates as a tree of pipeline prefixes, so that a shared step is fitted once a split."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from nestfold.arrays import Array
from nestfold.design import Candidate, CheckedProcedure, Step, short_digest
from nestfold.design.composites import Chain, Composite, taken_apart
from nestfold.design.identity import describe
from nestfold.shortcuts import SHORTCUTS
from nestfold.shortcuts.base import Shortcut
from nestfold.shortcuts.steps.scaler import ScalerShortcut
from nestfold.store.task_result import ShortcutUse


@dataclass(eq=False)
class Node:
    step: Step
    candidates: list[int]  # all that pass through this step
    children: list["Siblings"] = field(default_factory=list)  # none at a model


@dataclass(frozen=True, eq=False)
class Lane:
    """One part of some sibling composites, as a tree of its own that ends in transformers."""

    roots: list["Siblings"]
    passing: list[int]  # the candidates for which it has no step
    n_chains: int  # that differ


@dataclass(eq=False)
class Siblings:
    """Steps that one shortcut serves, composites that share their parts, or one plain step."""

    nodes: list[Node]
    shortcut: type[Shortcut] | None = None
    declined: ShortcutUse | None = None
    composite: Composite | None = None  # the first's, whose layout all have
    lanes: dict[str, Lane] = field(default_factory=dict)

    @property
    def candidates(self) -> list[int]:
        return [index for node in self.nodes for index in node.candidates]

    @cached_property
    def scaling_models(self) -> "Siblings | None":
        """If this is a default scaler, the only models behind it, if they can do its work."""
        node = self.nodes[0]
        if self.shortcut is not ScalerShortcut or len(self.nodes) + len(node.children) > 2:
            return None
        [models], params = node.children, node.step.params
        default = params["with_mean"] and params["with_std"]
        return models if default and models.shortcut and models.shortcut.can_standardise else None

    @cached_property
    def reads_only_X(self) -> bool:
        return all(node.children and node.step.ignores_outcome for node in self.nodes)

    def leading_to(self, wanted: Array) -> "Siblings":
        """Only the steps of these candidates, which are flagged by their index."""
        nodes = [
            Node(
                node.step,
                kept,
                [one.leading_to(wanted) for one in node.children if wanted[one.candidates].any()],
            )
            for node in self.nodes
            if (kept := [index for index in node.candidates if wanted[index]])
        ]
        return self if wanted[self.candidates].all() else replace(self, nodes=nodes)


@dataclass(frozen=True, eq=False)
class Branch:
    """The candidates that one task fits, by their position in the selection."""

    candidates: Mapping[int, Candidate]
    roots: tuple[Siblings, ...]
    whole: tuple[int, ...]  # candidates that share no step

    @property
    def has_closed_form(self) -> bool:
        return any(root.shortcut and root.shortcut.can_leave_one_out for root in self.roots)

    @cached_property
    def places(self) -> dict[int, int]:
        return {index: place for place, index in enumerate(self.candidates)}

    @cached_property
    def digest(self) -> str:
        return short_digest([(index, c.key) for index, c in self.candidates.items()])


def make_branches(
    procedure: CheckedProcedure, candidates: Mapping[int, Candidate], most: int = 1
) -> list[Branch]:
    """Share out the candidates among at most `most` branches, without parting a shared prefix."""
    sources: dict[object, list[int]] = {}
    units: list[Siblings | int] = []
    for index, candidate in candidates.items():
        if procedure.scoring.metric.response == "model" or candidate.steps[-1].stops_early:
            units.append(index)
        else:
            source = procedure.columns[candidate.family_name], candidate.needs_names
            sources.setdefault(source, []).append(index)
    for indices in sources.values():
        units += _groups(procedure, {index: candidates[index].steps for index in indices}, True)
    branches = []
    for chunk in np.array_split(np.arange(len(units)), max(1, min(most, len(units)))):
        own = [units[position] for position in chunk]
        roots = tuple(unit for unit in own if isinstance(unit, Siblings))
        whole = tuple(unit for unit in own if isinstance(unit, int))
        members = sorted([*whole, *(index for root in roots for index in root.candidates)])
        if members:
            branches.append(Branch({index: candidates[index] for index in members}, roots, whole))
    return branches


def _groups(
    procedure: CheckedProcedure, chains: Mapping[int, Chain], to_models: bool
) -> list[Siblings]:
    """The first steps of these chains, which are by candidate, with all that follows them."""
    nodes: dict[tuple[str, bool], Node] = {}
    for index, (first, *rest) in chains.items():
        nodes.setdefault((first.key, not rest), Node(first, [])).candidates.append(index)
    groups: dict[object, Siblings] = {}
    for (_, is_last), node in nodes.items():
        step, is_model = node.step, is_last and to_models
        if not is_last:
            later = {index: chains[index][1:] for index in node.candidates}
            node.children = _groups(procedure, later, to_models)
        shortcut, declined = _choose(procedure, step, is_model)
        whole = is_model or procedure.shortcuts == "off" or step.addressed(procedure.param_names)
        composite = None if whole else taken_apart(step)
        shared: object = composite.layout if composite else node
        if shortcut:
            fixed = {k: v for k, v in step.params.items() if k not in shortcut.varies}
            kind = step.name, step.path, type(step.estimator), step.takes_weight
            shared = shortcut, kind, repr(describe(fixed))
        groups.setdefault(shared, Siblings([], shortcut, declined, composite)).nodes.append(node)
    for group in groups.values():
        if group.composite:
            group.lanes = _lanes(procedure, group.nodes)
    return [kept for group in groups.values() for kept in _if_worthwhile(procedure, group)]


def _lanes(procedure: CheckedProcedure, nodes: list[Node]) -> dict[str, Lane]:
    parts: dict[str, dict[int, Chain]] = {}
    for node in nodes:
        composite = taken_apart(node.step)
        assert composite
        for name, chain in composite.chains.items():
            parts.setdefault(name, {}).update(dict.fromkeys(node.candidates, chain))
    return {
        name: Lane(
            _groups(procedure, {index: one for index, one in chains.items() if one}, False),
            [index for index, one in chains.items() if not one],
            len({tuple(step.key for step in one) for one in chains.values()}),
        )
        for name, chains in parts.items()
    }


def _if_worthwhile(procedure: CheckedProcedure, group: Siblings) -> list[Siblings]:
    shortcut = group.shortcut
    if shortcut is None or len(group.nodes) >= shortcut.smallest_group:
        return [group]
    if other := exact_in_place_of(shortcut, procedure, group.nodes[0].step):
        return [Siblings([node], other) for node in group.nodes]
    reason = f"too few candidates differ only in {' or '.join(sorted(shortcut.varies))}"
    return [
        Siblings([node], None, ShortcutUse(shortcut.name, declined=reason)) for node in group.nodes
    ]


def exact_in_place_of(
    shortcut: type[Shortcut], procedure: CheckedProcedure, step: Step
) -> type[Shortcut] | None:
    """The exact shortcut that serves this step alone where an inexact one does not."""
    if shortcut.guarantee == "exact":
        return None
    other, _ = _choose(replace(procedure, shortcuts="exact"), step, not shortcut.transforms)
    return other if other and other.smallest_group == 1 else None


def _choose(
    procedure: CheckedProcedure, step: Step, is_model: bool
) -> tuple[type[Shortcut] | None, ShortcutUse | None]:
    declined = None
    for shortcut in SHORTCUTS:
        if shortcut.transforms != is_model and shortcut.handles(step.estimator):
            reason = _objection(procedure, step, shortcut)
            if reason is None:
                return shortcut, None
            declined = declined or ShortcutUse(shortcut.name, declined=reason)
    return None, declined


def _objection(procedure: CheckedProcedure, step: Step, shortcut: type[Shortcut]) -> str | None:
    if procedure.shortcuts == "off":
        return 'shortcuts="off"'
    if not shortcut.handles(step.estimator, exactly=True):
        return "a subclass may behave differently"
    if step.requests or step.addressed(procedure.param_names):
        return "it takes per-row values"
    if step.fault:
        return "invalid settings"
    if step.gives_frames and shortcut.transforms:
        return "a later step may read its data frame"
    try:
        reason = shortcut.declines(step.estimator)
    except (TypeError, ValueError):  # an estimator without declared constraints, badly set
        return "invalid settings"
    if reason is None and shortcut.guarantee != "exact" and procedure.shortcuts != "all":
        return 'it needs shortcuts="all"'
    return reason
