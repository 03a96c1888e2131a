from collections import defaultdict

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import nestfold as nf
from nestfold.engine.inner_task import InnerTask
from tests.helpers import (
    Spy,
    assert_same_tables,
    classification,
    logistic,
    numbered,
    regression,
    ridge,
    spied,
)

X, Y = regression(120)
THREE = {"learning_curve": {"sizes": 3}}
SPY = nf.Procedure(
    nf.grid(make_pipeline(Spy(), Ridge()), {"ridge__alpha": [1, 99]}), metric="mse", inner=2
)


def training_sets(procedure=SPY, **options):
    """The result, and for each outer split its refits' training rows, from the fewest."""
    results, sets = [], defaultdict(list)
    seen = spied(
        lambda: results.append(nf.evaluate(procedure, numbered(X), Y, extras=THREE, **options))
    )
    tests = [tuple(split.test) for split in results[0].outer.splits]
    for train, test in seen:
        assert not set(train) & set(test)
        if tuple(test) in tests:
            sets[tuple(test)].append(train)
    return results[0], {test: sorted(sets[test], key=len) for test in tests}


def test_each_size_is_the_whole_procedure_on_a_nested_subset():
    result, sets = training_sets(outer=3, repeats=2, sample_weight=1 + np.arange(120) % 2)
    table = result.table("learning_curve")
    assert table.columns[:5].tolist() == ["n_train", "estimate", "low", "high", "gap"]
    for own in sets.values():
        assert [len(one) for one in own] == [27, 53, 80]
        assert set(own[0]) < set(own[1]) < set(own[2])
    for place, row in table.iterrows():
        folds = [(own[place], np.array(test)) for test, own in sets.items()]
        parts = [
            nf.evaluate(SPY, numbered(X), Y, outer=own, sample_weight=1 + np.arange(120) % 2)
            for own in (folds[:3], folds[3:])
        ]
        assert row["estimate"] == pytest.approx(np.mean([one.estimate for one in parts]))
        assert row["gap"] == pytest.approx(np.mean([nf.gap(one).mean for one in parts]))
    last, whole = table.iloc[-1], nf.interval(result, "jackknife")
    assert last[["estimate", "low", "high"]].tolist() == pytest.approx(
        [result.estimate, whole.low, whole.high]
    )


def test_groups_stay_whole():
    groups = np.arange(120) // 4
    for own in training_sets(groups=groups, outer=3)[1].values():
        assert len(own) == 3
        assert all(len(one) == 4 * len(set(groups[one])) for one in own)


def test_a_few_centres_are_thinned_alike():
    groups, procedure = np.arange(120) // 30, nf.Procedure(SPY.candidates, metric="mse")
    result, sets = training_sets(procedure, groups=groups)
    assert result.table("learning_curve")["subsets"][0] == "random rows of every group"
    for own in sets.values():
        assert sorted(np.bincount(groups[own[0]], minlength=4)) == [0, 10, 10, 10]


def test_in_time_the_latest_rows_are_kept():
    time = np.random.default_rng(0).permutation(120) // 2
    result, sets = training_sets(time=time, outer=2)
    assert result.table("learning_curve")["low"].isna().all()
    for *smaller, whole in sets.values():
        assert all(set(one) == {r for r in whole if time[r] >= time[one].min()} for one in smaller)


def test_classes_keep_their_shares_and_events_are_counted():
    X, y = classification(100, weights=[0.8], flip_y=0)
    table = nf.evaluate(logistic(inner=2), X, y, extras=["learning_curve"]).table("learning_curve")
    assert table["n_events"].tolist() == pytest.approx(
        (table["n_train"] * y.mean()).tolist(), abs=1
    )
    assert table["events_per_predictor"].iloc[-1] == pytest.approx(0.8 * y.sum() / 6)


def test_a_size_that_cannot_be_run_says_why(tmp_path):
    result = nf.evaluate(KNeighborsRegressor(20), X, Y, metric="mse", extras=["learning_curve"])
    table = result.table("learning_curve")
    assert table["estimate"].isna().tolist() == [True] + [False] * 4
    assert "n_neighbors" in table["unavailable"][0]
    nf.write_report(result, tmp_path / "page.html")
    with pytest.raises(nf.NestfoldError, match="No smaller training set"):
        nf.plan(ridge(inner=90), X, Y, extras=["learning_curve"])


def test_it_resumes(tmp_path, monkeypatch):
    first = nf.evaluate(ridge(inner="shared"), X, Y, extras=THREE, run_dir=tmp_path / "run")
    (tmp_path / "run/result.npz").unlink()
    monkeypatch.setattr(InnerTask, "compute", None)
    assert_same_tables(
        nf.evaluate(ridge(inner="shared"), X, Y, extras=THREE, run_dir=tmp_path / "run"), first
    )


def test_recordings_of_one_subject_are_one_event():
    X, y = classification(30, flip_y=0)
    groups = np.arange(120) // 4
    result = nf.evaluate(
        logistic("brier", inner=2), X[groups], y[groups], groups=groups, extras=THREE
    )
    assert result.table("learning_curve")["n_events"].iloc[-1] == pytest.approx(0.8 * 15)
    assert "groups of the rarest class" in " ".join(str(result).split())
