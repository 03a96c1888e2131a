"""Fits without scikit-learn's wrappers are its own to the bit, or are not used."""

import sys
from copy import deepcopy
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from nestfold.shortcuts.base import DeclinedError
from nestfold.shortcuts.linear import repeated
from nestfold.shortcuts.linear.lbfgs import LbfgsShortcut
from nestfold.shortcuts.linear.liblinear import LiblinearLogistic, LinearSVCShortcut
from tests.shortcuts.cases import by_member, draw, logistic, weighted

pytestmark = pytest.mark.filterwarnings("ignore")

MODELS = [
    (LbfgsShortcut, LogisticRegression(), 2),
    (LbfgsShortcut, LogisticRegression(class_weight="balanced"), 4),
    (LbfgsShortcut, LogisticRegression(class_weight={0: 0.3}, fit_intercept=False), 3),
    (LiblinearLogistic, logistic(1, solver="liblinear", intercept_scaling=0.3), 2),
    (LiblinearLogistic, logistic(0, solver="liblinear", class_weight={1: 2}), 2),
    (LiblinearLogistic, logistic(0, solver="liblinear", dual=True, fit_intercept=False), 2),
    (LinearSVCShortcut, LinearSVC(class_weight="balanced", random_state=3), 3),
    (LinearSVCShortcut, LinearSVC(loss="hinge", random_state=np.random.RandomState(1)), 2),
    (LinearSVCShortcut, LinearSVC(penalty="l1", random_state=0), 2),
]
FORMS = {
    "float32": lambda X: X.astype(np.float32),
    "integers": lambda X: (3 * X).astype(int),
    "frame": pd.DataFrame,
    "sparse": lambda X: sparse.csr_matrix(X * (X > 0))[:, ::-1],  # whose indices are unsorted
}


def assert_identical(shortcut, model, fold):
    members = [clone(model).set_params(C=C, max_iter=40) for C in (np.float64(20), 0.1)]
    answers = shortcut([clone(one) for one in members], fold.fold(model)).solve(fold.y_train)
    for member, outputs in zip(members, by_member(answers), strict=True):
        member.fit(deepcopy(fold.X_train), fold.y_train, sample_weight=fold.weight)
        for method, output in outputs.items():
            np.testing.assert_array_equal(output, getattr(member, method)(fold.X_test), strict=True)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("shortcut", "model", "classes"), MODELS)
def test_outputs_are_identical(shortcut, model, classes, form):
    fold = draw(True, classes=classes, change=FORMS[form])
    try:
        assert_identical(shortcut, model, fold)
    except DeclinedError:  # older versions fit float32 by lbfgs in double precision
        assert clone(model).fit(fold.X_train, fold.y_train).coef_.dtype == np.float64
        assert (shortcut, form) == (LbfgsShortcut, "float32")
    else:
        wide = draw(True, rows=24, columns=30, classes=classes, change=FORMS[form])
        assert_identical(shortcut, model, weighted(wide))


def test_the_public_optimiser_stands_in_for_a_changed_private_one(monkeypatch):
    monkeypatch.setattr(repeated, "_ROUTES", {})
    monkeypatch.setitem(sys.modules, "scipy.optimize._lbfgsb", SimpleNamespace())
    assert_identical(LbfgsShortcut, LogisticRegression(), draw(True, classes=3))


def test_a_binding_that_gives_other_numbers_is_not_used(monkeypatch):
    real = sys.modules["sklearn.svm._liblinear"]

    def unweighted(*arguments):
        return real.train_wrap(*arguments[:-1], np.ones(len(arguments[-1])))

    monkeypatch.setattr(repeated, "_ROUTES", {})
    changed = SimpleNamespace(**vars(real) | {"train_wrap": unweighted})
    monkeypatch.setitem(sys.modules, "sklearn.svm._liblinear", changed)
    with pytest.raises(DeclinedError, match="does not repeat"):
        assert_identical(LinearSVCShortcut, LinearSVC(random_state=0), weighted(draw(True)))


@pytest.mark.parametrize(("shortcut", "model", "classes"), MODELS[::3])
def test_an_unfinished_fit_warns_and_a_weightless_class_is_declined(shortcut, model, classes):
    fold, members = draw(True, classes=classes), [clone(model).set_params(max_iter=1)]
    with pytest.warns(ConvergenceWarning):
        shortcut(members, fold.fold(model)).solve(fold.y_train)
    with pytest.raises(DeclinedError, match="without weight"):
        shortcut(members, replace(fold, weight=1.0 * fold.y_train).fold(model)).solve(fold.y_train)
