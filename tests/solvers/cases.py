"""Small data sets that are hard on a solver in one way each."""

import numpy as np
from sklearn.linear_model import LogisticRegression

KINDS = ("wide", "tall", "duplicates", "constant", "separable", "spectra", "unscaled", "zeros")


def make_case(kind, classes=0, seed=0):
    """Training X, y and weights, and test X. With no classes, y is continuous."""
    rng = np.random.default_rng(seed)
    rows, columns = {"wide": (30, 80), "zeros": (36, 50), "spectra": (30, 60)}.get(kind, (60, 8))
    X = rng.normal(size=(rows + 10, columns))
    if kind == "spectra":
        peaks = np.exp(-(((np.arange(columns) - rng.uniform(0, columns, (5, 1))) / 12) ** 2))
        X = X[:, :5] @ peaks + 1e-3 * X
    y = X[:, 0] - X[:, -1] + (0 if kind == "separable" else rng.normal(size=len(X)))
    if kind == "duplicates":
        X = np.hstack([X, X[:, :3], -X[:, :1]])
    if kind == "constant":
        X = np.hstack([X, np.zeros((len(X), 1)), np.full((len(X), 1), 3.3)])
    if kind == "unscaled":
        X = (X + 3) * np.geomspace(1e-2, 1e3, columns)
    weight = rng.uniform(0.2, 3, rows)
    if kind == "zeros":
        weight[::3] = 0
    if classes:
        y = np.digitize(y, np.quantile(y[:rows], np.linspace(0.1, 1, classes + 1)[1:-1]))
    return X[:rows], y[:rows], weight, X[rows:]


def logistic_regression(l1_ratio, **options):
    """A LogisticRegression with this mix of penalties, as the installed version spells it."""
    if LogisticRegression().get_params().get("penalty") == "l2":
        penalty = {0: "l2", 1: "l1"}.get(l1_ratio, "elasticnet")
        l1_ratio = l1_ratio if penalty == "elasticnet" else None
        options["penalty"] = penalty
    return LogisticRegression(l1_ratio=l1_ratio, **options)
