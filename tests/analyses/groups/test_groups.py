"""A group's own score is shown only where it means something, and beside its baseline."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge

import nestfold as nf
from nestfold.analyses.groups.analysis import sections
from nestfold.analyses.groups.scores import group_scores
from tests.analyses.plain_runs import numeric, with_tables

X, Y = numeric(120)
SITE = np.arange(120) // 30
ILL = (np.array([-1.3, 0, 0.3, 1])[SITE] + Y > 0).astype(int)
WEIGHT = np.resize([1.0, 2, 0.5], 120)


def run(metric, y, groups, **options):
    model = Ridge() if y.dtype.kind == "f" else LogisticRegression()
    return nf.evaluate(nf.Procedure(model, metric=metric, inner=2), X, y, groups=groups, **options)


@pytest.fixture(scope="module")
def sites():
    return run("brier_score", ILL, SITE, outer="loo", sample_weight=WEIGHT)


def test_each_site_stands_beside_its_own_baseline_and_is_not_ranked(sites):
    risk = sites.predictions.set_index("row")["proba_1"].sort_index()
    expected = []
    for site in range(4):
        own = site == SITE
        share = np.average(ILL[~own], weights=WEIGHT[~own])
        errors = (risk[own] - ILL[own]) ** 2, (share - ILL[own]) ** 2
        expected.append(np.average(errors, axis=1, weights=WEIGHT[own]))
    [section] = sections(sites)
    [shown] = section.tables.values()
    np.testing.assert_allclose(sites.table("groups")[["score", "baseline"]], expected)
    np.testing.assert_allclose(shown[["Brier score", "Its baseline"]], expected)
    np.testing.assert_allclose(sites.folds[["outer_score", "baseline"]], expected)
    assert shown["Share of class 1"][3] == pytest.approx(np.average(ILL[90:], weights=WEIGHT[90:]))


def test_a_run_that_stored_no_baselines_is_reported_with_them(sites):
    table = sites.table("groups")
    assert group_scores(with_tables(sites, groups=table.iloc[:, :3])).equals(table)


@pytest.mark.parametrize("metric", ["r2", "correlation", "explained_variance"])
def test_two_siblings_have_no_score_that_compares_rows(metric):
    result = run(metric, Y, np.arange(120) // 2, outer=2)
    [section] = sections(result)
    assert result.table("groups")["score"].isna().all()
    assert not section.charts
    assert "fewer than 10 rows (60 groups)" in section.paragraphs[0]


@pytest.mark.parametrize("metric", ["mae", "rmse"])
def test_two_siblings_have_a_mean_loss(metric):
    [section] = sections(run(metric, Y, np.arange(120) // 2, outer=2))
    assert len(section.charts[0].table) == 60


def test_r2_is_withheld_where_the_outcome_hardly_varies():
    y = np.where(SITE == 2, Y / 100, Y)
    result = run("r2", y, SITE, outer=2)
    own = result.predictions.query("row < 30")
    table = result.table("groups")
    assert table["withheld"].tolist() == ["", "", "its outcomes hardly vary", ""]
    assert table["score"][0] == pytest.approx(metrics.r2_score(own["y_true"], own["y_pred"]))


def test_auc_is_withheld_where_a_class_is_scarce():
    assert 0 < ILL[SITE == 0].sum() < 5
    [section] = sections(run("roc_auc", ILL, SITE, outer=2))
    assert section.charts[0].table["group"].tolist() == [1, 2, 3]
