"""One Coxnet path gives the risks of each member's own fit."""

import numpy as np
import pytest

import nestfold as nf
from nestfold.shortcuts.base import DeclinedError, Fold
from nestfold.shortcuts.linear.coxnet_path import CoxnetPath
from tests.helpers import assert_fold_ignores_its_outcomes
from tests.shortcuts.cases import by_member

Coxnet = pytest.importorskip("sksurv.linear_model").CoxnetSurvivalAnalysis


def draw(columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, columns)) + 2
    times = np.ceil(30 * rng.exponential(np.exp(X[:60, 1] - X[:60, 0])))
    return X[:60], np.rec.fromarrays([rng.random(60) < 0.7, times], names="event,time"), X[60:]


@pytest.mark.parametrize(
    ("columns", "ratios", "options", "stops_early"),
    [
        (6, [0.1, 0.7, 0.01], {"n_alphas": 8}, False),
        (90, [0.5, 0.2], {"n_alphas": 8, "l1_ratio": 0.9, "fit_baseline_model": True}, False),
        (6, [0.3, 0.05], {"n_alphas": 5, "normalize": True, "copy_X": False}, False),
        (3, [0.3, 1e-5], {"penalty_factor": [0, 1, 2]}, True),
    ],
)
def test_risks_equal_those_of_plain_fits(columns, ratios, options, stops_early):
    train, y, test = draw(columns)
    train.flags.writeable = False
    members = [Coxnet(alpha_min_ratio=ratio, **options) for ratio in ratios]
    assert not any(map(CoxnetPath.declines, members))
    answers = CoxnetPath(members, Fold(train, test, None, frozenset({"predict"}))).solve(y)
    for member, outputs in zip(members, by_member(answers), strict=True):
        expected = member.fit(train.copy(), y).predict(test)
        np.testing.assert_allclose(outputs["predict"], expected, atol=0.01 * abs(expected).max())
    assert (len(member.alphas_) < member.n_alphas) == stops_early


@pytest.mark.parametrize(
    "options", [{"alphas": np.array([1, 0.1])}, {"alpha_min_ratio": "auto"}, {"tol": 1e-3}]
)
def test_settings_that_are_declined(options):
    assert CoxnetPath.declines(Coxnet(**{"alpha_min_ratio": 0.1} | options))


def test_survival_curves_are_left_to_plain_fits():
    train, y, test = draw(3)
    fold = Fold(train, test, None, frozenset({"predict_survival_function"}))
    with pytest.raises(DeclinedError, match="curves"):
        CoxnetPath([Coxnet(alpha_min_ratio=0.1)], fold).solve(y)


def test_held_out_outcomes_do_not_reach_the_path():
    X, y, _ = draw(6)
    changed, outer = y.copy(), [(np.arange(20, 60), np.arange(20))]
    changed[:20] = y[:20][::-1]
    family = nf.grid(Coxnet(n_alphas=5), {"alpha_min_ratio": [0.5, 0.1]})
    procedure = nf.Procedure(family, metric="c_index", inner=2, shortcuts="all")
    assert (nf.plan(procedure, X, y).shortcuts["declined"] == "").all()
    assert_fold_ignores_its_outcomes(procedure, X, y, changed, outer)
