import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier

import nestfold as nf
from nestfold.analyses.calibration.analysis import sections
from nestfold.analyses.calibration.censored import CensoredRisks
from nestfold.analyses.calibration.risks import Risks
from nestfold.data.outcome import survival_outcome
from nestfold.design.metrics.horizon import FollowUp
from tests.analyses.plain_refits import run, table, words


class Given(ClassifierMixin, BaseEstimator):
    """Its probability of the second class is the first column."""

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])

    def predict(self, X):
        return self.classes_[(X[:, 0] > 0.5).astype(int)]


def given(risk, y, **arguments):
    return run(Given(), np.asarray(risk, float)[:, None], y, "brier", **arguments)


def simulated(n=120, seed=0, slope=0.6, intercept=0.4):
    random = np.random.default_rng(seed)
    x = random.normal(0, 2, n)
    return expit(x), (random.random(n) < expit(intercept + slope * x)).astype(int)


def unpenalised(risk, event, weight=None):
    """The slope by scikit-learn, and the intercept by minimising the likelihood itself."""
    x, weight = logit(np.asarray(risk)), np.ones(len(risk)) if weight is None else weight
    model = LogisticRegression(C=1e15, solver="newton-cholesky", tol=1e-12)
    model.fit(x[:, None], event, sample_weight=weight)
    signs = 1 - 2 * np.asarray(event, int)
    shift = minimize_scalar(lambda a: weight @ np.logaddexp(0, signs * (a + x)), tol=1e-12).x
    return pytest.approx([model.coef_[0, 0], shift], abs=1e-6)


def test_slope_and_intercept_are_those_of_unpenalised_fits():
    for seed in range(20):
        random = np.random.default_rng(seed)
        risk, y = simulated(80, seed, *random.uniform(-1.5, 1.5, 2))
        weight = random.uniform(0.1, 3, 80)
        found = Risks(risk, y.astype(float), weight).summary()
        assert [found["slope"], found["intercept"]] == unpenalised(risk, y, weight)


@pytest.mark.parametrize("positive", ["a", "b"])
def test_each_repeat_is_judged_on_its_own_for_the_positive_class(positive):
    X, y = table()
    labels, options = np.where(y > 1, "a", "b"), {"positive": positive}
    result = run(LogisticRegression(), X, labels, "roc_auc", options=options, outer=3, repeats=2)
    found = nf.calibration(result, bins=4)
    for repeat, own in result.predictions.groupby("repeat"):
        risk, event = own[f"proba_{positive}"], labels[own["row"]] == positive
        assert found.table.loc[repeat, ["slope", "intercept"]].tolist() == unpenalised(risk, event)
        curve = found.curve[found.curve["repeat"] == repeat]
        expected = calibration_curve(event, risk, n_bins=4, strategy="quantile")
        np.testing.assert_allclose([curve["observed"], curve["predicted"]], expected)
    assert found.slope == pytest.approx(found.table["slope"].mean())
    assert found.table["slope"].nunique() == 2


def test_each_of_several_classes_is_judged_against_the_rest():
    X, y = table()
    result = run(LogisticRegression(), X, np.digitize(y, [-1, 1]), "log_loss")
    found, own = nf.calibration(result), result.predictions
    for label in range(3):
        expected = unpenalised(own[f"proba_{label}"], own["y_true"] == label)
        assert found.table.loc[label, ["slope", "intercept"]].tolist() == expected
    with pytest.raises(nf.NestfoldError, match="Each class has its own slope"):
        _ = found.slope


def test_net_benefit_by_its_formula_treating_from_the_threshold_on():
    risk, y = simulated()
    risk, cuts = risk.round(1).clip(0.1, 0.9), [0.5, 0.05, 0.2, 0.9, 0.95]
    curve = nf.calibration(given(risk, y), thresholds=cuts).decision_curve
    for row, cut in zip(curve.itertuples(), cuts, strict=True):
        treated, odds = risk >= cut, cut / (1 - cut)
        expected = np.mean(treated & (y == 1)) - np.mean(treated & (y == 0)) * odds
        assert (row.threshold, row.net_benefit, row.treat_all, row.treat_none) == pytest.approx(
            (cut, expected, y.mean() - (1 - y.mean()) * odds, 0)
        )


def test_a_weight_counts_like_so_many_copies_of_a_row():
    risk, y = simulated()
    weight = np.random.default_rng(1).integers(0, 4, len(y))
    weighted = nf.calibration(given(risk, y, sample_weight=weight), bins=1)
    copied = nf.calibration(given(risk.repeat(weight), y.repeat(weight)), bins=1)
    for name in ("table", "curve", "smooth_curve", "decision_curve"):
        one, other = (
            getattr(c, name).drop(columns=["n", "low", "high"], errors="ignore")
            for c in (weighted, copied)
        )
        pd.testing.assert_frame_equal(one, other, atol=1e-9)


def test_one_vote_per_group_judges_each_groups_mean_risk():
    risk, y = simulated(40)
    random = np.random.default_rng(2)
    groups = random.permutation(np.arange(40).repeat(random.integers(1, 6, 40)))
    risks = expit(logit(risk[groups]) + random.normal(size=len(groups)))
    found = nf.calibration(
        given(risks, y[groups], groups=groups, outer=3, options={"per_group": True})
    )
    means = [risks[groups == group].mean() for group in range(40)]
    assert [found.slope, found.intercept] == unpenalised(means, y)
    assert found.curve["n"].sum() == 40


