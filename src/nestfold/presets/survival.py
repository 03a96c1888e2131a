"""Presets for censored times, from scikit-survival."""

from typing import Any

import numpy as np

from nestfold.arrays import Array, Floats
from nestfold.errors import NestfoldError, Option, require
from nestfold.estimators.forced import ForcingCox
from nestfold.presets.recipe import Recipe, Shape, ladder, up_to

MOST_COX_COLUMNS = 500  # each Newton step builds a matrix of columns by columns for every row


def _library(module: str) -> Any:
    return require(f"sksurv.{module}", "survival", "Survival analysis")


def cox(shape: Shape) -> Recipe:
    if shape.width > MOST_COX_COLUMNS:
        raise NestfoldError(
            f"The preset 'cox' takes up to {MOST_COX_COLUMNS} columns, not {shape.width:,}.",
            ("Use coxnet, or keep fewer with ", Option("filter"), "."),
        )
    model = _library("linear_model").CoxPHSurvivalAnalysis()
    alphas = ladder(1 if shape.wide else 0.1, 30 * max(shape.rows, shape.width), (1,))
    return _forcing(Recipe(model, {"alpha": ("high", alphas)}), shape)


def coxnet(shape: Shape) -> Recipe:
    """Each fit ends a path from its own rows' strongest penalty: cold starts can diverge."""
    kind = _library("linear_model").CoxnetSurvivalAnalysis
    model = kind(n_alphas=8, l1_ratio=0.5, fit_baseline_model=True)
    ratios = [0.7, 0.5, 0.3, 0.2, 0.1] + ([] if shape.wide else [0.03, 0.01, 0.003])
    return _forcing(Recipe(model, {"alpha_min_ratio": ("high", ratios)}), shape)


def _forcing(recipe: Recipe, shape: Shape) -> Recipe:
    if not shape.forced:
        return recipe
    tuned = {f"estimator__{name}": one for name, one in recipe.tuned.items()}
    return Recipe(ForcingCox(recipe.model, shape.forced), tuned)


def forest(shape: Shape) -> Recipe:
    model = _library("ensemble").RandomSurvivalForest()
    return Recipe(model, {"min_samples_leaf": ("high", up_to(shape.rows // 5, (3, 10, 30)))})


def boosting(shape: Shape) -> Recipe:
    model = _library("ensemble").GradientBoostingSurvivalAnalysis(
        max_depth=2, max_features="sqrt" if shape.wide else None
    )
    return Recipe(model, {"n_estimators": ("low", [25, 100])})


def cox_scores(X: Floats, y: Array) -> Floats:
    """Each column's score test statistic in a Cox model of its own, with Breslow's ties."""
    event, time = (y[name] for name in y.dtype.names or ())
    order = np.argsort(-time, kind="stable")
    X, event, time = (X - X.mean(axis=0))[order], event[order], time[order]
    at_risk = np.searchsorted(-time, -time[event], side="right")
    means = X.cumsum(axis=0)[at_risk - 1] / at_risk[:, None]
    squares = (X**2).cumsum(axis=0)[at_risk - 1] / at_risk[:, None]
    score, information = (X[event] - means).sum(axis=0), (squares - means**2).sum(axis=0)
    varies = information > 1e-12 * squares.sum(axis=0)
    return np.asarray(np.divide(score**2, information, out=np.zeros(len(score)), where=varies))
