"""Every shortcut either declines a member or gives what the member's own fit would give."""

import inspect
import runpy
import sys
import tracemalloc
from copy import deepcopy
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import rankdata
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import ParameterGrid
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from nestfold.shortcuts import SHORTCUTS
from nestfold.shortcuts.base import DeclinedError
from tests.shortcuts.cases import (
    CASES,
    DATA,
    EXACT_DATA,
    FORMS,
    ORDINARY,
    WEIGHTED,
    Sample,
    by_member,
    draw,
    methods_of,
    optional,
)

pytestmark = pytest.mark.filterwarnings("ignore")

BY_NAME = {shortcut.name: shortcut for shortcut in SHORTCUTS}
# Shares of the largest plain output. The transforms of steps must be identical.
ERRORS = {"exact": 1e-8, "single": 1e-3, "tolerance": 1e-2}


def members_of(case):
    if case.estimator is None:
        pytest.skip(f"the library for {case.shortcut} is not installed")
    return [clone(case.estimator).set_params(**params) for params in ParameterGrid(case.grid)]


def fold_of(case, data):
    fold = (DATA | EXACT_DATA)[data](case.labels or is_classifier(case.estimator))
    takes = inspect.signature(case.estimator.fit).parameters.keys()
    return fold if takes & {"sample_weight", "fit_params"} else replace(fold, weight=None)


def pairs(wanted=lambda case, data: True):
    firsts = {}
    for name, case in CASES.items():
        first = firsts.setdefault((case.shortcut, type(case.estimator)), case)
        again = first is not case and not BY_NAME[case.shortcut].transforms
        skips = case.skips | (FORMS - case.also_serves if again else set())
        labels = case.labels or (case.estimator is not None and is_classifier(case.estimator))
        for data, make in (DATA if case.tight else DATA | EXACT_DATA).items():
            if data not in skips and wanted(case, data) and make(labels) is not None:
                yield pytest.param(case, data, id=f"{name}-{data}")


def plainly(member, fold):
    """The oracle: the outputs of the estimator's own fit, by name."""
    fold, model = deepcopy(fold), clone(member)
    weights = {} if fold.weight is None else {"sample_weight": fold.weight}
    if shortcut_for(member).transforms:
        train = model.fit_transform(fold.X_train, fold.y_train, **weights)
        return {"fit_transform": train, "transform": model.transform(fold.X_test)}
    model.fit(fold.X_train, fold.y_train, **weights)
    return {name: getattr(model, name)(fold.X_test) for name in methods_of(member)}


def shortcut_for(estimator):
    return next(shortcut for shortcut in SHORTCUTS if shortcut.handles(estimator))


def served(members, fold, shortcut=None, after=None, **asked):
    """The members' answers. The first half has served the outcome `after` already, if given."""
    shortcut, before = shortcut or shortcut_for(members[0]), deepcopy(fold)
    try:
        prepared = shortcut(members, fold.fold(members[0], **asked))
        if after is not None:
            list(prepared.solve(after))
        answers = by_member(prepared.solve(fold.y_train))
    except DeclinedError as reason:
        answers = [str(reason)] * len(members)
    except (TypeError, ValueError) as error:
        # Only a real estimator's own error may pass through.
        assert any(fails(member, fold) for member in members), error  # noqa: PT017
        answers = [str(error)] * len(members)
    for name in ("X_train", "y_train", "weight", "X_test"):
        np.testing.assert_array_equal(dense(getattr(fold, name)), dense(getattr(before, name)))
    return answers


def fails(member, fold):
    try:
        plainly(member, fold)
    except (TypeError, ValueError):
        return True
    return False


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


def guarantee_on(fold, guarantee="exact"):
    single = np.float32 in (getattr(fold.X_train, "dtype", None), fold.y_train.dtype)
    return "single" if single and guarantee == "exact" else guarantee


def assert_same(answer, plain, member, guarantee):
    assert answer.keys() == plain.keys()
    for name, expected in plain.items():
        actual = answer[name]
        assert (type(actual), actual.shape) == (type(expected), expected.shape)
        if name in ("fit_transform", "transform"):
            np.testing.assert_array_equal(dense(actual), dense(expected), strict=True)
            # The layout decides the order of the sums in the next step.
            assert sparse.issparse(actual) or np.isfortran(actual) == np.isfortran(expected)
        elif name == "predict" and is_classifier(member):
            clear = clear_rows(plain["predict_proba"]) if guarantee == "tolerance" else slice(None)
            np.testing.assert_array_equal(actual[clear], expected[clear])
        else:
            scale = max(np.abs(expected).max(), guarantee == "tolerance")
            np.testing.assert_allclose(actual, expected, rtol=0, atol=ERRORS[guarantee] * scale)
            if name != "predict" and guarantee == "exact":
                np.testing.assert_array_equal(rankdata(actual, axis=0), rankdata(expected, axis=0))


