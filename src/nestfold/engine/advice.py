"""Adds advice to the failures of candidates that did not stop the run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from nestfold.design import NestedSplit
from nestfold.engine.diagnosis import commonest_failure
from nestfold.engine.loop import Choice
from nestfold.engine.work import Runner, interleave


def with_advice(
    runner: Runner, splits: Sequence[NestedSplit], choices: Sequence[Choice]
) -> list[Choice]:
    """Each family is looked into once, in the first split where any of it failed."""
    works = {}
    for split, choice in zip(splits, choices, strict=True):
        failed = [(choice.standings.candidates[i], cause) for i, cause in choice.log.failures]
        for family in dict.fromkeys(candidate.family_name for candidate, _ in failed):
            if family not in works:
                own = [(one, cause) for one, cause in failed if one.family_name == family]
                works[family] = commonest_failure(runner.job, split, own)
    found = zip(works, interleave(runner, list(works.values())), strict=True)
    longer = {(family, cause): f"{cause} {advice}" for family, (cause, advice) in found if advice}
    return [_reworded(choice, longer) for choice in choices]


def _reworded(choice: Choice, longer: Mapping[tuple[str, str], str]) -> Choice:
    candidates, log = choice.standings.candidates, choice.log
    told = [(i, longer.get((candidates[i].family_name, cause), cause)) for i, cause in log.failures]
    return replace(choice, log=replace(log, failures=told))
