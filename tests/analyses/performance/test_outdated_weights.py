"""A stored score with the wrong censoring weights is marked, and a right one is not."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import KFold

import nestfold as nf
from tests.analyses.plain_runs import words

Cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis
RANDOM, ROWS = np.random.default_rng(0), np.arange(90)
X = RANDOM.normal(size=(90, 1))
DEATH, END = RANDOM.exponential(np.exp(-X[:, 0])), RANDOM.uniform(0, np.where(ROWS < 45, 1, 9))
Y = np.rec.fromarrays([DEATH < END, np.minimum(DEATH, END)], names="event,time")


@pytest.mark.parametrize(
    ("options", "wrong"),
    [
        ({"outer": 2}, False),
        ({"outer": KFold(2, shuffle=True, random_state=0)}, False),
        ({"outer": KFold(2)}, True),
        ({"outer": 2, "groups": ROWS % 4}, True),
        ({"outer": 2, "time": ROWS}, True),
        ({"outer": 2, "time": ROWS, "also": None}, False),
    ],
)
def test_only_weighted_scores_on_chosen_folds_are_marked(options, wrong):
    result = nf.evaluate(Cox(), X, Y, metric="c_index", **{"also": ["uno_c_index"]} | options)
    assert "Do not report" not in words(result)
    stored = replace(result, info=replace(result.info, versions={"nestfold": "0.1.0"}))
    assert ("Do not report this run's Uno's C." in words(stored)) == wrong
