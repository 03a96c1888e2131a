"""With inner="shared", the other outer folds choose, in half the fits."""

from typing import ClassVar

import numpy as np
import pytest
from sklearn import model_selection as ms
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import nestfold as nf
from tests.helpers import (
    assert_fold_ignores_its_outcomes,
    assert_same_tables,
    classification,
    logistic,
    regression,
    ridge,
)

X, Y = regression()
GROUPS = np.arange(60) % 20
ALPHAS = {"alpha": [0.1, 10, 100]}


class Counted(Ridge):
    fits: ClassVar = []

    def fit(self, X, y, sample_weight=None):
        self.fits.append(len(X))
        return super().fit(X, y, sample_weight)


def shared(model, grid, metric="mse", **options):
    return nf.Procedure(nf.grid(model, grid), metric=metric, inner="shared", **options)


@pytest.mark.parametrize(
    ("model", "scoring", "call"),
    [
        (Ridge(), "r2", {"outer": 4}),
        (Counted(), "r2", {"outer": 3, "repeats": 2, "groups": GROUPS}),
        (Counted(), lambda model, X, y: -abs(model.predict(X) - y).max(), {"outer": ms.KFold(3)}),
        (Ridge(), "neg_mean_absolute_error", {"outer": "loo", "groups": GROUPS % 4}),
    ],
)
def test_it_is_a_search_on_the_other_outer_folds(model, scoring, call):
    result = nf.evaluate(shared(model, ALPHAS, scoring, aggregate="mean"), X, Y, **call)
    expected = []
    for split in result.outer.splits:
        fold = np.empty(60)
        for other in (one for one in result.outer.splits if one.repeat == split.repeat):
            fold[other.test] = other.fold
        search = ms.GridSearchCV(
            model, ALPHAS, scoring=scoring, cv=ms.PredefinedSplit(fold[split.train])
        )
        expected += [*search.fit(X[split.train], Y[split.train]).cv_results_["mean_test_score"]]
    np.testing.assert_allclose(abs(result.inner_scores["score"]), np.abs(expected))


@pytest.mark.parametrize(
    ("procedure", "y", "call"),
    [
        (ridge, Y, {"outer": "loo"}),
        (ridge, Y, {"outer": 3, "sample_weight": 1 + np.arange(60) % 3}),
        (logistic, Y > 0, {"outer": 3}),
    ],
)
def test_pooled_scores_are_those_of_the_same_folds_unshared(procedure, y, call):
    fold = np.arange(60) if call["outer"] == "loo" else np.arange(60) % 3
    rows = slice(12) if call["outer"] == "loo" else slice(None)
    call = call | {"outer": "loo", "groups": fold[rows]}
    found, expected = (
        nf.evaluate(procedure(inner=inner, aggregate="pooled"), X[rows], y[rows], **call)
        for inner in ("shared", "loo")
    )
    np.testing.assert_allclose(found.inner_scores["score"], expected.inner_scores["score"])


def test_each_fit_is_made_once(tmp_path):
    procedure, Counted.fits[:] = shared(Counted(), ALPHAS), []
    result = nf.evaluate(procedure, X, Y)
    assert sorted(Counted.fits) == [36] * 10 * 3 + [48] * 5
    assert nf.plan(procedure, X, Y).n_fits == 35
    Counted.fits.clear()
    extras = {"gap_split": {}, "bbc": {"bootstraps": 100}}
    more = nf.evaluate(procedure, X, Y, extras=extras, run_dir=tmp_path)
    assert sorted(Counted.fits) == [36] * 10 * 3 + [48] * (5 + 5 * 3) + [60]
    alone = nf.evaluate(procedure, X, Y, extras="gap_split").table("gap_split")
    np.testing.assert_allclose(more.table("gap_split"), alone)
    assert more.estimate == result.estimate
    final = more.table("final_selection")["score"]
    np.testing.assert_allclose(final, procedure.fit(X, Y).inner_scores_["score"])


@pytest.mark.parametrize("shortcuts", ["off", "all"])
def test_held_out_outcomes_reach_only_the_score(shortcuts):
    X, y = classification()
    outer, changed = list(ms.KFold(3).split(X)), np.r_[1 - y[:20], y[20:]]
    families = {"forest": RandomForestClassifier(3), "logistic": logistic().candidates}
    procedure = nf.Procedure(families, metric="roc_auc", inner="shared", shortcuts=shortcuts)
    assert_fold_ignores_its_outcomes(procedure, X, y, changed, outer)


def centred(X):
    return X - X.mean(axis=0)


def picky(X):
    assert len(X) > 20 or X.max() < 99, "cannot transform these rows"
    return X


@pytest.mark.parametrize("step", [centred, picky])
def test_held_out_predictors_have_no_say_in_the_choice(step):
    model = make_pipeline(FunctionTransformer(step), StandardScaler(), Ridge())
    procedure = nf.Procedure({"own": model, "plain": Ridge(1e-3)}, metric="mse", inner="shared")
    procedure.set_params(rule=lambda table: "plain")
    before, after = (
        nf.evaluate(procedure, one, Y, outer=ms.KFold(3)).inner_scores
        for one in (X, np.r_[X[:20] + 100, X[20:]])
    )
    np.testing.assert_array_equal(before["score"][:2], after["score"][:2])
    assert after["eligible"].tolist() == [True, True, *[step is centred, True] * 2]


def test_it_resumes_with_an_adaptive_search_too(tmp_path):
    pytest.importorskip("optuna")
    searched = nf.optuna_search(Ridge(), {"alpha": [1, 2, 3, 4]}, trials=2)
    procedure = nf.Procedure({"a": searched, "b": Ridge(-1)}, metric="mse", inner="shared")
    first = nf.evaluate(procedure, X, Y, outer=3, run_dir=tmp_path)
    (tmp_path / "result.npz").unlink()
    next((tmp_path / "tasks").glob("shared-*")).unlink()
    assert_same_tables(first, nf.evaluate(procedure, X, Y, outer=3, run_dir=tmp_path))
    with pytest.raises(nf.NestfoldError, match="different run"):
        nf.evaluate(procedure.set_params(inner=2), X, Y, outer=3, run_dir=tmp_path)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ({"time": np.arange(60)}, "future"),
        ({"outer": 2}, "3 or more folds"),
        ({"outer": ms.ShuffleSplit(4)}, "3 or more folds"),
    ],
)
def test_folds_that_cannot_be_shared_are_refused(call, cause):
    with pytest.raises(nf.NestfoldError, match=cause):
        nf.plan(ridge(inner="shared"), X, Y, **call)
