"""Rows for early stopping, carved from the current training rows before any step learns."""

from typing import Any

from nestfold.arrays import Estimator, Positions
from nestfold.data import Dataset, Rows
from nestfold.design.folds import FoldSpec, draw_folds
from nestfold.design.steps import Step, fit_arguments


def carve(data: Dataset, rows: Positions, seed: int) -> tuple[Positions, Positions]:
    """The last of the default folds: a fifth of the rows, whole groups, or the latest times."""
    split = draw_folds(FoldSpec(None, "early-stopping", seed), data, rows).splits[-1]
    return split.train, split.test


def watch_options(step: Step, estimator: Estimator, watched: Rows) -> dict[str, Any]:
    """The arguments of `fit` that give a booster its rows to watch."""
    X, y, weights = watched.X, watched.y, None if watched.weight is None else [watched.weight]
    if step.library == "xgboost":
        return {"eval_set": [(X, y)], "sample_weight_eval_set": weights, "verbose": False}
    if "eval_X" in fit_arguments(estimator):  # LightGBM 4.7 deprecates eval_set
        return {"eval_X": (X,), "eval_y": (y,), "eval_sample_weight": weights}
    return {"eval_set": [(X, y)], "eval_sample_weight": weights}
