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


def reads_more(
    function: Callable[..., int], params: Sequence[Mapping[str, Any]], *, training_scores: bool
) -> bool:
    """Whether it needs training scores, times or other metrics. Tried on tied, made-up scores."""
    tied = np.ones(len(params))

    def choice(training: Floats | None = None) -> int | type[Exception]:
        # The folds differ, so that every setting is within a standard error of the best.
        results = _results(params, tied, np.outer(np.linspace(0.99, 1.01, 100), tied))
        if training is not None:
            scores = [key for key in results if key.startswith(("split", "mean_", "std_"))]
            results |= {key.replace("_test_", "_train_"): training.copy() for key in scores}
        with seeded(), warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
            try:
                return int(function(results))
            except Exception as error:
                return type(error)

    if (plain := choice()) in (KeyError, AttributeError):  # any other is the real run's to raise
        return True
    # One that takes them only where it finds them raises nothing, but chooses otherwise.
    rising = np.linspace(0.5, 1.5, len(params))
    return training_scores and any(choice(one) != plain for one in (rising, rising[::-1]))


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
