"""Whether results can be compared split by split."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

import numpy as np

from nestfold.analyses.intervals.held_out import HeldOut
from nestfold.data import GROUPS, TIME, WEIGHT
from nestfold.errors import InPython, NestfoldError, Option
from nestfold.results import Record

_MOST_RESULTS = len(ascii_uppercase)
_SCORED_BY = (GROUPS, TIME, WEIGHT)


def named_results(first: Any, second: Any, more: Sequence[Any]) -> dict[str, Record]:
    by_name = isinstance(first, Mapping) and second is None and not more
    results = list(first.values()) if by_name else [first, second, *more]
    if len(results) < 2 or not all(isinstance(result, Record) for result in results):
        raise NestfoldError(
            "A comparison needs two or more results.",
            "Pass what nestfold.evaluate or nestfold.load returned: one by one, or in one dict.",
        )
    if len(results) > _MOST_RESULTS:
        raise NestfoldError(
            f"{len(results):,} results are past the limit of {_MOST_RESULTS} for a comparison.",
            "To choose among many, make them the candidates of one procedure.",
        )
    named = dict(zip(map(str, first) if by_name else ascii_uppercase, results, strict=False))
    if len(named) < len(results):
        raise NestfoldError("Two results have the same name.", "Give each its own.")
    return named


def check_paired(held: Mapping[str, HeldOut]) -> None:
    (name, first), *others = held.items()
    for other_name, other in others:
        both = f"{name!r} and {other_name!r}"
        _check_data(both, first.result, other.result)
        if first.result.outer.digest != other.result.outer.digest:
            same = Option("outer"), ", ", Option("repeats"), " and ", Option("seed")
            raise NestfoldError(
                f"{both} were evaluated on different outer splits, so their scores do not pair up.",
                ("Evaluate both with the same ", same, "."),
            )
        _check_metric(both, first, other)


def _check_data(both: str, first: Record, other: Record) -> None:
    ours, theirs = first.info.fingerprints, other.info.fingerprints
    # Further per-row values that only one procedure asks for are part of that procedure.
    shared = (part for part in ours | theirs if part in _SCORED_BY or part in ours.keys() & theirs)
    if differing := [part for part in shared if ours.get(part) != theirs.get(part)]:
        remedy = "Evaluate both on the same rows, in the same order."
        if differing == ["X"]:
            remedy = "To compare sets of predictors, pass one X and give each family its columns."
        in_words = ", ".join("the target" if part == "y" else part for part in differing)
        parts = InPython(", ".join(differing), in_words)
        raise NestfoldError(
            (f"{both} were evaluated on different data: they differ in ", parts, "."), remedy
        )


def _check_metric(both: str, first: HeldOut, other: HeldOut) -> None:
    ours, theirs = first.result.info, other.result.info
    one_sided = first.metric is None or first.metric.needs_positive
    # Users' metrics can share a name. On the same splits, one metric gives one baseline.
    baselines = first.result.baseline, other.result.baseline
    alike = (first.metric and other.metric) or np.isclose(*baselines, equal_nan=True)
    options = ours.metric.options, theirs.metric.options
    facts = {
        "metric": tuple(one.metric.standard or one.metric.name for one in (ours, theirs)),
        "the metric's options": (0, 0) if None in options else options,
        "direction": (ours.metric.direction, theirs.metric.direction),
        "aggregate": (ours.aggregate, theirs.aggregate),
        "undefined_folds": (ours.skips_undefined, theirs.skips_undefined),
        "per_group": (ours.per_group, theirs.per_group),
        "positive class": (ours.positive, theirs.positive if one_sided else ours.positive),
        "score of the baseline": (0, 0) if alike else baselines,
    }
    for fact, (own, their) in facts.items():
        if own != their:
            raise NestfoldError(
                f"{both} were not scored alike. They differ in {fact}: {own!r} and {their!r}.",
                ("Name one ", Option("metric"), " to compare, or evaluate both in the same way."),
            )
