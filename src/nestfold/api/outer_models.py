"""The outer splits' own models, and intervals for predictions from them."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd

from nestfold.analyses.intervals.estimation import check_level
from nestfold.analyses.outer_models.analysis import MODELS
from nestfold.analyses.outer_models.cv_plus import KEEP_THEM, check_cv_plus, cv_plus
from nestfold.analyses.reading import check_result
from nestfold.api.final_model import unpickled
from nestfold.api.loaded_model import LoadedModel
from nestfold.api.result import Result
from nestfold.arrays import Matrix
from nestfold.engine.model import Params
from nestfold.errors import NestfoldError
from nestfold.results import Record
from nestfold.store.model_file import PICKLE


def outer_models(result: Record) -> list[LoadedModel]:
    """Each outer split's refitted winner, in the order of `result.outer.splits`.

    The result needs `extras=["models"]`. Each model is like that of `load_model`, and takes all the
    columns of X. This unpickles them, which can run any code: use only results that you trust.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from nestfold import evaluate
    >>> X, y = load_diabetes(return_X_y=True)
    >>> result = evaluate(Ridge(), X, y, metric="r2", extras=["models"])
    >>> first, split = outer_models(result)[0], result.outer.splits[0]
    >>> bool(abs(first.score(X[split.test], y[split.test]) - result.folds["outer_score"][0]) < 1e-9)
    True
    """
    check_result(result, "outer_models needs a result, not")
    return list(_models(result))


def _models(result: Record) -> Iterator[LoadedModel]:
    if MODELS.name not in result.table_names:
        raise NestfoldError("This result did not keep its outer models.", KEEP_THEM)
    table = result._training if isinstance(result, Result) else None
    by_split = result.inner_scores.groupby(["repeat", "fold"])
    for split, row in zip(result.outer.splits, result.table(MODELS.name).itertuples(), strict=True):
        name = f"The model of outer {result.outer.name(split)}"
        if row.failure:
            raise NestfoldError(f"{name} was not kept. {row.failure}", "Mend that candidate.")
        scores = by_split.get_group((split.repeat, split.fold)).iloc[:, 2:].reset_index(drop=True)
        model = unpickled(getattr(row, PICKLE), name, "Use the versions in result.info.versions.")
        facts = vars(model) | {"selected": row.selected}
        yield LoadedModel(**facts, _inner_scores=scores, _table=table)


def prediction_intervals(
    result: Record, X: Matrix, *, level: float = 0.95, params: Params = None, confounds: Any = None
) -> pd.DataFrame:
    """CV+ intervals for the numeric outcomes of new rows, from the first repeat's outer models.

    They hold about `level` of new rows that are like the training rows, taken together, and by
    proof about `2 * level - 1`. They are no promise for one row or one kind of row, and no
    confidence intervals for the mean. Runs with groups, time or weights are refused.

    Parameters
    ----------
    result : Result
        With `extras=["models"]`, which this unpickles.
    X : array or frame
        The new rows, with the columns of training.
    level : float
    params, confounds : optional
        The per-row values that steps request.

    Returns
    -------
    DataFrame
        `low` and `high` for each row, under the index of X if it has one.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from nestfold import evaluate
    >>> X, y = load_diabetes(return_X_y=True)
    >>> result = evaluate(Ridge(0.1), X[:300], y[:300], metric="mse", extras=["models"])
    >>> limits = prediction_intervals(result, X[300:], level=0.9)
    >>> bool(((limits["low"] <= y[300:]) & (y[300:] <= limits["high"])).mean() > 0.85)
    True
    """
    check_result(result, "prediction_intervals needs a result, not")
    check_cv_plus(result, level := check_level(level))
    first = islice(_models(result), sum(split.repeat == 0 for split in result.outer.splits))
    predicted = [model.predict(X, params=params, confounds=confounds) for model in first]
    limits = cv_plus(result, predicted, level)
    return limits.set_axis(X.index) if isinstance(X, pd.DataFrame) else limits
