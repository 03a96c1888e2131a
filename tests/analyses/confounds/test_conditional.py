"""The permutation test given the confounds."""

import numpy as np
import pandas as pd
import pytest

import nestfold as nf
from nestfold.analyses.permutation.conditional import conditional_shuffle
from nestfold.data import gather, make_dataset
from tests.helpers import logistic, note, ridge

N = 90
_random = np.random.default_rng(0)
AGE, OWN = _random.normal(size=(2, N))
SEX, FAMILY = _random.choice(["f", "m"], N), np.arange(N) // 3
X = np.column_stack([AGE, OWN]) + _random.normal(scale=0.2, size=(N, 2))
Y = 2 * AGE + _random.normal(size=N)


def runs(count):
    return {"permutation": {"n_permutations": count}}


def shuffles(y, confounds, groups=None):
    kind = "regression" if y.dtype == float else "classification"
    data = make_dataset(X, y, kind, gather(None, confounds=confounds, groups=groups))
    shuffle = conditional_shuffle(data, "auto", 0)
    orders = np.array([shuffle.order(np.random.default_rng(seed)) for seed in range(5)])
    assert (np.sort(orders) == np.arange(N)).all()
    return shuffle.given, orders, np.array([shuffle.outcome(data.outcome, o).coded for o in orders])


@pytest.mark.parametrize(
    ("y", "confound", "how"), [(Y, SEX, "cells"), (Y, AGE, "residuals"), (Y > 0, AGE, "swaps")]
)
@pytest.mark.parametrize("groups", [None, FAMILY])
def test_groups_move_whole_and_rows_without_a_confound_stay(y, confound, how, groups):
    confound = confound if groups is None else confound[FAMILY * 3]
    lacking = np.isin(np.arange(N), [4, 50])
    given, orders, outcomes = shuffles(y, pd.Series(confound).mask(lacking), groups)
    assert given == how
    assert (orders != np.arange(N)).mean() > 0.7
    np.testing.assert_allclose(outcomes[:, lacking], np.tile(y[lacking], (5, 1)))
    if groups is not None:
        assert not np.ptp(FAMILY[orders].reshape(5, -1, 3), axis=2).any()
    if how == "cells":
        assert (confound[orders] == confound).all()


@pytest.mark.parametrize("y", [Y + 3 * AGE**2, Y + 3 * AGE**2 > 2])
def test_shuffled_outcomes_keep_a_curved_tie_to_the_confound(y):
    ties = [np.corrcoef(one, AGE**2)[0, 1] for one in shuffles(y, {"age": AGE, "sex": SEX})[2]]
    assert np.mean(ties) == pytest.approx(np.corrcoef(y, AGE**2)[0, 1], abs=0.1)


def test_a_group_keeps_one_outcome():
    outcomes = shuffles(Y[FAMILY * 3], AGE, FAMILY)[2]
    assert not np.ptp(outcomes.reshape(5, -1, 3), axis=2).any()


@pytest.mark.parametrize("adds", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_summary_says_whether_the_predictors_add_anything(adds):
    result = nf.evaluate(ridge(inner=2), X, Y + 2 * adds * OWN, confounds={"age": AGE}, outer=3)
    text = " ".join(str(result).split())
    assert len(result.table("permutation")) == 99
    assert ("The predictors tell more of the outcome than age alone." in text) == adds
    assert ("There is no evidence" in text) != adds
    assert "confounds alone" in text


@pytest.mark.parametrize(
    "confounds", [pytest.param(SEX, marks=pytest.mark.slow), {"age": AGE, "sex": SEX}]
)
def test_fixed_folds_give_the_plain_route_s_scores(confounds):
    given = {"confounds": confounds, "stratify": AGE, "outer": 2, "extras": runs(3)}
    fast, plain = (
        nf.evaluate(ridge(inner=2, shortcuts=way), X, Y, **given) for way in ("exact", "off")
    )
    pd.testing.assert_frame_equal(fast.table("permutation"), plain.table("permutation"), rtol=1e-9)
    assert "Too few runs" in str(fast)


def test_time_is_refused_by_name_or_warned_of():
    given = {"confounds": AGE, "time": np.arange(N), "outer": 2}
    assert "time" in note(nf.plan(ridge(), X, Y, **given), "confounds-untested")
    with pytest.raises(nf.NestfoldError, match="time"):
        nf.plan(ridge(), X, Y, extras=["permutation"], **given)


def assert_tested_by_swaps(procedure, y):
    result = nf.evaluate(procedure, X, y, confounds=AGE, outer=2, extras=runs(2))
    assert result.table("permutation_test")["given"][0] == "swaps"
    assert result.table("permutation")["score"].mean() == pytest.approx(result.estimate, abs=0.12)


@pytest.mark.slow
def test_several_classes():
    assert_tested_by_swaps(logistic("accuracy", inner=2), np.digitize(Y, [-1, 1]))


@pytest.mark.slow
def test_survival():
    cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis(1.0)
    y = np.rec.fromarrays([np.arange(N) % 4 > 0, np.exp(-Y)], names="event,time")
    assert_tested_by_swaps(nf.Procedure(cox, metric="c_index"), np.array(y))


def test_weights_that_follow_a_confound_stay_with_it():
    metadata = gather(None, confounds=AGE, sample_weight=np.exp(AGE))
    data = make_dataset(X, Y, "regression", metadata)
    shuffle = conditional_shuffle(data, "auto", 0)
    shuffled = shuffle.apply(data, shuffle.order(np.random.default_rng(0)), {"sample_weight"})
    assert (shuffled.weight == data.weight).all()
    assert (shuffled.outcome.values != Y).any()
