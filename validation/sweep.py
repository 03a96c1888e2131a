"""Every classifier, regressor and transformer of scikit-learn's, beside `cross_val_score`."""

import argparse
import inspect
import sys
import warnings
from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import sparse
from sklearn.base import clone
from sklearn.experimental import enable_halving_search_cv, enable_iterative_imputer  # noqa: F401
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import all_estimators, get_tags

import nestfold as nf

KINDS = ("classifier", "regressor", "transformer")
ESTIMATORS = {kind: dict(all_estimators(kind)) for kind in KINDS}
FOLDS = KFold(2, shuffle=True, random_state=0)
ROWS, COLUMNS = 60, 4
# Small enough for 15 training rows, and quick.
SMALL = {"n_estimators": 3, "max_iter": 20, "n_components": 2, "n_clusters": 2, "n_neighbors": 3}
SMALL |= {"perplexity": 3, "k": 2, "n_quantiles": 5, "Cs": 2, "max_subpopulation": 20, "n_init": 1}
SMALL |= {"cv": FOLDS, "random_state": 0, "min_samples_leaf": 2, "max_trials": 5}
SMALL |= {"param": 50, "out_of_bounds": "clip", "features": "all"}
SMALL |= {"radius": 9, "percentile": 50, "handle_unknown": "ignore"}
OWN_SETTINGS = {
    **{name: {"n_components": 1} for name in ("CCA", "PLSCanonical", "PLSSVD")},
    **{name: {"alpha": 1.0} for name in ("SelectFdr", "SelectFpr", "SelectFwe")},
    "OrthogonalMatchingPursuitCV": {"max_iter": 2},
    "RANSACRegressor": {"min_samples": 8, "residual_threshold": 9},
}
SCORERS = {
    "classifier": (None, "roc_auc_ovr", "neg_log_loss", "roc_auc"),
    "regressor": (None, "neg_mean_absolute_error"),
    "transformer": (None,),
}
TABLES = ("array", "frame", "three classes", "float32", "sparse", "missing")
# Left to themselves, these are scored by the metric that they tune for, and not by their `score`.
OWN_METRIC = {"ElasticNetCV": "r2", "LassoCV": "r2", "TunedThresholdClassifierCV": "accuracy"}
ROUNDED = "the same, but for the log of a probability within rounding of 0"
SAME, REFUSED, UNRUN = "the same scores", "refused before fitting", "scikit-learn cannot run it"


def made(kind, name):
    """An instance with its required arguments."""
    cls = ESTIMATORS[kind][name]
    learners = [LogisticRegression(), DecisionTreeClassifier(max_depth=2, random_state=0)]
    if kind != "classifier":
        learners = [Ridge(), DecisionTreeRegressor(max_depth=2, random_state=0)]
    required = {
        "estimator": learners[0],
        "estimators": [*zip("ab", learners, strict=True)],
        "transformers": [("a", StandardScaler(), [0, 1])],
        "transformer_list": [("a", StandardScaler())],
        "dictionary": np.eye(COLUMNS),
    }
    declared = inspect.signature(cls).parameters
    needed = [
        key for key, one in declared.items() if one.default is one.empty or key == "estimator"
    ]
    model = cls(**{key: required[key] for key in needed if key in required})
    small = SMALL | OWN_SETTINGS.get(name, {})
    for key in declared.keys() & small.keys():
        changed = clone(model).set_params(**{key: small[key]})
        try:
            getattr(changed, "_validate_params", dict)()
        except ValueError:
            continue
        model = changed
    return model