def clear_rows(probabilities):
    ranked = np.sort(probabilities, axis=1)
    return ranked[:, -1] - ranked[:, -2] > 2 * ERRORS["tolerance"]


def test_every_shortcut_has_a_case():
    assert len(BY_NAME) == len(SHORTCUTS)
    assert {case.shortcut for case in CASES.values()} == BY_NAME.keys()


@pytest.mark.parametrize(("case", "data"), list(pairs()))
def test_a_shortcut_declines_or_equals_plain_fits(case, data):
    members, shortcut = members_of(case), BY_NAME[case.shortcut]
    assert shortcut.handles(members[0])
    varied = {name.partition("__")[0] for name, values in case.grid.items() if len(values) > 1}
    assert varied <= shortcut.varies
    assert not any(shortcut.declines(one) for one in members)
    assert all(shortcut.handles(one, exactly=True) for one in members)
    fold = fold_of(case, data)
    answers = served(members, fold, shortcut=shortcut)
    for member, answer in zip(members_of(case), answers, strict=True):
        if isinstance(answer, str):
            assert data not in (ORDINARY - case.may_decline) | case.also_serves, answer
        else:
            plain = plainly(member.set_params(**case.tight), fold)
            assert_same(answer, plain, member, guarantee_on(fold, shortcut.guarantee))


def on_ordinary_data(case, data):
    return data in {"tall", "wide", "weights"} - case.may_decline


@pytest.mark.parametrize(("case", "data"), list(pairs(on_ordinary_data)))
def test_a_first_half_serves_one_outcome_after_another(case, data):
    members, shortcut, fold = members_of(case), BY_NAME[case.shortcut], fold_of(case, data)
    able = {"leave_one_out": shortcut.can_leave_one_out, "standardise": shortcut.can_standardise}
    for asked in [{}, *({name: True} for name in able if able[name])]:
        first = served(members, fold, shortcut, **asked)
        second = served(members_of(case), fold, shortcut, after=fold.y_train[::-1], **asked)
        np.testing.assert_equal(second, first)


def scales(case, data):
    return BY_NAME[case.shortcut].can_standardise


@pytest.mark.parametrize(("case", "data"), list(pairs(scales)))
def test_scaling_by_a_model_shortcut_declines_or_equals_the_real_scaler(case, data):
    members, fold = members_of(case), fold_of(case, data)
    plain = case.estimator.fit_intercept and not getattr(case.estimator, "class_weight", None)
    for member, answer in zip(members, served(members, fold, standardise=True), strict=True):
        if isinstance(answer, str):
            assert not plain or data not in ORDINARY - WEIGHTED - case.may_decline, answer
            continue
        scaler = StandardScaler().fit(fold.X_train)
        train, test = map(scaler.transform, (fold.X_train, fold.X_test))
        expected = plainly(member, replace(fold, X_train=train, X_test=test))
        assert_same(answer, expected, member, guarantee_on(fold))


def leaves_one_out(case, data):
    return BY_NAME[case.shortcut].can_leave_one_out and "held" not in data


@pytest.mark.parametrize(("case", "data"), list(pairs(leaves_one_out)))
def test_leave_one_out_declines_or_equals_plain_fits(case, data):
    members, fold = members_of(case)[:3], fold_of(case, data)
    balanced = getattr(case.estimator, "class_weight", None) == "balanced"
    for member, answer in zip(members, served(members, fold, leave_one_out=True), strict=True):
        if isinstance(answer, str):
            assert balanced or data not in ORDINARY - case.may_decline, answer
            continue
        others = np.arange(len(fold.y_train)) != 2
        weight = None if fold.weight is None else fold.weight[others]
        split = Sample(fold.X_train[others], fold.y_train[others], weight, fold.X_train[2:3])
        for name, expected in plainly(member, split).items():
            if name == "predict" and is_classifier(member):
                assert answer[name][2] == expected[0]
            else:
                error = ERRORS[guarantee_on(fold)] * max(np.abs(answer[name]).max(), 1)
                np.testing.assert_allclose(answer[name][2], expected[0], rtol=0, atol=error)


@pytest.mark.parametrize("name", [name for name in CASES if name != "elastic-net logistic"])
def test_an_option_from_a_later_release_is_declined(name, monkeypatch):
    member = members_of(CASES[name])[0]
    params = member.get_params(deep=False) | {"novelty": 1}
    monkeypatch.setattr(member, "get_params", lambda deep=True: params)
    assert BY_NAME[CASES[name].shortcut].declines(member) == "unknown option novelty"


@pytest.mark.parametrize("name", CASES)
def test_a_subclass_is_recognised(name):
    member = members_of(CASES[name])[0]
    member.__class__ = type("Derived", (type(member),), {})
    assert BY_NAME[CASES[name].shortcut].handles(member)
    assert not BY_NAME[CASES[name].shortcut].handles(member, exactly=True)


