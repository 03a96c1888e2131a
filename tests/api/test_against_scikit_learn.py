"""Random pipelines, grids, splitters and metrics against cross_validate(GridSearchCV(...))."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import model_selection as ms
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.linear_model import Lasso, LogisticRegression, PoissonRegressor, Ridge, RidgeClassifier
from sklearn.metrics import fbeta_score, make_scorer, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

import nestfold as nf
from tests.helpers import classification, regression, seeds

pytestmark = pytest.mark.filterwarnings("ignore")

REGRESSORS = [
    (Ridge(), {"alpha": [0.01, 1, 100]}),
    (Lasso(), {"alpha": [0.01, 0.3], "fit_intercept": [True, False]}),
    (SVR(), {"C": [0.1, 10]}),
    (KNeighborsRegressor(), {"n_neighbors": [1, 3, 7]}),
    (GradientBoostingRegressor(random_state=1), {"n_estimators": [2, 5]}),
]
WITH_PROBABILITIES = [
    (LogisticRegression(), {"C": [0.01, 1], "class_weight": [None, "balanced"]}),
    (KNeighborsClassifier(), {"n_neighbors": [3, 6], "weights": ["uniform", "distance"]}),
    (DecisionTreeClassifier(random_state=0), {"max_depth": [1, 3]}),
    (RandomForestClassifier(random_state=2), {"n_estimators": [2, 4]}),
    (GaussianNB(), {}),
]
WITH_SCORES = [
    (SVC(), {"C": [0.1, 3], "gamma": ["scale", 0.02]}),
    (RidgeClassifier(), {"alpha": [1, 99]}),
]
LABEL_METRICS = ["accuracy", "balanced_accuracy", "matthews_corrcoef", "f1_macro", "f1_weighted"]
METRICS = {
    0: ["neg_mean_squared_error", "neg_root_mean_squared_error", "neg_mean_absolute_error", "r2",
        "explained_variance", "neg_median_absolute_error"],
    2: [*LABEL_METRICS, "f1", "precision", "recall", "roc_auc", "average_precision", "jaccard",
        "neg_log_loss", "neg_brier_score"],
    3: [*LABEL_METRICS, "roc_auc_ovr", "roc_auc_ovo", "neg_log_loss", "average_precision"],
}  # fmt: skip


def pick(random, options):
    return options[random.integers(len(options))]


def random_splitter(random, classifies):
    seed = int(random.integers(1000))
    if classifies:
        kinds = ms.StratifiedKFold, ms.RepeatedStratifiedKFold, ms.StratifiedShuffleSplit
    else:
        kinds = ms.KFold, ms.RepeatedKFold, ms.ShuffleSplit
    options = [
        kinds[0](3),
        kinds[0](3, shuffle=True, random_state=seed),
        kinds[1](n_splits=2, n_repeats=2, random_state=seed),
        kinds[2](2, test_size=0.3, random_state=seed),
    ]
    return pick(random, options)


def random_search(random, classes):
    metric = pick(random, METRICS[classes])
    models = REGRESSORS if not classes else WITH_PROBABILITIES
    if classes and not metric.startswith(("neg_", "roc_auc_")):
        models = models + WITH_SCORES
    reducers = [
        ("passthrough", {}),
        (SelectKBest(f_classif if classes else f_regression), {"reduce__k": [2, 5]}),
        (PCA(), {"reduce__n_components": [2, 4]}),
    ]
    reducer, shared = pick(random, reducers)
    shared = shared | pick(random, [{}, {"scale": [MinMaxScaler(), "passthrough"]}])
    chosen = [pick(random, models) for _ in range(random.integers(1, 3))]
    grids = [
        {"model": [model], **{f"model__{k}": v for k, v in params.items()}, **shared}
        for model, params in chosen
    ]
    pipeline = Pipeline([("scale", StandardScaler()), ("reduce", reducer), ("model", chosen[0][0])])
    return ms.GridSearchCV(pipeline, grids, scoring=metric, cv=random_splitter(random, classes))


def assert_matches(search, X, y, outer):
    theirs = ms.cross_validate(search, X, y, cv=outer, return_estimator=True, error_score="raise")
    ours = nf.evaluate(search, X, y, outer=outer)
    sign = 1 if ours.info.metric.direction == "higher" else -1
    inner = sign * ours.inner_scores["score"].to_numpy().reshape(len(ours.folds), -1)
    chosen = ours.inner_scores["selected"].to_numpy().reshape(inner.shape).argmax(axis=1)
    for split, fitted in enumerate(theirs["estimator"]):
        expected = fitted.cv_results_["mean_test_score"]
        np.testing.assert_allclose(inner[split], expected, rtol=0, atol=1e-9)
        if chosen[split] == fitted.best_index_:
            outer_score = sign * ours.folds["outer_score"][split]
            assert outer_score == pytest.approx(theirs["test_score"][split], abs=1e-9)
        else:
            assert expected[chosen[split]] == pytest.approx(fitted.best_score_, abs=1e-11)
    assert ours.estimate == pytest.approx(ours.folds["outer_score"].mean())


@pytest.mark.parametrize("seed", seeds(quick=9, total=30))
@pytest.mark.slow
def test_a_random_search_matches(seed):
    random, classes = np.random.default_rng(seed), (0, 2, 3)[seed % 3]
    X, y = classification(72, 8, classes, seed) if classes else regression(60, 8, seed)
    X = pd.DataFrame(X).add_prefix("x") if seed % 4 == 0 else X
    assert_matches(random_search(random, classes), X, y, random_splitter(random, classes))


def scorer_that_reads_the_model(model, X, y):
    return model.score(X, y) - 0.01 * np.abs(model[-1].coef_).sum()


@pytest.mark.parametrize(
    "scoring",
    [
        None,
        scorer_that_reads_the_model,
        make_scorer(fbeta_score, beta=2),
        make_scorer(fbeta_score, beta=2, pos_label=0),
        make_scorer(roc_auc_score, response_method="predict_proba"),
        make_scorer(roc_auc_score, response_method="decision_function"),
    ],
)
def test_any_scorer_matches(scoring):
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    search = ms.GridSearchCV(pipeline, {"logisticregression__C": [0.01, 1]}, scoring=scoring, cv=3)
    assert_matches(search, *classification(), ms.StratifiedKFold(3))


def test_an_estimators_own_score_is_the_default():
    X, y = regression()
    search = ms.GridSearchCV(PoissonRegressor(), {"alpha": [0.1, 5]}, cv=3)
    assert_matches(search, X, np.abs(y), ms.KFold(3))


def test_a_randomized_search_is_taken_as_it_is():
    space = {"C": stats.loguniform(0.01, 10), "kernel": ["rbf", "linear"]}
    search = ms.RandomizedSearchCV(SVC(), space, n_iter=4, random_state=3, scoring="roc_auc", cv=3)
    assert_matches(search, *classification(), ms.StratifiedKFold(3))


def test_sparse_input_matches():
    X, y = regression()
    search = ms.GridSearchCV(make_pipeline(MaxAbsScaler(), Lasso()), {"lasso__alpha": [0.01, 0.1]})
    assert_matches(search, sparse.csr_matrix(X * (X > 0)), y, ms.KFold(3))


def test_the_metric_named_by_refit_selects_and_the_others_are_scored():
    X, y = classification()
    scoring = {"area": "roc_auc", "hits": "accuracy"}
    search = ms.GridSearchCV(SVC(), {"C": [0.01, 1]}, scoring=scoring, refit="hits", cv=3)
    theirs = ms.cross_validate(search, X, y, cv=3, scoring=scoring)
    ours = nf.evaluate(search, X, y, outer=ms.StratifiedKFold(3))
    np.testing.assert_allclose(ours.folds["outer_score"], theirs["test_hits"])
    np.testing.assert_allclose(ours.folds["outer_roc_auc"], theirs["test_area"])


def test_a_callable_refit_chooses():
    def worst(results):
        return results["mean_test_score"].argmin()

    X, y = regression()
    search = ms.GridSearchCV(Ridge(), {"alpha": [1, 999]}, scoring="neg_max_error", refit=worst)
    theirs = ms.cross_validate(search, X, y, cv=3, scoring="neg_max_error")["test_score"]
    np.testing.assert_allclose(
        nf.evaluate(search, X, y, outer=ms.KFold(3)).folds["outer_score"], -theirs
    )


def test_each_outer_split_is_the_procedure_fitted_on_its_training_rows():
    X, y = classification()
    forest = nf.grid(RandomForestClassifier(3), {"max_depth": [1, 4]})
    procedure = nf.Procedure(forest, metric="accuracy", inner=3, seed=5)
    outer = ms.StratifiedKFold(3)
    theirs = ms.cross_val_predict(clone(procedure), X, y, cv=outer, method="predict_proba")
    ours = nf.evaluate(procedure, X, y, outer=outer).predictions.sort_values("row")
    np.testing.assert_array_equal(ours[["proba_0", "proba_1"]], theirs)


@pytest.mark.parametrize("shortcuts", ["off", "exact"])
def test_inner_leave_one_out_matches(shortcuts):
    X, y = regression(24)
    params = {"alpha": [0.1, 3, 30]}
    search = ms.GridSearchCV(Ridge(), params, scoring="neg_mean_squared_error", cv=ms.LeaveOneOut())
    expected = -search.fit(X, y).cv_results_["mean_test_score"]
    procedure = nf.Procedure(
        nf.grid(Ridge(), params), metric="mse", inner="loo", shortcuts=shortcuts
    )
    np.testing.assert_allclose(procedure.fit(X, y).inner_scores_["score"], expected, rtol=1e-9)
