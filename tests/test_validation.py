"""The simulation study is only as good as its truths."""

import numpy as np
import pytest
from sklearn.metrics import get_scorer
from sklearn.neighbors import NearestCentroid

import nestfold as nf
from validation import cache, sweep, tables
from validation.published import ShrunkenCentroids
from validation.settings import MSE, R2, RMSE, SETTINGS, Setting
from validation.simulate import first_repeat, simulate


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("accuracy", {"width": 30, "prevalence": 0.3}),
        ("f1", {"prevalence": 0.3}),
        ("roc_auc", {}),
        (MSE, {}),
        (RMSE, {"tails": 5}),
        (R2, {"width": 30}),
    ],
)
def test_the_closed_form_is_the_score_on_many_new_rows(metric, options):
    setting = Setting(metric, 40_000, 1.5, **options)
    X, y, _ = setting.draw(0)
    procedure = setting.procedure(0, 0).fit(X[:100], y[:100])
    scorer = get_scorer(f"neg_{metric}" if metric in (MSE, RMSE) else metric)
    score = abs(scorer(procedure.estimator_, X[100:, : setting.width], y[100:]))
    assert setting.truth(procedure.estimator_) == pytest.approx(score, rel=0.02)


def test_the_first_of_several_repeats_is_the_run_with_one():
    setting = Setting(MSE, 63, 1, groups=30)
    X, y, groups = setting.draw(0)
    one, two = (
        nf.evaluate(setting.procedure(0, 0), X, y, groups=groups, repeats=r) for r in (1, 2)
    )
    assert first_repeat(two, one.baseline).outer.digest == one.outer.digest
    assert nf.interval(first_repeat(two, one.baseline)).high == pytest.approx(nf.interval(one).high)


def test_shrunken_centroids_are_those_of_scikit_learn():
    X, y, _ = Setting("accuracy", 240, 2, width=50).draw(0)
    ours = ShrunkenCentroids(0.5).fit(X[:40], y[:40])
    theirs = NearestCentroid(shrink_threshold=0.5).fit(X[:40], y[:40])

    shifts = np.sign((theirs.centroids_ - X[:40].mean(axis=0)).round(12))
    assert np.array_equal(np.sign(ours.weights_), shifts)
    assert 0 < np.count_nonzero(shifts) < shifts.size


def test_a_batch_is_stored_and_scored(tmp_path):
    setting = next(one for one in SETTINGS if one.groups == 5)
    [(path, _)] = cache.batches(tmp_path, setting.name, 3)
    cache.fill(path, range(3), simulate, setting)
    found, _ = cache.read(tmp_path, setting.name, 3)
    rows, _ = tables.setting_rows(setting, found)
    assert rows[tables.BIAS][3].startswith(f"{np.mean([one['fold_truth'] for one in found]):.3f}")
    assert len({one.name for one in SETTINGS}) == len(SETTINGS)


@pytest.mark.parametrize(
    "case",
    [
        ("classifier", "SelfTrainingClassifier", "frame"),
        ("regressor", "PoissonRegressor", "array", None, True),
        ("transformer", "KernelCenterer"),
    ],
)
def test_the_sweep_finds_the_same_scores(case):
    assert sweep.compared(*case) == (sweep.SAME, "")


def test_the_sweep_would_find_other_scores(monkeypatch):
    monkeypatch.setattr(sweep, "OWN_METRIC", {"Ridge": "explained_variance"})
    assert sweep.compared("regressor", "Ridge")[0] == "other scores"


def test_the_jackknifes_study_counts_misses_against_the_mean_truth(capsys):
    pytest.importorskip("sksurv")
    from validation.coverage import settings, simulate, tables

    setting = next(one for one in settings.SETTINGS if one.name == "60 groups, weights")
    cells = simulate.simulate(setting, 0)
    assert {cell["kind"] for cell in cells} == {"figure", "subgroup", "difference"}
    assert all(cell["low"] < cell["truth"] < cell["high"] for cell in cells)
    moved = [cell | {"low": cell["high"], "high": cell["high"] + 1} for cell in cells]
    table = tables.cells_of(setting, [cells] * 10 + [moved] * 10)
    assert table["covers"].mean() == 0.5
    tables.print_tables(table)
    assert "beyond Monte Carlo error" in capsys.readouterr().out
