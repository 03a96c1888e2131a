"""How much the procedure's choices vary from one training set to the next."""

import numpy as np
import pandas as pd

from nestfold.analyses.reading import check_result
from nestfold.analyses.stability.description import Stability
from nestfold.analyses.stability.winners import (
    families_table,
    margins_table,
    settings_table,
    winners_table,
)
from nestfold.arrays import Array
from nestfold.results.record import Record

_COUNTS = ["selected", "positive", "negative"]


def stability(result: Record) -> Stability:
    """Describe how often each family, setting and feature was chosen.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Lasso
    >>> from nestfold import Procedure, evaluate, grid
    >>> procedure = Procedure(grid(Lasso(), {"alpha": [0.5, 1]}), metric="r2")
    >>> result = evaluate(procedure, *load_diabetes(return_X_y=True, as_frame=True))
    >>> int(stability(result).features.set_index("feature").loc["bmi", "positive"])
    5
    """
    check_result(result, "stability needs a result, not")
    margins, refits = margins_table(result), result.table("refits")
    refits.insert(2, "family", margins["family"])
    traced = refits.loc[refits["untraced"] == "", "family"]
    counts, width = result.table("features"), result.info.n_features
    overall = counts.groupby("feature", sort=False)[_COUNTS].sum().reset_index()
    families = families_table(result, margins)
    families["nogueira"] = [
        nogueira(counts["selected"][counts["family"] == name].to_numpy(), n_sets, width)
        for name, n_sets in traced.value_counts().reindex(families["family"], fill_value=0).items()
    ]
    return Stability(
        families,
        winners_table(margins),
        settings_table(result),
        margins,
        _with_shares(overall, len(traced)),
        _with_shares(counts, counts["family"].map(traced.value_counts()).astype(float)),
        refits,
        nogueira(overall["selected"].to_numpy(), len(traced), width),
        result.table("importance") if "importance" in result.table_names else None,
        result.info,
    )


def nogueira(counts: Array, n_sets: int, n_features: int) -> float:
    """Nogueira's index, from how many of the sets hold each feature. Zeros may be left out."""
    if n_sets < 2 or counts.sum() in (0, n_sets * n_features):
        return np.nan
    shares = counts / n_sets
    mean = shares.sum() / n_features
    variance = n_sets / (n_sets - 1) * (shares * (1 - shares)).sum() / n_features
    return float(1 - variance / (mean * (1 - mean)))


def _with_shares(counts: pd.DataFrame, refits: int | pd.Series) -> pd.DataFrame:
    counts.insert(counts.columns.get_loc("selected") + 1, "share", counts["selected"] / refits)
    return counts.sort_values("share", ascending=False, kind="stable", ignore_index=True)
