"""The folds that estimators draw for themselves follow groups and time, or the result says so."""

import pickle
from typing import ClassVar

import numpy as np
import pytest
from sklearn import ensemble
from sklearn import feature_selection as selection
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge, SGDRegressor
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

import nestfold as nf
from nestfold.data import make_dataset
from nestfold.design import FoldSpec, draw_folds
from nestfold.design.own_folds import fold_settings
from nestfold.engine.own_folds import fit_following

# Sorted by class, in groups of uneven size, so that different folds hold the same outcomes.
PATIENT = np.repeat(np.arange(24), np.tile([2, 3, 2, 1], 6))
CLASSES = (PATIENT >= 12).astype(int)
NUMBERS = np.random.default_rng(0).normal(size=48)
X = np.column_stack([np.arange(48), np.arange(48)]) * 1.0
DAY = np.random.default_rng(0).permutation(48) // 2
STRUCTURES = {"groups": PATIENT, "time": DAY}
WARNED = "own-folds-ignore-structure"


class Witness(BaseEstimator):
    """Records each fit's rows with the other rows that it is asked about."""

    seen: ClassVar = []

    def fit(self, X, y):
        self.rows_, self.classes_ = X[:, 0].astype(int), np.unique(y)
        self.coef_ = np.ones(X.shape[1])
        return self

    def asked(self, X):
        if len(new := np.setdiff1d(X[:, 0].astype(int), self.rows_)):
            self.seen.append((self.rows_, new))
        return 0.1 + X[:, 0] / 60


class Sorter(ClassifierMixin, Witness):
    def predict_proba(self, X):
        return np.column_stack([1 - (share := self.asked(X)), share])

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class Guesser(RegressorMixin, Witness):
    def predict(self, X):
        return self.asked(X)


class Tuner(RegressorMixin, BaseEstimator):
    """Not named after scikit-learn's habit, and neither is its setting."""

    def __init__(self, folds=2):
        self.folds = folds

    def fit(self, X, y):
        self.level_ = ms.cross_val_score(Guesser(), X, y, cv=self.folds).mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.level_)


def search(model, cv=2, **grid):
    return ms.GridSearchCV(model, grid, cv=cv, scoring="neg_mean_squared_error")


def stack(model):
    return ensemble.StackingClassifier([("member", model)], LogisticRegression(), cv=2)


def eliminated():
    return selection.RFECV(Guesser(), cv=2, scoring="neg_mean_squared_error")


FOLLOWING = {
    "a class of any name": Tuner(),
    "a splitter that would not": Tuner(ms.KFold(2, shuffle=True)),
    "one shuffled split": Tuner(ms.ShuffleSplit(1, test_size=0.3)),
    "in a branch": make_pipeline(make_column_transformer((eliminated(), [0, 1])), Ridge()),
    "in a vote": ensemble.VotingRegressor([("member", Tuner())]),
    "behind a scaled target": TransformedTargetRegressor(
        Tuner(), func=np.negative, inverse_func=np.negative
    ),
    "a search in a search": search(search(Guesser())),
    "as a grid value": search(make_pipeline(Ridge()), ridge=[Tuner()]),
    "a procedure in a vote": ensemble.VotingRegressor(
        [("member", nf.Procedure(Guesser(), metric="mse", inner=2))]
    ),
}
CLASSIFYING = {
    "a share": ms.TunedThresholdClassifierCV(Sorter(), cv=0.3, thresholds=3),
    "against the rest": OneVsRestClassifier(search(Sorter())),
    "under a calibrator": CalibratedClassifierCV(search(Sorter()), cv=2),
    "a stack in a stack": stack(stack(Sorter())),
    "a search in a stack in a search": search(stack(search(Sorter()))),
}


def assert_followed(seen, name):
    values = STRUCTURES[name]
    for train, test in seen:
        if name == "time":
            assert values[train].max() < values[test].min()
        else:
            assert not set(values[train]) & set(values[test])


def own_splits(model, y, **structure):
    """The splits that a model makes when it is fitted once, on all rows."""
    data = make_dataset(X, y, "classification" if y.dtype == int else "regression", structure)
    Witness.seen.clear()
    model = clone(model)
    fit_following(lambda: model.fit(X, y), model, data, np.arange(48), seed=0)
    return model, list(Witness.seen)


@pytest.mark.filterwarnings("error::nestfold.engine.own_folds.OwnFoldsWarning", "ignore:To follow")
@pytest.mark.parametrize("name", STRUCTURES)
@pytest.mark.parametrize("case", FOLLOWING)
def test_they_follow_the_data_at_any_depth(case, name):
    model, seen = own_splits(FOLLOWING[case], NUMBERS, **{name: STRUCTURES[name]})
    assert seen
    assert_followed(seen, name)
    assert repr(model) == repr(FOLLOWING[case])
    assert b"nestfold.engine.own_folds" not in pickle.dumps(model)


@pytest.mark.filterwarnings("error::nestfold.engine.own_folds.OwnFoldsWarning")
@pytest.mark.parametrize("case", CLASSIFYING)
def test_and_in_a_table_sorted_by_class(case):
    _, seen = own_splits(CLASSIFYING[case], CLASSES, groups=PATIENT)
    assert seen
    assert_followed(seen, "groups")


@pytest.mark.parametrize(("name", "share"), [("groups", 0.25), ("time", 0.25), ("time", 2 / 3)])
def test_a_share_holds_out_about_that_share(name, share):
    model = ms.TunedThresholdClassifierCV(Sorter(), cv=share, thresholds=3, refit=False)
    _, [(train, test)] = own_splits(model, np.arange(48) % 2, **{name: STRUCTURES[name]})
    assert_followed([(train, test)], name)
    assert len(test) == pytest.approx(48 * share, abs=2)
    assert len(train) + len(test) == 48


