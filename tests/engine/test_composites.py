"""Preprocessing that is taken apart, or run on arrays, gives the scores of scikit-learn's loop."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import preprocessing as prep
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, VarianceThreshold, mutual_info_regression
from sklearn.feature_selection import f_regression as f_test
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.tree import DecisionTreeRegressor

import nestfold as nf
from tests.helpers import Spy, numbered, regression, seeds, spied

pytestmark = pytest.mark.filterwarnings("ignore")

FOLDS, MSE = KFold(2, shuffle=True, random_state=0), "neg_mean_squared_error"
NUMBERS, GAPPY, WORDS = [f"n{i}" for i in range(6)], ["g0", "g1"], ["w0", "w1"]


def table(seed=0):
    random, (X, y) = np.random.default_rng(seed), regression(60, 8, seed)
    frame = pd.DataFrame(X, random.permutation(60), NUMBERS + GAPPY)
    frame[GAPPY] = frame[GAPPY].mask(random.random((60, 2)) < 0.15)
    words = np.array(["b", "a", "c", np.nan], object)
    frame["w0"] = [*random.choice(words, 59), "rare"]
    frame["w1"] = pd.Categorical(np.where(y > 0, "up", "down"))
    return frame.assign(count=random.integers(0, 4, 60)), y


class Drawn:
    """A random pipeline for `table`, and a grid over its parts."""

    def __init__(self, seed):
        self.random, self.options = np.random.default_rng(seed), {}
        self.framed, self.named = self.pick(False, False, True), self.pick(True, True, False)
        model, name, values = self.pick(
            (Ridge(), "alpha", [0.1, 10]),
            (KNeighborsRegressor(), "n_neighbors", [2, 5]),
            (DecisionTreeRegressor(random_state=0), "max_depth", [2, 4]),
        )
        after = self.pick("passthrough", prep.MaxAbsScaler(), VarianceThreshold())
        self.model = Pipeline([("by", self.columns()), ("after", after), ("model", model)])
        if self.framed:
            self.model.set_output(transform="pandas")
        varied = self.random.permutation(list(self.options))[:2].tolist()
        self.grid = {key: self.options[key] for key in varied} | {f"model__{name}": values}

    def pick(self, *options):
        return options[self.random.integers(len(options))]

    def scaler(self):
        return self.pick(prep.StandardScaler, prep.MinMaxScaler, prep.RobustScaler)()

    def reducer(self, path, depth=0):
        kind = self.pick("filter", "axes", "own code", *["union"] * 2 * (depth < 2))
        if kind == "union":
            parts = [(name, self.reducer(f"{path}__{name}", depth + 1)) for name in "ab"]
            return FeatureUnion(parts, transformer_weights=self.pick(None, {"b": 3}))
        if kind == "own code":
            return prep.FunctionTransformer(np.tanh)
        self.options[path + ("__k" if kind == "filter" else "__n_components")] = [1, 3]
        if kind == "filter":
            return SelectKBest(f_test, k=2)
        return PCA(2, svd_solver=self.pick("auto", "randomized"), random_state=0)

    def columns(self):
        self.options["by__n__scale"] = [
            self.scaler().set_output(transform="pandas" if self.framed else None),
            "passthrough",
        ]
        self.options["by__g__fill__strategy"] = ["mean", "median"]
        numbers = Pipeline([("scale", self.scaler()), ("less", self.reducer("by__n__less"))])
        fill = SimpleImputer(add_indicator=self.pick(False, True))
        sparse = not self.framed and self.pick(False, True)
        encoder = self.pick(
            prep.OneHotEncoder(handle_unknown="ignore", sparse_output=sparse),
            prep.OneHotEncoder(handle_unknown="ignore", sparse_output=sparse, drop="if_binary"),
            prep.OrdinalEncoder(
                handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
            ),
        )
        first = self.pick(*(SimpleImputer(strategy=one) for one in ("most_frequent", "constant")))
        own = self.pick(NUMBERS, NUMBERS[::-1], slice("n0", "n5"), make_column_selector("^n"))
        places = self.pick(slice(6), [*range(6)], np.arange(11) < 6)
        parts = [
            ("n", numbers, own if self.named else places),
            ("g", Pipeline([("fill", fill), ("scale", self.scaler())]), [6, 7]),
            ("w", self.pick(encoder, make_pipeline(first, encoder)), [8, 9]),
            ("none", self.scaler(), []),
        ]
        return ColumnTransformer(
            [parts[place] for place in self.random.permutation(4)],
            remainder=self.pick("drop", "passthrough", self.scaler()),
            sparse_threshold=self.pick(0.3, 1),
            transformer_weights=self.pick(None, {"g": 0.5}),
        )


def run(model, grid, X, y, shortcuts="exact", folds=FOLDS, **more):
    procedure = nf.Procedure(
        nf.grid(model, grid), metric=MSE, inner=folds, aggregate="mean", shortcuts=shortcuts
    )
    return nf.evaluate(procedure, X, y, outer=folds, progress=False, **more)


def assert_as_scikit_learn(model, grid, X, y):
    search = GridSearchCV(model, grid, cv=FOLDS, scoring=MSE)
    expected = cross_validate(search, X, y, cv=FOLDS, scoring=MSE, return_estimator=True)
    inner = [one.cv_results_["mean_test_score"] for one in expected["estimator"]]
    result = run(model, grid, X, y)
    np.testing.assert_allclose(result.inner_scores["score"], -np.ravel(inner), rtol=1e-8)
    np.testing.assert_allclose(result.folds["outer_score"], -expected["test_score"], rtol=1e-8)
    return result


def served(result):
    uses = result.table("shortcuts")
    return uses[uses["declined"] == ""].groupby("shortcut")["fits"].sum().to_dict()


@pytest.mark.parametrize("seed", seeds(quick=1, total=4))
def test_random_composites_give_the_scores_of_scikit_learn(seed):
    drawn, (X, y) = Drawn(seed), table(seed)
    arrays = not (drawn.named or drawn.framed)
    result = assert_as_scikit_learn(drawn.model, drawn.grid, X.to_numpy() if arrays else X, y)
    assert arrays or "simple imputer" in served(result)


def two_parts(first, second, model=None):
    parts = ColumnTransformer([("a", first, slice(4)), ("b", second, slice(4, None))])
    return Pipeline([("by", parts), ("model", model or Ridge())])


def test_a_part_that_no_setting_touches_is_fitted_once_on_training_rows():
    X, y = regression()
    model = two_parts(Spy(), SelectKBest(f_test))
    seen = spied(lambda: run(model, {"by__b__k": [1, 2, 3]}, numbered(X), y))
    inner = [(train, test) for train, test in seen if len(train) == 15]
    assert len(inner) == 4
    assert not any(np.intersect1d(*pair).size for pair in seen)


def test_a_filter_in_a_part_is_scored_once():
    sizes = []

    def score(X, y):
        sizes.append(len(X))
        return f_test(X, y)

    run(two_parts("passthrough", SelectKBest(score)), {"by__b__k": [1, 2]}, *regression())
    assert sizes.count(15) == 4


@pytest.mark.parametrize(
    "second", [prep.StandardScaler(), SelectKBest(mutual_info_regression, k=1)]
)
def test_parts_draw_the_random_numbers_that_they_would_inside_the_whole(second):
    first = make_pipeline(
        PCA(2, svd_solver="randomized", n_oversamples=1, iterated_power=0),
        SelectKBest(mutual_info_regression),
    )
    (X, y), grid = regression(), {"by__a__selectkbest__k": [1, 2]}
    more = {"groups": np.arange(60) // 3, "sample_weight": np.linspace(1, 2, 60)}
    apart, whole = (
        run(two_parts(first, second), grid, X.round(), y, level, GroupKFold(2), **more)
        for level in ("exact", "off")
    )
    np.testing.assert_allclose(apart.inner_scores["score"], whole.inner_scores["score"], rtol=1e-9)


@pytest.mark.parametrize("more", [{}, {"groups": np.arange(60) // 3}])
def test_the_folds_of_a_part_are_those_that_it_would_draw_inside_the_whole(more):
    (X, y), grid = regression(), {"by__a__n_components": [1, 2]}
    model = two_parts(PCA(), make_pipeline(prep.MaxAbsScaler(), prep.TargetEncoder(cv=3)))
    apart, whole = (run(model, grid, X.round(), y, level, 2, **more) for level in ("exact", "off"))
    assert "max-abs scaler" in served(apart)
    np.testing.assert_allclose(apart.inner_scores["score"], whole.inner_scores["score"], rtol=1e-9)


def test_a_part_that_fails_takes_only_its_own_candidates():
    model, grid = two_parts(PCA(), prep.StandardScaler()), {"by__a__n_components": [2, 9]}
    result = assert_as_scikit_learn(model, grid, *regression())
    assert result.inner_scores["score"].isna().tolist() == [False, True] * 2


def test_frames_whose_indexes_cannot_be_joined_fail_as_in_scikit_learn():
    (X, y), scaled = table(), make_pipeline(prep.StandardScaler(), PCA(2))
    model = two_parts(scaled, "passthrough").set_output(transform="pandas")
    grid = {"by__a__standardscaler": ["passthrough", prep.MinMaxScaler()]}  # which gives arrays
    result = assert_as_scikit_learn(model, grid, X[NUMBERS], y)
    assert result.inner_scores["score"].isna().tolist() == [False, True] * 2


def test_outputs_that_are_too_large_to_keep_are_made_again(monkeypatch):
    model, grid = two_parts(PCA(), PCA()), {f"by__{part}__n_components": [1, 2] for part in "ab"}
    kept = run(model, grid, *regression())
    monkeypatch.setattr("nestfold.engine.lanes._MOST_KEPT", 0)
    again = run(model, grid, *regression())
    assert again.inner_scores.equals(kept.inner_scores)
    assert [served(one)["principal components"] for one in (kept, again)] == [16, 24]


@pytest.mark.parametrize("everywhere", [False, True])
def test_frames_are_made_only_for_a_step_that_may_read_them(everywhere):
    X, y = table()
    by_name = prep.FunctionTransformer(lambda frame: frame[["n1", "n3"]])
    model = make_pipeline(prep.MinMaxScaler(), by_name, prep.RobustScaler(), Ridge())
    with sklearn.config_context(transform_output="pandas" if everywhere else "default"):
        model = model if everywhere else model.set_output(transform="pandas")
        result = assert_as_scikit_learn(model, {"ridge__alpha": [1, 10]}, X[NUMBERS], y)
    assert served(result).keys() == {"robust scaler", "ridge"}


def test_the_final_model_still_gives_frames():
    X, y = table()
    model = make_pipeline(prep.StandardScaler(), Ridge()).set_output(transform="pandas")
    fitted = nf.Procedure(nf.grid(model, {"ridge__alpha": [1, 10]}), metric=MSE).fit(X[NUMBERS], y)
    assert list(fitted.estimator_[-1].feature_names_in_) == NUMBERS


def test_memory_does_not_follow_the_length_of_a_pipeline():
    def peak(length):
        def scalers():
            return make_pipeline(*(prep.MinMaxScaler() for _ in range(length)))

        model = make_pipeline(scalers(), FeatureUnion([("a", scalers())]), Ridge())
        tracemalloc.start()
        run(model, {}, X, y, folds=KFold(3))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    X, y = regression(3000, 100)
    assert peak(4) < peak(2) + X.nbytes / 2
