import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut

import nestfold as nf
from nestfold.analyses.calibration.risks import Risks
from nestfold.analyses.centres.pooling import random_effects
from tests.analyses.plain_jackknife import deleted, held_out, variance, wilson
from tests.helpers import classification, logistic, note, regression, ridge

X, Y = classification(150, flip_y=0.3)
SITE = np.array(list("ABCDE"))[np.arange(150) % 5]


def auc(table):
    return roc_auc_score(table["y_true"], table["score"])


def test_pooling_gives_the_figures_that_pymare_confirms():
    areas = np.array([0.72, 0.81, 0.66, 0.78, 0.85, 0.70])
    errors = np.array([0.04, 0.03, 0.05, 0.035, 0.025, 0.06]) / (areas * (1 - areas))
    found = random_effects(logit(areas), errors**2)
    assert found.tau2 == pytest.approx(0.118696, abs=1e-6)
    assert expit(found[:5]) == pytest.approx(
        [0.76279, 0.67767, 0.83104, 0.52674, 0.90283], abs=1e-5
    )


def test_each_centre_is_an_external_table_and_they_are_pooled_on_their_scales():
    result = nf.evaluate(logistic(), X, Y, groups=SITE, outer="loo")
    table, rows = result.table("centres").set_index(["metric", "centre"]), held_out(result)
    areas, variances, ratios = [], [], []
    for name, own in rows.groupby("unit"):
        area, values = deleted(own.assign(unit=own["row"]), auc, "pooled")
        size = min(area * (1 - area) / variance(values), 4 * own["y_true"].value_counts().min())
        found = table.loc[("roc_auc", name), ["n_rows", "n_events", "estimate", "low", "high"]]
        assert found.tolist() == pytest.approx(
            [30, own["y_true"].sum(), area, *wilson(area, size, 29)]
        )
        areas.append(logit(area))
        variances.append(1 / (size * area * (1 - area)))
        ratios.append(
            deleted(
                own.assign(unit=own["row"]),
                lambda t: t["y_true"].sum() / t["proba_1"].sum(),
                "pooled",
            )
        )
    pooled, columns = (
        result.table("centres_pooled").set_index("metric"),
        ["estimate", "low", "high", "new_low", "new_high"],
    )
    expected = random_effects(np.array(areas), np.array(variances))
    assert pooled.loc["roc_auc", columns].tolist() == pytest.approx(expit(expected[:5]))
    expected = random_effects(*np.array([(np.log(r), variance(v) / r**2) for r, v in ratios]).T)
    assert pooled.loc["observed_expected", columns].tolist() == pytest.approx(np.exp(expected[:5]))
    assert "to expect at a new one" in " ".join(str(result).split())


def test_each_large_centre_has_the_calibration_curve_of_its_own_rows():
    site = np.where((SITE[0] == SITE) & (np.arange(len(Y)) < 60), "small", SITE)
    result = nf.evaluate(logistic(), X, Y, groups=site, outer="loo", extras=["centres"])
    figure, rows = nf.figures(result)["centres_calibration"], held_out(result)
    large = rows.groupby("unit").filter(lambda own: len(own) >= 30)
    assert set(figure.table["centre"]) == set(large["unit"]) != set(site)
    for centre, own in large.groupby("unit"):
        alone = Risks(*own[["proba_1", "y_true", "weight"]].to_numpy(float).T).smooth_curve()
        found = figure.table[figure.table["centre"] == centre]
        assert found["observed"].to_numpy() == pytest.approx(alone["observed"])
    assert f"Only {large['unit'].nunique()} of {len(set(site))} are drawn" in figure.caption


def test_r2_is_pooled_below_one():
    X, y = regression(150)
    row = nf.evaluate(ridge("r2"), X, y, groups=SITE).table("centres_pooled").iloc[0]
    assert row["new_low"] <= row["low"] < row["estimate"] < row["high"] <= row["new_high"] < 1


def test_it_runs_unasked_only_for_large_groups_left_out_one_by_one():
    ten = np.arange(150) % 10
    assert "centres" not in nf.evaluate(logistic(), X, Y, groups=ten).table_names
    assert (
        "centres" not in nf.evaluate(ridge(), *regression(30), groups=np.arange(30) % 5).table_names
    )
    asked = nf.evaluate(logistic(), X, Y, groups=ten, extras=["centres"], repeats=2)
    own = held_out(asked).query("unit == 3")
    found = asked.table("centres").query("centre == 3")["estimate"].iloc[0]
    assert found == pytest.approx(np.mean([auc(one) for _, one in own.groupby("repeat")]))


def with_a_tiny_centre():
    site = SITE.copy()
    site[np.flatnonzero(Y == 0)[:4]] = "Z"
    return site


def test_a_centre_without_events_is_refused_with_a_way_to_go_on():
    with pytest.raises(nf.NestfoldError, match='undefined_folds="skip"'):
        nf.plan(logistic(), X, Y, groups=with_a_tiny_centre(), outer="loo")


@pytest.mark.slow
def test_skipping_it_equals_a_loop_that_scores_the_other_centres_at_both_levels(tmp_path):
    site, costs = with_a_tiny_centre(), [0.01, 1]

    def scores(rows, choose):
        for train, test in LeaveOneGroupOut().split(rows, groups=site[rows]):
            train, test = rows[train], rows[test]
            if Y[test].any():
                model = LogisticRegression(C=choose(train)).fit(X[train], Y[train])
                yield roc_auc_score(Y[test], model.decision_function(X[test]))

    def best(rows):
        return max(costs, key=lambda cost: np.mean([*scores(rows, lambda _: cost)]))

    procedure = logistic(inner="loo", undefined_folds="skip")
    extras = {"gap_split": {}, "importance": {"shuffles": 1}, "permutation": {"n_permutations": 2}}
    result = nf.evaluate(
        procedure, X, Y, groups=site, outer="loo", extras=extras, run_dir=tmp_path / "run"
    )
    expected = [*scores(np.arange(150), best)]
    assert result.estimate == pytest.approx(np.mean(expected))
    assert result.baseline == 0.5
    assert "'Z', 4 rows" in note(result, "folds-unscored")
    assert result.table("centres_pooled").loc[0, ["n_centres", "left_out"]].tolist() == [5, "'Z'"]
    assert result.table("permutation")["score"].notna().all()
    assert result.table("importance").select_dtypes("number").notna().any().all()
    loaded = nf.load(tmp_path / "run")
    for method in ("corrected_t", "jackknife"):
        assert nf.interval(loaded, method).low < loaded.estimate
    nf.write_report(loaded, tmp_path / "page.html")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "whole centres"),
        ({"groups": np.arange(150) // 1}, "3 to 100 groups"),
        ({"groups": np.arange(150) // 3, "time": np.arange(150)}, "time order"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(nf.NestfoldError, match=words):
        nf.plan(logistic("accuracy"), X, Y, extras=["centres"], **options)


def test_a_centre_without_events_has_the_worst_ratio_and_is_pooled():
    y = np.where(SITE == "A", 0, Y)
    result = nf.evaluate(logistic("brier"), X, y, groups=SITE, outer="loo")
    expected = held_out(result).query("unit == 'A'")["proba_1"].sum()
    row = result.table("centres").query("centre == 'A' and metric == 'observed_expected'").iloc[0]
    assert row[["estimate", "low", "high"]].tolist() == pytest.approx(
        [0, 0, 3.68888 / expected], 1e-5
    )
    pooled = result.table("centres_pooled").set_index("metric").loc["observed_expected"]
    assert (pooled["n_centres"], pooled["tau2"] > 0) == (5, True)
