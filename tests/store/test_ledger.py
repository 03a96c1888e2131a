"""Neighbouring run directories count the procedures evaluated on the same data."""

import shutil

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import nestfold as nf
from tests.stage import X, Y


@pytest.fixture
def run(tmp_path):
    def run(name, alpha, X=X, y=Y, **options):
        folder = tmp_path / name
        return nf.evaluate(Ridge(alpha), X, y, metric="mse", outer=2, run_dir=folder, **options)

    return run


def test_each_procedure_knows_of_the_others(run, tmp_path):
    results = [run(name, alpha) for alpha, name in enumerate("cab", 1)]
    assert [result.info.ledger for result in results] == [(1, 1), (2, 2), (3, 3)]
    assert "evaluated on these data" not in repr(results[0])
    assert "procedure 3 of 3 evaluated on these data" in " ".join(repr(results[2]).split()).lower()
    assert nf.load(tmp_path / "c").info.ledger == run("c", 1).info.ledger == (1, 3)


def test_other_folds_or_other_data_are_no_further_procedure(run):
    run("first", 1)
    assert run("reseeded", 1, seed=5).info.ledger == (1, 1)
    assert run("other outcome", 2, y=-Y).info.ledger == (1, 1)
    assert run("other predictors", 2, X=X**3).info.ledger == (1, 1)


def test_dropping_a_column_is_a_further_procedure(run):
    run("all", 1)
    assert run("fewer", 1, X=X[:, 1:]).info.ledger == (2, 2)


def test_removing_a_directory_does_not_lower_a_recorded_count(run, tmp_path):
    run("worse", 1)
    run("better", 2)
    shutil.rmtree(tmp_path / "worse")
    assert nf.load(tmp_path / "better").info.ledger == (2, 2)


def test_unfinished_runs_and_strangers_do_not_count(run, tmp_path):
    run("unfinished", 1)
    (tmp_path / "unfinished" / "result.npz").unlink()
    for name, content in {"list": "[]", "torn": "{", "newer": '{"nestfold_format": 9}'}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "manifest.json").write_text(content)
        (tmp_path / name / "result.npz").touch()
    assert run("only", 2).info.ledger == (1, 1)


def test_the_order_of_per_row_values_is_no_further_procedure(run):
    groups, weights = np.arange(len(Y)) // 2, np.arange(len(Y)) + 1
    run("arguments", 1, groups=groups, sample_weight=weights)
    assert run("params", 1, groups=groups, params={"sample_weight": weights}).info.ledger == (1, 1)
