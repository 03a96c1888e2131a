"""Trees that are built directly equal the estimator's own to the bit, or give way to real fits."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.ensemble._hist_gradient_boosting.binning import _BinMapper
from sklearn.model_selection import ParameterGrid, ParameterSampler

from nestfold.shortcuts.base import Outlook
from nestfold.shortcuts.trees import forest_builder, histogram_rounds
from tests.shortcuts.cases import DATA, draw, optional, weighted
from tests.shortcuts.test_contract import plainly, served, shortcut_for

pytestmark = pytest.mark.filterwarnings("ignore")

FORESTS = shortcut_for(ensemble.RandomForestClassifier()).classes
HISTOGRAMS = shortcut_for(ensemble.HistGradientBoostingClassifier()).classes
FOREST_SETTINGS = {
    "bootstrap": [True, True, False],
    "ccp_alpha": [0.0, 0.0, 0.02],
    "class_weight": [None, "balanced", "balanced_subsample", {0: 3.0}],
    "max_depth": [None, 3],
    "max_features": ["sqrt", "log2", 0.4, 1, 1.0],
    "max_leaf_nodes": [None, None, 5],
    "max_samples": [None, 0.7, 9],
    "min_impurity_decrease": [0.0, 0.01],
    "min_samples_leaf": [1, 3, 0.07],
    "min_samples_split": [2, 7, 0.2],
    "min_weight_fraction_leaf": [0.0, 0.1],
}
GROWTH = {
    "l2_regularization": [0.0, 2.0],
    "learning_rate": [0.1, 1.0],
    "max_depth": [None, 1, 3],
    "max_features": [1.0, 0.4],
    "max_iter": [2, 6],
    "max_leaf_nodes": [None, 2, 5],
    "min_samples_leaf": [1, 4, 30],
}


def with_gaps(X):
    X[np.random.default_rng(0).random(X.shape) < [0.3, 0, 0.1, 0, 0, 0, 0, 1]] = np.nan
    X[-4:, 1], X[::2, 7] = np.nan, 1  # one is missing only where held out, one tells only by gaps
    return X


def framed(fold):
    train, test = (pd.DataFrame(X).add_prefix("x") for X in (fold.X_train, fold.X_test))
    return replace(fold, X_train=train, X_test=test)


FOLDS = {name: DATA[name] for name in ("tall", "zero weights", "ties", "float32")} | {
    "gaps": lambda labels: weighted(draw(labels, classes=3, change=with_gaps)),
    "frame": lambda labels: framed(draw(labels, classes=3)),
}


def watch(monkeypatch, owner, method, note=lambda self: self):
    calls, real = [], getattr(owner, method)

    def watched(self, *arguments, **named):
        calls.append(note(self))
        return real(self, *arguments, **named)

    monkeypatch.setattr(owner, method, watched)
    return calls


def assert_identical(members, fold, **asked):
    expected = [plainly(member, fold) for member in members]
    np.testing.assert_equal(served(members, fold, **asked), expected)


@pytest.mark.parametrize("data", [*FOLDS, "sparse"])
@pytest.mark.parametrize("kind", FORESTS)
def test_built_forests_are_identical(kind, data, monkeypatch):
    assert forest_builder._builder_is_as_expected()
    fold = (FOLDS | DATA)[data](is_classifier(kind()))
    sizes = watch(monkeypatch, kind, "fit", lambda forest: forest.n_estimators)
    seed = sum(map(ord, kind.__name__ + data))
    for settings in ParameterSampler(FOREST_SETTINGS, 2, random_state=seed):
        if not is_classifier(kind()):
            del settings["class_weight"]
        if not settings["bootstrap"]:
            del settings["max_samples"]
        assert_identical([kind(4, random_state=seed, **settings)], fold)
    assert sizes == [4, 1] * 2  # the oracle, then one real tree


@pytest.mark.parametrize(
    "forest",
    [
        ensemble.RandomForestClassifier(criterion="entropy", monotonic_cst=[1, -1] + [0] * 6),
        ensemble.RandomForestRegressor(criterion="absolute_error", monotonic_cst=[1] * 8),
        ensemble.RandomForestRegressor(oob_score=True),
    ],
)
def test_rarer_settings_and_a_generator_as_seed(forest, monkeypatch):
    forest = clone(forest).set_params(n_estimators=3, random_state=np.random.RandomState(1))
    assert forest_builder._builder_is_as_expected()
    sizes = watch(monkeypatch, type(forest), "fit", lambda forest: forest.n_estimators)
    assert_identical([forest], draw(is_classifier(forest)), after=np.arange(48) % 2)
    assert sizes == [3, 1, 1]


@pytest.mark.parametrize("sampler", [lambda *_: lambda *_: None, None], ids=["differs", "raises"])
def test_a_builder_that_does_not_repeat_the_real_tree_gives_way(sampler, monkeypatch):
    assert forest_builder._builder_is_as_expected()
    monkeypatch.setattr(forest_builder, "_sampler", sampler)
    assert not forest_builder._builder_is_as_expected.__wrapped__()
    assert_identical([ensemble.RandomForestClassifier(3, random_state=0)], draw(True))


@pytest.mark.parametrize("data", FOLDS)
@pytest.mark.parametrize("kind", HISTOGRAMS)
def test_histogram_boosting_bins_once_and_is_identical(kind, data, monkeypatch):
    direct, fold = not sklearn.__version__.startswith("1.6."), FOLDS[data](is_classifier(kind()))
    assert histogram_rounds.are_as_expected() or not direct
    sampled = ParameterSampler(GROWTH, 3, random_state=sum(map(ord, kind.__name__ + data)))
    members = [kind(random_state=0, **settings) for settings in sampled]
    expected = [plainly(member, fold) for member in members]
    binnings, fits = watch(monkeypatch, _BinMapper, "fit"), watch(monkeypatch, kind, "fit")
    np.testing.assert_equal(served(members, fold, after=fold.y_train[::-1]), expected)
    assert len(binnings) == 1
    assert len(fits) == 2 or not direct  # one for each outcome


@pytest.mark.parametrize(
    "model",
    [
        ensemble.HistGradientBoostingClassifier(class_weight="balanced", max_bins=4),
        ensemble.HistGradientBoostingClassifier(categorical_features=[0]),
        ensemble.HistGradientBoostingClassifier(interaction_cst="no_interactions"),
        ensemble.HistGradientBoostingRegressor(monotonic_cst=[-1] * 8),
        ensemble.HistGradientBoostingRegressor(loss="absolute_error"),
        ensemble.HistGradientBoostingRegressor(loss="poisson"),
    ],
)
def test_rarer_histogram_settings_after_another_outcome(model):
    fold = draw(True, change=lambda X: np.column_stack([X[:, 0] > X[0, 0], X[:, 1:]]))
    model = clone(model).set_params(max_iter=3, min_samples_leaf=3, random_state=0)
    members = [clone(model).set_params(max_depth=depth) for depth in (1, 3)]
    assert_identical(members, fold, after=(np.arange(48) < 9) * 1)


@pytest.mark.skipif(sklearn.__version__.startswith("1.6."), reason="its own fit runs")
def test_rounds_take_a_generator_as_seed(monkeypatch):
    kind, seed = ensemble.HistGradientBoostingRegressor, np.random.RandomState(1)
    model = kind(max_iter=3, max_features=0.3, min_samples_leaf=3, random_state=seed)
    assert histogram_rounds.are_as_expected()
    sizes = watch(monkeypatch, kind, "fit", lambda one: one.max_iter)
    assert_identical([model], draw(False))
    assert sizes == [3, 1]


@pytest.mark.parametrize(("name", "value"), [("_LEAST_HESSIAN", 5.0), ("_Grower", None)])
def test_rounds_that_do_not_repeat_the_real_one_give_way(name, value, monkeypatch):
    histogram_rounds.are_as_expected()
    monkeypatch.setattr(histogram_rounds, name, value)
    assert not histogram_rounds.are_as_expected.__wrapped__()
    model = ensemble.HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=3, random_state=0)
    assert_identical([model], draw(True))


def test_stopping_by_size_is_foreseen():
    model = ensemble.HistGradientBoostingClassifier()
    outlooks = (Outlook(rows, 5, 2, False, None) for rows in (10_000, 10_001))
    assert [shortcut_for(model).foresees(model, one) for one in outlooks] == [
        None,
        "early stopping",
    ]


@pytest.mark.parametrize("data", ["zero weights", "gaps", "frame"])
@pytest.mark.parametrize("name", ["XGBClassifier", "XGBRegressor"])
def test_xgboost_bins_once_and_is_identical(name, data, monkeypatch):
    xgboost = pytest.importorskip("xgboost")
    model = optional("xgboost", name, max_bin=8, subsample=0.8, colsample_bynode=0.6)
    grid = ParameterGrid({"max_depth": [1, 3], "n_estimators": [3, 2]})
    members, fold = (
        [clone(model).set_params(**one) for one in grid],
        FOLDS[data](is_classifier(model)),
    )
    expected = [plainly(member, fold) for member in members]
    binnings = watch(monkeypatch, xgboost.QuantileDMatrix, "_init")
    np.testing.assert_equal(served(members, fold, after=fold.y_train[::-1]), expected)
    assert len(binnings) == 1


@pytest.mark.parametrize(
    ("settings", "types"),
    [
        ({}, {"x0": int, "x1": bool, "x2": "float32"}),
        ({"enable_categorical": True}, {"x0": "category"}),
        ({"monotone_constraints": {"x0": -1}}, {}),
        ({"tree_method": "approx", "max_bin": 4}, {}),
        ({"tree_method": "exact", "n_estimators": None}, {}),
    ],
)
def test_xgboost_on_frames_of_other_types(settings, types):
    pytest.importorskip("xgboost")
    fold = framed(draw(True, change=lambda X: np.digitize(X, [-1, 0, 1]) * 1.0))
    X = pd.concat([fold.X_train, fold.X_test]).astype(int).astype(types)
    model = optional("xgboost", "XGBClassifier", **{"n_estimators": 3} | settings)
    members = [clone(model).set_params(max_depth=depth) for depth in (1, 3)]
    assert_identical(members, replace(fold, X_train=X[:48], X_test=X[48:]))
