"""Roughly how long a schedule takes on one core, reckoned without fitting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from nestfold.design import Candidate, CheckedProcedure
from nestfold.design.identity import describe
from nestfold.engine.schedule import Siblings, make_branches
from nestfold.engine.step_costs import seconds_of, width_behind
from nestfold.shortcuts import SHORTCUTS
from nestfold.store.task_result import ShortcutUse

_SAMPLE = 50  # candidates that stand for all that may win
_PER_SPLIT, _PER_CANDIDATE = 1e-3, 2e-5  # seconds spent on taking rows and on scores


@dataclass(frozen=True)
class Costs:
    procedure: CheckedProcedure
    n_columns: int
    # The share of the fits that reach a shortcut which it declines for their data.
    declined: Mapping[ShortcutUse, float] = field(default_factory=dict)
    waived: ShortcutUse | None = None  # reckoned as if it were no obstacle

    def of_splits(self, count: float, n_rows: int, leave_one_out: bool) -> float:
        """Scoring every candidate on so many training sets of this size."""
        procedure = self.procedure
        branches = make_branches(procedure, dict(enumerate(procedure.candidates)))
        tried = procedure.n_candidates - len(procedure.candidates)
        trials = (one for one in procedure.examples if one.family_name in procedure.adaptive)
        each = _PER_SPLIT + _PER_CANDIDATE * procedure.n_candidates
        each += tried and tried * fmean(self._alone(one, n_rows) for one in trials)
        once = 0.0
        for branch in branches:
            each += sum(self._alone(branch.candidates[index], n_rows) for index in branch.whole)
            for root in self._as_waived(branch.roots):
                width = self._width(branch.candidates[root.candidates[0]])
                if leave_one_out and root.shortcut and root.shortcut.can_leave_one_out:
                    once += self._through(root, n_rows, width)
                else:
                    each += self._through(root, n_rows, width)
        return once + count * each

    def of_refit(self, n_rows: int) -> float:
        examples = self.procedure.examples
        sample = examples[:: -(-len(examples) // _SAMPLE)]
        return _PER_SPLIT + fmean(self._alone(one, n_rows) for one in sample)

    def _width(self, candidate: Candidate) -> int:
        return len(self.procedure.columns[candidate.family_name] or range(self.n_columns))

    def _alone(self, candidate: Candidate, n_rows: int) -> float:
        seconds, width = 0.0, self._width(candidate)
        for step in candidate.steps:
            seconds, width = seconds + seconds_of(step, n_rows, width), width_behind(step, width)
        return seconds

    def _as_waived(self, groups: Sequence[Siblings]) -> Sequence[Siblings]:
        return _regrouped(groups, self.waived) if self.waived else groups

    def _through(self, group: Siblings, n_rows: int, width: int) -> float:
        return self._own(group, n_rows, width) + sum(
            self._through(child, n_rows, width_behind(node.step, width))
            for node in group.nodes
            for child in self._as_waived(node.children)
        )

    def _own(self, group: Siblings, n_rows: int, width: int) -> float:
        plain = [seconds_of(node.step, n_rows, width) for node in group.nodes]
        if group.lanes:
            roots = (root for lane in group.lanes.values() for root in self._as_waived(lane.roots))
            return _PER_SPLIT * len(plain) + sum(self._through(one, n_rows, width) for one in roots)
        if group.shortcut is None:
            return sum(plain)
        served = group.shortcut.seconds([node.step.estimator for node in group.nodes], plain)
        share = sum(
            share
            for use, share in self.declined.items()
            if use.shortcut == group.shortcut.name and use != self.waived
        )
        return share * sum(plain) + (1 - share) * served


def _regrouped(groups: Sequence[Siblings], waived: ShortcutUse) -> list[Siblings]:
    """As they would be if the settings that kept some from a shortcut did not."""
    shortcut = next(one for one in SHORTCUTS if one.name == waived.shortcut)
    alike: dict[str, Siblings] = {}
    for node in (node for group in groups if group.declined == waived for node in group.nodes):
        fixed = {k: v for k, v in node.step.params.items() if k not in shortcut.varies}
        alike.setdefault(repr(describe(fixed)), Siblings([], shortcut)).nodes.append(node)
    for group in alike.values():
        group.shortcut = shortcut if len(group.nodes) >= shortcut.smallest_group else None
    return [*(group for group in groups if group.declined != waived), *alike.values()]
