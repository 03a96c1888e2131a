import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

import nestfold as nf
from nestfold.analyses.permutation.shuffles import choose_shuffle, strata_follow
from nestfold.data import gather, make_dataset
from nestfold.design import FoldSpec, draw_folds
from tests.helpers import classification, logistic, regression, ridge

N = 120
X, Y = regression(N)
ROWS, SITE = np.arange(N), np.repeat(list("abc"), [72, 36, 12])


def dataset(stratify, y=Y, groups=None):
    kind = "regression" if y.dtype == float else "classification"
    return make_dataset(X, y, kind, gather(None, stratify=stratify, groups=groups))


def held_out(data, rows=ROWS, level="outer"):
    return [split.test for split in draw_folds(FoldSpec(3, level, 0), data, rows).splits]


def spread(labels, tests):
    """The most by which two folds differ in their counts of a label."""
    counts = pd.DataFrame([pd.Series(labels[test]).value_counts() for test in tests]).fillna(0)
    return (counts.max() - counts.min()).max()


@pytest.mark.parametrize("y", [Y, Y > 0], ids=["numbers", "classes"])
@pytest.mark.parametrize(
    ("groups", "most"), [(None, 1), (ROWS // 2, 4), (ROWS % 60, 2)], ids=["rows", "in", "across"]
)
def test_labels_are_balanced_at_both_levels(y, groups, most):
    data = dataset(SITE, y, groups)
    outer = held_out(data)
    for tests in (outer, held_out(data, np.setdiff1d(ROWS, outer[0]), "inner")):
        assert spread(SITE, tests) <= most + (y.dtype == bool)
        assert y.dtype == float or spread(y, tests) <= most
        assert groups is None or spread(groups, tests) == 2
        assert groups is None or not set(groups[tests[0]]) & set(groups[tests[1]])


def test_numbers_are_cut_at_quantiles_and_gaps_are_a_stratum():
    assert spread(pd.qcut(Y, 10, labels=False), held_out(dataset(Y))) == 0
    gaps = ROWS < 9
    assert spread(gaps, held_out(dataset(np.where(gaps, np.nan, Y)))) == 0


def test_inner_folds_read_no_held_out_row():
    one, other = (
        held_out(dataset(np.where(ROWS < 80, Y, Y + shift)), ROWS[:80], "inner") for shift in (0, 9)
    )
    assert [*map(list, one)] == [*map(list, other)]


@pytest.mark.parametrize(
    ("stratify", "follows"),
    [(Y, True), (np.exp(-Y), True), (Y > 0, True), (SITE, False), (X[:, 0], False)],
)
def test_only_strata_of_the_outcome_move_with_it(stratify, follows):
    data = dataset(stratify)
    assert (strata_follow(data) is not None) == follows
    shuffle = choose_shuffle(data, "auto")
    order = shuffle.order(np.random.default_rng(0))
    moved = shuffle.apply(data, order, set()).stratifier
    assert list(moved) == list(stratify[order] if follows else stratify)


def test_permutations_of_a_stratified_outcome_get_their_own_folds():
    given = {"stratify": Y, "outer": 2, "n_permutations": 3}
    fast, plain = (
        nf.permutation_test(ridge(inner=2, shortcuts=way), X, Y, **given)
        for way in ("exact", "off")
    )
    np.testing.assert_allclose(fast.table["score"], plain.table["score"])
    assert fast.p_value == 0.25


def test_shared_folds_are_drawn_afresh_for_shuffled_classes():
    given = {"stratify": SITE, "outer": 3, "n_permutations": 1}
    test = nf.permutation_test(logistic(inner="shared"), *classification(N), **given)
    assert "within_folds" not in test.result.table("permutation_test")


@pytest.mark.parametrize(
    ("inner", "given", "words"),
    [
        (2, {"outer": KFold(3)}, "balance the outer folds"),
        (KFold(3), {}, "balance the inner folds"),
        (2, {"time": ROWS}, "follow time"),
        (2, {"stratify": X}, "one value for each row"),
    ],
)
def test_what_cannot_be_balanced_is_refused(inner, given, words):
    with pytest.raises(nf.NestfoldError, match=words):
        nf.plan(ridge(inner=inner), X, Y, **{"stratify": SITE} | given)


def test_codes_give_the_same_folds_as_numbers_and_as_text():
    random = np.random.default_rng(3)
    X, y, site = random.normal(size=(40, 2)), random.normal(size=40), 2 - np.arange(40) % 3
    first, second = (
        nf.evaluate(Ridge(), X, y, metric="mse", stratify=one) for one in (site, site.astype(str))
    )
    assert first.outer.digest == second.outer.digest
