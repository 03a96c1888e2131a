from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Lasso, LassoCV, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import nestfold as nf
from nestfold.analyses.stability.frequencies import nogueira
from tests.analyses.plain_refits import refits, run, table, words


def by_definition(chosen):
    """One less the mean sample variance, over the variance of random sets of the same mean size."""
    chosen = np.array(chosen, float)
    return 1 - chosen.var(axis=0, ddof=1).mean() / (chosen.mean() * (1 - chosen.mean()))


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["11000", "10100", "11010"], 11 / 56),
        (["0110"] * 4, 1),
        (["100", "010", "001"], -1 / 2),
        (["111", "111"], np.nan),
        (["000", "000"], np.nan),
        (["110"], np.nan),
    ],
)
def test_nogueiras_index_on_worked_examples(rows, expected):
    chosen = np.array([list(map(int, row)) for row in rows])
    assert nogueira(chosen.sum(axis=0), *chosen.shape) == pytest.approx(expected, nan_ok=True)


def test_the_index_counts_features_that_were_never_selected():
    X, y = table()
    estimator = make_pipeline(SelectKBest(f_regression, k=4), Ridge())
    chosen = np.array([model[0].get_support() for model in refits(estimator, X, y)])
    found = nf.stability(run(estimator, X, y, "r2"))
    assert not chosen.any(axis=0).all()
    assert found.nogueira == pytest.approx(by_definition(chosen))
    assert found.nogueira < 1
    assert found.refits["n_selected"].tolist() == [4, 4, 4]


def families(**lasso):
    return {
        "lasso": nf.grid(Lasso(), {"alpha": [0.05, 0.15], "fit_intercept": [True, False]}, **lasso),
        "ridge": nf.grid(Ridge(), {"alpha": [0.1, 3]}, columns=["h", "g", "e", "a", "b", "c"]),
        "hopeless": nf.grid(Ridge(), columns=["a"]),
    }


@pytest.mark.parametrize(("metric", "sign"), [("r2", 1), ("mse", -1)])
def test_wins_and_margins_match_the_inner_scores(metric, sign):
    X, y = table()
    result = run(families(), X, y, metric, outer=4, repeats=3)
    found, leads, family_leads, settings = nf.stability(result), [], {}, Counter()
    lasso_sets = []
    splits = result.inner_scores.groupby(["repeat", "fold"])
    for (_, own), split in zip(splits, result.outer.splits, strict=True):
        (top, winner), *rest = sorted(zip(sign * own["score"], own["candidate"], strict=True))[::-1]
        family, params = result.candidates.loc[winner, ["family", "params"]]
        leads.append(top - rest[0][0])
        rival = next(score for score, label in rest if not label.startswith(family))
        family_leads.setdefault(family, []).append(top - rival)
        settings.update((family, name, str(value)) for name, value in params.items())
        if family == "lasso":
            lasso_sets.append(Lasso(**params).fit(X.iloc[split.train], y[split.train]).coef_ != 0)
    assert found.margins["margin"].tolist() == pytest.approx(leads)
    by_family = found.families.set_index("family")
    assert len(family_leads) == 2
    for family, own in family_leads.items():
        expected = [len(own), len(own) / 12, np.median(own)]
        assert by_family.loc[family, ["wins", "share", "margin"]].tolist() == pytest.approx(
            expected
        )
    assert by_family.loc["hopeless", "wins"] == 0
    assert by_family.loc["lasso", "nogueira"] == pytest.approx(by_definition(lasso_sets))
    wins = found.settings.set_index(["family", "parameter", "value"])["wins"]
    assert len(wins) == 6
    assert +Counter(wins.to_dict()) == settings
    assert found.winners.set_index("candidate")["wins"].to_dict() == Counter(
        result.folds["selected"]
    )


def test_a_rule_that_passes_over_the_best_has_a_negative_margin():
    family = nf.grid(Ridge(), {"alpha": [0.1, 1, 3]}, simpler={"alpha": "high"})
    found = nf.stability(run(family, *table(), "mse", options={"rule": "one_se", "inner": 4}))
    assert found.margins["margin"].min() < 0
    assert "passed over the best score" in words(found)


def test_a_failed_candidate_is_nobodys_runner_up():
    found = nf.stability(run(nf.grid(Ridge(), {"alpha": [1, -1]}), *table(), "r2"))
    assert found.margins["margin"].isna().all()
    assert "the only eligible candidate" in words(found)
    assert "No traced refit dropped a feature" in words(found)


def test_an_estimator_that_tunes_itself_still_has_features():
    found = nf.stability(nf.evaluate(LassoCV(cv=2), *table(), outer=2))
    assert found.features.set_index("feature").loc["g", "negative"] == 2


def test_shares_are_of_the_refits_that_could_be_traced():
    hidden = make_pipeline(FunctionTransformer(np.fliplr), Lasso(alpha=0.1))
    result = run({"open": Lasso(alpha=0.13), "hidden": hidden}, *table(), "r2", outer=6)
    found, wins = nf.stability(result), result.folds["family"].value_counts()
    assert len(wins) == 2
    assert found.features.loc[0, ["selected", "share"]].tolist() == [wins["open"], 1]
    assert f"traced in {wins['hidden']} of 6 refits (hidden)" in words(found)


def test_a_stored_result_reads_the_same(tmp_path):
    X, y = table()
    X = X.rename(columns={"h": "NA", "g": "007"})
    procedure = nf.Procedure(
        nf.grid(nf.ElasticNetLogistic(), {"alpha": [0.05, 0.1]}), metric="brier"
    )
    result = nf.evaluate(
        procedure, X, y > 0, outer=2, extras=["importance"], run_dir=tmp_path / "r"
    )
    loaded = nf.load(tmp_path / "r")
    for analysis in (nf.stability, nf.calibration):
        assert str(analysis(loaded)) == str(analysis(result))
        for name, own in vars(analysis(result)).items():
            if isinstance(own, pd.DataFrame):
                pd.testing.assert_frame_equal(getattr(analysis(loaded), name), own)


def test_a_name_cannot_steer_the_terminal():
    X, y = table()
    text = str(nf.stability(run(Lasso(alpha=0.3), X.rename(columns={"h": "\x1b[2J"}), y, "r2")))
    assert "\x1b" not in text
    assert "\\x1b[2J in 3 (3 positive)" in words(text)


@pytest.mark.parametrize("analysis", ["stability", "calibration"])
def test_only_a_result_is_taken(analysis):
    with pytest.raises(nf.NestfoldError, match="needs a result, not a Ridge"):
        getattr(nf, analysis)(Ridge())
