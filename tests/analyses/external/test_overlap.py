"""Copies of training rows are found, and matches by chance are not called copies."""

import numpy as np
import pandas as pd
import pytest

from nestfold.analyses.external.digests import chance_of, row_digests
from nestfold.analyses.external.overlap import Keys, find_copies, outcome_keys

N = 150
OLD, NEW = np.arange(N), np.arange(N, N + 80)
PREDICTORS = {
    "sex and stage": lambda rng, n: rng.integers([2, 3], size=(n, 2)),
    "age and sex": lambda rng, n: np.c_[rng.normal(60, 10, n).round(), rng.integers(2, size=n)],
    "ten answers": lambda rng, n: rng.integers(2, size=(n, 10)),
    "a questionnaire": lambda rng, n: (rng.normal(size=(n, 1)) + rng.normal(size=(n, 12)) / 3) // 1,
    "often all zero": lambda rng, n: rng.normal(size=(n, 8)) * (rng.random((n, 1)) < 0.6),
    "measurements": lambda rng, n: rng.normal(size=(n, 4)).round(2),
}


def copies(name, new, outcome=None, *, old=OLD, ids=None, seed=0):
    """`old` and `new` are rows of one population. Gives those of `new` that are called copies."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(PREDICTORS[name](rng, N + len(NEW)), dtype=float)
    y = {"classes": rng.integers(2, size=len(X)), "numbers": rng.normal(size=len(X))}.get(outcome)
    rows = Keys(row_digests(X.iloc[old]), row_digests(X.iloc[new]))
    outcomes = outcome and outcome_keys(y[old], y[new])
    groups = Keys(range(len(old)), range(len(new)))
    return new[find_copies([(rows, chance_of(X.iloc[old]))], outcomes, ids, groups)].tolist()


@pytest.mark.parametrize("name", PREDICTORS)
def test_other_patients_are_seldom_called_copies(name):
    alarms = [copies(name, NEW, y, seed=s) for s in range(3) for y in (None, "classes", "numbers")]
    assert sum(map(bool, alarms)) <= 1


@pytest.mark.parametrize("name", PREDICTORS)
def test_copies_are_told_from_chance_matches_by_what_else_they_share(name):
    some = np.r_[NEW, 3, 50, 97]
    assert copies(name, some, "numbers") == [3, 50, 97]
    assert copies(name, some, ids=Keys(OLD, some)) == [3, 50, 97]
    assert copies(name, np.r_[NEW, OLD[40:80]], "classes") == [*OLD[40:80]]
    assert len(copies(name, np.random.default_rng(0).permutation(N), "classes")) == N


def test_rows_that_two_tables_number_alike_are_no_copies():
    assert copies("sex and stage", NEW, ids=Keys(OLD, NEW - N)) == []


@pytest.mark.parametrize("old", [OLD, np.r_[OLD, OLD[:9]], OLD.repeat(3)], ids=len)
def test_one_copy_among_measurements_is_found_whatever_training_repeats(old):
    assert copies("measurements", np.r_[NEW, 4], old=old) == [4]
    assert copies("measurements", np.array([4]), old=old) == [4]
