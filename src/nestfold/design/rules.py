"""Rules that choose one candidate from the inner scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nestfold.design.candidates import Candidate
from nestfold.design.identity import describe
from nestfold.design.refit_rule import RefitRule
from nestfold.design.seeding import seeded
from nestfold.design.standings import Standings
from nestfold.errors import InPython, NestfoldError, Option, check_choice, listing, suggest

Rule = Callable[[Standings], int]


def choose(standings: Standings, rule: Rule) -> int:
    """The winner's place. It is given inner scores and nothing else."""
    return rule(standings) if len(standings.fold_scores) else 0  # a black box has no inner folds


def best(standings: Standings) -> int:
    """The best score. Ties go to the candidate declared first."""
    return standings.first_best(np.isfinite(standings.scores))


def one_se(standings: Standings) -> int:
    """The simplest candidate within one standard error of the best."""
    leader = best(standings)
    counted = standings.fold_weights > 0
    scores, weights = standings.fold_scores[counted, leader], standings.fold_weights[counted]
    variance = np.average((scores - np.average(scores, weights=weights)) ** 2, weights=weights)
    limit = standings.losses[leader] + np.sqrt(variance / (len(scores) - 1))
    close = (standings.losses <= limit) | standings.tied_with(leader)
    families = list(dict.fromkeys(candidate.family_name for candidate in standings.candidates))
    ranks = [
        (families.index(candidate.family_name), *simplicity(candidate))
        for candidate in standings.candidates
    ]
    simplest = min(rank for rank, qualifies in zip(ranks, close, strict=True) if qualifies)
    return standings.first_best(close & np.array([rank == simplest for rank in ranks]))


def simplicity(candidate: Candidate) -> list[float]:
    """A sort key within a family. A parameter that a setting leaves out counts as simplest."""
    settings = candidate.settings
    return [
        _rank(name, settings[name], order) if name in settings else -np.inf
        for name, order in (candidate.family.simpler or {}).items()
    ]


def _rank(name: str, value: Any, order: Any) -> float:
    try:
        if isinstance(order, str):
            size = np.inf if value is None else float(value)  # None means no limit
            return {"low": size, "high": -size}[order]
        return [repr(describe(item)) for item in order].index(repr(describe(value)))
    except (KeyError, TypeError, ValueError):
        raise NestfoldError(
            f"simpler={{{name!r}: {order!r}}} does not place the value {value!r}.",
            'Give "low" or "high" for numbers, or list all the values from the simplest on.',
        ) from None


@dataclass(frozen=True)
class UserRule:
    """Shows the user's function a table of the eligible candidates, and takes its choice."""

    function: Callable[[pd.DataFrame], Any]

    def __call__(self, standings: Standings) -> int:
        candidates = standings.candidates
        labels = [candidate.label for candidate in candidates]
        columns = {
            "candidate": labels,
            "family": [candidate.family_name for candidate in candidates],
            "params": [candidate.settings for candidate in candidates],
            "score": standings.scores,
            "fold_scores": list(standings.fold_scores.T.copy()),
        }
        table = pd.DataFrame(columns, index=labels)[np.isfinite(standings.scores)]
        with seeded():
            choice = self.function(table.copy())
        if not isinstance(choice, str) or choice not in table.index:
            raise NestfoldError(
                f"The rule returned {choice!r}, which is not the label of an eligible candidate.",
                'Return one label from the table\'s index, as table["score"].idxmax() does.',
            )
        return labels.index(choice)


RULES: dict[str, Rule] = {"best": best, "one_se": one_se}


def resolve_rule(given: Any, candidates: Sequence[Candidate]) -> Rule:
    _check_orders(candidates, needed=given == "one_se")
    if callable(given):
        return given if isinstance(given, RefitRule) else UserRule(given)
    check_choice("rule", given, RULES)
    return RULES[given]


def _check_orders(candidates: Sequence[Candidate], *, needed: bool) -> None:
    members: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        simplicity(candidate)
        members.setdefault(candidate.family_name, []).append(candidate)
    for name, own in members.items():
        family = own[0].family
        tuned = sorted({parameter for candidate in own for parameter in candidate.settings})
        if needed and not family.simpler and (len(own) > 1 or family.search == "optuna"):
            needs = f" needs to know which settings of {name!r} are simpler."
            python = 'Give its grid simpler={parameter: "low" or "high"}'
            give = InPython(python, 'Give it simpler = { PARAMETER = "low" }, or "high",')
            cause = Option("rule", "one_se"), needs
            raise NestfoldError(cause, (give, f" for {listing(tuned)}."))
        for parameter in family.simpler or {}:
            if parameter not in tuned and family.search != "optuna":
                raise NestfoldError(
                    f"simpler names {parameter!r}, which the family {name!r} does not tune.",
                    suggest(parameter, tuned),
                )
