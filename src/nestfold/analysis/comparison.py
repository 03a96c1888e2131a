"""Paired comparisons of procedures that were evaluated on the same outer splits."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analysis.intervals import check_level
from nestfold.analysis.intervals.cautions import cautions, hidden_shares
from nestfold.analysis.intervals.corrected import corrected_spread, is_flat, obstacle
from nestfold.analysis.intervals.found import percent, span
from nestfold.analysis.intervals.held_out import HeldOut
from nestfold.analysis.pairing import check_paired, named_results
from nestfold.analysis.prose import p_words, prose
from nestfold.arrays import Floats
from nestfold.errors import NestfoldError
from nestfold.record import MetricInfo, Record
from nestfold.wording import number

_TESTED = ("low", "high", "t", "df", "p_value", "p_holm")
_BAYESIAN = ("first_better", "equivalent", "second_better")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """How procedures differ on the same splits. Print it to read it in words.

    Attributes
    ----------
    table : DataFrame
        A row per pair: `first`, `second`, their estimates, `difference` (positive where the first
        is better) with its `low` and `high`, `t`, `df`, the two-sided `p_value`, and `p_holm`,
        which allows for the number of pairs. With a `rope` it also has the probabilities
        `first_better`, `equivalent` and `second_better`. `unavailable` says why a pair has no test.
    difference, low, high, p_value : float
        Those of the only pair, where two results were compared.
    warnings : tuple of str
        Why the tests may be too sure on these data.
    """

    table: pd.DataFrame
    metric: MetricInfo
    level: float
    rope: float | None
    warnings: tuple[str, ...]

    @property
    def difference(self) -> float:
        return self._only("difference")

    @property
    def low(self) -> float:
        return self._only("low")

    @property
    def high(self) -> float:
        return self._only("high")

    @property
    def p_value(self) -> float:
        return self._only("p_value")

    def _only(self, column: str) -> float:
        if len(self.table) > 1:
            raise NestfoldError(
                f"This comparison has {len(self.table)} pairs, and no single {column}.",
                "Read its table.",
            )
        return float(self.table[column].iloc[0])

    def __repr__(self) -> str:
        metric, tested = self.metric, self.table["p_value"].notna().any()
        return prose(
            [
                f"Paired comparison of {metric.label} ({metric.direction} is better) on the same "
                "outer splits. A positive difference favours the first of a pair.",
                *map(self._pair_words, self.table.to_dict("records")),
                " ".join(["Warning: the tests may be too sure.", *self.warnings])
                * bool(self.warnings),
                "The test is the corrected resampled t of Nadeau and Bengio, on the difference in "
                "each split. It describes the procedures' average performance, not two fitted "
                "models. Its allowance for overlapping training sets is a heuristic, which can "
                "fail for nearly identical procedures. A large p does not show that two are alike."
                * bool(tested),
                "Keeping the best of them is selection again, and its estimate is then optimistic. "
                "To allow for that, make them the candidates of one procedure.",
            ]
        )

    def _pair_words(self, pair: dict[str, Any]) -> str:
        first, second = pair["first"], pair["second"]
        words = (
            f"{first} ({number(pair['first_estimate'])}) against {second} "
            f"({number(pair['second_estimate'])}): {number(pair['difference'], signed=True)}"
        )
        if pair["unavailable"]:
            return f"{words}. There is no test. {pair['unavailable']}"
        words += f", {percent(self.level)} interval {span(pair['low'], pair['high'])}, "
        words += p_words(pair["p_value"])
        if len(self.table) > 1:
            words += f" (with Holm's correction, {p_words(pair['p_holm'])})"
        if self.rope is None:
            return f"{words}."
        return (
            f"{words}. Taking differences within {self.rope:g} as none, the probabilities are "
            f"{pair['first_better']:.3f} that {first} is better, {pair['equivalent']:.3f} that "
            f"they are equivalent, and {pair['second_better']:.3f} that {second} is better."
        )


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
            f"rope={rope!r} is no width.", "Give the largest difference that would not matter."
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
    metric = next(iter(results.values())).info.metric
    return Comparison(
        table, metric, level, rope, tuple(dict.fromkeys(warnings * bool(tested.any())))
    )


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


def holm(p_values: Floats) -> Floats:
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
