"""Very many splits are planned from a few draws, and kept in little memory."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as ms
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import nestfold as nf
from nestfold.data import gather, make_dataset
from nestfold.design import FoldSpec, Split, draw_folds, nesting
from nestfold.design.folds.shuffled import assign_folds
from nestfold.store.record_file import pack_record, read_record
from tests.helpers import Spy, numbered, regression, ridge


def dataset(y, **structure):
    return make_dataset(np.zeros((len(y), 1)), y, "classification", gather(None, **structure))


@pytest.fixture
def sampled(monkeypatch):
    """Small designs are treated as large ones."""
    monkeypatch.setattr(nesting, "_PLANNED_SPLITS", 0)


@pytest.mark.parametrize("outer", ["loo", ms.LeaveOneGroupOut()])
def test_leaving_out_each_of_5000_groups_draws_few_inner_folds(outer, monkeypatch):
    drawn, groups = [], np.arange(10_000) // 2
    monkeypatch.setattr(nesting, "draw_folds", lambda *a: drawn.append(0) or draw_folds(*a))
    plan = nf.plan(ridge(), *regression(10_000, 1), groups=groups, outer=outer)
    assert len(drawn) == 10
    assert plan.n_fits == 5000 * (5 * plan.n_candidates + 1)
    assert set(plan.folds["n_inner_test"]) == {9998 / 5}
    assert "10 of the 5,000 outer splits" in " ".join(str(plan).split())


GROUPS = np.random.default_rng(0).integers(0, 20, 50)


@pytest.mark.parametrize(
    ("inner", "design"),
    [
        (None, {"outer": "loo", "groups": GROUPS}),
        ("loo", {"outer": "loo", "groups": GROUPS}),
        (ms.LeaveOneGroupOut(), {"outer": ms.GroupShuffleSplit(15), "groups": GROUPS}),
        (ms.GroupKFold(3), {"outer": 4, "repeats": 4, "groups": GROUPS}),
        (ms.RepeatedKFold(n_splits=3, n_repeats=2), {"outer": ms.LeaveOneOut()}),
        (ms.LeaveOneOut(), {"outer": 15}),
        (ms.LeavePGroupsOut(1), {"outer": 15, "groups": GROUPS}),
        (ms.ShuffleSplit(2), {"outer": 15}),
        (None, {"outer": 15, "time": np.arange(50)}),
    ],
)
def test_a_plan_from_a_sample_has_the_same_fits_and_sizes(inner, design, request):
    whole = nf.plan(ridge(inner=inner), *regression(50), **design)
    request.getfixturevalue("sampled")
    part = nf.plan(ridge(inner=inner), *regression(50), **design)
    assert part.n_fits == whole.n_fits
    unknown = part.folds.isna()
    assert unknown.any(axis=None) == (isinstance(inner, ms.ShuffleSplit) or "time" in design)
    pd.testing.assert_frame_equal(part.folds, whole.folds.mask(unknown), check_exact=True)


@pytest.mark.usefixtures("sampled")
def test_the_sample_holds_the_split_that_is_poorest_in_a_class():
    procedure, y = nf.Procedure(DummyClassifier(), metric="accuracy"), np.isin(range(100), [38, 61])
    with pytest.raises(nf.NestfoldError, match="in outer fold 38 would train on one class only"):
        nf.plan(procedure, np.zeros((100, 1)), y, outer="loo")


@pytest.mark.usefixtures("sampled")
def test_a_run_checks_the_splits_outside_the_sample_before_any_fit(tmp_path):
    X, y = regression(40)
    groups = np.r_[0, 0, np.arange(1, 39)]
    outer = [(np.delete(np.arange(40), k), [k]) for k in range(2, 40)]
    outer[5] = np.r_[0, 8:40, 1, 2, 3, 4, 5, 6], [7]  # unshuffled inner folds now part group 0
    procedure = nf.Procedure(make_pipeline(Spy(), Ridge()), metric="mse", inner=ms.KFold(2))
    nf.plan(procedure, numbered(X), y, groups=groups, outer=outer)
    Spy.seen = []
    for folder in (None, tmp_path / "run"):
        with pytest.raises(nf.NestfoldError, match="same group on both sides"):
            nf.evaluate(procedure, numbered(X), y, groups=groups, outer=outer, run_dir=folder)
    assert not Spy.seen
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("splitter", [ms.LeaveOneOut(), ms.LeaveOneGroupOut(), ms.ShuffleSplit(3)])
def test_splits_are_the_splitters_own_however_they_are_kept(splitter):
    splitter.random_state, grouped = 0, isinstance(splitter, ms.LeaveOneGroupOut)
    rows = np.random.default_rng(0).permutation(700)[:600]
    groups = (np.arange(700) % 23).astype(str) if grouped else None
    folds = draw_folds(
        FoldSpec(splitter, "inner", 0), dataset(np.arange(700) % 2, groups=groups), rows
    )
    theirs = splitter.split(rows, groups=groups[rows] if grouped else None)
    for split, (train, test) in zip(folds.splits, theirs, strict=True):
        assert np.array_equal(split.train, rows[train])
        assert np.array_equal(split.test, rows[test])


@pytest.mark.parametrize("seed", range(4))
def test_large_splits_take_a_fraction_of_their_memory_and_lose_nothing(seed):
    random = np.random.default_rng(seed)
    train = random.choice(70_000, 60_000, replace=seed % 2)
    train = np.sort(train) if seed < 2 else train
    split = Split(0, 0, np.arange(70_000, 70_600), train)
    assert np.array_equal(split.train, train)
    assert (split.train.dtype, split.n_train, split.test[-1]) == (np.intp, 60_000, 70_599)
    assert len(pickle.dumps(split)) < train.nbytes / (1.9 if seed else 40)


@pytest.mark.parametrize("outer", [ms.KFold(100), ms.ShuffleSplit(100)])
def test_many_given_splits_are_stored_as_one_pool_where_that_keeps_their_order(outer, tmp_path):
    folds = draw_folds(FoldSpec(outer, "outer", 0), dataset(np.arange(600) % 2), np.arange(600))
    record = replace(nf.evaluate(ridge(inner=2), *regression(), outer=2), outer=folds)
    (tmp_path / "result.npz").write_bytes(packed := pack_record(record))
    assert read_record(tmp_path / "result.npz").outer.digest == folds.digest
    assert (len(packed) < 100 * 600 * 2) == isinstance(outer, ms.KFold)


@pytest.mark.parametrize("classes", [1, 3])
@pytest.mark.parametrize("even", [True, False])
def test_groups_go_where_their_classes_are_scarcest(classes, even):
    random = np.random.default_rng(0)
    units = np.arange(200).repeat(3 if even else random.integers(1, 6, 200))
    strata = random.integers(0, classes, len(units))
    shares = pd.crosstab(units, strata).to_numpy() / np.bincount(strata)
    order = np.argsort(-shares.max(axis=1) * np.random.RandomState(1).lognormal(0, 0.5, 200))
    filled, expected = np.zeros((5, classes)), np.empty(200, int)
    for turn, unit in enumerate(order):
        crowding = filled @ shares[unit] + 1e-9 * filled.sum(axis=1)
        expected[unit] = turn if turn < 5 else crowding.argmin()
        filled[expected[unit]] += shares[unit]
    assert np.array_equal(assign_folds(5, strata, units, np.random.RandomState(1)), expected[units])
