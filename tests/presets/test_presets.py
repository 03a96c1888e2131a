from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

import nestfold as nf
from nestfold.presets import PRESETS, Shape, default_presets, find_preset
from nestfold.presets.pls_classifier import PLSClassifier
from nestfold.presets.preprocessing import encoded_width
from nestfold.presets.survival import cox_scores
from nestfold.shortcuts import SHORTCUTS
from tests.helpers import preset_family
from tests.presets.tables import cohort

METRICS = {"regression": "r2", "binary": "roc_auc", "multiclass": "accuracy", "survival": "c_index"}
BETTER_THAN = {"regression": 0.2, "binary": 0.7, "multiclass": 0.45, "survival": 0.6}
# The preset for spectra takes no such table, and has tests of its own.
EVERY = [(name, task) for name, makers in PRESETS.items() for task in makers if name != "spectra"]


def family_for(name, task, X, rows=15, keep=()):
    if task == "survival":
        pytest.importorskip("sksurv")
    return preset_family(name, Shape.of(X, task, rows), keep)


def evaluated(family, task, X, y, **options):
    procedure = nf.Procedure(family, metric=METRICS[task], inner=2, shortcuts="all", **options)
    return nf.evaluate(procedure, X, y, outer=2)


@pytest.mark.parametrize(("name", "task"), EVERY)
def test_every_preset_learns_from_a_messy_table(name, task):
    X, y = cohort(task, n=160 if name == "knn" else 60)
    family = family_for(name, task, X)
    sizes = {"model__n_estimators": [5, 10], "model__max_iter": [5, 10]}
    space = {key: sizes.get(key, values) for key, values in family.space.items()}
    if (name, task) == ("forest", "survival"):
        family.estimator.set_params(model__n_estimators=10)
    result = evaluated(replace(family, space=space), task, X, y)
    assert result.estimate > BETTER_THAN[task]
    assert result.inner_scores["score"].notna().all()


@pytest.mark.parametrize(("name", "task"), [one for one in EVERY if one[1] != "survival"])
def test_every_candidate_is_planned_on_a_shortcut(name, task):
    X, y = cohort(task)
    options = {"metric": METRICS[task], "shortcuts": "all", "rule": "one_se"}
    procedure = nf.Procedure(family_for(name, task, X), **options)
    plan = nf.plan(procedure, X, y)
    of_models = plan.shortcuts["shortcut"].isin(
        [one.name for one in SHORTCUTS if not one.transforms]
    )
    assert (
        plan.shortcuts[of_models].query("declined == ''")["candidates"].sum() == plan.n_candidates
    )


@pytest.mark.parametrize("name", ["ridge", "lasso", "elastic_net", "pls", "svm"])
def test_the_unit_of_the_target_does_not_matter(name):
    X, y = cohort("regression")
    family = family_for(name, "regression", X)
    near_one, thousands = (evaluated(family, "regression", X, v) for v in (y, 5e4 + 4096 * y))
    assert list(near_one.folds["selected"]) == list(thousands.folds["selected"])
    assert thousands.estimate == pytest.approx(near_one.estimate, abs=1e-3)


@pytest.mark.parametrize("name", ["ridge", "lasso", "svm"])
def test_the_unit_of_the_weights_does_not_matter(name):
    X, y = cohort("regression")
    estimates = []
    for weights in np.outer([1, 1000], np.linspace(0.5, 1.5, len(y))):
        family = preset_family(name, Shape.of(X, "regression", 15, weights))
        procedure = nf.Procedure(family, metric="r2", inner=2, shortcuts="all")
        estimates.append(nf.evaluate(procedure, X, y, sample_weight=weights, outer=2).estimate)
    assert estimates[1] == pytest.approx(estimates[0], abs=1e-3)