def table(kind, form, model):
    random = np.random.default_rng(0)
    X = random.gamma(2, size=(ROWS, COLUMNS))  # some take nothing below zero
    y = X[:, 0] + random.gamma(2, size=ROWS)
    if kind == "classifier":
        y = np.digitize(y, np.quantile(y, [1 / 3, 2 / 3] if form == "three classes" else [0.5]))
    if kind == "transformer":  # some of which learn from classes
        y = y.argsort().argsort() // 10 * 1.0
    tags = get_tags(model).input_tags
    if tags.categorical or hasattr(model, "categories"):
        X = np.minimum(X.round(), 1)
    if tags.pairwise:
        X = X @ X.T
    elif not tags.two_d_array:
        X = np.array([f"w{a} w{b}" for a, b in X[:, :2].astype(int)]) if tags.string else X[:, 0]
    if form == "frame" and X.ndim == 2:
        labels = np.array(["no", "yes"])[y] if kind == "classifier" else y
        index = random.permutation(ROWS)
        return pd.DataFrame(X, index).add_prefix("x"), pd.Series(labels, index)
    if X.dtype.kind == "f" and form == "missing":
        X = np.where(random.random(X.shape) < 0.1, np.nan, X)
    if X.dtype.kind == "f" and X.ndim == 2 and form in ("float32", "sparse"):
        X = X.astype("float32") if form == "float32" else sparse.csr_array(X)
    return X, y


def compared(kind, name, form="array", scoring=None, tuned=False):
    """What became of one case. Anything but SAME, ROUNDED, REFUSED and UNRUN is a fault."""
    with warnings.catch_warnings(action="ignore"):
        try:
            model = made(kind, name)
            X, y = table(kind, form, model)
            if kind == "transformer":
                model = Pipeline([("step", model), ("model", Ridge())])
            if tuned:
                grid = {"model__alpha": [0.1, 30]} if kind == "transformer" else [{}, {}]
                model = GridSearchCV(model, grid, cv=FOLDS, scoring=scoring, error_score="raise")
            theirs = cross_val_score(model, X, y, cv=FOLDS, scoring=scoring, error_score="raise")
        except Exception:
            return UNRUN, ""
        if not np.isfinite(theirs).all():
            return UNRUN, ""
        options = {"outer": FOLDS, "metric": None if tuned else scoring or OWN_METRIC.get(name)}
        try:
            nf.plan(model, X, y, **options)
        except nf.NestfoldError as error:
            return REFUSED, str(error).splitlines()[0]
        try:
            result = nf.evaluate(model, X, y, **options)
        except nf.NestfoldError as error:
            return "failed after fitting began", str(error).splitlines()[0]
    ours = result.folds["outer_score"] * (1 if result.info.metric.direction == "higher" else -1)
    if np.allclose(ours, theirs, rtol=1e-4 if form == "float32" else 1e-7, atol=1e-9):
        return SAME, ""
    if scoring == "neg_log_loss" and _has_a_certain_mistake(result.predictions, form):
        return ROUNDED, ""
    return "other scores", f"{ours.tolist()} for {theirs.tolist()}"


def _has_a_certain_mistake(predictions, form):
    return predictions["row_score"].max() > -np.log(1e-4 if form == "float32" else 1e-12)


def cases():
    for kind in KINDS:
        forms = [form for form in TABLES if kind == "classifier" or form != "three classes"]

        yield from product([kind], ESTIMATORS[kind], forms, SCORERS[kind], [False, True])


def main():
    parser = argparse.ArgumentParser(prog="python -m validation.sweep", description=__doc__)
    parser.add_argument("names", nargs="*", help="classes to try, in place of all")
    parser.add_argument("--quick", action="store_true", help="a plain array, and their own scores")
    options = parser.parse_args()
    wanted = [case for case in cases() if case[1] in options.names or not options.names]
    if options.quick:
        wanted = [case for case in wanted if case[2:4] == ("array", None)]
    found = Parallel(-1)(delayed(compared)(*case) for case in wanted)
    for case, (outcome, detail) in zip(wanted, found, strict=True):
        if outcome not in (SAME, UNRUN):
            print(*case, outcome, detail, sep=" | ")
    outcomes = Counter(outcome for outcome, _ in found)
    ran = {case[:2] for case, (outcome, _) in zip(wanted, found, strict=True) if outcome != UNRUN}
    print(*(f"{count:,}: {outcome}" for outcome, count in outcomes.items()), sep="\n")
    print(
        f"{len(ran)} estimators ran. Never ran:",
        *sorted({c[1] for c in wanted} - {c[1] for c in ran}),
    )
    sys.exit(bool(outcomes.keys() - {SAME, ROUNDED, REFUSED, UNRUN}))


if __name__ == "__main__":
    main()
