"""Each outer split's coefficients and VIP, against refits by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import logit
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Lasso, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import nestfold as nf
from tests.helpers import regression

TRAIN = np.arange(30, 60)  # of the first split
VALUES, Y = regression(60, 6)
VALUES = VALUES * np.arange(1, 7) + 3
X = pd.DataFrame(VALUES, columns=list("abcdef"))


def run(model, X=X, y=Y, metric="mse", positive=None, **options):
    procedure = nf.Procedure(model, metric=metric, inner=2, positive=positive)
    return nf.evaluate(procedure, X, y, outer=KFold(2), **{"extras": ["signatures"]} | options)


def first(result, column="coefficient"):
    return result.table("signatures").query("fold == 0").set_index("feature")[column]


def assert_sizes(result, slopes, values=VALUES[TRAIN], names=X.columns):
    expected = pd.Series(np.ravel(slopes) * np.std(values, axis=0), names)
    assert first(result).to_dict() == pytest.approx(expected[expected != 0].to_dict())


def test_coefficients_are_per_standard_deviation_of_the_features_used():
    model = make_pipeline(StandardScaler(), SelectKBest(f_regression, k=4), Lasso(0.2))
    scale, chosen, lasso = clone(model).fit(VALUES[TRAIN], Y[TRAIN])
    assert_sizes(run(model), chosen.inverse_transform(lasso.coef_[None]) / scale.scale_)


def test_components_are_carried_back_to_the_features():
    model = make_pipeline(PCA(3), Ridge())
    pca, ridge = clone(model).fit(VALUES[TRAIN], Y[TRAIN])
    assert_sizes(run(model), ridge.coef_ @ pca.components_)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_weights_count_in_the_standard_deviation(form):
    weight, model = 1 + np.arange(60) % 3, Ridge(tol=1e-12)
    slopes = clone(model).fit(VALUES[TRAIN], Y[TRAIN], weight[TRAIN]).coef_
    result = run(model, form(VALUES), sample_weight=weight)
    copies = VALUES[TRAIN].repeat(weight[TRAIN], axis=0)
    assert_sizes(result, slopes, copies, [f"x{at}" for at in range(6)])


def test_vip_is_that_of_nipals_by_hand():
    left, y, weights, explained = VALUES[TRAIN] - VALUES[TRAIN].mean(axis=0), Y[TRAIN], [], []
    for _ in range(3):
        weights.append(left.T @ y / np.linalg.norm(left.T @ y))
        score = left @ weights[-1]
        explained.append((score @ y) ** 2 / (score @ score))
        left = left - np.outer(score, score @ left) / (score @ score)
    expected = np.sqrt(6 * np.average(np.square(weights), axis=0, weights=explained))
    result = run(PLSRegression(3, scale=False))
    np.testing.assert_allclose(first(result, "vip"), expected)


@pytest.mark.slow
def test_the_figures_are_drawn(tmp_path):
    figures = nf.figures(run(make_pipeline(SelectKBest(f_regression, k=5), PLSRegression())))
    for name in ("signatures", "vip"):
        figures[name].save(tmp_path / f"{name}.png")
        assert (tmp_path / f"{name}.png").stat().st_size


@pytest.mark.parametrize(("positive", "sign"), [("yes", 1), ("no", -1)])
def test_signs_point_to_the_positive_class(positive, sign):
    y, model = np.where(Y > 0, "yes", "no"), LogisticRegression()
    result = run(model, y=y, metric="roc_auc", positive=positive)
    assert_sizes(result, sign * clone(model).fit(X.iloc[TRAIN], y[TRAIN]).coef_)


def test_each_of_several_classes_has_its_coefficients():
    y, model = np.array(["low", "mid", "high"])[np.digitize(Y, [-1, 1])], nf.ElasticNetLogistic()
    table = run(model, y=y, metric="accuracy").table("signatures").query("fold == 0")
    found = table.pivot_table("coefficient", "class", "feature", fill_value=0)
    expected = clone(model).fit(VALUES[TRAIN], y[TRAIN]).coef_ * VALUES[TRAIN].std(axis=0)
    np.testing.assert_allclose(found, expected)


def test_survival_coefficients_are_log_hazard_ratios():
    model = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis(1.0)
    y = np.asarray(np.rec.fromarrays([np.arange(60) % 4 > 0, np.exp(-Y / 3)]))
    assert_sizes(run(model, y=y, metric="c_index"), clone(model).fit(VALUES[TRAIN], y[TRAIN]).coef_)


def test_a_winner_that_is_not_linear_has_features_and_a_reason():
    result = run(make_pipeline(SelectKBest(f_regression, k=2), KNeighborsRegressor()))
    chosen = SelectKBest(f_regression, k=2).fit(VALUES[TRAIN], Y[TRAIN]).get_support()
    assert list(first(result).index) == list(X.columns[chosen])
    assert first(result).isna().all()
    assert result.table("signature_gaps")["reason"].str.contains("not a linear model").all()
    assert "The winners used 2 features" in str(result)


def test_a_winner_without_features_is_reported():
    assert "No winner has features" in str(run(Lasso(1e6)))


def test_categories_are_named_by_their_levels():
    frame = X.assign(site=np.array(["p", "q", "r"])[np.arange(60) % 3])
    result = run(nf.preset("ridge", keep="site"), frame)
    assert set(first(result).index) == {*X, "site_q", "site_r"}


@pytest.mark.slow
def test_categories_are_found_inside_a_calibrator_and_a_search():
    frame, y = X.assign(site=np.array(["p", "q", "r"])[np.arange(60) % 3]), 1 * (Y > 0)
    encode = make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough")
    model = make_pipeline(encode, RidgeClassifier())
    plain = first(run(model, frame, y, "roc_auc"))
    assert set(plain.index) == {*X, "site_p", "site_q", "site_r"}
    search = GridSearchCV(model, {"ridgeclassifier__alpha": [1.0]}, cv=2)
    searched = run(make_pipeline(search), frame, y, "roc_auc")
    pd.testing.assert_series_equal(first(searched), plain)
    family = nf.grid(model, {}, calibrate="sigmoid")
    calibrated = run(family, frame, y, "roc_auc", extras=["signatures", "models"])
    odds = logit(nf.outer_models(calibrated)[0].predict_proba(frame)[:, 1])
    scores = clone(model).fit(frame.iloc[TRAIN], y[TRAIN]).decision_function(frame)
    pd.testing.assert_series_equal(first(calibrated), plain * np.polyfit(scores, odds, 1)[0])


def test_after_removing_confounds_the_features_are_the_residuals():
    age = VALUES[:, 0] + np.arange(60) % 7
    result = run(make_pipeline(nf.RemoveConfounds(), Ridge()), confounds=age)
    basis = np.c_[np.ones(30), age[TRAIN]]
    left = VALUES[TRAIN] - basis @ np.linalg.lstsq(basis, VALUES[TRAIN])[0]
    assert_sizes(result, Ridge().fit(left, Y[TRAIN]).coef_, left)


def test_after_combat_the_features_are_the_corrected_ones():
    pytest.importorskip("combatlearn")
    batch = np.arange(60) % 2
    result = run(make_pipeline(nf.ComBat(), Ridge()), params={"batch": batch})
    corrected = np.asarray(nf.ComBat().fit_transform(VALUES[TRAIN], batch=batch[TRAIN]))
    assert_sizes(result, Ridge().fit(corrected, Y[TRAIN]).coef_, corrected)


def test_after_snv_the_features_are_the_corrected_points():
    snv = pytest.importorskip("chemotools.scatter").StandardNormalVariate()
    corrected = clone(snv).fit_transform(VALUES[TRAIN])
    result = run(make_pipeline(snv, Ridge()))
    assert_sizes(result, Ridge().fit(corrected, Y[TRAIN]).coef_, corrected)


class Unnamed(TransformerMixin, BaseEstimator):
    """A product of the first two columns, and the last."""

    def fit(self, X, y=None):
        self.n_features_in_ = X.shape[1]
        return self

    def transform(self, X):
        X = np.asarray(X)
        return np.c_[X[:, 0] * X[:, 1], X[:, -1]]


class Named(Unnamed):
    def get_feature_names_out(self, names):
        return np.array([f"{names[0]}*{names[1]}", names[-1]], object)


def test_a_step_that_names_its_columns_is_followed():
    made = Named().transform(VALUES[TRAIN])
    result = run(make_pipeline(Named(), Ridge()))
    assert_sizes(result, Ridge().fit(made, Y[TRAIN]).coef_, made, ["a*b", "f"])
    assert set(first(run(make_pipeline(Named(), KNeighborsRegressor()))).index) == set("abf")


def test_a_step_that_does_not_costs_no_estimate():
    result = run(make_pipeline(Unnamed(), Ridge()))
    assert np.isfinite(result.estimate)
    assert result.table("signatures").empty
    assert "does not name its columns" in result.table("signature_gaps")["reason"][0]
    assert "Signature" in str(result)
