"""Paired comparisons of procedures that were evaluated on the same outer splits."""

from collections.abc import Mapping
from functools import partial
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.comparison.description import Comparison
from nestfold.analyses.comparison.pairing import check_paired, named_results
from nestfold.analyses.intervals.cautions import cautions, hidden_shares
from nestfold.analyses.intervals.corrected import corrected_spread, is_flat, obstacle, split_scores
from nestfold.analyses.intervals.description import AROUND_THE_ESTIMATE
from nestfold.analyses.intervals.estimation import check_level, interval
from nestfold.analyses.intervals.held_out import HeldOut
from nestfold.analyses.intervals.other_metrics import held_out, is_calibration
from nestfold.analyses.jackknife.limits import NO_DIFFERENCE, difference_spread, scarcity
from nestfold.analyses.spread import Spread
from nestfold.arrays import Floats
from nestfold.design import signed_gap
from nestfold.design.metrics.base import refuse_signed
from nestfold.errors import Given, NestfoldError, check_choice
from nestfold.results import Record

_Test = tuple[Spread | str, list[str]]  # or why there is none, and its warnings

_TESTED = ("low", "high", "t", "df", "p_value", "p_holm")
_BAYESIAN = ("first_better", "equivalent", "second_better")


def compare(
    a: Record | Mapping[str, Record],
    b: Record | None = None,
    *more: Record,
    method: str | None = None,
    metric: Any = None,
    rope: float | None = None,
    level: float = 0.95,
    fixed_class_counts: bool = False,
) -> Comparison:
    """Compare procedures that were evaluated on the same data, outer splits and metric.

    Parameters
    ----------
    a, b, *more : Result
        They are named A, B and so on. Or give one dict of results by name. Every pair is compared.
    method : {"corrected_t", "jackknife"}, optional
        By default the jackknife if every result chose it beforehand, and else the corrected t.
    metric : str, scorer or Metric, optional
        Any that the stored predictions allow. The results may then have selected by different ones.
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
    chosen = {result.info.interval for result in results.values()}
    if method is None:
        method = chosen.pop() if len(chosen) == 1 else "corrected_t"
    check_choice("method of comparison", method, AROUND_THE_ESTIMATE)
    held = {name: held_out(result, metric) for name, result in results.items()}
    if any(map(is_calibration, held.values())):
        raise NestfoldError(
            f"Neither a higher nor a lower {metric} is better, so it cannot be compared.",
            "Compare the Brier score or the log loss.",
        )
    if chosen_metric := next(iter(held.values())).metric:
        refuse_signed(chosen_metric, "rank procedures")
    check_paired(held)
    test = partial(_jackknifed if method == "jackknife" else _corrected, fixed_class_counts)
    columns = ["first", "second", "first_estimate", "second_estimate", "difference", *_TESTED]
    tests = {pair: test(*(held[name] for name in pair)) for pair in combinations(held, 2)}
    rows = [
        {"first": a, "second": b} | _pair(held[a].result, held[b].result, found, level, rope or 0.0)
        for (a, b), (found, _) in tests.items()
    ]
    table = pd.DataFrame(rows, columns=[*columns, *_BAYESIAN * (rope is not None), "unavailable"])
    tested = table["p_value"].notna()
    table.loc[tested, "p_holm"] = holm(table["p_value"][tested].to_numpy())
    warnings = [text for _, own in tests.values() for text in own if text]
    if method == "corrected_t":
        warnings += _near_chance({name: one.result for name, one in held.items()})
    relevant = tuple(dict.fromkeys(warnings)) if tested.any() else ()
    return Comparison(
        table, next(iter(held.values())).result.info.metric, level, rope, relevant, method
    )


def _corrected(fixed_counts: bool, a: HeldOut, b: HeldOut) -> _Test:
    first, second = a.result, b.result
    checks = [cautions] if fixed_counts else [cautions, hidden_shares]
    warnings = [text for one in (a, b) for check in checks for text in check(one)]
    if reason := obstacle(first) or obstacle(second):
        return reason, warnings
    scores, others, direction = (
        split_scores(first),
        split_scores(second),
        first.info.metric.direction,
    )
    if np.allclose(scores, others, rtol=1e-12, atol=0):
        return "Their scores are identical in every split.", warnings
    effects = None
    if a.stratified and not fixed_counts:
        own, other = a.class_effects, b.class_effects
        effects = None if own is None or other is None else own - other
    lead = signed_gap(first.estimate, second.estimate, direction)
    spread = corrected_spread(a, signed_gap(scores, others, direction), lead, effects)
    flat = is_flat(spread, np.abs([scores, others]).max())
    return "The difference is the same in every split." if flat else spread, warnings


def _jackknifed(fixed_counts: bool, a: HeldOut, b: HeldOut) -> _Test:
    found = a.jackknife(fixed_counts).less(
        b.jackknife(fixed_counts), a.result.info.metric.direction
    )
    if found.unavailable:
        return found.unavailable, []
    spread = difference_spread(found)
    return (spread, [scarcity(found)]) if spread.error else (NO_DIFFERENCE, [])


def _pair(
    first: Record, second: Record, spread: Spread | str, level: float, rope: float
) -> dict[str, Any]:
    metric = first.info.metric
    difference = signed_gap(first.estimate, second.estimate, metric.direction)
    row = {"first_estimate": first.estimate, "second_estimate": second.estimate}
    row["difference"] = difference
    if isinstance(spread, str):
        return row | {"unavailable": spread}
    widest = metric.high - metric.low
    low, high = np.clip(spread.limits(level), -widest, widest)
    return row | {
        "low": low,
        "high": high,
        "t": difference / spread.error,
        "df": spread.df,
        "p_value": spread.p_value,
        "first_better": spread.above(rope),
        "equivalent": spread.below(rope) - spread.below(-rope),
        "second_better": spread.below(-rope),
        "unavailable": "",
    }


def _near_chance(results: Mapping[str, Record]) -> list[str]:
    """Without signal, splits agree more than the correction allows for, and repeats expose that."""
    for name, result in results.items():
        if result.outer.n_repeats > 1:
            found, higher = (
                interval(result, "corrected_t"),
                result.info.metric.direction == "higher",
            )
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
