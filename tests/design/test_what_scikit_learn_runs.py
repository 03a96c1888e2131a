"""Scorers, searches and estimators that scikit-learn runs give its numbers."""

import random

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, PoissonRegressor, RANSACRegressor, Ridge
from sklearn.metrics import average_precision_score, make_scorer, mean_squared_error, roc_auc_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, TargetEncoder, scale
from sklearn.svm import SVC
from sklearn.utils.metaestimators import available_if

import nestfold as nf
from tests.helpers import assert_same_tables, classification, ridge

FOLDS = ms.KFold(2, shuffle=True, random_state=0)
X, CLASSES = classification()
GRADES = classification(classes=3)[1] * 2 + 1
NUMBERS = np.exp(X[:, 0] / 3)
LABELS = np.where(CLASSES, "case", "control")
FRAME = pd.DataFrame(X, index=np.arange(60)[::-1] + 100).add_prefix("x")
SERIES = pd.Series(NUMBERS, FRAME.index, name="dose")


def assert_as_scikit_learn(model, X, y, metric=None):
    expected = ms.cross_val_score(model, X, y, cv=FOLDS, scoring=metric, error_score="raise")
    result = nf.evaluate(model, X, y, outer=FOLDS, metric=metric)
    sign = 1 if result.info.metric.direction == "higher" else -1
    np.testing.assert_allclose(sign * result.folds["outer_score"], expected)
    return result


def search(model=None, grid=None, kind=ms.GridSearchCV, **options):
    model = LogisticRegression() if model is None else model
    return kind(model, grid or {"C": [0.001, 0.1, 10]}, cv=FOLDS, **options)


def precision(y, risk, **options):
    return average_precision_score(y, risk, **options)


def both(model, X, y):
    hits = model.predict(X) == y
    return {"all": hits.mean(), "cases": hits[y == 1].mean()}


def by_two_metrics(table):
    return int(np.argmax(table["mean_test_roc_auc"] + table["mean_test_accuracy"]))


def least_overfitted(table):
    return int(np.argmin(table["mean_train_score"] - table["mean_test_score"]))


def least_fitted_of_the_good(table):
    means = table["mean_test_score"]
    good = np.flatnonzero(means > means.max() - table["std_test_score"].max())
    return int(min(good, key=lambda place: table["mean_train_score"][place]))


def best_on_any_rows(table):
    return int(pd.DataFrame(table).filter(regex="^split").max(axis=1).idxmax())


def found_rate(y, predicted, pos_label=3):
    return np.mean(predicted[y == pos_label] == pos_label)


def shallowest(table):
    return [depth is None for depth in table["param_max_depth"]].index(False)


class Subclass(ms.GridSearchCV):
    pass


