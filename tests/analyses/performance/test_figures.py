"""The tables behind the figures, against scikit-learn and scikit-survival."""

import warnings
from functools import cache

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from sklearn import metrics
from sklearn.naive_bayes import GaussianNB

import nestfold as nf
from tests.report.cases import LABELS, WEIGHTS, classes, numbers, result_of, run


@cache
def figures_of(kind):
    return nf.figures(result_of(kind))


def table(kind, name):
    return figures_of(kind)[name].table


def curves(kind, name, label):
    """Each split's curve, with the predictions and weights that it should come from."""
    own = table(kind, name).query("curve == 'split' and `class` == @label")
    splits = result_of(kind).predictions.groupby(["repeat", "fold"])
    for key, rows in splits:
        weights = WEIGHTS[rows["row"]] if kind == "weights" else np.ones(len(rows))
        curve = own[(own["repeat"] == key[0]) & (own["fold"] == key[1])]
        yield curve, rows[weights > 0], weights[weights > 0]


@pytest.mark.parametrize(("kind", "label"), [("binary", 1), ("weights", 0), ("multiclass", 2)])
def test_curves_are_those_of_scikit_learn(kind, label):
    for curve, rows, weights in curves(kind, "roc", label):
        x, y, _ = metrics.roc_curve(
            rows["y_true"], rows[f"proba_{label}"], pos_label=label, sample_weight=weights
        )
        np.testing.assert_allclose(curve[["false_positive_rate", "true_positive_rate"]].T, [x, y])
    for curve, rows, weights in curves(kind, "precision_recall", label):
        area = np.diff(curve["recall"], prepend=0) @ curve["precision"]
        assert area == pytest.approx(
            metrics.average_precision_score(
                rows["y_true"] == label, rows[f"proba_{label}"], sample_weight=weights
            )
        )


@pytest.mark.parametrize("kind", ["binary", "weights", "decision scores", "leave one out"])
def test_the_area_under_the_drawn_roc_curve_is_the_estimate(kind):
    mean = table(kind, "roc").query("curve == 'mean'")
    area = metrics.auc(mean["false_positive_rate"], mean["true_positive_rate"])
    assert area == pytest.approx(result_of(kind).estimate, abs=0.004)


def test_the_mean_precision_curve_does_not_flatter():
    mean = table("binary", "precision_recall").query("curve == 'mean'")
    exact = [
        metrics.average_precision_score(rows["y_true"], rows["proba_1"])
        for _, rows, _ in curves("binary", "precision_recall", 1)
    ]
    assert mean["precision"].mean() == pytest.approx(np.mean(exact), abs=0.004)


@pytest.mark.parametrize("kind", ["binary", "weights", "many classes", "thresholds", "odd text"])
def test_confusion_counts_are_those_of_scikit_learn(kind):
    result = result_of(kind)
    rows = result.predictions
    weights = WEIGHTS[rows["row"]] if kind == "weights" else None
    expected = metrics.confusion_matrix(rows["y_true"], rows["y_pred"], sample_weight=weights)
    found = table(kind, "confusion").pivot(index="y_true", columns="y_pred", values="count")
    np.testing.assert_allclose(found, expected / result.outer.n_repeats)


def test_survival_curves_are_kaplan_meier_by_thirds_of_risk():
    estimator = pytest.importorskip("sksurv.nonparametric").kaplan_meier_estimator
    rows, drawn = result_of("survival").predictions, table("survival", "survival")
    thirds = rows.groupby("fold")["y_pred"].transform(lambda risk: pd.qcut(risk, 3, labels=False))
    for third, risk in enumerate(["low", "middle", "high"]):
        expected = estimator(rows["event"][thirds == third], rows["y_true"][thirds == third])
        np.testing.assert_allclose(
            drawn.loc[drawn["risk"] == risk, ["time", "survival"]].T, expected
        )


def test_regression_figures_hold_the_held_out_predictions():
    _, y = numbers()
    points = table("regression", "residuals")
    np.testing.assert_array_equal(points["y_true"], y[points["row"]])
    assert (points["residual"] ** 2).mean() == pytest.approx(result_of("regression").estimate)
    days = table("time", "through_time")
    np.testing.assert_allclose(days["observed"], y.reshape(-1, 2).mean(axis=1))
    assert 2 * days["predicted"].count() == len(result_of("time").predictions)


def test_a_tuning_curve_takes_the_best_of_the_other_settings():
    scores = result_of("one standard error").inner_scores
    own = scores[scores["candidate"].str.startswith("near: n_neighbors=9")]
    drawn = table("one standard error", "tuning_2").query("value == 9")
    np.testing.assert_allclose(drawn["inner_score"], own.groupby("fold")["score"].min())


def test_wins_gaps_and_folds_match_the_result():
    folds = result_of("binary").folds
    wins = table("binary", "wins").query("wins > 0").set_index("candidate")["wins"]
    assert wins.to_dict() == folds["selected"].value_counts().to_dict()
    gaps = table("binary", "gaps")["gap"]
    np.testing.assert_allclose(gaps, folds["inner_score"] - folds["outer_score"])
    forward = table("time", "outer_folds")
    assert (forward["train_to"] < forward["test_from"]).all()


def test_labels_stay_text_in_a_legend():
    X, y = classes(count=3)
    result = run(GaussianNB(), "accuracy", (X, np.array([*LABELS, "$"])[y]))
    drawing = nf.figures(result)["roc"]
    [legend] = drawing.figure.legends
    shown = {text.get_text().strip("\N{ZERO WIDTH SPACE}") for text in legend.get_texts()}
    assert shown == {*LABELS, "$"}
    assert not any(text.get_parse_math() for text in drawing.figure.findobj(Text))


@pytest.mark.slow
def test_a_saved_figure_comes_with_its_table_and_at_most_one_warning(tmp_path):
    drawing, settings = nf.figures(result_of("odd text"))["groups"], dict(matplotlib.rcParams)
    with warnings.catch_warnings(action="error"):
        assert "東京" in drawing.save(tmp_path / "new" / "sites.svg").read_text(encoding="utf-8")
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert drawing.save(tmp_path / "new" / "sites.pdf").read_bytes().startswith(b"%PDF")
    assert len(caught) <= 1
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "new" / "sites.csv"), drawing.table, check_dtype=False
    )
    assert dict(matplotlib.rcParams) == settings


def test_saving_refuses_an_unknown_format_and_spares_the_data(tmp_path):
    drawing, data = nf.figures(result_of("regression"))["wins"], tmp_path / "cohort.csv"
    data.write_text("age,relapse\n50,1\n")
    with pytest.raises(nf.NestfoldError, match="format"):
        drawing.save(tmp_path / "wins.docx")
    with pytest.raises(nf.NestfoldError, match="holds something else"):
        drawing.save(tmp_path / "cohort.png")
    assert data.read_text() == "age,relapse\n50,1\n"
