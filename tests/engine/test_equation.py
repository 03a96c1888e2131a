"""The equation gives the model's own predictions."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import decomposition, impute, linear_model, preprocessing
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import RFE, SelectKBest, VarianceThreshold, f_regression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import SVC, SVR, LinearSVC

import nestfold as nf
from nestfold.presets import Shape
from nestfold.presets.pls_classifier import PLSClassifier
from nestfold.presets.survival import cox_scores
from tests import spreadsheet
from tests.helpers import preset_family, seeds

pytestmark = pytest.mark.filterwarnings("ignore")
NUMBERS, TEXT = ["year", "dose", "marker", "whole"], ["stage", "ward"]


def table(random, n, new=False):
    """With offsets, tiny units, gaps and rare levels. New rows have further ones."""
    stages = ["I", "II", "III", "rare", "V" if new else "rarer"]
    X = pd.DataFrame(
        {
            "year": random.normal(2010, 3, n),
            "stage": random.choice(stages, n, p=[0.4, 0.3, 0.2, 0.05, 0.05]).astype(object),
            "dose": random.lognormal(-6, 1, n),
            "marker": random.normal(size=n),
            "ward": random.choice(["east", "west"], n).astype(object),
            "whole": random.integers(0, 5, n).astype(float),
        }
    )
    signal = (X["year"] - 2010) / 3 + X["marker"] + (X["stage"] == "II") + random.normal(size=n)
    gaps = list(X) if new else ["dose", "marker", "stage"]
    X[gaps] = X[gaps].mask(random.random((n, len(gaps))) < 0.15)
    return X, signal.to_numpy()


def random_steps(random, censored):
    def one_of(*steps):
        return steps[random.integers(len(steps))]

    def scaler():
        centred = preprocessing.StandardScaler(with_std=one_of(True, True, False))
        others = preprocessing.MinMaxScaler((-1, 2)), preprocessing.RobustScaler()
        return one_of(centred, *others, preprocessing.MaxAbsScaler(), "passthrough")

    def imputer(*strategies):
        indicated = one_of(False, True)
        return impute.SimpleImputer(strategy=one_of(*strategies), add_indicator=indicated)

    numbers = make_pipeline(scaler(), imputer("mean", "median", "constant"), scaler())
    numbers = one_of(numbers, make_union(numbers, impute.MissingIndicator(features="all")))
    one_hot = preprocessing.OneHotEncoder(
        drop=one_of(None, "first", "if_binary"),
        handle_unknown=one_of("ignore", "infrequent_if_exist"),
        min_frequency=one_of(None, 6),
        sparse_output=False,
    )
    ordinal = preprocessing.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
    text = one_of(
        one_hot,
        make_pipeline(imputer("most_frequent", "constant"), one_hot),
        make_pipeline(ordinal, imputer("median")),
        one_hot if censored else preprocessing.TargetEncoder(target_type="continuous", cv=2),
    )
    by_column = ColumnTransformer(
        [("text", text, TEXT), ("numbers", numbers, NUMBERS[:3])],
        remainder=one_of("drop", imputer("mean")),
        transformer_weights=one_of(None, {"text": -2.0}),
    )
    pca = decomposition.PCA(4, whiten=one_of(False, True), svd_solver="full")
    filtered = SelectKBest(cox_scores if censored else f_regression, k=4)
    reduced = one_of(pca, filtered, make_union(pca, filtered), decomposition.TruncatedSVD(4))
    steps = [by_column, VarianceThreshold(), preprocessing.StandardScaler(), scaler()]
    return [*steps, one_of(reduced, reduced, "passthrough"), scaler()]


LINEAR = [
    linear_model.LinearRegression(),
    linear_model.Lasso(0.05),
    linear_model.PoissonRegressor(),
    PLSRegression(2),
    SVR(kernel="linear", max_iter=200),
    RFE(linear_model.Ridge(), n_features_to_select=3),
    GridSearchCV(linear_model.Ridge(), {"alpha": [1, 9]}, cv=2),
    TransformedTargetRegressor(linear_model.Ridge(), transformer=preprocessing.MinMaxScaler()),
    TransformedTargetRegressor(linear_model.Ridge(), func=np.log, inverse_func=np.exp),
]
LOGISTIC = [
    linear_model.LogisticRegression(),
    nf.ElasticNetLogistic(0.02),
    LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1),
    PLSClassifier(),
]


def fitted(model, X, y, metric, **options):
    return nf.Procedure(model, metric=metric, inner=2, **options).fit(X, y)


@pytest.mark.parametrize("seed", seeds(36, 360))
def test_the_equation_of_a_random_pipeline_gives_its_predictions(seed):
    random = np.random.default_rng(seed)
    (X, signal), new = table(random, 80), table(random, 40, new=True)[0]
    kind = seed % 4
    steps = random_steps(random, censored=kind == 3)
    if kind == 0:
        pipeline = make_pipeline(*steps, LINEAR[seed // 4 % len(LINEAR)])
        model = fitted(pipeline, X, np.exp(signal / 3), "mse")
        equation, expected = nf.equation(model), model.predict(new)
        found = spreadsheet.total(equation, new)
        found = np.exp(found) if "ratio" in equation else found
    elif kind == 1:
        pipeline, positive = make_pipeline(*steps, LOGISTIC[seed // 4 % 4]), seed // 16 % 2
        model = fitted(pipeline, X, (signal > 0) * 1, "log_loss", positive=positive)
        equation, expected = nf.equation(model), model.predict_proba(new)[:, positive]
        found = expit(spreadsheet.total(equation, new))
        assert np.allclose(
            np.log(equation["odds_ratio"][1:]).clip(-99, 99),
            equation["coefficient"][1:].clip(-99, 99),
        )
    elif kind == 2:
        pipeline = make_pipeline(*steps, LOGISTIC[seed // 4 % 4])
        model = fitted(pipeline, X, pd.qcut(signal, 3, labels=False), "log_loss")
        sums = [spreadsheet.total(own, new) for _, own in nf.equation(model).groupby("class")]
        found, expected = softmax(sums, axis=0).T, model.predict_proba(new)
    else:
        cox = pytest.importorskip("sksurv.linear_model")
        net = cox.CoxnetSurvivalAnalysis(n_alphas=5, alpha_min_ratio=0.1, fit_baseline_model=True)
        pipeline = make_pipeline(*steps, [cox.CoxPHSurvivalAnalysis(1.0), net][seed // 4 % 2])
        y = np.rec.fromarrays([random.random(80) < 0.7, random.exponential(np.exp(-signal / 2))])
        model = fitted(pipeline, X, np.asarray(y), "c_index", horizon=0.5)
        equation = nf.equation(model)
        found = np.c_[spreadsheet.total(equation, new), spreadsheet.risk(equation, new)]
        expected = np.c_[model.predict(new), model.predict_event_proba(new)]
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-8)


def test_it_has_the_coefficients_of_a_plain_regression_with_reference_levels():
    smf = pytest.importorskip("statsmodels.formula.api")
    X, signal = table(np.random.default_rng(0), 300)
    X = X[["year", "marker", "ward"]]
    model = preset_family("logistic", Shape.of(X, "binary", 300)).estimator
    model = fitted(
        model.set_params(model__alpha=1e-10, model__tol=1e-12), X, signal > 0, "log_loss"
    )
    filled = X.fillna({"marker": X["marker"].median()}).assign(y=(signal > 0) * 1)
    expected = smf.logit("y ~ year + marker + ward", filled).fit(disp=0).params
    found = nf.equation(model).set_index(["column", "level"])
    assert found["coefficient"].iloc[[0, 1, 2, 4]].tolist() == pytest.approx(
        expected[["Intercept", "year", "marker", "ward[T.west]"]].tolist(), rel=1e-5
    )
    assert found.loc[("ward", "east"), ["coefficient", "odds_ratio"]].tolist() == [0, 1]
    assert found["if_missing"].iloc[2] == X["marker"].median()


@pytest.mark.parametrize("model", [linear_model.RidgeClassifier(), LinearSVC()])
def test_a_score_has_no_odds_ratios_until_it_is_calibrated(model):
    X, signal = table(np.random.default_rng(0), 80)
    X, y = X[["marker", "whole"]].fillna(0), signal > 0
    plain = fitted(model, X, y, "accuracy")
    assert "odds_ratio" not in nf.equation(plain)
    assert spreadsheet.total(nf.equation(plain), X) == pytest.approx(plain.decision_function(X))
    calibrated = fitted(nf.grid(model, {}, calibrate="sigmoid", columns=["marker"]), X, y, "brier")
    equation = nf.equation(calibrated)
    assert equation["column"].tolist() == ["(intercept)", "marker"]
    assert expit(spreadsheet.total(equation, X)) == pytest.approx(calibrated.predict_proba(X)[:, 1])


def test_an_array_has_numbered_columns_and_those_not_used_are_left_out():
    X = np.random.default_rng(0).normal(size=(50, 5))
    family = nf.grid(linear_model.Lasso(0.3), {}, columns=[4, 1, 3])
    assert nf.equation(fitted(family, X, 3 * X[:, 3], "mse"))["column"].tolist() == [
        "(intercept)",
        "x3",
    ]


def test_none_is_the_missing_value_of_a_column_that_had_it():
    X = pd.DataFrame({"ward": pd.Series(["a", "b", None] * 10, dtype=object)})
    model = make_pipeline(preprocessing.OneHotEncoder(), linear_model.Ridge())
    model = fitted(model, X, np.arange(30.0) % 3, "mse")
    assert spreadsheet.total(nf.equation(model), X) == pytest.approx(model.predict(X))


class Clipped(linear_model.Ridge):
    def predict(self, X):
        return super().predict(X).clip(-9, 9)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([RandomForestRegressor(2)], "RandomForestRegressor is not a linear model"),
        ([SVR()], "SVR is not a linear model"),
        ([Clipped()], "Clipped is not a linear model"),
        ([preprocessing.PolynomialFeatures(), linear_model.Ridge()], "PolynomialFeatures is not"),
        ([preprocessing.Normalizer(), linear_model.Ridge()], "Normalizer is not linear"),
        ([preprocessing.MinMaxScaler(clip=True), linear_model.Ridge()], "clips its values"),
        ([impute.SimpleImputer(missing_values=0), linear_model.Ridge()], "takes 0 for a missing"),
    ],
)
def test_any_other_model_is_refused_with_its_step_and_what_to_share(steps, cause, tmp_path):
    X = np.random.default_rng(0).normal(size=(30, 2))
    options = {"metric": "mse", "outer": 2, "run_dir": tmp_path / "run"}
    result = nf.evaluate(make_pipeline(*steps), X, X[:, 0], **options)
    assert "equation" not in result.table_names
    assert cause in result.table("equation_form")["unavailable"][0]
    with pytest.raises(nf.NestfoldError, match=f"{cause}.*\nShare the fitted model"):
        nf.equation(nf.load_model(tmp_path / "run"))


def test_an_svm_with_its_own_probabilities_gives_only_its_score():
    X = np.random.default_rng(0).normal(size=(40, 2))
    model = fitted(SVC(kernel="linear", probability=True), X, X.sum(axis=1) > 0, "accuracy")
    assert list(nf.equation(model)) == ["column", "level", "coefficient", "if_missing"]


def test_what_is_no_fitted_model_is_refused():
    for given, cause in [(nf.Procedure(SVR(), metric="mse"), "not fitted"), (SVR(), "not a SVR")]:
        with pytest.raises(nf.NestfoldError, match=cause):
            nf.equation(given)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_confounds_that_are_removed_linearly_are_further_rows(n_classes):
    random = np.random.default_rng(n_classes)
    (X, y), (new, _) = table(random, 90), table(random, 40)
    y = pd.qcut(y, n_classes, labels=False) if n_classes else y
    names, known = ["year", "marker"], ["dose", "ward", "whole"]
    X["whole"], new.loc[::7, "ward"] = pd.Categorical(X["whole"]), np.nan
    model = linear_model.LogisticRegression() if n_classes else linear_model.Ridge()
    steps = impute.SimpleImputer(), nf.RemoveConfounds(), preprocessing.StandardScaler(), model
    options = {"metric": "log_loss" if n_classes else "mse", "inner": 2}
    options |= {"positive": 0} if n_classes == 2 else {}
    fitted = nf.Procedure(make_pipeline(*steps), **options).fit(X[names], y, confounds=X[known])
    found = nf.equation(fitted)
    if n_classes == 3:
        sums = [spreadsheet.total(own, new) for _, own in found.groupby("class")]
        own = softmax(sums, axis=0)[0]
    else:
        own = (expit if n_classes else np.asarray)(spreadsheet.total(found, new))
    predict = fitted.predict_proba if n_classes else fitted.predict
    expected = predict(new[names], confounds=new[known]).reshape(40, -1)[:, 0]
    np.testing.assert_allclose(own, expected, rtol=0, atol=1e-8)
    assert set(found["column"][found["confound"]]) == set(known)
    assert found[found["confound"]].filter(["odds_ratio"]).isna().all(axis=None)


def test_curves_of_confounds_and_pairs_of_classes_have_no_equation():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
    for cause, steps, confounds in [
        ("removes a curve", [nf.RemoveConfounds("spline")], np.arange(30.0)),
        ("both a predictor and a confound", [nf.RemoveConfounds()], X[["a"]]),
        ("each pair of classes", [], None),
    ]:
        model = make_pipeline(*steps, SVC(kernel="linear", decision_function_shape="ovo"))
        fitted = nf.Procedure(model, metric="accuracy", inner=2)
        fitted.fit(X, np.arange(30) % (2 if steps else 3), confounds=confounds)
        with pytest.raises(nf.NestfoldError, match=cause):
            nf.equation(fitted)
