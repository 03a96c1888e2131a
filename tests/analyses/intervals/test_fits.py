"""The intervals that need more fits, against plain loops."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import ShuffleSplit

import nestfold as nf
from nestfold.analyses.catalogue import resolve_extras
from nestfold.api.evaluation import design_of
from nestfold.data.metadata import gather
from nestfold.design import FoldSpec
from tests.analyses.plain_runs import (
    ALPHAS,
    classifier,
    labelled,
    numeric,
    plain_run,
    ridge,
    squared_errors,
    words,
)

SMALL = {
    "bates": {"repeats": 2, "folds": 3},
    "conservative_z": {"halvings": 2, "splits": 2},
    "bbc": {"bootstraps": 100},
}
X, Y = numeric(41)


def only(name):
    return {name: SMALL[name]}


def figures(result, method):
    found = nf.interval(result, method)
    return pytest.approx([found.centre, found.low, found.high], rel=1e-9)


def normal(centre, error):
    return [centre, *stats.norm.interval(0.95, centre, error)]


def drawn(name, procedure, X, y, groups=None, outer=None, repeats=1):
    folds = FoldSpec(outer, "outer", 0, repeats)
    study = design_of(procedure, X, y, gather(None, groups=groups), folds, (), None)
    [extra] = resolve_extras(only(name))
    return [one.outer for one in extra.draw(study)], extra.fits(study)


@pytest.fixture(scope="module")
def result():
    return nf.evaluate(ridge(), X, Y, outer=3, repeats=2, extras=SMALL)


def plain_bates(result):
    rows, folds = np.arange(len(Y)), [split.test for split in result.outer.splits]
    inner, outer, terms = [], [], []
    for repeat in (folds[:3], folds[3:]):
        for held in repeat:
            rest = np.setdiff1d(rows, held)
            others = [fold for fold in repeat if fold is not held]
            outside = plain_run(X, Y, rest, held)
            inside = np.concatenate([plain_run(X, Y, np.setdiff1d(rest, f), f) for f in others])
            terms.append((inside.mean() - outside.mean()) ** 2 - outside.var(ddof=1) / len(held))
            inner += [*inside]
            outer += [*outside]
    least = np.std(inner, ddof=1) / np.sqrt(len(Y))
    error = np.clip(np.sqrt(max(2 / 3 * np.mean(terms), 0)), least, least * np.sqrt(3))
    return np.mean(inner) - (1 + 1 / 3) * (np.mean(inner) - np.mean(outer)), error


def test_bates(result):
    assert normal(*plain_bates(result)) == figures(result, "bates")


def test_bates_for_rmse_works_on_squared_errors(result):
    procedure = ridge("rmse", aggregate="pooled")
    rooted = nf.evaluate(procedure, X, Y, outer=3, extras=only("bates"))
    centre, error = plain_bates(result)
    assert normal(np.sqrt(centre), error / 2 / np.sqrt(centre)) == figures(rooted, "bates")


def test_bates_reuses_the_outer_runs_and_runs_each_pair_once():
    fits_of_a_run = 2 * 2 + 1
    assert drawn("bates", ridge(), X, Y, outer=3, repeats=2)[1] == 2 * 3 * fits_of_a_run
    assert drawn("bates", ridge(), X, Y, outer=4)[1] == 2 * 6 * fits_of_a_run


def test_bates_folds_are_not_stratified():
    X, y = labelled(120)
    splits, _ = drawn("bates", classifier(), X, y)
    assert np.ptp([y[split.test].sum() for split in splits if len(split.test) == 40]) > 1


def test_conservative_z(result):
    splits, _ = drawn("conservative_z", ridge(), X, Y)
    assert [(s.n_train, len(s.test)) for s in splits] == [(37, 4)] * 2 + [(16, 4)] * 8
    rows = [{*split.train, *split.test} for split in splits]
    scores = [plain_run(X, Y, split.train, split.test).mean() for split in splits]
    squares = []
    for start in (2, 6):
        assert rows[start] == rows[start + 1]
        assert rows[start].isdisjoint(rows[start + 2])
        first, second = scores[start : start + 2], scores[start + 2 : start + 4]
        squares.append((np.mean(first) - np.mean(second)) ** 2)
    expected = normal(np.mean(scores[:2]), np.sqrt(sum(squares) / 4))
    assert np.maximum(expected, 0).tolist() == figures(result, "conservative_z")


def test_conservative_z_keeps_groups_whole_and_finds_splits_with_both_classes():
    X, y = labelled(90, 0.25)
    groups = np.arange(90) // 3
    for split in drawn("conservative_z", classifier("roc_auc"), X, y, groups)[0]:
        assert len(set(groups[split.test])) == 3
        assert set(groups[split.test]).isdisjoint(groups[split.train])
        assert len(set(y[split.test])) == 2


def plain_bbc(score, n_candidates, units):
    """`score(candidate, rows)` is better when higher."""
    random, count, scores = np.random.default_rng([0, *b"bbc"]), units.max() + 1, []
    for _ in range(100):
        chosen = random.integers(count, size=count)
        rows = np.concatenate([np.flatnonzero(units == unit) for unit in chosen])
        best = max(range(n_candidates), key=lambda candidate: round(score(candidate, rows), 12))
        scores.append(score(best, np.flatnonzero(~np.isin(units, chosen))))
    return np.array(scores)


def test_bbc_keeps_the_repeats_of_a_row_together(result):
    losses = np.empty((2, 2, len(Y)))
    for split in result.outer.splits:
        for index, alpha in enumerate(ALPHAS):
            errors = squared_errors(X, Y, split.train, split.test, alpha)
            losses[index, split.repeat, split.test] = errors
    scores = -plain_bbc(lambda one, rows: -losses[one][:, rows].mean(), 2, np.arange(len(Y)))
    assert [scores.mean(), *np.quantile(scores, [0.025, 0.975])] == figures(result, "bbc")
    assert "alternative to the nested estimate" in words(nf.interval(result, "bbc"))


def test_bbc_draws_whole_groups_and_leaves_out_a_failing_candidate():
    X, y = labelled(90)
    groups, model = np.arange(90) // 3, LogisticRegression()
    sets = {"broken": nf.grid(model, {"C": [-1]})}
    sets |= {str(column): nf.grid(model, columns=[0, column]) for column in (1, 2)}
    procedure = nf.Procedure(sets, metric="roc_auc", inner=2)
    result = nf.evaluate(procedure, X, y, groups=groups, outer=2, extras=only("bbc"))
    flat = np.empty((2, 90))
    for split in result.outer.splits:
        for index, own in enumerate((X[:, [0, 1]], X[:, [0, 2]])):
            fitted = clone(model).fit(own[split.train], y[split.train])
            flat[index, split.test] = fitted.decision_function(own[split.test])

    def auc(one, rows):
        return np.mean(flat[one, rows][y[rows] == 1, None] > flat[one, rows][y[rows] == 0])

    assert auc(0, np.arange(90)) == pytest.approx(roc_auc_score(y, flat[0]))
    assert result.table("bbc")["score"].to_numpy() == pytest.approx(plain_bbc(auc, 2, groups))


def test_bbc_with_one_vote_per_group_and_three_classes():
    y = (np.arange(60) // 2) % 3
    X = np.eye(3)[y] + numeric(60)[0][:, :3]
    procedure = classifier(per_group=True)
    result = nf.evaluate(procedure, X, y, groups=np.arange(60) // 2, outer=3, extras=only("bbc"))
    found = nf.interval(result, "bbc")
    assert 0 <= found.low < result.estimate < found.high <= 1


def test_extras_survive_the_run_directory_and_can_be_added_later(result, tmp_path):
    design = {"outer": 3, "repeats": 2, "run_dir": tmp_path / "run"}
    for name in SMALL:
        nf.evaluate(ridge(), X, Y, extras=only(name), **design)
    loaded = nf.load(tmp_path / "run")
    for name in SMALL:
        pd.testing.assert_frame_equal(loaded.table(name), result.table(name))
        assert str(nf.interval(loaded, name)) == str(nf.interval(result, name))


GROUPS, TIME = {"groups": np.arange(41) // 2}, {"time": np.arange(41)}


@pytest.mark.parametrize(
    ("procedure", "extras", "design", "message"),
    [
        (ridge("r2"), ["bates"], {}, "a loss for each row"),
        (ridge(inner=2), ["bates"], GROUPS, "independent rows"),
        (ridge(), ["bates"], {"sample_weight": np.arange(1, 42)}, "one weight"),
        (ridge(inner=2), ["bates"], TIME, "time order"),
        (ridge(inner=2), ["conservative_z"], TIME, "time order"),
        (ridge(inner=2), ["bbc"], TIME, "time order"),
        (ridge("r2", aggregate="pooled"), ["conservative_z"], {}, "pooled"),
        (ridge(inner=2), ["conservative_z"], {"groups": np.arange(41) % 5}, "too few"),
        (ridge(), ["bbc"], {"outer": ShuffleSplit(3)}, "every row"),
        (RidgeCV(), ["bbc"], {"metric": "mse"}, "fixed list"),
        (ridge(rule=lambda table: table.index[0]), ["bbc"], {}, "rule"),
        (ridge(), {"bates": {"folds": 2}}, {}, "from 3 to 10"),
        (ridge(), {"bbc": {"bootstraps": 1e3}}, {}, "whole number"),
        (ridge(), {"conservative_z": {"splits": True}}, {}, "whole number"),
        (ridge(), {"bates": {"repeat": 2}}, {}, "Did you mean 'repeats'"),
        (ridge(), ["bate"], {}, "Did you mean 'bates'"),
    ],
)
def test_refusals_come_before_any_fit(procedure, extras, design, message):
    for call in (nf.plan, nf.evaluate):
        with pytest.raises(nf.NestfoldError, match=message):
            call(procedure, X, Y, extras=extras, **design)
