"""What shared inner folds cost in the quality of the choice, and the level of their test."""

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import norm
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import Pipeline

import nestfold as nf
from validation.tables import markdown

ALPHAS = {"model__alpha": np.logspace(-1, 4, 11)}
# Rows, columns, those with signal, whether there are classes, and a filter's sizes.
CHOICES = {
    "numbers, 60 x 30": (60, 30, 30, False, None),
    "numbers, 200 x 100": (200, 100, 100, False, None),
    "numbers, 100 x 300, a filter": (100, 300, 5, False, [2, 5, 20, 100]),
    "classes, 60 x 30": (60, 30, 5, True, None),
    "classes, 100 x 300, a filter": (100, 300, 5, True, [2, 5, 20, 100]),
}
# Rows, the share of cases, rows in a group, and the metric.
NULLS = {
    "60 rows, even classes, AUC": (60, 0.5, 1, "roc_auc"),
    "100 rows, 20% cases, balanced accuracy": (100, 0.2, 1, "balanced_accuracy"),
    "60 patients with 2 near copies each, AUC": (120, 0.5, 2, "roc_auc"),
}


def true_scores(name, number):
    """For 5 x 5 and for shared folds: the mean true score of the outer splits' refitted winners."""
    n_rows, width, n_real, classes, sizes = CHOICES[name]
    random, signal = np.random.default_rng([number, n_rows, width]), np.zeros(width)
    signal[:n_real] = np.sqrt((2 if classes else 1) / n_real)
    X, y = random.normal(size=(n_rows, width)), np.arange(n_rows) % 2
    X, y = (X + np.outer(y, signal), y) if classes else (X, X @ signal + random.normal(size=n_rows))
    steps = [("filter", SelectKBest(f_classif if classes else f_regression))] * bool(sizes)
    model = Pipeline([*steps, ("model", RidgeClassifier() if classes else Ridge())])
    family = nf.grid(model, ALPHAS | ({"filter__k": sizes} if sizes else {}))

    def true_score(params, rows):
        fitted = model.set_params(**params).fit(X[rows], y[rows])
        slopes = np.zeros(width)
        slopes[fitted[0].get_support() if sizes else slice(None)] = fitted[-1].coef_.ravel()
        if classes:
            return norm.cdf(slopes @ signal / np.sqrt(2 * slopes @ slopes))
        return 1 + ((slopes - signal) ** 2).sum() + fitted[-1].intercept_ ** 2

    means = []
    for inner in (5, "shared"):
        procedure = nf.Procedure(family, metric="roc_auc" if classes else "mse", inner=inner)
        result = nf.evaluate(procedure, X, y, progress=False)
        winners = result.candidates["params"][result.folds["selected"]]
        means.append(
            np.mean([*map(true_score, winners, (one.train for one in result.outer.splits))])
        )
    return means


def p_value(name, number):
    n_rows, share, copies, metric = NULLS[name]
    random, groups = np.random.default_rng([number, n_rows]), np.arange(n_rows) // copies
    X = random.normal(size=(n_rows, 30))[groups] + random.normal(size=(n_rows, 30)) / 10
    family = nf.grid(RidgeClassifier(), {"alpha": [1, 30, 1000]})
    test = nf.permutation_test(
        nf.Procedure(family, metric=metric, inner="shared"), X, groups < share * (groups[-1] + 1),
        groups=groups if copies > 1 else None, n_permutations=99, progress=False,
    )  # fmt: skip
    assert "within_folds" in test.result.table("permutation_test")
    return test.p_value


def print_tables(count, jobs):
    def each(function, name, default):
        return np.array(Parallel(jobs)(delayed(function)(name, n) for n in range(count or default)))

    rows = []
    for name, (*_, classes, _) in CHOICES.items():
        plain, shared = each(true_scores, name, 100).T
        loss = (plain - shared) * (1 if classes else -1)
        cost = f"{loss.mean():+.4f} ± {loss.std(ddof=1) / np.sqrt(len(loss)):.4f}"
        rows.append(
            [name, "AUC" if classes else "MSE", f"{plain.mean():.3f}", f"{shared.mean():.3f}", cost]
        )
    headings = ["setting", "true score", "5 x 5", "shared", "shared is worse by"]
    print(markdown("Shared inner folds", headings, rows))
    rows = [[name, f"{np.mean(each(p_value, name, 400) <= 0.05):.1%}"] for name in NULLS]
    print(markdown("Shuffles within folds", ["setting", "rejected at 5% without signal"], rows))


if __name__ == "__main__":
    print_tables(None, -1)
