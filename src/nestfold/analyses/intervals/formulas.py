"""The arithmetic of the intervals. Nothing here knows about results."""

import numpy as np
import pandas as pd

from nestfold.analyses.spread import Spread
from nestfold.arrays import Floats


def corrected_t(scores: Floats, tested_per_trained: float, between_classes: float = 0.0) -> Spread:
    """Nadeau and Bengio's interval, plus any variance that stratified folds hide."""
    variance = (1 / len(scores) + tested_per_trained) * scores.var(ddof=1) + between_classes
    return Spread(float(scores.mean()), float(np.sqrt(variance)), len(scores) - 1)


def conservative_z(scores: Floats, halves: Floats) -> Spread:
    """`halves` holds the scores by halving, half and split."""
    first, second = halves.mean(axis=2).T
    return Spread(float(scores.mean()), float(np.sqrt(np.mean((first - second) ** 2) / 2)))


def bates(table: pd.DataFrame) -> tuple[Spread, float]:
    """The interval of Bates, Hastie and Tibshirani, and its centre before the correction for size.

    A row gives `n_test`, `mean` and `variance` of the losses on the fold `tested`, from training
    without it and without `fold`.
    """
    folds, table = table["fold"].nunique(), table.assign(total=table["n_test"] * table["mean"])
    outside = table["fold"] == table["tested"]
    outer, inner = table[outside].set_index(["repeat", "fold"]), table[~outside]
    sums = inner.groupby(["repeat", "fold"])[["total", "n_test"]].sum()
    misses = (sums["total"] / sums["n_test"] - outer["mean"]) ** 2
    mse = (folds - 1) / folds * (misses - outer["variance"] / outer["n_test"]).mean()

    inner_mean, outer_mean = (part["total"].sum() / part["n_test"].sum() for part in (inner, outer))
    sizes = inner["n_test"]
    squares = (sizes - 1) * inner["variance"] + sizes * (inner["mean"] - inner_mean) ** 2
    n_rows = outer["n_test"].sum() / table["repeat"].nunique()
    least = np.sqrt(squares.sum() / (sizes.sum() - 1) / n_rows)
    error = np.clip(np.sqrt(max(mse, 0)), least, least * np.sqrt(folds))
    bias = (1 + (folds - 2) / folds) * (inner_mean - outer_mean)
    return Spread(float(inner_mean - bias), float(error)), float(outer_mean)


def wald(losses: pd.Series, folds: pd.Series, *, within_folds: bool) -> Spread:
    """Bayle's interval, from one pass of folds. Variance within folds needs two rows in each."""
    variance = losses.groupby(folds).var().mean() if within_folds else losses.var(ddof=0)
    return Spread(float(losses.mean()), float(np.sqrt(variance / len(losses))))
