"""Random search, Optuna, and estimators that tune themselves."""

import sys

import numpy as np
import pytest
from scipy import stats
from sklearn import model_selection as ms
from sklearn.base import TransformerMixin
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import Lasso, LassoCV, Ridge
from sklearn.metrics import get_scorer, mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import nestfold as nf
from tests.helpers import (
    Spy,
    assert_fold_ignores_its_outcomes,
    assert_same_tables,
    classification,
    numbered,
    regression,
    spied,
)

FOLDS = ms.KFold(3)


def assert_no_leak(procedure, X, y):
    outer, changed = list(FOLDS.split(X)), y.copy()
    changed[outer[0][1]] = 1 - y[outer[0][1]]
    assert_fold_ignores_its_outcomes(procedure, X, y, changed, outer)


def test_random_search_draws_what_scikit_learn_draws_from_the_same_seed():
    X, y = regression()
    space = {"alpha": stats.loguniform(0.1, 100)}
    theirs = ms.RandomizedSearchCV(Ridge(), space, n_iter=5, random_state=4, cv=FOLDS)
    ours = nf.Procedure(
        nf.random_search(Ridge(), space, trials=5), metric="r2", inner=FOLDS, seed=4
    )
    scores = nf.evaluate(ours, X, y, outer=FOLDS).folds["outer_score"]
    np.testing.assert_allclose(scores, ms.cross_val_score(theirs, X, y, cv=FOLDS))
    assert_no_leak(ours, X, y)


def conditional(trial):
    params = {"kernel": trial.suggest_categorical("kernel", ["linear", "rbf"])}
    params["C"] = trial.suggest_float("C", 0.01, 10, log=True)
    if params["kernel"] == "rbf":
        params["gamma"] = trial.suggest_float("gamma", 0.001, 1, log=True)
    return params


@pytest.mark.slow
def test_optuna_gets_a_fresh_seeded_study_in_each_outer_split():
    optuna = pytest.importorskip("optuna")
    X, y = classification()
    family = nf.optuna_search(SVC(), conditional, trials=13)
    procedure = nf.Procedure(family, metric="roc_auc", inner=FOLDS, seed=2)
    result = nf.evaluate(procedure, X, y, outer=FOLDS)
    for fold, (train, test) in enumerate(FOLDS.split(X)):

        def loss(trial, train=train):
            model = SVC(**conditional(trial))
            return -ms.cross_val_score(
                model, X[train], y[train], cv=FOLDS, scoring="roc_auc"
            ).mean()

        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=2))
        study.optimize(lambda trial: round(loss(trial), 12), n_trials=13)
        ours = result.inner_scores.query("fold == @fold")["score"]
        np.testing.assert_allclose(ours, [-trial.value for trial in study.trials])
        best = SVC(**study.best_params).fit(X[train], y[train])
        expected = get_scorer("roc_auc")(best, X[test], y[test])
        assert result.folds["outer_score"][fold] == pytest.approx(expected)
    assert_no_leak(procedure, X, y)


def test_optuna_beside_a_grid_with_failed_trials_resumes(tmp_path):
    pytest.importorskip("optuna")
    space = {"alpha": stats.uniform(-2, 5), "fit_intercept": [True, False]}
    families = {"searched": nf.optuna_search(Ridge(), space, trials=6), "fixed": Ridge(99)}
    procedure, data = nf.Procedure(families, metric="mse", inner=2), regression()
    first = nf.evaluate(procedure, *data, outer=2, run_dir=tmp_path)
    assert first.inner_scores["candidate"][6] == "fixed"
    assert 0 < first.inner_scores["eligible"].mean() < 1
    (tmp_path / "result.npz").unlink()
    for path in sorted((tmp_path / "tasks").iterdir())[::3]:
        path.unlink()
    assert_same_tables(first, nf.evaluate(procedure, *data, outer=2, run_dir=tmp_path))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(nf.NestfoldError, match=r"\[optuna\]"):
        nf.optuna_search(SVC(), conditional)


