"""A search's callable `refit`, as the rule that chooses."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nestfold.arrays import Floats
from nestfold.design.seeding import seeded
from nestfold.design.standings import Standings
from nestfold.errors import NestfoldError


@dataclass(frozen=True)
class RefitRule:
    """Gives the function the entries of `cv_results_` that concern settings and scores."""

    function: Callable[[dict[str, Any]], int]

    def __call__(self, standings: Standings) -> int:
        sign, count = 1 if standings.direction == "higher" else -1, len(standings.scores)
        params = [candidate.params for candidate in standings.candidates]
        results = _results(params, sign * standings.scores, sign * standings.fold_scores)
        try:
            with seeded():
                choice = int(self.function(results))
        except KeyError as error:
            raise NestfoldError(
                f"The search's refit function reads {error}, which nestfold does not keep.",
                "Choose by the settings and the test scores, or evaluate the search as a black "
                "box, as make_pipeline(search).",
            ) from error
        if not -count <= choice < count:
            raise NestfoldError(
                f"The search's refit function returned {choice}, but has {count} settings.",
                "Return the position of one in cv_results_.",
            )
        if not np.isfinite(standings.scores[choice]):
            raise NestfoldError(
                f"The search's refit function chose {params[choice]}, which failed in a fold.",
                "Have it skip NaN scores.",
            )
        return choice % count


def reads_more(function: Callable[..., int], params: Sequence[Mapping[str, Any]]) -> bool:
    """Whether it needs training scores, times or other metrics. Tried on tied, made-up scores."""
    results = _results(params, np.ones(len(params)), np.ones((100, len(params))))
    with seeded(), warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
        try:
            function(results)
        except Exception as error:  # any other is the real run's to raise
            return isinstance(error, KeyError | AttributeError)
    return False


def _results(params: Sequence[Mapping[str, Any]], means: Floats, folds: Floats) -> dict[str, Any]:
    ranks = pd.Series(-means).rank(method="min", na_option="bottom")
    names = dict.fromkeys(name for one in params for name in one)
    return {
        **{f"param_{name}": _column(params, name) for name in names},
        "params": [dict(one) for one in params],
        **{f"split{index}_test_score": row for index, row in enumerate(folds)},
        "mean_test_score": means,
        "std_test_score": folds.std(axis=0),
        "rank_test_score": ranks.to_numpy(int, copy=True),
    }


def _column(params: Sequence[Mapping[str, Any]], name: str) -> Any:
    """Masked where a setting lacks the parameter, as in scikit-learn."""
    values = {place: one[name] for place, one in enumerate(params) if name in one}
    numbers = all(isinstance(value, int | float | np.number) for value in values.values())
    kind = np.array([*values.values()]).dtype if numbers else object
    column = np.ma.array(np.empty(len(params), kind), mask=True)
    for place, value in values.items():
        column[place] = value
    return column