@pytest.mark.parametrize(
    ("risk", "reason"),
    [
        ([0.3, 0.3, 0.3, 0.3], "every prediction is the same"),
        ([0.1, 0.8, 0.3, 0.6], "separate the classes"),
        ([0.9, 0.2, 0.7, 0.4], "separate the classes"),
        ([0.1, 0.5, 0.5, 0.6], "separate the classes"),
    ],
)
def test_an_undefined_slope_is_explained_and_the_intercept_stands(risk, reason):
    risk, y = np.tile(risk, 9), np.arange(36) % 2
    found = nf.calibration(given(risk, y))
    assert np.isnan(found.slope)
    assert expit(found.intercept + logit(risk)).sum() == pytest.approx(y.sum())
    assert reason in words(found)


def test_held_out_rows_of_one_class_give_neither_figure():
    risk, y = simulated()
    test = np.flatnonzero(y)[:10]
    found = nf.calibration(given(risk, y, outer=[(np.setdiff1d(np.arange(120), test), test)]))
    assert np.isnan([found.slope, found.intercept]).all()
    assert "slope undefined, intercept undefined" in words(found)


def test_certain_predictions_are_clipped_and_pointed_out():
    risk, y = simulated()
    risk[:6], y[:6] = [0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 1, 0]
    found = nf.calibration(given(risk, y))
    assert [found.slope, found.intercept] == unpenalised(risk.clip(1e-12, 1 - 1e-12), y)
    assert "proved wrong in 2 of 120 predictions" in words(found)


def test_what_has_no_probabilities_is_refused():
    X, y = table()
    with pytest.raises(nf.NestfoldError, match="regression task"):
        nf.calibration(run(Ridge(), X, y, "r2"))
    with pytest.raises(nf.NestfoldError, match="RidgeClassifier gave none"):
        nf.calibration(run(RidgeClassifier(), X, y > 0, "roc_auc"))


def test_unusable_bins_and_thresholds_are_refused():
    result = given(*simulated())
    for bins in (0, 2.5, True, "10", 10**9):
        with pytest.raises(nf.NestfoldError, match="no usable count"):
            nf.calibration(result, bins=bins)
    for thresholds in (0.5, [], [0.0], [1.0], [20], [np.nan], ["0.5"], [[0.5]]):
        with pytest.raises(nf.NestfoldError, match="not a list of probabilities"):
            nf.calibration(result, thresholds=thresholds)


PLACES = np.arange(1, 61)
SPREAD = 0.05 + 0.9 * (PLACES * 37 % 61) / 61


def test_the_calibration_index_is_that_of_rs_loess():
    events = 1.0 * (PLACES * 13 % 10 / 10 < SPREAD**2)
    # loess(y ~ p, degree = 1, span = 0.75, surface = "direct"), fitted at every row
    assert Risks(SPREAD, events, np.ones(60)).summary()["ici"] == pytest.approx(0.12244, abs=1e-4)


def test_the_band_is_the_robust_interval_of_a_weighted_line_and_stays_open_without_events():
    regression = pytest.importorskip("statsmodels.regression.linear_model")
    events = 1.0 * (SPREAD > 0.8) * (PLACES % 3 > 0)
    curve = pd.DataFrame(Risks(SPREAD, events, np.ones(60)).smooth_curve())
    assert curve["observed"][0] == curve["low"][0] == 0 < 0.1 < curve["high"][0]
    last = curve.iloc[-1]
    offset = SPREAD - last["predicted"]
    near = (1 - (abs(offset) / np.sort(abs(offset))[44]).clip(max=1) ** 3) ** 3
    line = regression.WLS(events, np.c_[np.ones(60), offset], near).fit(cov_type="HC0")
    assert last["observed"] == pytest.approx(line.params[0])
    assert last["high"] == pytest.approx(line.conf_int()[0, 1])


def test_proportional_hazards_are_tested_as_rs_cox_zph_does():
    y = survival_outcome(PLACES % 4 > 0, np.ceil((PLACES * 17 % 23 + 1) * (1.2 - SPREAD)))
    found = CensoredRisks.of(SPREAD, FollowUp(y, np.ones(60), 12)).summary()
    assert [found["slope"], found["p_proportional"]] == pytest.approx([0.6272471874, 0.5479683035])


@pytest.mark.parametrize(
    ("structure", "verdict"),
    [
        ({}, "give evidence that the slope changes"),
        ({"groups": np.arange(200) // 2}, "were not tested"),
        ({"sample_weight": 1 + np.arange(200) % 2}, "were not tested"),
    ],
)
def test_an_effect_that_wears_off_is_reported_where_cases_are_independent(structure, verdict):
    trees = pytest.importorskip("sksurv.tree")
    random = np.random.default_rng(0)
    X = random.integers(0, 2, (200, 1))
    early = random.exponential(np.exp(1 - 3 * X[:, 0]))
    time = np.where(early < 0.1, early, 0.1 + random.exponential(size=200))
    tree = nf.Procedure(trees.SurvivalTree(), metric="auc_at_horizon", horizon=1.5)
    result = nf.evaluate(tree, X, survival_outcome(np.ones(200, bool), time), **structure)
    assert verdict in " ".join(sections(result)[0].paragraphs)


def test_only_a_figure_whose_interval_excludes_one_is_called_off_for_sure():
    result = given(*simulated(150, slope=0.7, intercept=2))
    said = " ".join(str(result).split())
    assert "are miscalibrated: perhaps too extreme (calibration slope" in said
    assert "and too low (observed/expected" in said