def test_lasso_cv_is_a_black_box_whose_own_inner_score_matches():
    X, y = regression()
    lasso = LassoCV(alphas=[0.01, 0.1, 0.5], cv=FOLDS)
    result = nf.evaluate(lasso, X, y, outer=FOLDS)
    search = ms.GridSearchCV(
        Lasso(), {"alpha": lasso.alphas}, cv=FOLDS, scoring="neg_mean_squared_error"
    )
    theirs = ms.cross_validate(search, X, y, cv=FOLDS, return_estimator=True)
    np.testing.assert_allclose(result.folds["outer_score"], -theirs["test_score"], rtol=1e-3)
    inner = [-fitted.best_score_ for fitted in theirs["estimator"]]
    np.testing.assert_allclose(result.folds["inner_score"], inner, rtol=1e-3)
    wrapped = nf.metric(mean_squared_error, direction="lower")
    own = nf.evaluate(lasso, X, y, outer=FOLDS, metric=wrapped)
    np.testing.assert_allclose(own.folds["inner_score"], inner, rtol=1e-3)
    assert_no_leak(nf.Procedure(lasso, metric="mse", inner=2), X, y)


@pytest.mark.parametrize("kind", ["halving", "other metric", "behind a step"])
def test_a_black_box_without_a_matched_inner_score_has_no_gap(kind):
    X, y = regression()
    estimator, scoring = {
        "halving": (
            ms.HalvingGridSearchCV(Ridge(), {"alpha": [1, 10, 99]}, cv=2, random_state=0),
            "r2",
        ),
        "other metric": (LassoCV(alphas=[0.1, 1]), "r2"),
        "behind a step": (
            make_pipeline(StandardScaler(), LassoCV(alphas=[0.1, 1])),
            "neg_mean_squared_error",
        ),
    }[kind]
    result = nf.evaluate(estimator, X, y, outer=FOLDS, metric=scoring)
    expected = ms.cross_val_score(estimator, X, y, cv=FOLDS, scoring=scoring)
    np.testing.assert_allclose(result.folds["outer_score"].abs(), np.abs(expected))
    assert result.folds["gap"].isna().all()
    assert "tunes itself" in str(nf.gap(result))
    changed = np.r_[-y[:20], y[20:]]
    again = nf.evaluate(estimator, X, changed, outer=FOLDS, metric=scoring)
    assert again.predictions["y_pred"][:20].tolist() == result.predictions["y_pred"][:20].tolist()


class OwnSearchCV(ms.GridSearchCV):
    pass


@pytest.mark.parametrize("nested", [OwnSearchCV, None])
def test_the_folds_that_an_estimator_draws_itself_follow_the_groups(nested):
    X, y = regression()
    groups, pipeline = np.arange(60) % 12, make_pipeline(Spy(), Ridge())
    box = nested(pipeline, {}, cv=3) if nested else nf.Procedure(pipeline, metric="r2", inner=3)
    procedure = nf.Procedure(box, metric="r2", inner=2)
    seen = spied(lambda: nf.evaluate(procedure, numbered(X), y, groups=groups, outer=2))
    assert min(len(train) for train, _ in seen) == 10
    assert not any(set(groups[train]) & set(groups[test]) for train, test in seen)


@pytest.mark.parametrize("space", [{"alpha": 1.0}, {"alpha": []}, {"solver": "svd"}, [{"a": [1]}]])
def test_a_space_that_optuna_cannot_search_is_refused(space):
    pytest.importorskip("optuna")
    with pytest.raises(nf.NestfoldError, match="Optuna cannot search"):
        nf.plan(nf.optuna_search(Ridge(), space), *regression(), metric="mse")


def test_a_refit_function_must_return_a_position():
    search = ms.GridSearchCV(Ridge(), {"alpha": [1, 2]}, refit=lambda results: 2)
    with pytest.raises(nf.NestfoldError, match="returned 2, but has 2 settings"):
        nf.evaluate(search, *regression())


def test_a_step_need_not_descend_from_base_estimator():
    class Unchanged(TransformerMixin):
        def get_params(self, deep=True):
            return {}

        def fit(self, X, y=None):
            return self

        def transform(self, X):
            return X

    behind, alone = (
        nf.evaluate(model, *regression(), metric="mse").estimate
        for model in (make_pipeline(Unchanged(), Ridge()), Ridge())
    )
    assert behind == pytest.approx(alone)
