"""The data as the report describes them, against pandas."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge

import nestfold as nf
from nestfold.analyses.description.words import median_follow_up
from nestfold.data.outcome import survival_outcome
from tests.report.cases import page_words


def cohort(n=90):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"age": random.normal(60, 9, n).round(), "grade": random.integers(1, 4, n)})
    X["ward"], X["smokes"] = random.choice(["east", "west"], n), random.random(n) < 0.3
    X["empty"] = np.nan
    X.loc[::10, "age"], X.loc[::6, "ward"] = np.nan, None
    return X, pd.Series(np.where(random.random(n) < 0.3, "yes", "no"), name="ill")


def run(X, y, **options):
    return nf.evaluate(DummyClassifier(), X, y, metric="accuracy", outer=3, **options)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_characteristics_are_those_of_each_outcome_and_centre(library):
    X, y = cohort()
    site, given = np.arange(90) % 3, X
    if library == "polars":
        columns = X.astype(object).where(X.notna(), None).to_dict("list")
        given = pytest.importorskip("polars").DataFrame(columns | {"empty": [np.nan] * 90})
    result = run(given, y, groups=site)
    assert result.table("predictors")["n_missing"].tolist() == X.isna().sum().tolist()
    table = result.table("characteristics").fillna({"level": ""})
    table = table.set_index(["column", "level", "stratum"]).sort_index()
    for stratum, rows in {"All": site >= 0, "yes": y == "yes", "2": site == 2}.items():
        age, found = X["age"][rows], table.loc["age", "", stratum]
        expected = [*age.quantile([0.5, 0.25, 0.75]), age.mean(), age.std(), age.isna().sum()]
        assert found[["median", "q1", "q3", "mean", "sd", "n_missing"]].tolist() == pytest.approx(
            expected
        )
        assert table["count"]["grade", "2", stratum] == (X["grade"][rows] == 2).sum()
        assert table["count"]["ward", "west", stratum] == (X["ward"][rows] == "west").sum()


def test_the_page_counts_rows_events_and_missing_values():
    X, y = cohort()
    page, events, west = page_words(run(X, y)), (y == "yes").sum(), (X["ward"] == "west").sum()
    for expected in (
        f"90 rows, 5 predictors, binary, {events} events",
        "5 candidate predictors: age, grade, ward, smokes and empty.",
        "114 missing values (25.3% of all), in 3 of the 5: empty in 90 (100%), ward in 15 (17%)",
        f"yes (n = {events})",
        f"ward: west {west} ({west / 75:.0%})",
    ):
        assert expected in page


def test_only_the_columns_that_some_family_takes_are_predictors():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 16))).add_prefix("c")
    family = nf.grid(Ridge(), {}, columns=[f"c{place}" for place in range(7)])
    page = page_words(nf.evaluate(family, X, X["c0"], metric="mse", outer=2))
    assert "30 rows, 7 predictors" in page
    assert "16 columns" not in page
    assert "c7" not in page


def test_a_wide_table_gets_a_summary_and_a_sparse_one_its_count():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 300))).add_prefix("gene")
    X["ward"], X.loc[:2, "gene7"] = cohort()[0]["ward"], np.nan
    result = run(X, cohort()[1], against={"one": ["gene9"]})
    assert result.table("characteristics")["column"].unique().tolist() == ["gene9", "ward"]
    page = page_words(result)
    assert "301 candidate predictors, from gene0 to ward, of which 1 was categorical" in page
    assert "ward in 15 (17%) and gene7 in 3 (3%)" in page
    assert "gene200" not in page
    assert "There were 90 candidate predictors." in page_words(
        run(sparse.eye(90).tocsr(), cohort()[1])
    )


def test_median_follow_up_is_that_of_the_reverse_kaplan_meier_curve():
    estimate = pytest.importorskip("sksurv.nonparametric").kaplan_meier_estimator
    random = np.random.default_rng(0)
    y = survival_outcome(random.random(99) < 0.4, random.integers(1, 30, 99))
    times, followed = estimate(y["event"], y["time"], reverse=True)
    assert median_follow_up(y) == times[followed <= 0.5][0]
