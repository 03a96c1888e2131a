"""Input that could be read in two ways is read as scikit-learn reads it, or refused."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import uniform
from sklearn.dummy import DummyClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import ParameterSampler, RandomizedSearchCV, StratifiedKFold

import nestfold as nf
from tests.analyses.plain_runs import with_tables
from tests.helpers import regression

X, Y = regression()


def max_error(y, predicted):
    return abs(y - predicted).max()


def test_a_search_seeded_by_a_generator_draws_scikit_learns_settings():
    space = {"alpha": uniform(0, 1)}
    search = RandomizedSearchCV(Ridge(), space, n_iter=3, random_state=np.random.RandomState(0))
    drawn = ParameterSampler(space, 3, random_state=np.random.RandomState(0))
    assert nf.evaluate(search, X, Y, outer=2).candidates["params"].tolist() == list(drawn)


def test_families_whose_names_read_alike_are_refused():
    with pytest.raises(nf.NestfoldError, match="names are the same"):
        nf.plan(nf.Procedure({1: Ridge(1), "1": Ridge(2)}, metric="mse"), X, Y)


def test_columns_of_a_precomputed_kernel_are_refused():
    family = nf.grid(KernelRidge(kernel="precomputed"), columns=[0, 1])
    with pytest.raises(nf.NestfoldError, match="columns are chosen"):
        nf.plan(nf.Procedure(family, metric="mse"), X @ X.T, Y)


def test_one_name_cannot_have_two_directions():
    lower, higher = (nf.metric(max_error, direction=way) for way in ("lower", "higher"))
    with pytest.raises(nf.NestfoldError, match="Two different metrics"):
        nf.plan(nf.Procedure(Ridge(), metric=lower), X, Y, also=[higher])


@pytest.mark.parametrize("size", [1, 3])
def test_leaving_one_patient_out_does_not_make_the_baseline_always_wrong(size):
    patients = np.arange(10 * size) // size
    procedure = nf.Procedure(DummyClassifier(), metric="accuracy", inner=2)
    result = nf.evaluate(procedure, X[: 10 * size], patients % 2, groups=patients, outer="loo")
    assert (result.estimate, result.baseline) == (0, 0.5)
    older = with_tables(result, metrics=result.metrics.assign(baseline=0.0))
    assert nf.compare(result, older).difference == 0


def test_a_few_mixed_groups_change_that_little_and_a_lone_holdout_has_no_vote():
    procedure, patients = nf.Procedure(DummyClassifier(), metric="accuracy"), np.arange(60) // 3
    y = patients % 2
    y[[0, 3]] = 1, 0
    assert nf.evaluate(procedure, X, y, groups=patients, outer="loo").baseline == 0.5
    y, patients = np.r_[[0] * 20, [1] * 40], np.minimum(np.arange(60), 30)
    split = [(np.arange(30), np.arange(30, 60))]
    assert nf.evaluate(procedure, X, y, groups=patients, outer=split).baseline == 0


def test_columns_whose_names_read_alike_are_counted_apart():
    result = nf.evaluate(Ridge(), pd.DataFrame(X[:, :2], columns=[1, "1"]), Y)
    features = nf.stability(result).features
    assert features.set_index("feature")["share"].to_dict() == {"1": 1, "'1'": 1}


def test_a_first_fold_of_one_row_lets_no_baseline_see_held_out_rows():
    y = np.array([0, 1, 0, 1, 0] + [0] + [1] * 14)
    splits = [(np.arange(5), np.array([5])), (np.arange(6), np.arange(6, 20))]
    procedure = nf.Procedure(DummyClassifier(), metric="accuracy", inner=StratifiedKFold(2))
    result = nf.evaluate(procedure, X[:20], y, outer=splits)
    assert result.baseline == result.estimate == pytest.approx(1 / 15)
