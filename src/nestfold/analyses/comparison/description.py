"""A comparison, as users hold and read it."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from nestfold.drawing.phrases import p_words, percent, span
from nestfold.drawing.prose import prose
from nestfold.errors import NestfoldError
from nestfold.results import MetricInfo
from nestfold.wording import number

_TESTS = {
    "corrected_t": "the corrected resampled t of Nadeau and Bengio, on each split's difference",
    "jackknife": "a jackknife of the difference, leaving out each row or group in turn",
}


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
    method : str
    """

    table: pd.DataFrame
    metric: MetricInfo
    level: float
    rope: float | None
    warnings: tuple[str, ...]
    method: str = "corrected_t"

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
                f"The test is {_TESTS[self.method]}. It describes the procedures' average "
                "performance, not two fitted models. Its allowance for overlapping training sets "
                "is a heuristic, which can fail for nearly identical procedures. A large p does "
                "not show that two are alike." * bool(tested),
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
