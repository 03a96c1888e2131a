"""Folds follow the data's structure at both levels, judged by the rows that a step really sees."""

import copy

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as ms
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import nestfold as nf
from tests.helpers import (
    Spy,
    assert_same_tables,
    classification,
    logistic,
    note,
    numbered,
    regression,
    ridge,
    spied,
)


def splits_seen(n=60, inner=None, **arguments):
    X, y = regression(n)
    procedure = nf.Procedure(make_pipeline(Spy(), Ridge()), metric="mse", inner=inner)
    return spied(lambda: nf.evaluate(procedure, numbered(X), y, **arguments))


def test_near_copies_of_a_subject_never_meet_across_a_split():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 4)
    X = random.normal(size=(30, 5))[groups] + random.normal(0, 0.01, (120, 5))
    y = random.permutation(np.arange(30) % 2)[groups]
    pipeline = make_pipeline(Spy(), KNeighborsClassifier(1))
    procedure = nf.Procedure(pipeline, metric="accuracy", inner=3)
    for candidate in (procedure, ms.GridSearchCV(pipeline, {}, cv=3)):
        Spy.seen = []
        result = nf.evaluate(candidate, numbered(X), y, groups=groups)
        procedure.fit(numbered(X), y, groups=groups)
        assert result.folds["inner_score"].max() < 0.75
        for train, test in Spy.seen:
            assert not set(groups[train]) & set(groups[test])
            assert y[test].mean() == 0.5


@pytest.mark.parametrize("seed", range(6))
def test_uneven_groups_give_balanced_folds_that_differ_between_repeats(seed):
    random = np.random.default_rng(seed)
    groups = random.choice(24, 300, p=random.dirichlet(np.full(24, 3)))
    X, y = classification(300, seed=seed, weights=[0.7])
    result = nf.evaluate(
        nf.Procedure(LogisticRegression(), metric="roc_auc", inner=2),
        X,
        y,
        groups=groups,
        outer=4,
        repeats=2,
    )
    held_out = result.predictions.assign(group=lambda table: groups[table["row"]])
    assert (held_out.groupby(["repeat", "group"])["fold"].nunique() == 1).all()
    assert held_out.groupby(["repeat", "fold"])["y_true"].mean().between(0.15, 0.45).all()
    assert result.folds["n_test"].between(50, 100).all()
    assert len({tuple(split.test) for split in result.outer.splits}) > 4


def test_four_sites_make_four_folds_outside_and_three_inside():
    seen = splits_seen(groups=np.repeat(["a", "b", "c", "d"], 15))
    assert [len(train) for train, _ in seen] == [30] * 12 + [45] * 4


@pytest.mark.parametrize("level", ["inner", "outer"])
def test_a_splitter_that_parts_a_group_is_refused(level):
    with pytest.raises(nf.NestfoldError, match=f"(?i){level} split 0 has rows of the same group"):
        splits_seen(groups=np.arange(60) % 10, **{level: ms.KFold(3)})


def test_a_group_splitter_gets_its_groups_at_both_levels():
    groups = np.arange(60) % 10
    for train, test in splits_seen(
        groups=groups, inner=ms.GroupKFold(3), outer=ms.LeaveOneGroupOut()
    ):
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("kind", ["numbers", "dates", "text", "zoned"])
def test_tied_and_unsorted_times_only_run_forward(kind):
    days = np.random.default_rng(0).permutation(np.repeat(np.arange(40), 3))
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    time = {
        "numbers": days,
        "dates": dates,
        "text": dates.astype(str),
        "zoned": pd.Series(dates.tz_localize("UTC")),
    }[kind]
    seen = splits_seen(120, time=time)
    assert len(seen) == 30
    assert all(days[train].max() < days[test].min() for train, test in seen)


def test_time_ordered_outer_folds_make_the_default_inner_folds_run_forward():
    seen = splits_seen(120, outer=ms.TimeSeriesSplit(3, gap=2))
    assert len(seen) == 18
    assert all(train.max() + 2 < test.min() for train, test in seen)


def test_a_given_inner_splitter_that_ignores_time_is_refused_or_noted():
    with pytest.raises(nf.NestfoldError, match="trains on the future"):
        splits_seen(time=np.arange(60), inner=ms.KFold(3))
    result = nf.evaluate(ridge(inner=ms.KFold(3)), *regression(), outer=ms.TimeSeriesSplit(2))
    assert "later rows" in note(result, "inner-folds-ignore-time")


def test_embargo_and_window_hold_at_both_levels():
    time = pd.date_range("2021-01-01", periods=200)
    seen = splits_seen(200, time=time, inner=2, outer=nf.ForwardFolds(3, embargo="5D", window=40))
    assert all(test.min() - train.max() == 6 for train, test in seen)
    assert [len(train) for train, _ in seen[-3:]] == [40, 40, 40]


def test_forward_folds_are_those_of_time_series_split_where_times_are_distinct():
    ours, theirs = (
        s.split(np.zeros(53)) for s in (nf.ForwardFolds(4, 2), ms.TimeSeriesSplit(4, gap=2))
    )
    for one, other in zip(ours, theirs, strict=True):
        assert [part.tolist() for part in one] == [part.tolist() for part in other]


