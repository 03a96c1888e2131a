import doctest

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from nestfold.errors import NestfoldError
from nestfold.estimators import elastic_net_logistic
from nestfold.estimators.elastic_net_logistic import ElasticNetLogistic
from nestfold.solvers import logistic
from tests.solvers.cases import logistic_regression, make_case


@parametrize_with_checks([ElasticNetLogistic()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("classes", [2, 3])
def test_is_logistic_regression_with_a_rescaled_penalty(classes, l1_ratio, fit_intercept):
    X, y, weight, X_test = make_case("tall", classes)
    options = {"fit_intercept": fit_intercept, "tol": 1e-9, "max_iter": 10_000}
    ours = ElasticNetLogistic(0.05, l1_ratio=l1_ratio, **options).fit(X, y, weight)
    plain = logistic_regression(l1_ratio, C=20 / weight.sum(), solver="saga", **options)
    plain.set_params(random_state=0).fit(X, y, weight)
    np.testing.assert_allclose(ours.coef_, plain.coef_, atol=1e-5)
    np.testing.assert_array_equal(ours.coef_ == 0, plain.coef_ == 0)
    np.testing.assert_allclose(ours.intercept_, plain.intercept_, atol=1e-5)
    np.testing.assert_allclose(ours.predict_proba(X_test), plain.predict_proba(X_test), atol=1e-5)


def test_balanced_classes_carry_equal_weight():
    X, y, weight, _ = make_case("tall", 3)
    model = ElasticNetLogistic(100, class_weight="balanced").fit(X, y, weight)
    np.testing.assert_allclose(model.predict_proba(X), 1 / 3)


def test_ridge_too_large_for_newton_reaches_the_same_solution(monkeypatch):
    X, y, _, _ = make_case("wide", 3)
    newton = ElasticNetLogistic(l1_ratio=0).fit(X, y)
    monkeypatch.setattr(logistic, "LARGEST_NEWTON", 5)
    np.testing.assert_allclose(
        ElasticNetLogistic(l1_ratio=0).fit(X, y).coef_, newton.coef_, atol=1e-3
    )


def test_warns_when_unconverged():
    X, y, _, _ = make_case("separable", 2)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        ElasticNetLogistic(max_iter=1).fit(X, y)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("alpha", 0),
        ("alpha", np.nan),
        ("alpha", "0.1"),
        ("l1_ratio", 1.5),
        ("l1_ratio", None),
        ("tol", -1),
        ("max_iter", 2.5),
        ("fit_intercept", "no"),
        ("class_weight", "auto"),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    X, y, _, _ = make_case("tall", 2)
    with pytest.raises(NestfoldError, match=f"Set {name} to"):
        ElasticNetLogistic(**{name: value}).fit(X, y)


def test_unusable_weights_are_refused():
    X, y, weight, _ = make_case("tall", 2)
    with pytest.raises(NestfoldError, match="zero in class 0"):
        ElasticNetLogistic().fit(X, y, weight * y)
    with pytest.raises(NestfoldError, match="negative"):
        ElasticNetLogistic().fit(X, y, weight - 1)


def test_the_docstring_example_runs():
    result = doctest.testmod(elastic_net_logistic)
    assert result.attempted
    assert not result.failed
