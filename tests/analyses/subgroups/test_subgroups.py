import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import nestfold as nf
from nestfold.engine.inner_task import InnerTask
from tests.analyses.plain_jackknife import deleted, held_out, widened, wilson
from tests.helpers import assert_same_tables, classification, logistic, regression, ridge

X, Y = classification(160, flip_y=0.2)
SEX = np.where(np.random.default_rng(0).random(160) < 0.4, "f", "m")


def figures(result, level):
    return result.table("subgroups").query("level == @level").set_index("metric")


def test_each_figure_is_the_metric_on_the_subgroups_own_predictions():
    weights, groups = 1 + np.arange(160) % 3, np.arange(160) // 4
    result = nf.evaluate(
        logistic(inner=2), X, Y, by={"sex": SEX}, also=["accuracy"], outer=2, repeats=2,
        sample_weight=weights, groups=groups,
    )  # fmt: skip
    table, found = held_out(result), figures(result, "f")
    women = table[SEX[table["row"]] == "f"]
    assert found.loc["roc_auc", ["n_rows", "n_events"]].tolist() == [
        sum(SEX == "f"),
        Y[SEX == "f"].sum(),
    ]
    areas = [
        metrics.roc_auc_score(own["y_true"], own["score"], sample_weight=own["weight"])
        for _, own in women.groupby(["repeat", "fold"])
    ]
    assert found["estimate"]["roc_auc"] == pytest.approx(np.mean(areas))
    share, values = deleted(
        women, lambda t: np.average(t["y_true"] == t["y_pred"], weights=t["weight"]), "pooled"
    )
    size = share * (1 - share) / widened(values)
    expected = [share, *wilson(share, size, values.shape[1] - 1)]
    assert found.loc["accuracy", ["estimate", "low", "high"]].tolist() == pytest.approx(expected)
    ratios = [
        own["weight"] @ own["y_true"] / (own["weight"] @ own["proba_1"])
        for _, own in women.groupby("repeat")
    ]
    assert found["estimate"]["observed_expected"] == pytest.approx(np.mean(ratios))


def test_small_subgroups_are_pooled_where_folds_would_bias_them():
    X, y = regression(100)
    result = nf.evaluate(ridge("r2"), X, y, by={"rare": np.arange(100) < 15})
    own, found = result.predictions.query("row < 15"), figures(result, True)
    assert found["aggregate"]["r2"] == "pooled"
    assert found["estimate"]["r2"] == pytest.approx(metrics.r2_score(own["y_true"], own["y_pred"]))
    slope = np.polyfit(own["y_pred"], own["y_true"], 1)[0]
    assert found["estimate"]["calibration_slope"] == pytest.approx(slope)


def test_an_undefined_figure_says_why_and_gaps_are_a_level(tmp_path):
    labels = pd.Series(np.where((Y == 0) & (np.arange(160) < 30), "well", "other"), name="kind")
    labels[150:] = None
    result = nf.evaluate(logistic(), X, Y, by=labels, run_dir=tmp_path / "run")
    assert result.table("subgroups")["level"].unique().tolist() == ["other", "well", "(missing)"]
    assert "no row of class 1" in figures(result, "well")["unavailable"]["roc_auc"]
    assert figures(result, "(missing)")["n_rows"].iloc[0] == 10
    assert_same_tables(nf.load(tmp_path / "run"), result)
    assert "no row of class 1" in nf.write_report(result, tmp_path / "page.html").read_text()


def test_other_labels_on_a_finished_run_fit_nothing(tmp_path, monkeypatch):
    nf.evaluate(logistic(), X, Y, by={"sex": SEX}, run_dir=tmp_path / "run")
    monkeypatch.setattr(InnerTask, "compute", None)
    again = nf.evaluate(logistic(), X, Y, by={"sex": SEX[::-1]}, run_dir=tmp_path / "run")
    assert figures(again, "f")["n_events"].iloc[0] == Y[SEX[::-1] == "f"].sum()


def test_in_time_order_there_are_figures_of_the_tested_rows_but_no_intervals():
    result = nf.evaluate(logistic("accuracy"), X, Y, by={"sex": SEX}, time=np.arange(160))
    own, found = (
        result.predictions[SEX[result.predictions["row"]] == "f"],
        figures(result, "f").iloc[0],
    )
    assert (found["n_rows"], found["estimate"]) == (
        len(own),
        pytest.approx(own["row_score"].mean()),
    )
    assert "successive times" in found["unavailable"]


@pytest.mark.parametrize(
    ("by", "words"),
    [
        (SEX, "name of its own"),
        ({"sex": SEX[:9]}, "different lengths"),
        ({"sex": "sex"}, "one value for each row"),
        ({"age": X[:, 0]}, "160 values, past the limit"),
        ({"age": np.arange(160) % 40}, "40 values, and most are in under 10 rows"),
        ({"sex": ["f"] * 160}, "no subgroups"),
        ({"sex": X[:, :2] > 0}, "one label for each row"),
        ({"sex": pd.Series(SEX)[::-1]}, "different order"),
    ],
)
def test_refusals_come_before_any_fit(by, words, monkeypatch):
    monkeypatch.setattr(InnerTask, "compute", None)
    with pytest.raises(nf.NestfoldError, match=words):
        nf.evaluate(logistic(), X, pd.Series(Y), by=by)


def test_a_groups_vote_cannot_be_parted():
    groups = np.argsort(np.argsort(Y, kind="stable")) // 2 * 2 + Y
    with pytest.raises(nf.NestfoldError, match="varies within"):
        nf.plan(logistic(per_group=True), X, Y, groups=groups, by={"sex": SEX})
