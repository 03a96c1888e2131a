"""What is kept of the training data to describe them, and to set a new table beside them."""

import warnings
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from nestfold.analyses.checks.columns import Columns
from nestfold.analyses.description.characteristics import (
    CHARACTERISTICS,
    INCOMPLETE,
    MOST_DESCRIBED,
    characteristics,
    incomplete,
    strata_of,
)
from nestfold.analyses.description.predictors import (
    PREDICTORS,
    ROW_DIGESTS,
    digests,
    is_a_table,
    predictors_table,
)
from nestfold.data import Dataset, matrix
from nestfold.design import Candidate, CheckedProcedure
from nestfold.results import Tables


def described(
    data: Dataset, procedure: CheckedProcedure, named: Sequence[str] = (), *, whole: bool
) -> Tables:
    """Of very many predictors, the characteristics are those of the categories and the `named`."""
    tables: Tables = {}
    if procedure.pairwise or not is_a_table(data.X):
        return tables
    sets = list(procedure.columns.values())
    used = range(data.n_features) if None in sets else sorted({c for s in sets for c in s or ()})
    # X can hold anything, and a description must not cost a run.
    with suppress(TypeError, ValueError), warnings.catch_warnings(action="ignore"):
        key, few = (PREDICTORS, whole, *sets), used
        tables[PREDICTORS] = data.once(key, lambda: predictors_table(data, used, whole=whole))
        if len(used) > MOST_DESCRIBED:
            chosen = {c for own in sets if own and len(own) <= MOST_DESCRIBED for c in own}
            chosen |= set(Columns.of(data).text.tolist())
            chosen |= set(np.flatnonzero(np.isin(data.feature_names, named)) if named else ())
            few = sorted(chosen if None in sets else chosen.intersection(used))[:MOST_DESCRIBED]
        strata = strata_of(data)
        gappy = np.array(
            [used[at] for at in np.flatnonzero(tables[PREDICTORS]["n_missing"].to_numpy())], int
        )
        tables[CHARACTERISTICS] = characteristics(data, few, strata)
        tables[INCOMPLETE] = incomplete(data, gappy, strata)
    return tables


def digested(data: Dataset, procedure: CheckedProcedure, winner: Candidate) -> Tables:
    """The rows as the final model sees them, to know them again."""
    with suppress(TypeError, ValueError):
        if is_a_table(data.X) and not procedure.pairwise:
            X = matrix.take_columns(data.X, procedure.columns[winner.family_name])
            return {ROW_DIGESTS: ROW_DIGESTS.of(np.arange(data.n_rows), digests(X))}
    return {}