@pytest.mark.parametrize("name", ["lasso", "svm"])
def test_a_scaled_target_gives_the_numbers_of_a_plain_nested_loop(name):
    X, y = cohort("regression")
    X = X.drop(columns="stage")
    family = family_for(name, "regression", X)
    space = {key: values[::3] for key, values in family.space.items()}
    search = GridSearchCV(family.estimator, space, cv=KFold(2), scoring="r2")
    expected = cross_val_score(search, X, 1000 * y, cv=KFold(2), scoring="r2")
    procedure = nf.Procedure(
        nf.grid(family.estimator, space), metric="r2", inner=KFold(2), shortcuts="all"
    )
    result = nf.evaluate(procedure, X, 1000 * y, outer=KFold(2))
    np.testing.assert_allclose(result.folds["outer_score"], expected, rtol=1e-9)


@pytest.mark.parametrize("task", ["binary", "regression", "survival"])
def test_the_filter_is_fitted_inside_the_folds(task):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(60, 600))).add_prefix("g")
    y = cohort(task)[1]
    family = family_for("coxnet" if task == "survival" else "ridge", task, X, keep=[5, 10])
    result = evaluated(family, task, X, y, rule="one_se")
    assert result.estimate < (0.1 if task == "regression" else 0.68)


def test_grids_fit_the_smallest_training_part_and_the_filter():
    shape = Shape("regression", rows=8, columns=500, width=500)
    assert max(preset_family("knn", shape).space["model__n_neighbors"]) <= 8
    grids = preset_family("pls", shape, [2, 100, 900, "all"]).space
    assert [one["filter__k"] for one in grids] == [[2], [100], ["all"]]
    assert [max(one["model__n_components"]) for one in grids] == [2, 4, 4]


def test_the_final_model_takes_gaps_and_categories_that_training_lacked():
    X, y = cohort("binary")
    X = X.dropna()
    model = clone(family_for("logistic", "binary", X).estimator).fit(X, y[X.index])
    new = X.head(2).assign(a=np.nan, stage=pd.Series(["IV", np.nan], X.index[:2], object))
    assert np.isfinite(model.predict_proba(new)).all()


def test_the_default_set_follows_the_shape():
    assert default_presets(Shape("binary", 500, 10, 20)) == ["lasso", "logistic", "boosting"]
    assert default_presets(Shape("binary", 50, 9000, 9000)) == ["lasso", "logistic"]
    assert default_presets(Shape("regression", 40, 400, 400)) == ["lasso", "ridge", "pls"]
    assert default_presets(Shape("survival", 50, 9000, 9000)) == ["coxnet"]


def test_names_and_refusals():
    assert [find_preset(name) for name in ("Elastic Net", "kNN")] == ["elastic_net", "knn"]
    with pytest.raises(nf.NestfoldError, match="Did you mean 'forest'"):
        find_preset("forrest")
    with pytest.raises(nf.NestfoldError, match="Choose from ridge, lasso"):
        preset_family("logistic", Shape("regression", 50, 5, 5))
    with pytest.raises(nf.NestfoldError, match="Use coxnet"):
        preset_family("cox", Shape("survival", 50, 900, 900))


def test_a_table_that_encoding_would_blow_up_is_refused():
    codes = pd.Series(np.arange(60_000) % 2000).astype(str).astype(object)
    with pytest.raises(nf.NestfoldError, match="past the limit"):
        encoded_width(pd.DataFrame({"a": codes, "b": codes}))


def test_pls_classifier_is_discriminant_analysis_of_the_components():
    X, y = cohort("multiclass")
    X = X[["a", "b", "c"]].to_numpy()
    components = PLSRegression(2, scale=False).fit(X, pd.get_dummies(y) * 1.0).transform(X)
    expected = LinearDiscriminantAnalysis().fit(components, y)
    model = PLSClassifier(2).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(components))
    slopes = model.decision_function(np.eye(3)) - model.decision_function(np.zeros((1, 3)))
    np.testing.assert_allclose(model.coef_, slopes.T, atol=1e-9)


def test_the_cox_score_of_an_indicator_is_the_log_rank_statistic():
    compare = pytest.importorskip("sksurv.compare")
    X, y = cohort("survival")
    arm = (X["c"] > 0).to_numpy()
    scores = cox_scores(np.c_[arm, np.full(len(arm), 0.1)], y)
    np.testing.assert_allclose(scores, [compare.compare_survival(y, arm)[0], 0])
