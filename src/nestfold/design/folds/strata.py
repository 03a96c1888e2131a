"""Folds that balance a column of the user's choice, as well as the classes or events."""

import numpy as np
import pandas as pd

from nestfold.arrays import Array, Positions
from nestfold.data import STRATIFY, Dataset
from nestfold.data.covariates import holds_labels
from nestfold.design.folds.shuffled import deal_groups
from nestfold.errors import NestfoldError, Option

MOST_BANDS = 10


def strata_of(data: Dataset, rows: Positions, n_folds: int) -> Positions:
    """Labels, or numbers cut at these rows' own quantiles. A missing value is a stratum."""
    column: pd.Series = data.stratifier.iloc[rows]
    if cut := not holds_labels(column) and column.nunique() * n_folds > len(rows):
        bands = int(np.clip(len(rows) // n_folds, 1, MOST_BANDS))
        column = (column.rank(method="min") - 1) * bands // column.count()
    # Labels go by first appearance, so that codes give the same folds as numbers and as text.
    return np.asarray(pd.factorize(column, sort=cut, use_na_sentinel=False)[0])


def assign_balanced(
    n_folds: int,
    classes: Positions,
    strata: Positions,
    units: Positions | None,
    random: np.random.RandomState,
) -> Array:
    """Each row's fold. Classes come first, since a metric may need each in every fold."""
    units = np.arange(len(strata)) if units is None else units
    first = np.unique(units, return_index=True)[1]
    if any((one != one[first][units]).any() for one in (classes, strata)):
        counts = [pd.crosstab(units, one).to_numpy(float) for one in (classes, strata)]
        counts[0] = counts[0] * (counts[0].shape[1] > 1)  # one class would only count rows again
        return np.asarray(deal_groups(n_folds, np.hstack(counts), random)[units])
    order = np.lexsort((random.random(len(first)), strata[first], classes[first]))
    fold_of = np.empty(len(first), np.intp)
    fold_of[order] = random.permutation(n_folds)[np.arange(len(first)) % n_folds]
    return fold_of[units]


def refuse_strata(data: Dataset, level: str) -> None:
    """For folds that nestfold does not shuffle."""
    if STRATIFY not in data.metadata or level not in ("outer", "inner"):
        return
    option = Option(STRATIFY)
    if data.time is not None:
        raise NestfoldError((option, " cannot balance folds that follow time."), "Leave it out.")
    raise NestfoldError(
        (option, f" cannot balance the {level} folds, which a splitter or a list decides."),
        ("Give ", Option(level), " as a count."),
    )
