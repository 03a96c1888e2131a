"""Paired comparisons of procedures that were evaluated on the same outer splits."""

from collections.abc import Mapping
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.comparison.description import Comparison
from nestfold.analyses.comparison.pairing import check_paired, named_results
from nestfold.analyses.intervals.cautions import cautions, hidden_shares
from nestfold.analyses.intervals.corrected import corrected_spread, is_flat, obstacle
from nestfold.analyses.intervals.estimation import check_level, interval
from nestfold.analyses.intervals.held_out import HeldOut
from nestfold.arrays import Floats
from nestfold.errors import Given, NestfoldError
from nestfold.results import Record

_TESTED = ("low", "high", "t", "df", "p_value", "p_holm")
_BAYESIAN = ("first_better", "equivalent", "second_better")


def compare(
    a: Record | Mapping[str, Record],
    b: Record | None = None,
    *more: Record,
    rope: float | None = None,
    level: float = 0.95,
    fixed_class_counts: bool = False,
) -> Comparison:
    """Compare procedures that were evaluated on the same data, outer splits and metric.

    Parameters
    ----------
    a, b, *more : Result
        They are named A, B and so on. Or give one dict of results by name. Every pair is compared.
    rope : float, optional
        The region of practical equivalence: the largest difference that would not matter, in the
        metric's units. It adds the probabilities of the Bayesian correlated t test.
    level : float
        Of each difference's interval, which is not adjusted for the number of pairs.
    fixed_class_counts : bool
        As for `interval`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from nestfold import evaluate
    >>> X, y = load_diabetes(return_X_y=True)
    >>> light, heavy = (evaluate(Ridge(alpha), X, y, metric="mse") for alpha in (0.1, 100))
    >>> found = compare(light, heavy)
    >>> found.difference > 0, found.p_value < 0.05
    (True, True)
    """
    results, level = named_results(a, b, more), check_level(level)
    if rope is not None and not (isinstance(rope, Real) and 0 <= float(rope) < np.inf):
        raise NestfoldError(
            (Given("rope", rope), " is no width."),
            "Give the largest difference that would not matter.",
        )
    held = {name: HeldOut(result) for name, result in results.items()}
    check_paired(held)
    columns = ["first", "second", "first_estimate", "second_estimate", "difference", *_TESTED]
    rows = [
        {"first": first, "second": second}
        | _pair(held[first], held[second], level, rope or 0.0, fixed_class_counts)
        for first, second in combinations(held, 2)
    ]
    table = pd.DataFrame(rows, columns=[*columns, *_BAYESIAN * (rope is not None), "unavailable"])
    tested = table["p_value"].notna()
    table.loc[tested, "p_holm"] = holm(table["p_value"][tested].to_numpy())
    checks = [cautions] if fixed_class_counts else [cautions, hidden_shares]
    warnings = [text for one in held.values() for check in checks for text in check(one)]
    warnings += _near_chance(results)
    metric = next(iter(results.values())).info.metric
    relevant = tuple(dict.fromkeys(warnings)) if tested.any() else ()
    return Comparison(table, metric, level, rope, relevant)


def _pair(a: HeldOut, b: HeldOut, level: float, rope: float, fixed_counts: bool) -> dict[str, Any]:
    first, second, metric = a.result, b.result, a.result.info.metric
    sign = 1 if metric.direction == "higher" else -1
    difference = sign * (first.estimate - second.estimate)
    row = {"first_estimate": first.estimate, "second_estimate": second.estimate}
    row["difference"] = difference
    if reason := obstacle(first) or obstacle(second):
        return row | {"unavailable": reason}
    scores, others = (result.folds["outer_score"].to_numpy() for result in (first, second))
    if np.allclose(scores, others, rtol=1e-12, atol=0):
        return row | {"unavailable": "Their scores are identical in every split."}
    effects = None
    if a.stratified and not fixed_counts:
        own, other = a.class_effects, b.class_effects
        effects = None if own is None or other is None else own - other
    spread = corrected_spread(a, sign * (scores - others), difference, effects)
    if is_flat(spread, np.abs([scores, others]).max()):
        return row | {"unavailable": "The difference is the same in every split."}
    widest = metric.high - metric.low
    low, high = np.clip(spread.limits(level), -widest, widest)
    return row | {
        "low": low,
        "high": high,
        "t": difference / spread.error,
        "df": spread.df,
        "p_value": 2 * min(spread.below(0), spread.above(0)),
        "first_better": spread.above(rope),
        "equivalent": spread.below(rope) - spread.below(-rope),
        "second_better": spread.below(-rope),
        "unavailable": "",
    }


def _near_chance(results: Mapping[str, Record]) -> list[str]:
    """Without signal, splits agree more than the correction allows for, and repeats expose that."""
    for name, result in results.items():
        if result.outer.n_repeats > 1:
            found, higher = interval(result), result.info.metric.direction == "higher"
            if found.low <= result.baseline if higher else found.high >= result.baseline:
                return [
                    f"{name} does not clearly beat the baseline. Between procedures without "
                    "signal, repeated splits find a difference too often. One repeat is safer."
                ]
    return []


def holm(p_values: Floats) -> Floats:
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
