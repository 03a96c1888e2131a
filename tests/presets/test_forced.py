"""Penalty factors against glmnet, and the columns that a preset is told to keep."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nestfold as nf
from nestfold.estimators.forced import ForcingCox
from nestfold.report.methods import methods_paragraphs
from nestfold.shortcuts.linear.lasso_path import ElasticNetLinearPath
from nestfold.shortcuts.linear.logistic_path import ElasticNetLogisticPath
from tests import spreadsheet

FACTORS = {0: 0, 1: 0, 2: 2, 3: 0.5}
# The first four coefficients (of the first class), and the sum of all their sizes, by glmnet 5.0:
#   glmnet(X, y, family, weights=w, alpha=mix, lambda=c(1, .5, .2, .1), standardize=FALSE,
#          penalty.factor=c(0, 0, 2, .5, rep(1, width - 4)), thresh=1e-14, maxit=1e7)
# at the last lambda. For "cox" there are no weights, and the factors are c(0, 0, 1, 1, ...).
GLMNET = {
    (60, 6, "gaussian", 1.0): [0.22997, -0.06643, 0.33797, -0.42874, 1.07839],
    (60, 6, "gaussian", 0.5): [0.2116, -0.09297, 0.40065, -0.43791, 1.21557],
    (60, 6, "gaussian", 0.0): [0.21042, -0.10449, 0.44755, -0.43967, 1.38626],
    (60, 6, "binomial", 1.0): [0.58477, 0.32062, 0.0, -0.78254, 1.68794],
    (60, 6, "binomial", 0.5): [0.57885, 0.21165, 0.37843, -0.80324, 2.08261],
    (60, 6, "binomial", 0.0): [0.60079, 0.1988, 0.54611, -0.8368, 2.68382],
    (60, 6, "multinomial", 1.0): [-0.32849, -0.09474, -0.0657, 0.43305, 1.97002],
    (60, 6, "multinomial", 0.5): [-0.3344, -0.02666, -0.38032, 0.50895, 2.84929],
    (60, 6, "multinomial", 0.0): [-0.371, -0.00031, -0.51177, 0.58536, 4.41402],
    (60, 6, "cox", 1.0): [0.39005, -0.10479, 0.71538, -0.70808, 1.91831],
    (60, 6, "cox", 0.5): [0.3963, -0.12093, 0.7543, -0.77186, 2.18392],
    (60, 6, "cox", 0.0): [0.42141, -0.13127, 0.7782, -0.81363, 2.48408],
    (30, 50, "gaussian", 1.0): [0.42972, -0.09282, 0.27924, -0.53493, 1.70271],
    (30, 50, "gaussian", 0.5): [0.44508, -0.07799, 0.30317, -0.47443, 2.27589],
    (30, 50, "gaussian", 0.0): [0.46868, -0.0985, 0.20026, -0.28753, 4.82271],
    (30, 50, "binomial", 1.0): [0.343, -0.88321, 0.0, -1.46399, 3.16562],
    (30, 50, "binomial", 0.5): [0.52223, -0.89996, 0.0, -1.3104, 4.80308],
    (30, 50, "binomial", 0.0): [0.85567, -1.15037, 0.19069, -0.94119, 9.51375],
    (30, 50, "multinomial", 1.0): [-1.07026, 0.57295, 0.0, 0.68681, 9.62904],
    (30, 50, "multinomial", 0.5): [-1.04589, 0.58511, 0.0, 0.68472, 11.53837],
    (30, 50, "multinomial", 0.0): [-1.39392, 0.77055, -0.11126, 0.53518, 23.48851],
    (30, 50, "cox", 1.0): [0.8568, -1.26629, 0.71852, -0.5077, 6.42063],
    (30, 50, "cox", 0.5): [0.93936, -1.2908, 0.80142, -0.59421, 8.76431],
    (30, 50, "cox", 0.0): [0.75795, -1.47841, 0.72593, -0.54119, 14.36559],
}


def table(rows, width):
    rng = np.random.RandomState(rows)
    X = rng.normal(size=(rows, width)) + 0.5 * rng.normal(size=(rows, 1))
    signal = 0.5 * X[:, 0] + X[:, 2] - X[:, 3] + rng.normal(size=rows)
    weight = rng.uniform(0.5, 2, rows)
    y = signal - np.average(signal, weights=weight)
    y /= np.sqrt(np.average(y**2, weights=weight))
    times = np.asarray(np.rec.fromarrays([rng.uniform(size=rows) < 0.8, np.exp(-signal)]))
    classes = {"binomial": 1 * (y > 0), "multinomial": np.digitize(y, [-0.4, 0.4])}
    return X, {"gaussian": y, "cox": times, **classes}, weight


def net(family, alpha=0.1, **settings):
    kind = nf.ElasticNetLinear if family == "gaussian" else nf.ElasticNetLogistic
    return kind(alpha, **settings)


@pytest.mark.parametrize(("rows", "width", "family", "mix"), GLMNET)
def test_coefficients_are_those_of_glmnet(rows, width, family, mix):
    X, outcomes, weight = table(rows, width)
    y = outcomes[family]
    if family == "cox":
        cox = pytest.importorskip("sksurv.linear_model")
        model = cox.CoxPHSurvivalAnalysis(alpha=0.1 * rows * width / (width - 2))
        if mix:
            model = cox.CoxnetSurvivalAnalysis(alphas=[1, 0.5, 0.2, 0.1], l1_ratio=mix, tol=1e-13)
        coef = ForcingCox(model, 2).fit(X, y).estimator_.coef_.reshape(width, -1)[:, -1]
    else:
        coef = net(family, l1_ratio=mix, penalty_factor=FACTORS, tol=1e-9).fit(X, y, weight).coef_
    found = [*np.atleast_2d(coef)[0, :4], abs(coef).sum()]
    assert found == pytest.approx(GLMNET[rows, width, family, mix], abs=5e-5)


@pytest.mark.parametrize("shape", [pytest.param((60, 6), marks=pytest.mark.slow), (30, 50)])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial"])
def test_paths_score_as_plain_fits_do(family, shape):
    X, outcomes, weight = table(*shape)
    model = net(family, penalty_factor=FACTORS, tol=1e-8)
    candidates = nf.grid(model, {"alpha": [3, 0.3, 0.05], "l1_ratio": [0.0, 0.5, 1.0]})
    metric = "mse" if family == "gaussian" else "brier_score"
    quick, plain = (
        nf.Procedure(candidates, metric=metric, inner=3, shortcuts=shortcuts)
        .fit(X, outcomes[family], sample_weight=weight)
        .inner_scores_["score"]
        for shortcuts in ("all", "off")
    )
    np.testing.assert_allclose(quick, plain, rtol=1e-5)
    assert not quick.equals(plain)  # or no path was followed


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_name_that_looks_like_a_number_is_no_position(family):
    X, outcomes, _ = table(60, 6)
    frame = pd.DataFrame(X, columns=list("543210"))

    by_name, by_place = (net(family, penalty_factor={key: 0}) for key in ("3", 2))
    found, expected = (one.fit(frame, outcomes[family]).coef_ for one in (by_name, by_place))
    np.testing.assert_array_equal(found, expected)
    path = ElasticNetLinearPath if family == "gaussian" else ElasticNetLogisticPath
    assert path.declines(by_name)  # it would see no names
    assert not path.declines(by_place)


@pytest.mark.parametrize("factors", [{"3": 0}, {1.5: 0}, {6: 0}, {0: -1}, [1, 1], "age"])
def test_factors_that_do_not_fit_the_columns_are_refused(factors):
    X, outcomes, _ = table(60, 6)
    with pytest.raises(nf.NestfoldError, match="penalty_factor"):
        nf.ElasticNetLinear(penalty_factor=factors).fit(X, outcomes["gaussian"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mix", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial"])
def test_constant_and_collinear_forced_columns_change_no_prediction(family, mix):
    X, outcomes, _ = table(60, 6)
    more = np.c_[X, np.full(60, 0.1), X[:, 0] - 2 * X[:, 1]]
    found = []
    for own, free in ((X, [0, 1]), (more, [0, 1, 6, 7])):
        factors, alpha = dict.fromkeys(free, 0), 0.5 / own.shape[1]  # as the factors average 1
        model = net(family, alpha, l1_ratio=mix, penalty_factor=factors, tol=1e-7)
        model.fit(own, outcomes[family])
        found.append(getattr(model, "predict_proba", model.predict)(own))
    np.testing.assert_allclose(*found, atol=1e-5)


@pytest.mark.parametrize("mix", [0.0, 1.0])
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_with_every_column_forced_the_fit_is_unpenalised(family, mix):
    X, outcomes, _ = table(60, 6)
    plain = LinearRegression() if family == "gaussian" else LogisticRegression(C=np.inf, tol=1e-9)
    model = net(family, l1_ratio=mix, penalty_factor=np.zeros(6), tol=1e-8)
    found, expected = (one.fit(X, outcomes[family]).coef_ for one in (model, plain))
    np.testing.assert_allclose(found, expected, atol=1e-4)


def cohort():
    """Neither age nor site has to do with the outcomes, so any filter would drop them."""
    X, outcomes, _ = table(90, 6)
    rng = np.random.RandomState(0)
    frame = pd.DataFrame(X).add_prefix("g").assign(arm=rng.choice(["p", "q"], 90))
    frame["site"] = pd.Series(rng.choice(["A", "B", "C"], 90)).mask(np.arange(90) % 5 == 0)
    frame["age"] = np.where(np.arange(90) % 9, rng.normal(60, 10, 90), np.nan)
    return frame, outcomes


METRICS = {"gaussian": "mse", "binomial": "log_loss", "cox": "c_index"}


@pytest.mark.parametrize(
    ("name", "family"),
    [
        *((name, "gaussian") for name in ("ridge", "lasso", "elastic_net")),
        *((name, "binomial") for name in ("logistic", "lasso", "elastic_net")),
        *((name, "cox") for name in ("cox", "coxnet")),
    ],
)
def test_kept_columns_pass_the_filter_unpenalised_and_the_equation_holds(name, family):
    if family == "cox":
        pytest.importorskip("sksurv")
    X, outcomes = cohort()
    y, candidates = outcomes[family], nf.preset(name, filter=2, keep=["site", "age"])
    model = nf.Procedure(candidates, metric=METRICS[family], inner=2, shortcuts="all").fit(X, y)
    equation = nf.equation(model)
    assert {"site", "age"} < set(equation["column"])
    assert equation["column"].isin([*X.columns[:7]]).sum() <= 3
    total = spreadsheet.total(equation, X)
    if family == "cox":
        np.testing.assert_allclose(total, model.predict(X), atol=1e-8)
        at_risk = (y["f1"][:, None] <= y["f1"]) * np.exp(total)
        residual = y["f0"] - y["f0"] @ (at_risk / at_risk.sum(axis=1, keepdims=True))
    else:
        predicted = model.predict_proba(X)[:, 1] if family == "binomial" else model.predict(X)
        np.testing.assert_allclose(expit(total) if family == "binomial" else total, predicted)
        residual = y - predicted
    # The likelihood is flat along an unpenalised column, and along no other.
    kept = pd.get_dummies(X["site"], dummy_na=True).assign(age=X["age"].fillna(X["age"].median()))
    assert abs(residual @ StandardScaler().fit_transform(kept.to_numpy(float))).max() < 0.02
    assert abs(residual @ X["g2"]) > 0.02


def kept_in(X, y, **options):
    candidates = nf.preset("lasso", filter=1, **options)
    model = nf.Procedure(candidates, metric="mse", inner=2, shortcuts="all").fit(X, y)
    return set(nf.equation(model)["column"].astype(str)) - {"(intercept)"}, model.predict(X)


def test_kept_columns_are_named_as_in_x_whatever_its_labels_and_the_presets_columns():
    X, outcomes, _ = table(60, 6)
    y = outcomes["gaussian"]
    used, expected = kept_in(pd.DataFrame(X).add_prefix("g").iloc[:, 2:], y, keep="g4")
    assert "g4" in used
    np.testing.assert_allclose(kept_in(X, y, keep=4, columns=[2, 3, 4, 5])[1], expected)
    numbered = pd.DataFrame(X[:, 2:], columns=[3, 2, 0, 10])
    np.testing.assert_allclose(kept_in(numbered, y, keep=0)[1], expected)
    with pytest.raises(nf.NestfoldError, match="outside the preset's columns"):
        kept_in(X, y, keep=0, columns=[2, 3])


@pytest.mark.slow
@pytest.mark.parametrize(
    "recode",
    [
        lambda site: site.astype("category"),
        lambda site: site.astype(object).where(site.notna(), None),
        lambda site: site.map({"A": 1, "B": 2, "C": 10}).astype("category"),
    ],
)
def test_a_kept_category_may_be_stored_in_any_way(recode):
    X, outcomes = cohort()
    expected = kept_in(X, outcomes["gaussian"], keep="site")[1]
    found = kept_in(X.assign(site=recode(X["site"])), outcomes["gaussian"], keep="site")[1]
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "family"),
    [("lasso", "binomial"), ("logistic", "binomial"), ("cox", "cox"), ("coxnet", "cox")],
)
def test_a_kept_level_that_some_folds_lack_fails_no_candidate(name, family):
    pytest.importorskip("sksurv")
    X, outcomes = cohort()
    X.loc[1, "site"] = "rare"
    candidates = nf.preset(name, keep="site")
    procedure = nf.Procedure(candidates, metric=METRICS[family], inner=3, shortcuts="all")
    result = nf.evaluate(procedure, X, outcomes[family], outer=3)
    assert result.table("inner_scores")["score"].notna().all()


def test_what_cannot_be_kept_is_refused():
    X, outcomes = cohort()
    X["id"] = [f"p{row}" for row in range(len(X))]
    for candidates, cause in (
        (nf.preset("ridge", keep="age"), "Use 'logistic'"),
        (nf.preset("lasso", keep="aeg"), "no column 'aeg'"),
        (nf.preset("lasso", keep=list(X)), "every predictor"),
        (nf.preset("lasso", keep="id"), "89 coefficients"),
    ):
        with pytest.raises(nf.NestfoldError, match=cause):
            nf.Procedure(candidates, metric="roc_auc").fit(X, outcomes["binomial"])


def test_the_methods_name_the_forced_covariates():
    X, outcomes = cohort()
    own = make_pipeline(StandardScaler(), nf.ElasticNetLinear(penalty_factor={0: 0}))
    candidates = {
        "ridge": nf.preset("ridge", filter=2, keep=["age", "site"]),
        "pls": nf.preset("pls", filter=2, keep="age"),
        "own": nf.grid(own, {}, columns=["g0", "g1"]),
    }
    procedure = nf.Procedure(candidates, metric="mse", inner=2, shortcuts="all")
    result = nf.evaluate(procedure, X, outcomes["gaussian"], outer=2)
    words = dict(methods_paragraphs(result, []))["Models"]
    assert (
        "In ridge, the forced covariates age and site were exempt from the filter and not " in words
    )
    assert "In pls, the forced covariate age was exempt from the filter." in words
    assert words.count("indicator coding") == 2
    assert words.count("with some predictors unpenalised") == 1


def test_a_procedure_hands_on_the_names_that_penalty_factor_uses():
    random = np.random.default_rng(0)
    X, y = pd.DataFrame(random.normal(size=(30, 2)), columns=["a", "b"]), random.normal(size=30)
    by_name, by_place = (
        nf.evaluate(nf.ElasticNetLinear(9, penalty_factor={key: 0}), X, y, metric="mse").estimate
        for key in ("b", 1)
    )
    assert by_name == by_place
