"""Permutations that share their folds give the scores that they give one at a time."""

import numpy as np
import pytest
from sklearn import model_selection as ms
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

import nestfold as nf
from nestfold.analyses.permutation import fits
from nestfold.analyses.permutation.shuffles import choose_shuffle, generator, shuffle_in_folds
from nestfold.api.evaluation import design_of
from nestfold.design import FoldSpec
from tests.helpers import classification, logistic, regression

X, NUMBERS = regression()
TWO, THREE = (classification(classes=count)[1] for count in (2, 3))
ALPHAS, GROUPS = {"m__alpha": np.logspace(-1, 3, 6)}, np.arange(60) // 3
WORST = nf.metric(lambda y, found: abs(y - found).max(), direction="lower")
CASES = {
    "ridge": ([StandardScaler(), Ridge()], ALPHAS, NUMBERS, "mse", 2, {"repeats": 2}),
    "r2 in groups": ([KernelRidge()], ALPHAS, NUMBERS, "r2", 2, {"groups": GROUPS}),
    "own metric": ([Ridge()], ALPHAS, NUMBERS, WORST, "shared", {}),
    "neighbours": (
        [PCA(), KNeighborsRegressor()],
        {"s__n_components": [2, 3], "m__n_neighbors": [1, 3]},
        NUMBERS,
        "correlation",
        2,
        {},
    ),
    "a filter": (
        [MinMaxScaler(), SelectKBest(f_regression), Ridge()],
        {"t__k": [1, 3]},
        NUMBERS,
        "mae",
        2,
        {},
    ),
    "classes": ([StandardScaler(), RidgeClassifier()], ALPHAS, TWO, "roc_auc", "shared", {}),
    "three classes": ([RidgeClassifier()], ALPHAS, THREE, "balanced_accuracy", "shared", {}),
    "class weights": ([RidgeClassifier(class_weight="balanced")], ALPHAS, TWO, "f1", "shared", {}),
    "kernel": ([SVC()], {"m__C": [0.1, 9]}, TWO, "accuracy", "shared", {}),
    "unstratified": (
        [MinMaxScaler(), LogisticRegression()],
        {"m__C": [0.1, 9]},
        TWO,
        "log_loss",
        ms.KFold(2),
        {"outer": ms.KFold(3)},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_they_give_the_same_scores(case, monkeypatch):
    (*before, model), grid, y, metric, inner, call = CASES[case]
    pipeline = Pipeline([*zip("st", before, strict=False), ("m", model)])
    procedure = nf.Procedure(nf.grid(pipeline, grid), metric=metric, inner=inner)

    def scores():
        return nf.permutation_test(procedure, X, y, n_permutations=4, **{"outer": 3} | call).table[
            "score"
        ]

    with monkeypatch.context() as patch:
        patch.delattr(fits, "cross_validate")  # so that none is run by itself
        together = scores()
    monkeypatch.setattr(fits, "scores_on_fixed_folds", lambda *_: np.full(4, np.nan))
    np.testing.assert_allclose(together, scores(), rtol=1e-9)
    assert together.nunique() > 1


@pytest.mark.parametrize("groups", [None, GROUPS])
def test_with_shared_folds_each_keeps_its_classes(groups):
    metadata = {} if groups is None else {"groups": groups}
    design = design_of(
        logistic(inner="shared"), X, TWO, metadata, FoldSpec(3, "outer", 0), (), None
    )
    order = shuffle_in_folds(design, choose_shuffle(design.data, "auto")).order(generator(0, 0))
    assert (order != np.arange(60)).mean() > 0.5
    for split in design.outer.splits:
        assert set(order[split.test]) == set(split.test)
    assert groups is None or (groups[order] == groups).all()


@pytest.mark.parametrize(("repeats", "words"), [(1, "in its outer fold"), (2, "afresh")])
def test_the_text_says_what_became_of_the_folds(repeats, words):
    test = nf.permutation_test(
        logistic(inner="shared"), X, TWO, n_permutations=2, outer=3, repeats=repeats
    )
    assert words in " ".join(str(test).split())


def test_they_resume_by_outer_split(tmp_path):
    def run():
        return nf.permutation_test(Ridge(), X, NUMBERS, n_permutations=9, run_dir=tmp_path).table

    first = run()
    lost, *kept = (tmp_path / "tasks").glob("permutation-*")
    written = [path.stat().st_mtime_ns for path in kept]
    lost.unlink(), (tmp_path / "result.npz").unlink()
    assert run().equals(first)
    assert (len(kept), [path.stat().st_mtime_ns for path in kept]) == (4, written)


def test_models_served_a_few_at_a_time_have_their_own_first_halves(monkeypatch):
    family = nf.grid(Ridge(), {"alpha": [1e-13, 1, 10]})  # the first cannot be solved for many
    procedure, twice = nf.Procedure(family, metric="mse", inner=2), np.hstack([X, X])

    def scores():
        return nf.permutation_test(procedure, twice, NUMBERS, n_permutations=2, outer=2).table

    expected = scores()["score"]
    monkeypatch.setattr("nestfold.engine.walk.Walk._most_members", 2)
    np.testing.assert_allclose(scores()["score"], expected)