@pytest.mark.parametrize("staggered", [True, False])
def test_groups_with_time_means_new_groups_at_later_times(staggered):
    groups, visit = np.repeat(np.arange(30), 12), np.tile(np.arange(12), 30)
    time = visit + 5 * groups * staggered
    for train, test in splits_seen(360, groups=groups, time=time, inner=2, outer=3):
        assert time[train].max() < time[test].min()
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("inner", [3, "loo", ms.KFold(3)])
def test_the_copies_in_a_bootstrap_stay_together(inner):
    draws = np.random.default_rng(0).integers(0, 30, (2, 30))
    outer = [(train, np.setdiff1d(np.arange(30), train)) for train in draws]
    seen = splits_seen(30, inner=inner, outer=outer)
    assert not any(set(train) & set(test) for train, test in seen)
    assert all(len(train) + len(test) == 30 for train, test in seen[:-2])
    assert nf.plan(ridge(), *regression(30), outer=outer).folds["repeat"].tolist() == [0, 1]


def test_a_generator_is_drawn_once_and_a_random_state_does_not_advance():
    X, y = regression()
    splitter = ms.KFold(3, shuffle=True, random_state=np.random.RandomState(0))
    procedure = ridge(inner=splitter)
    first, second = (nf.evaluate(procedure, X, y, outer=splitter) for _ in range(2))
    assert_same_tables(first, second)
    assert_same_tables(first, nf.evaluate(procedure, X, y, outer=copy.deepcopy(splitter).split(X)))


def test_a_splitter_without_a_seed_takes_ours():
    unseeded = ms.ShuffleSplit(3)
    one, again, other = (
        nf.evaluate(ridge(), *regression(), outer=unseeded, seed=s) for s in (0, 0, 1)
    )
    assert one.estimate == again.estimate != other.estimate
    assert one.folds["repeat"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "inner", [[(np.arange(10), np.arange(10, 20))], ms.PredefinedSplit(np.arange(60) % 3)]
)
def test_inner_index_lists_are_refused(inner):
    with pytest.raises(nf.NestfoldError, match="unclear whether"):
        splits_seen(inner=inner)


def test_a_repeated_splitter_brings_its_repeats_and_the_inner_folds_do_not_inherit_them():
    outer = ms.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0)
    result = nf.evaluate(logistic(), *classification(), outer=outer)
    assert result.folds[["repeat", "fold"]].to_numpy().tolist() == [
        [r, k] for r in (0, 1) for k in range(3)
    ]
    assert (
        result.predictions.groupby("repeat")["row"].apply(sorted).tolist() == [list(range(60))] * 2
    )
    assert result.table("inner_fold_scores")["inner_fold"].nunique() == 5


@pytest.mark.parametrize(
    "arguments",
    [
        {"outer": "loo"},
        {"time": np.arange(60)},
        {"outer": ms.KFold(3)},
        {"groups": np.arange(60) % 4},
    ],
)
def test_repeats_that_would_copy_the_splits_are_refused(arguments):
    with pytest.raises(nf.NestfoldError, match="only copy the same splits"):
        splits_seen(repeats=2, **arguments)


@pytest.mark.parametrize("metric", ["roc_auc", "f1", "r2"])
def test_leave_one_out_needs_pooling_for_a_metric_of_many_rows(metric):
    make, data = (ridge, regression(16)) if metric == "r2" else (logistic, classification(16))
    for procedure, outer in ((make(metric, inner=2), "loo"), (make(metric, inner="loo"), 2)):
        with pytest.raises(nf.NestfoldError, match=r'(?s)undefined.*aggregate="pooled"'):
            nf.evaluate(procedure, *data, outer=outer)
    result = nf.evaluate(make(metric, inner="loo", aggregate="pooled"), *data, outer=2)
    assert result.inner_scores["score"].notna().all()
    assert ("pooled-ranking" in set(result.notes["code"])) == (metric == "roc_auc")


@pytest.mark.parametrize("week", [7, "7", 7.0, "7D", "168h", np.timedelta64(7, "D")])
def test_a_number_counts_days_even_as_text(week):
    days = np.datetime64("2020-01-01") + np.arange(60)
    splits = nf.ForwardFolds(2, embargo=week).split(days, time=days)
    assert [len(train) for train, _ in splits] == [13, 33]


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        (3, "would train on one class only, class False.\n1 of the 20 groups have class True"),
        (9, "holds no row of class True.*\n3 of the 20 groups have class True. Use outer=3,"),
    ],
)
def test_a_scarce_class_is_counted_in_groups(cases, message):
    rows = np.arange(60)
    procedure = logistic(aggregate="pooled" if cases == 3 else "mean")
    with pytest.raises(nf.NestfoldError, match=message):
        nf.plan(procedure, classification()[0], rows < cases, groups=rows // 3)


@pytest.mark.parametrize(
    ("kind", "stratified"),
    [(ms.KFold, False), (ms.StratifiedKFold, True)],
    ids=["plain", "by class"],
)
def test_what_a_splitter_is_called_changes_no_interval(kind, stratified):
    def interval(outer):
        result = nf.evaluate(
            logistic("log_loss", inner=2), *classification(weights=[0.7]), outer=outer
        )
        found = nf.interval(result)
        return found.low, found.high

    def split(self, X, y, groups):
        return stock.split(X, y)

    stock = kind(4, shuffle=True, random_state=0)
    name = "Mine" if stratified else "NotStratified"
    subclass = type(name, (kind,), {})(4, shuffle=True, random_state=0)
    assert interval(subclass) == interval(type(name, (), {"split": split})()) == interval(stock)