@pytest.mark.parametrize(
    "estimator",
    [
        Ridge(positive=True),
        Ridge(solver="lsqr"),
        Ridge(alpha=0),
        Ridge(alpha=np.array([1.0])),
        KernelRidge(kernel="precomputed"),
        PCA(svd_solver="randomized"),
        PCA("mle"),
        KNeighborsClassifier(weights=np.exp),
        KNeighborsClassifier(metric_params={"w": [1, 2]}),
        SVC(kernel="sigmoid"),
        SVC(class_weight={0: 0}),
        ensemble.GradientBoostingRegressor(n_iter_no_change=2),
        ensemble.HistGradientBoostingRegressor(early_stopping=True),
        optional("lightgbm", "LGBMRegressor", boosting_type="dart"),
        optional("lightgbm", "LGBMRegressor", num_iterations=5),
        optional("lightgbm", "LGBMRegressor", n_estimators=0),
        optional("xgboost", "XGBRegressor", n_estimators=5, booster="dart"),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_settings_that_cannot_be_reproduced_are_declined(estimator):
    if estimator is None:
        pytest.skip("the library is not installed")
    assert shortcut_for(estimator).declines(estimator)


def twins_held_out():
    fold = draw(True)
    return replace(fold, X_test=np.tile(fold.X_test, (2, 1)))


def midway():
    """The held-out row is as far from one class as from the other."""
    X = np.array([[-0.7], [-0.3], [0.3], [0.7]]) + 0.1
    return Sample(X, np.array([0, 0, 1, 1]), None, np.array([[0.1]]))


@pytest.mark.parametrize(
    ("member", "fold", "reason"),
    [
        (RidgeClassifier(), midway(), "a row lies on the decision boundary"),
        (KNeighborsClassifier(1), midway(), "tied distances"),
        (KNeighborsClassifier(2, weights="distance"), midway(), "tied votes"),
        (KNeighborsClassifier(9, weights="distance"), twins_held_out(), "tied votes"),
        (ensemble.HistGradientBoostingRegressor(), draw(False, rows=10_001), "early stopping"),
        (SVC(), draw(True, rows=2001), "too many rows to hold the kernel"),
        (SVC(), draw(True, rows=300), "plain fits are cheaper at this size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_data_that_rule_a_shortcut_out_are_named(member, fold, reason):
    assert served([member], fold) == [reason]


def test_boosting_libraries_are_not_imported(monkeypatch):
    for library in ("lightgbm", "xgboost"):
        monkeypatch.delitem(sys.modules, library, raising=False)
    runpy.run_module("nestfold.shortcuts.trees.rounds")
    assert sum(shortcut.handles(Ridge()) for shortcut in SHORTCUTS) == 1
    assert not {"lightgbm", "xgboost"} & sys.modules.keys()


def renamed(libsvm):
    return SimpleNamespace()


def ignoring_class_weights(libsvm):
    def fit(*arguments, class_weight, **settings):
        return libsvm.fit(*arguments, **settings)

    return SimpleNamespace(**vars(libsvm) | {"fit": fit})


@pytest.mark.parametrize(
    ("change", "real_fits"), [(None, 1), (renamed, 3), (ignoring_class_weights, 3)]
)
def test_libsvm_is_called_directly_only_where_that_repeats_a_real_fit(
    change, real_fits, monkeypatch
):
    members, fold = [SVC(C=C, class_weight={0: 3}) for C in (1, 0.1, 10)], draw(True)
    expected = [plainly(member, fold) for member in members]
    if change:
        name = "sklearn.svm._libsvm"
        monkeypatch.setitem(sys.modules, name, change(sys.modules[name]))
    fits, fit = [], SVC.fit
    monkeypatch.setattr(SVC, "fit", lambda *arguments: fits.append(1) or fit(*arguments))
    np.testing.assert_equal(served(members, fold), expected)
    assert len(fits) == real_fits


def test_libsvm_is_not_trusted_for_repeating_a_constant_label(monkeypatch):
    members, fold = [SVC(C=C, class_weight={0: 3}) for C in (1e-6, 1)], draw(True)
    expected = np.stack([plainly(member, fold)["predict"] for member in members])
    name = "sklearn.svm._libsvm"
    monkeypatch.setitem(sys.modules, name, ignoring_class_weights(sys.modules[name]))
    labels_only = replace(fold.fold(members[0]), methods=frozenset({"predict"}))
    [answer] = shortcut_for(members[0])(members, labels_only).solve(fold.y_train)
    np.testing.assert_array_equal(answer.outputs["predict"], expected)


def test_no_kernel_is_kept_for_later_ones():
    def peak(gammas):
        members = [SVC(C=C, gamma=gamma) for gamma in gammas for C in (0.1, 0.3, 1, 3)]
        prepared = shortcut_for(members[0])(members, fold.fold(members[0]))
        tracemalloc.start()
        prepared.solve(fold.y_train)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    fold = draw(True, rows=400)
    assert peak([0.01, 0.03, 0.1]) < 1.1 * peak([0.01, 0.03])
