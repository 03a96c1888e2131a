"""Steps' shortcuts on what the contract test lacks: text, sparse output and large matrices."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import preprocessing as prep
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, VarianceThreshold, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import nestfold as nf
from nestfold.shortcuts import SHORTCUTS
from nestfold.shortcuts.base import DeclinedError, Fold
from nestfold.shortcuts.steps import columnwise, randomized
from nestfold.shortcuts.steps.gram_pca import GramPCAShortcut
from nestfold.shortcuts.steps.pca import PCAShortcut
from tests.helpers import assert_fold_ignores_its_outcomes, regression
from tests.shortcuts.cases import by_member

pytestmark = pytest.mark.filterwarnings("ignore")

WORDS = np.array([list("bacbabcb") + list("ab"), list("yxxyyxxy") + list("xy")], object).T


def with_cell(row, value):
    X = WORDS.copy()
    X[row, 0] = value
    return X


def frame(kind, X=WORDS):
    return pd.DataFrame(X).add_prefix("c").astype(kind)


SERVED = {
    "objects": WORDS,
    "gaps": with_cell([0, 9], np.nan),
    "text frame": frame("str"),
    "categories with gaps": frame("category", with_cell(1, np.nan)),
    "floats with gaps": np.where(WORDS == "a", np.nan, WORDS > "b"),
}
OTHERS = {
    "unknown": with_cell(9, "new"),
    "held-out gap": with_cell(9, np.nan),
    "None": with_cell(0, None),
    "pandas.NA": frame("string", with_cell(0, None)),
    "numbers among text": with_cell(0, 3),
    "empty column": with_cell(slice(8), np.nan),
    "fixed width": WORDS.astype(str),
    "booleans and text": frame(object).assign(c0=WORDS[:, 0] > "a"),
    "huge integers": frame(object).assign(c0=2**60 + np.arange(10) % 3, c1=0.5),
    "nullable integers": frame(object).assign(c0=pd.array([1, 2, None, 1, 2] * 2), c1=0.5),
}
STEPS = [
    SimpleImputer(strategy="most_frequent", add_indicator=True),
    SimpleImputer(strategy="constant"),
    prep.OneHotEncoder(),
    prep.OneHotEncoder(handle_unknown="ignore", dtype=int),
    prep.OneHotEncoder(drop="first", sparse_output=False),
    prep.OneHotEncoder(drop="if_binary", handle_unknown="infrequent_if_exist"),
    prep.OneHotEncoder(min_frequency=3, handle_unknown="infrequent_if_exist", sparse_output=False),
    prep.OneHotEncoder(min_frequency=0.25, handle_unknown="ignore"),
    prep.OneHotEncoder(min_frequency=5),
    prep.OrdinalEncoder(),
    prep.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan),
]


def real(step, train, test):
    step = clone(step)
    return step.fit_transform(train), step.transform(test)


def served(shortcut, members, train, test):
    assert not any(map(shortcut.declines, members))
    answers = by_member(shortcut(members, Fold(train, test)).solve(None))
    return [(answer["fit_transform"], answer["transform"]) for answer in answers]


@pytest.mark.parametrize("data", SERVED | OTHERS)
def test_categories_are_declined_or_treated_as_the_step_treats_them(data):
    X = (SERVED | OTHERS)[data]
    for step in STEPS:
        shortcut = next(one for one in SHORTCUTS if one.handles(step))
        try:
            [found] = served(shortcut, [step], X[:8], X[8:])
        except DeclinedError:
            assert data in OTHERS, step
            continue
        for pair in zip(found, real(step, X[:8], X[8:]), strict=True):
            assert len({(type(one), one.dtype) for one in pair}) == 1
            frames = (pd.DataFrame(one.toarray() if sparse.issparse(one) else one) for one in pair)
            pd.testing.assert_frame_equal(*frames, check_exact=True)


@pytest.mark.parametrize("shape", [(50, 510), (520, 60)])
@pytest.mark.parametrize("kind", [np.float64, np.float32])
@pytest.mark.parametrize("settings", [{}, {"whiten": True, "iterated_power": 1}])
def test_default_pca_repeats_the_randomized_solver(shape, kind, settings):
    X = np.random.default_rng(0).normal(3, size=shape).astype(kind)
    members = [PCA(count, random_state=1, **settings) for count in (2, 12, 44)]
    expected = [real(member, X[5:], X[:5]) for member in members]
    np.testing.assert_equal(served(PCAShortcut, members, X[5:], X[:5]), expected)
    for found, own in zip(served(GramPCAShortcut, members, X[5:], X[:5]), expected, strict=True):
        error = 1e-8 if kind is np.float64 else 1e-2
        np.testing.assert_allclose(np.vstack(found), np.vstack(own), atol=error, strict=True)


def test_faint_components_are_not_taken_from_the_gram_matrix():
    X = np.random.default_rng(0).normal(size=(30, 510)) * np.r_[1e7, np.ones(509)]
    member = PCA(3, random_state=0)
    found = served(GramPCAShortcut, [member], X[5:], X[:5])
    np.testing.assert_equal(found, [real(member, X[5:], X[:5])])


@pytest.mark.parametrize(
    ("module", "step"),
    [(columnwise, prep.RobustScaler()), (randomized, PCA(2, svd_solver="randomized"))],
)
def test_a_release_that_computes_otherwise_is_declined(module, step, monkeypatch):
    (X, y), transform = regression(), type(step).transform
    monkeypatch.setattr(type(step), "transform", lambda self, X: transform(self, X) * (1 + 1e-15))
    monkeypatch.setattr(module, "_confirmed", module._confirmed.__wrapped__)
    procedure = nf.Procedure(make_pipeline(step, Ridge()), metric="mse", inner=2)
    uses = nf.evaluate(procedure, X, y, outer=2).table("shortcuts")
    assert "a real fit did not confirm it" in set(uses["declined"])


@pytest.mark.parametrize("shortcuts", ["exact", "all"])
def test_held_out_outcomes_reach_no_part_of_a_composite(shortcuts):
    (X, y), scalers = regression(), (prep.RobustScaler(), prep.MinMaxScaler(), prep.MaxAbsScaler())
    X[:, 0], outer = X[:, 0] > 0, list(KFold(3).split(X))[:2]
    numbers = SimpleImputer(), VarianceThreshold(), *scalers, PCA(4, svd_solver="randomized")
    columns = make_column_transformer(
        (make_pipeline(prep.OrdinalEncoder(), prep.OneHotEncoder()), [0]),
        remainder=make_pipeline(*numbers, SelectKBest(f_regression)),
    )
    grid = {"columntransformer__remainder__selectkbest__k": [1, 3]}
    family = nf.grid(make_pipeline(columns, Ridge()), grid)
    changed = np.where(np.arange(60) < 20, 1 - y, y)
    procedure = nf.Procedure(family, metric="mse", inner=3, shortcuts=shortcuts)
    assert_fold_ignores_its_outcomes(procedure, X, y, changed, outer)