class Late(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.model_ = LogisticRegression().fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    @available_if(lambda self: hasattr(self, "model_"))
    def predict(self, X):
        return self.model_.predict(X)

    @available_if(lambda self: hasattr(self, "model_"))
    def decision_function(self, X):
        return self.model_.decision_function(X)


class ReadsASeries(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.level_ = X.join(y)["dose"].median() + y.std()
        return self

    def predict(self, X):
        return np.full(len(X), self.level_)


class Halves:
    def get_n_splits(self, X=None, y=None, groups=None):
        return 1

    def split(self, X, y, groups=None):
        even = y.rank().mod(2).eq(0)
        yield np.flatnonzero(even), np.flatnonzero(~even)


class Shuffles(Halves):
    def split(self, X, y, groups=None):
        yield np.array_split(np.random.permutation(len(y)), 2)


FOREST = RandomForestClassifier(3, random_state=0)
EITHER = Pipeline([("model", LogisticRegression())]), {"model": [FOREST]}
SEVERAL = ["roc_auc", "accuracy"]
CASES = {
    "pos_label through **options": (
        search(scoring=make_scorer(precision, response_method="predict_proba", pos_label="case")),
        X,
        LABELS,
    ),
    "a scoring that is no metric": (HistGradientBoostingClassifier(max_iter=2), X, CLASSES),
    "a scorer that gives a dict": (search(scoring=both, refit="cases"), X, CLASSES),
    "that, in a black box": (search(kind=Subclass, scoring=both, refit="cases"), X, CLASSES),
    "several metrics in a black box": (
        search(kind=Subclass, scoring=SEVERAL, refit="roc_auc"),
        X,
        CLASSES,
    ),
    "refit by two metrics": (search(scoring=SEVERAL, refit=by_two_metrics), X, CLASSES, "roc_auc"),
    "refit by training scores": (
        search(refit=least_overfitted, return_train_score=True),
        X,
        CLASSES,
    ),
    "refit by training scores among the good": (
        search(refit=least_fitted_of_the_good, return_train_score=True),
        X,
        CLASSES,
    ),
    "refit by whatever scores there are": (
        search(FOREST, {"max_depth": [1, None]}, refit=best_on_any_rows, return_train_score=True),
        X,
        CLASSES,
    ),
    "a score in an array": (search(scoring=lambda m, X, y: np.array([m.score(X, y)])), X, CLASSES),
    "a metric in an array": (
        search(scoring=make_scorer(lambda y, p: np.mean(y == p, keepdims=True))),
        X,
        CLASSES,
    ),
    "a key that is another scorer's name": (
        search(
            scoring={"hits": "accuracy", "accuracy": lambda m, X, y: -m.score(X, y)},
            refit="hits",
        ),
        X,
        CLASSES,
    ),
    "one class of three": (search(scoring=make_scorer(found_rate)), X, GRADES),
    "the squared error of probabilities": (
        search(
            scoring=make_scorer(
                mean_squared_error, response_method="predict_proba", greater_is_better=False
            )
        ),
        X,
        CLASSES,
    ),
    "refit by a setting of None": (
        search(FOREST, {"max_depth": [None, 1]}, refit=shallowest),
        X,
        CLASSES,
    ),
    "a regressor that ranks": (
        search(PLSRegression(), {"n_components": [1, 3]}, scoring=make_scorer(roc_auc_score)),
        X,
        CLASSES,
    ),
    "errors of numbered classes": (search(scoring="neg_mean_absolute_error"), X, GRADES),
    "methods that come with the fit": (search(Late(), [{}], scoring="roc_auc"), X, CLASSES),
    "a method that the grid brings": (
        make_pipeline(search(Pipeline([("model", SVC())]), {"model": [FOREST]})),
        X,
        CLASSES,
        "neg_brier_score",
    ),
    "a method that the grid takes away": (
        search(search(*EITHER), [{}], scoring="roc_auc"),
        X,
        CLASSES,
    ),
    "a wrapper that hands its score on": (
        RANSACRegressor(PoissonRegressor(), min_samples=20, max_trials=2, random_state=0),
        X,
        NUMBERS,
    ),
    "a metric that reads a series": (
        search(
            Ridge(),
            {"alpha": [1, 99]},
            scoring=make_scorer(lambda y, p: (y - p).cov(FRAME["x0"][y.index]) / y.std()),
        ),
        FRAME,
        SERIES,
    ),
    "a splitter that reads a series": (
        search(Ridge(), {"alpha": [1, 99]}).set_params(cv=Halves()),
        FRAME,
        SERIES,
    ),
    "a model that reads a series": (search(ReadsASeries(), [{}]), FRAME, SERIES),
    "a scorer that reads a series": (
        Ridge(),
        FRAME,
        SERIES,
        lambda model, X, y: -(y - model.predict(X)).abs().std(),
    ),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", CASES)
def test_it_gives_scikit_learns_numbers(case):
    result = assert_as_scikit_learn(*CASES[case])
    assert "scorer-uses-labels" not in set(result.notes["code"])


def test_several_metrics_and_a_refit_function_need_a_metric():
    with pytest.raises(nf.NestfoldError, match="as metric="):
        nf.plan(search(scoring=SEVERAL, refit=by_two_metrics), X, CLASSES)


def test_a_method_that_no_setting_brings_is_refused():
    with pytest.raises(nf.NestfoldError, match="needs predict_proba"):
        nf.plan(make_pipeline(search(SVC())), X, CLASSES, metric="log_loss")


def test_a_sampler_gets_a_series():
    imblearn = pytest.importorskip("imblearn")

    def trim(X, y):
        kept = y.between(*y.quantile([0.1, 0.9]))
        return X.loc[kept], y.loc[kept]

    sampler = imblearn.FunctionSampler(func=trim, validate=False)
    assert_as_scikit_learn(imblearn.pipeline.make_pipeline(sampler, Ridge()), FRAME, SERIES)


def test_code_that_needs_an_array_still_gets_one():
    class ByPosition(Ridge):
        def fit(self, X, y):
            return super().fit(X, y[np.arange(len(y))].reshape(-1))

    found, expected = (nf.evaluate(one, FRAME, SERIES, outer=2) for one in (ByPosition(), Ridge()))
    assert found.estimate == pytest.approx(expected.estimate)


@pytest.mark.parametrize("off", [{"early_stopping_round": -1}, {"early_stopping_rounds": 0}])
def test_lightgbm_with_early_stopping_turned_off(off):
    booster = pytest.importorskip("lightgbm").LGBMRegressor
    assert_as_scikit_learn(
        booster(n_estimators=5, min_child_samples=5, verbose=-1, **off), X, NUMBERS
    )


@pytest.mark.parametrize("kind", ["search", "bare", "behind a step", "scorer"])
def test_a_survival_model_keeps_its_own_score(kind):
    metrics = pytest.importorskip("sksurv.metrics")
    cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis(alpha=1)
    y = np.array(
        [*zip(np.arange(60) % 3 > 0, NUMBERS * (1 + GRADES), strict=True)],
        [("died", bool), ("days", float)],
    )
    uno = metrics.as_concordance_index_ipcw_scorer(cox, tau=np.median(y["days"]))

    def by_name(model, X, y):
        return metrics.concordance_index_censored(y["died"], y["days"], model.predict(X))[0]

    model = {
        "search": search(uno, {"estimator__alpha": [0.1, 3000]}),
        "bare": uno,
        "behind a step": make_pipeline(FunctionTransformer(), uno),
        "scorer": search(cox, {"alpha": [0.1, 3000]}, scoring=by_name),
    }[kind]
    assert_as_scikit_learn(model, X, y)
    assert nf.evaluate(search(cox, [{}]), X, y, outer=2).info.metric.name == "c_index"


@pytest.mark.parametrize("kind", ["search", "bare", "set by a black box"])
def test_a_scorer_gets_predicted_survival_times_as_they_are(kind):
    model = pytest.importorskip("sksurv.linear_model").IPCRidge()
    y = np.array(
        [*zip(np.arange(60) % 9 > 0, 1 + NUMBERS, strict=True)], [("died", bool), ("days", float)]
    )
    scorer = make_scorer(lambda y, days: abs(y["days"] - days).mean(), greater_is_better=False)
    booster = pytest.importorskip("sksurv.ensemble").GradientBoostingSurvivalAnalysis
    boosted = search(booster(n_estimators=2, random_state=0), {"loss": ["squared"]}, kind=Subclass)
    if kind == "search":
        assert_as_scikit_learn(search(model, {"alpha": [1, 999]}, scoring=scorer), X, y)
    else:
        assert_as_scikit_learn(model if kind == "bare" else boosted, X, y, scorer)


def test_training_scores_that_refit_does_not_read_leave_the_inner_scores():
    best = search(refit=lambda table: table["mean_test_score"].argmax(), return_train_score=True)
    assert assert_as_scikit_learn(best, X, CLASSES).folds["inner_score"].notna().all()


def test_the_geometric_mean_takes_three_classes_and_sensitivity_does_not():
    metrics = pytest.importorskip("imblearn.metrics")
    assert_as_scikit_learn(
        search(scoring=make_scorer(metrics.geometric_mean_score), grid={"C": [1]}), X, GRADES
    )
    with pytest.raises(nf.NestfoldError, match="multiclass"):
        nf.plan(search(scoring=make_scorer(metrics.sensitivity_score)), X, GRADES)


class Dice(Ridge):
    def predict(self, X):
        return super().predict(X) + random.random() + np.random.random()


@pytest.mark.parametrize(
    "procedure",
    [
        make_pipeline(TargetEncoder(), Ridge()),
        Dice(),
        make_pipeline(
            search(Ridge(), {"alpha": np.logspace(-1, 3, 9)}).set_params(
                cv=ms.KFold(2, shuffle=True)
            )
        ),
        ridge(inner=Shuffles()),
        ridge(rule=lambda table: table.sample().index[0], inner=2),
        ridge(nf.metric(lambda y, p: np.random.choice(abs(y - p)), direction="lower"), inner=2),
    ],
    ids=["target encoder", "global generators", "own splitter", "inner splitter", "rule", "metric"],
)
def test_every_source_of_randomness_is_seeded(procedure):
    results = []
    for state in (1, 2):
        np.random.seed(state), random.seed(state)
        results.append(nf.evaluate(procedure, X.round(), NUMBERS, outer=3))
        assert np.random.random() == np.random.RandomState(state).random()
        assert random.random() == random.Random(state).random()
    assert_same_tables(*results)


def spoils(X, y):
    scores = np.abs(X.T @ (y - y.mean()))
    X[:], y[:] = 0, 0
    return scores


@pytest.mark.parametrize(
    "step", [SelectKBest(spoils, k=2), FunctionTransformer(scale, kw_args={"copy": False})]
)
def test_a_function_inside_a_step_cannot_write_to_rows_that_others_share(step):
    families = {"writes": make_pipeline(step, Ridge()), "reads": Ridge(9)}
    beside, alone = (
        nf.evaluate(nf.Procedure(one, metric="mse", inner=2), X * 5, NUMBERS, outer=2).inner_scores
        for one in (families, Ridge(9))
    )
    np.testing.assert_array_equal(beside["score"][1::2], alone["score"])
