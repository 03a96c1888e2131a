import numpy as np
import pytest

from nestfold.data.outcome import survival_outcome
from nestfold.solvers.ridge_cox import ridge_cox


def test_it_is_scikit_survivals_fit_with_ties():
    library = pytest.importorskip("sksurv.linear_model")
    random = np.random.default_rng(0)
    X, event = random.normal(size=(80, 3)), random.random(80) < 0.7
    time = np.ceil(5 * random.exponential(np.exp(-X[:, 0])))
    theirs = library.CoxPHSurvivalAnalysis(0.5).fit(X, survival_outcome(event, time))
    slopes, hazard = ridge_cox(X, event, time, 0.5)
    assert slopes == pytest.approx(theirs.coef_, abs=1e-5)
    assert hazard(time) == pytest.approx(theirs.cum_baseline_hazard_(time), rel=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_the_score_vanishes_for_a_skewed_column_with_a_strong_effect(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(100, 2)) ** 2
    time = random.exponential(np.exp(-3 * X[:, 0]))
    slopes, _ = ridge_cox(X, np.ones(100, bool), time, 0.01)
    at_risk = (time >= time[:, None]) * np.exp(X @ slopes)
    score = (X - at_risk @ X / at_risk.sum(axis=1, keepdims=True)).sum(axis=0)
    assert score == pytest.approx(0.01 * slopes, abs=1e-4)
