"""Selected features by their original names, against hand-written loops and against probing."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import feature_selection as fs
from sklearn import preprocessing as pre
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.cluster import FeatureAgglomeration
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import BaggingRegressor, StackingRegressor, VotingRegressor
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor, NearestCentroid
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline

import nestfold as nf
from tests.analyses.plain_refits import NAMES, OUTER, counts, refits, run, stability, table, words


def best(k):
    return fs.SelectKBest(fs.f_regression, k=k)


def lasso():
    return Lasso(alpha=0.12)


def columns(*parts, **options):
    return ColumnTransformer([(f"p{i}", *part) for i, part in enumerate(parts)], **options)


def probed(estimator, X, y):
    """Per column: the refits whose predictions move when it is raised, and which way they move."""
    found = {"selected": Counter(), "positive": Counter(), "negative": Counter()}
    for model in refits(estimator, X, y):
        raised = [X.assign(**{name: X[name] + 1}) for name in X]
        before, *after = model.predict(pd.concat([X, *raised])).reshape(-1, len(X))
        for name, change in zip(X, (np.array(after) - before).round(10), strict=True):
            found["selected"][name] += change.any()
            found["positive"][name] += change.any() and change.min() >= 0
            found["negative"][name] += change.any() and change.max() <= 0
    return {kind: +own for kind, own in found.items()}


SIGNED = {
    "filter": make_pipeline(pre.StandardScaler(), best(4), Ridge()),
    "two filters and a lasso": make_pipeline(
        best(6), fs.SelectPercentile(fs.f_regression, percentile=70), pre.RobustScaler(), lasso()
    ),
    "nested pipelines": Pipeline(
        [("a", make_pipeline(best(6), best(4))), ("b", "passthrough"), ("c", Ridge())]
    ),
    "RFE as a step": make_pipeline(fs.RFE(Ridge(), n_features_to_select=4, step=2), Ridge()),
    "RFE as the model": fs.RFE(Ridge(), n_features_to_select=4, step=2),
    "SelectFromModel": make_pipeline(fs.SelectFromModel(lasso()), Ridge()),
    "reordered columns": make_pipeline(
        columns((best(2), ["a", "e", "g"]), ("drop", ["f"]), remainder="passthrough"), lasso()
    ),
    "masks and slices": make_pipeline(
        columns((pre.MinMaxScaler(), slice(4, 7)), (best(2), np.arange(8) < 4)), Ridge()
    ),
    "a union": make_pipeline(
        FeatureUnion([("a", best(1)), ("b", "drop"), ("c", best(4))]), Ridge()
    ),
    "frames between steps": make_pipeline(pre.StandardScaler(), best(4), Ridge()).set_output(
        transform="pandas"
    ),
    "a scaled target": TransformedTargetRegressor(lasso(), transformer=pre.StandardScaler()),
    "a search inside": make_pipeline(best(6), GridSearchCV(Lasso(), {"alpha": [0.1, 0.3]}, cv=2)),
}
UNSIGNED = {
    "neighbours": make_pipeline(best(4), KNeighborsRegressor(weights="distance")),
    "a filter before PCA": make_pipeline(best(4), PCA(2), Ridge()),
    "a filter after PCA": make_pipeline(PCA(4), best(1), Ridge()),
    "PCA of some columns": make_pipeline(columns((PCA(1), ["h", "a", "c"])), Ridge()),
    "clusters of columns": make_pipeline(FeatureAgglomeration(5), best(2), Ridge()),
    "polynomials": make_pipeline(pre.PolynomialFeatures(include_bias=False), best(4), Ridge()),
    "splines": make_pipeline(pre.SplineTransformer(), best(9), Ridge()),
    "a negated target": TransformedTargetRegressor(
        lasso(), func=np.negative, inverse_func=np.negative
    ),
    "a committee": VotingRegressor([("a", lasso()), ("b", make_pipeline(best(4), Ridge()))]),
    "no feature": DummyRegressor(),
}


@pytest.mark.parametrize("name", [*SIGNED, *UNSIGNED])
def test_selected_features_are_those_that_move_the_predictions(name):
    estimator, (X, y) = (SIGNED | UNSIGNED)[name], table()
    result, expected = run(estimator, X, y, "r2"), probed(estimator, X, y)
    assert (stability(result).refits["untraced"] == "").all()
    assert counts(result) == expected["selected"]
    for sign in ("positive", "negative"):
        assert counts(result, sign) == (expected[sign] if name in SIGNED else {})


def test_bagged_members_each_have_their_own_columns():
    bag, (X, y) = BaggingRegressor(Ridge(), 2, max_features=2, random_state=0), table()
    assert counts(run(bag, X, y, "r2")) == probed(bag, X, y)["selected"]


@pytest.mark.parametrize("form", ["numpy", "pandas", "polars", "sparse"])
def test_every_form_of_x_gives_the_same_features(form):
    X, y = table()
    estimator = make_pipeline(best(5), pre.MaxAbsScaler(), Lasso(alpha=0.03))
    names = np.array(NAMES if form in ("pandas", "polars") else [f"x{i}" for i in range(8)])
    expected = Counter()
    for model in refits(estimator, X.to_numpy(), y):
        expected.update(names[model[0].get_support()][model[-1].coef_ != 0])
    if form == "polars":
        X = pytest.importorskip("polars").DataFrame(X.to_dict("list"))
    elif form != "pandas":
        X = sparse.csr_array(X.to_numpy()) if form == "sparse" else X.to_numpy()
    assert counts(run(estimator, X, y, "r2")) == expected
    assert 2 < len(expected) < 8


@pytest.mark.parametrize("score", [np.nan, 1.0])
def test_a_filters_ties_and_undefined_scores_fall_as_in_scikit_learn(score):
    X, y = table()
    scores = np.array([score, 2.0, score, 1.0, score, 0.5, 1.0, 3.0])
    estimator = make_pipeline(fs.SelectKBest(lambda X, y: scores, k=3), Ridge())
    expected = next(refits(estimator, X, y))[0].get_feature_names_out()
    assert counts(run(estimator, X, y, "r2")) == dict.fromkeys(expected, 3)


def messy():
    X, y = table(150)
    random = np.random.default_rng(1)
    X.insert(0, "empty", np.nan)
    X["gappy"] = np.where(y > 1.5, np.nan, random.normal(size=150))
    X["shade"] = random.choice(["x", "y", "z", "u", "v"], 150, p=[0.4, 0.3, 0.22, 0.04, 0.04])
    X["stage"] = np.where(y < -1, "low", random.choice(["mid", "top"], 150))
    X["sex"] = random.choice(["f", "m"], 150)
    return X, y


@pytest.mark.parametrize(
    ("imputer", "encoding"),
    [
        (SimpleImputer(), {}),
        (SimpleImputer(add_indicator=True), {"drop": "first", "min_frequency": 12}),
        (SimpleImputer(add_indicator=True, keep_empty_features=True), {"drop": "if_binary"}),
        (SimpleImputer(strategy="constant", add_indicator=True), {"max_categories": 3}),
        (KNNImputer(add_indicator=True), {}),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_imputed_and_encoded_columns_count_under_their_own_names(imputer, encoding):
    X, y = messy()
    text = ["shade", "stage", "sex"]
    encoder = pre.OneHotEncoder(handle_unknown="ignore", sparse_output=False, **encoding)
    preparation = columns(
        (encoder, text), (imputer, X.columns.drop(text)), verbose_feature_names_out=False
    )
    estimator = make_pipeline(preparation, Lasso(alpha=0.04))
    selected, positive = Counter(), Counter()
    for model in refits(estimator, X, y):
        outputs = pd.Series(model[-1].coef_, model[0].get_feature_names_out())
        used = outputs.index[outputs != 0]
        selected.update({name.removeprefix("missingindicator_").split("_")[0] for name in used})
        positive.update(outputs.index[outputs > 0].intersection(X.columns))
    result = run(estimator, X, y, "r2")
    assert counts(result) == selected
    assert counts(result, "positive") == positive
    assert selected["stage"] == 3
    assert "empty" not in selected


def test_a_sampler_leaves_the_columns_alone():
    imblearn = pytest.importorskip("imblearn")
    X, y = table()
    steps = imblearn.over_sampling.SMOTE(random_state=0), fs.SelectKBest(k=4), LogisticRegression()
    estimator = imblearn.pipeline.make_pipeline(*steps)
    expected = Counter(n for m in refits(estimator, X, y > 1) for n in m[1].get_feature_names_out())
    assert counts(run(estimator, X, y > 1, "roc_auc")) == expected


def test_shrunken_centroids_select():
    X, y = table()
    estimator = NearestCentroid(shrink_threshold=1)
    expected = Counter(n for m in refits(estimator, X, y > 0) for n in X if _differs(m, X, n))
    assert counts(run(estimator, X, y > 0, "accuracy")) == expected
    assert 0 < len(expected) < 8


def _differs(model, X, name):
    return (model.predict(X.assign(**{name: 1e9})) != model.predict(X.assign(**{name: -1e9}))).any()


def test_families_with_their_own_predictor_sets_are_counted_together_and_apart():
    X, y = table()
    y = y + 0.35 * X["a"].to_numpy()
    sets = {"one": ["e", "g", "h", "c"], "other": ["a", "h", "g", "e", "b"]}
    models = {"one": Ridge(), "other": make_pipeline(best(4), Lasso(alpha=0.1))}
    result = run({n: nf.grid(models[n], columns=sets[n]) for n in sets}, X, y, "r2")
    assert result.folds["family"].nunique() == 2
    expected = Counter()
    for (train, _), family in zip(OUTER.split(X), result.folds["family"], strict=True):
        names, model = np.array(sets[family]), models[family]
        model.fit(X[names].iloc[train], y[train])
        kept = names if family == "one" else names[model[0].get_support()][model[1].coef_ != 0]
        expected.update((family, name) for name in kept)
    apart = nf.stability(result).features_by_family.set_index(["family", "feature"])
    assert apart["selected"].to_dict() == expected
    wins = result.folds["family"].value_counts()
    assert apart["share"].to_dict() == {key: n / wins[key[0]] for key, n in expected.items()}
    assert counts(result) == Counter(name for _, name in expected.elements())


class Reversed(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return np.asarray(X)[:, ::-1]


class Broken(Reversed):
    def get_support(self):
        raise RuntimeError("no support")


class OwnPipeline(Pipeline):
    pass


class FirstTwo(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.coef_ = np.linalg.lstsq(np.asarray(X)[:, :2], y)[0]
        return self

    def predict(self, X):
        return np.asarray(X)[:, :2] @ self.coef_


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (make_pipeline(Reversed(), lasso()), "Reversed does not tell"),
        (make_pipeline(pre.FunctionTransformer(np.fliplr), lasso()), "FunctionTransformer"),
        (make_pipeline(Broken(), lasso()), "no support"),
        (OwnPipeline([("a", best(2)), ("b", Ridge())]), "OwnPipeline"),
        (make_pipeline(nf.Procedure(nf.grid(lasso()), metric="r2", inner=2)), "Procedure"),
        (StackingRegressor([("a", lasso())], Ridge(), passthrough=True, cv=2), "StackingRegressor"),
        (FirstTwo(), "8 columns, and the next takes 2"),
    ],
)
def test_a_step_that_hides_its_columns_is_named_and_the_estimate_stands(estimator, reason):
    result = run(estimator, *table(), "r2")
    found = nf.stability(result)
    assert result.estimate > 0.5
    assert found.features.empty
    assert np.isnan(found.nogueira)
    assert found.refits["n_selected"].isna().all()
    assert "could not be traced in 3 of 3 refits" in words(found)
    assert reason in words(found)


def test_an_unknown_step_on_one_column_can_only_have_used_that_column():
    estimator = make_pipeline(columns((Reversed(), ["g"]), ("passthrough", ["h"])), Ridge())
    result = run(estimator, *table(), "r2")
    assert counts(result) == {"g": 3, "h": 3}
    assert counts(result, "positive") + counts(result, "negative") == {"h": 3}


def test_a_kernel_has_no_features():
    X, y = table()
    result = run(KernelRidge(kernel="precomputed"), (X @ X.T).to_numpy(), y, "r2")
    assert "precomputed kernel" in words(nf.stability(result))


def test_the_result_holds_counts_and_does_not_grow_with_the_splits():
    X = np.random.default_rng(0).normal(size=(20, 2_000))
    result = run(Ridge(), X, X[:, 0], "mse", outer=4, repeats=2)
    assert len(result.table("features")) == 2_000
    assert (result.table("features")["selected"] == 8).all()
