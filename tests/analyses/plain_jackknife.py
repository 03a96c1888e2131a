"""The jackknife by its definition: score the table of predictions again without each unit."""

import numpy as np
from scipy import stats


def held_out(result):
    """The predictions, each with its `unit` and `weight`."""
    rows = result.table("rows")
    rows = rows.assign(unit=rows.get("group", rows["row"]), weight=rows.get("weight", 1.0))
    return result.predictions.merge(rows[["row", "unit", "weight"]])


def combined(table, score, aggregate):
    if aggregate == "pooled":
        return score(table)
    folds = [own for _, own in table.groupby("fold")]
    weights = [own["weight"].sum() if aggregate == "weighted" else 1 for own in folds]
    return np.average([score(own) for own in folds], weights=weights)


def deleted(table, score, aggregate):
    """The figure, and for each repeat its value without each unit."""
    repeats = [own for _, own in table.groupby("repeat")]
    values = [
        [combined(own[own["unit"] != unit], score, aggregate) for unit in np.unique(own["unit"])]
        for own in repeats
    ]
    return np.mean([combined(own, score, aggregate) for own in repeats]), np.array(values)


def variance(values):
    return np.mean((values.shape[1] - 1) * values.var(axis=1))


def widened(values):
    """The variance, with the allowance for overlapping training sets."""
    return 1.75 * (1 + 2 / values.shape[1]) * variance(values)


def wilson(share, size, df):
    t = stats.t.ppf(0.975, df)
    return np.sort(np.roots([size + t * t, -2 * size * share - t * t, size * share**2]))


def student(values):
    """The quantile, on the degrees of freedom that the kurtosis of the deletions leaves."""
    kurtosis = stats.kurtosis((values - values.mean(axis=1, keepdims=True)).ravel(), fisher=False)
    return stats.t.ppf(0.975, max(10, 2 * (values.shape[1] - 1) / max(2, kurtosis - 1)))
