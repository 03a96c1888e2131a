"""The gap from scores that another tool produced."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.gap.description import Gap
from nestfold.arrays import Array
from nestfold.design import Direction, resolve_metric, signed_gap
from nestfold.design.metrics.resolve import check_direction
from nestfold.errors import InPython, NestfoldError, Option
from nestfold.results import MetricInfo


def gap_from_scores(
    inner: Any,
    outer: Any,
    *,
    metric: Any = None,
    direction: Direction | None = None,
    repeat: Any = None,
    fold: Any = None,
) -> Gap:
    """The gap from another tool's scores: a winning inner and an outer score for each split.

    Give a known `metric`, or a `direction`, "higher" or "lower", for which is better. Scores
    stand in their own units, so a loss is positive. `repeat` and `fold` name the splits.

    Examples
    --------
    >>> round(gap_from_scores([0.86], [0.81], metric="accuracy").mean, 3)
    0.05
    """
    described = _outside_metric(metric, direction)
    indexed = isinstance(inner, pd.Series) and isinstance(outer, pd.Series)
    if indexed and len(inner) == len(outer) and not inner.index.equals(outer.index):
        raise NestfoldError(
            "The inner and outer scores have different index labels, so they may not be matched.",
            "Put them in the same order, and pass them as arrays.",
        )
    columns = {
        "inner_score": _scores(inner, "inner", described),
        "outer_score": _scores(outer, "outer", described),
    }
    naming = {"repeat": repeat, "fold": fold}
    columns |= {name: np.atleast_1d(given) for name, given in naming.items() if given is not None}
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise NestfoldError(
            f"The scores are not matched pairs: their lengths are {lengths}.",
            "Give one of each for every outer split.",
        )
    table = pd.DataFrame({"repeat": 0, **columns})
    if fold is None:
        table["fold"] = table.groupby("repeat").cumcount()
    if (faulty := table.duplicated(["repeat", "fold"]) | table.isna().any(axis=1)).any():
        raise NestfoldError(
            f"The split at position {faulty.argmax()} is given twice, or lacks its numbers.",
            "Give each outer split once, with its repeat if there are several.",
        )
    table["gap"] = signed_gap(table["inner_score"], table["outer_score"], described.direction)
    context = (
        "These scores came from elsewhere, so their matching could not be verified: each pair "
        "must share its split, target, metric and aggregation.",
        "Inner models train on fewer rows. That, the number of candidates, small or uneven folds "
        "and their class mix all move the gap, and none is known here.",
    )
    return Gap(table[["repeat", "fold", "inner_score", "outer_score", "gap"]], described, context)


def _outside_metric(metric: Any, direction: Direction | None) -> MetricInfo:
    if direction is not None:
        check_direction(direction)
    try:
        known = None if metric is None else MetricInfo.of(resolve_metric(metric))
    except NestfoldError:
        if direction is None or not isinstance(metric, str):
            raise
        known = None
    if known and direction not in (None, known.direction):
        as_they_are = ", and give the scores in their own units, not negated."
        raise NestfoldError(
            f"For {known.label}, {known.direction} is better, but direction is {direction!r}.",
            ("Leave out ", Option("direction"), as_they_are),
        )
    if known:
        return replace(known, high=2.0) if known.standard == "brier_score" else known
    if direction is None:
        higher, lower = Option("direction", "higher"), Option("direction", "lower")
        cause = "The gap's sign depends on whether higher or lower scores are better."
        flags = "Give ", Option("metric"), ", ", higher, " or ", lower, "."
        raise NestfoldError(
            cause, InPython('Name the metric, or give direction="higher" or "lower".', flags)
        )
    return MetricInfo(metric or "score", metric or "score", direction, "", -np.inf, np.inf, False)


def _scores(given: Any, name: str, metric: MetricInfo) -> Array:
    try:
        scores = np.atleast_1d(np.asarray(given, dtype=np.float64))
    except (TypeError, ValueError):
        scores = np.empty(0)
    if scores.ndim != 1 or not scores.size or not np.isfinite(scores).all():
        raise NestfoldError(
            f"The {name} scores are not one finite number for each split.",
            "Give matched pairs only: the winner's inner score, and its outer score.",
        )
    if scores.min() < metric.low or scores.max() > metric.high:
        raise NestfoldError(
            f"Some {name} scores lie outside {metric.low:g} to {metric.high:g}, "
            f"the range of {metric.label}.",
            "Give scores in their own units: not in percent, and not negated as by neg_ scorers.",
        )
    return scores