@pytest.mark.parametrize("name", STRUCTURES)
def test_they_do_so_at_both_levels_of_an_evaluation(name):
    Witness.seen.clear()
    procedure = nf.Procedure(FOLLOWING["in a vote"], metric="mse", inner=2)
    result = nf.evaluate(procedure, X, NUMBERS, outer=2, **{name: STRUCTURES[name]})
    assert len(Witness.seen) == 2 * (2 + 1) * 2
    assert_followed(Witness.seen, name)
    assert WARNED not in set(result.notes["code"])


def test_folds_that_a_black_boxs_grid_sets_get_the_warning():
    def codes(**grid):
        model = make_pipeline(ms.GridSearchCV(eliminated(), grid))
        return set(nf.plan(model, X, NUMBERS, groups=PATIENT, metric="mse").notes["code"])

    assert WARNED in codes(cv=[2, 3])
    assert WARNED not in codes(step=[1, 2])


def test_a_target_encoder_does_not_read_a_patients_own_outcome():
    if "cv_object" not in str(TargetEncoder._parameter_constraints["cv"]):
        pytest.skip("this TargetEncoder takes only a count")
    y, codes = NUMBERS[PATIENT], PATIENT[:, None]
    procedure = nf.Procedure(make_pipeline(TargetEncoder(), Ridge()), metric="mse", inner=2)
    assert procedure.fit(codes, y).estimator_[-1].coef_[0] > 0.5
    assert procedure.fit(codes, y, groups=PATIENT).estimator_[-1].coef_[0] < 0


def test_the_count_that_a_splitter_states_is_the_count_that_it_draws():
    class Averages(Tuner):
        def fit(self, X, y):
            self.counts_ = self.folds.get_n_splits(), len(list(self.folds.split(X, y)))
            return self

    with pytest.warns(UserWarning, match="drew other folds"):
        model, _ = own_splits(Averages(5), NUMBERS, groups=PATIENT % 3)
    assert model.counts_ == (3, 3)


def test_counts_of_folds_are_told_from_other_numbers():
    counts = ["nfold", "k_fold", "n_folds", "inner_cv", "cv_splits", "num_splits"]

    class Settings:
        def get_params(self, deep):
            return dict.fromkeys([*counts, "max_cv", "min_fold", "max_splits", "fold_change"], 3)

    assert [name for _, name in fold_settings(Settings())] == counts


class Counts(Tuner):
    def fit(self, X, y):
        self.level_ = len(list(ms.KFold(self.folds).split(X)))
        return self


class Ignores(Tuner):
    def fit(self, X, y):
        self.level_ = 0
        return self


@pytest.mark.parametrize(
    ("model", "name", "why"),
    [
        (Counts(), "groups", "failed on folds that do"),
        (Ignores(), "time", "did not use the folds"),
        (ensemble.BaggingRegressor(Tuner(), 1), "groups", "picked by a wrapper"),
        (ensemble.StackingRegressor([("a", Ridge())], cv=2), "time", "every row once"),
        (SGDRegressor(early_stopping=True), "groups", "random rows aside for early_stopping"),
    ],
)
def test_where_they_cannot_the_result_warns(model, name, why):
    procedure = nf.Procedure(model, metric="mse", inner=2)
    result = nf.evaluate(procedure, X, NUMBERS, outer=2, **{name: STRUCTURES[name]})
    assert result.inner_scores["eligible"].all()
    [(level, message)] = result.notes.query("code == @WARNED")[["level", "message"]].to_numpy()
    assert level == "warning"
    assert why in message
    assert WARNED not in set(nf.evaluate(procedure, X, NUMBERS, outer=2).notes["code"])


def test_behind_a_sampler_they_cannot():
    imblearn = pytest.importorskip("imblearn.pipeline")
    sampler = pytest.importorskip("imblearn.over_sampling").RandomOverSampler()
    model = imblearn.make_pipeline(sampler, CalibratedClassifierCV(Sorter()))
    assert WARNED in set(nf.plan(model, X, CLASSES, groups=PATIENT).notes["code"])


def test_buried_folds_give_what_the_same_folds_give_in_plain_sight():
    wide = np.random.default_rng(1).normal(size=(48, 4))
    lasso = LassoCV(alphas=[0.01, 0.1, 1], cv=ms.GroupKFold(3))
    result = nf.evaluate(
        TransformedTargetRegressor(lasso), wide, NUMBERS, groups=PATIENT, outer=2, metric="mse"
    )
    for split, score in zip(result.outer.splits, result.folds["outer_score"], strict=True):
        train, test = split.train, split.test
        by_hand = clone(lasso).set_params(cv=[*lasso.cv.split(train, groups=PATIENT[train])])
        errors = by_hand.fit(wide[train], NUMBERS[train]).predict(wide[test]) - NUMBERS[test]
        assert score == pytest.approx(np.mean(errors**2))


def test_so_do_those_of_a_stacks_default_final_model():
    stack, _ = own_splits(ensemble.StackingRegressor([("a", Guesser())]), NUMBERS, groups=PATIENT)
    data = make_dataset(X, NUMBERS, "regression", {"groups": PATIENT})
    splits = draw_folds(FoldSpec(None, "inner", 0), data, np.arange(48)).splits
    stacked = ms.cross_val_predict(Guesser(), X, NUMBERS)[:, None]
    expected = search(Ridge(), [(one.train, one.test) for one in splits], alpha=[0.1, 1, 10])
    assert stack.final_estimator_.best_score_ == pytest.approx(
        expected.fit(stacked, NUMBERS).best_score_
    )
