"""Figures count what the metric counts, and are combined as it was."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge

import nestfold as nf
from nestfold.analyses.performance.analysis import sections
from nestfold.wording import number
from tests.analyses.plain_runs import labelled, numeric, words
from tests.design.test_per_group import patients
from tests.report.cases import methods_of

WEIGHT = np.random.default_rng(4).uniform(0.5, 2, 1000)


def run(metric, X, y, procedure=(), **options):
    model = Ridge() if y.dtype.kind == "f" else LogisticRegression()
    procedure = nf.Procedure(model, metric=metric, inner=2, **dict(procedure))
    return nf.evaluate(procedure, X, y, **{"outer": 3} | options)


def by_votes(metric, classes, **options):
    X, y, groups = patients(classes)
    return run(metric, X, y, {"per_group": True}, groups=groups, **options)


def drawn(result, name):
    return next(chart for chart in sections(result)[0].charts if chart.name == name)


def area(result):
    mean = drawn(result, "roc").table.query("curve == 'mean'")
    return metrics.auc(mean["false_positive_rate"], mean["true_positive_rate"])


@pytest.mark.parametrize("classes", [2, 3])
def test_predictions_by_group_are_the_votes_and_fill_the_confusion_matrix(classes):
    _, y, groups = patients(classes)
    weight = WEIGHT[: len(y)]
    result = by_votes("accuracy", classes, repeats=2, sample_weight=weight)
    votes, rows = result.table("group_predictions"), result.predictions
    assert len(votes) == 2 * 36
    for vote in votes.itertuples():
        own = rows[(groups[rows["row"]] == vote.group) & (rows["repeat"] == vote.repeat)]
        assert (vote.n_rows, vote.y_pred) == (len(own), np.bincount(own["y_pred"]).argmax())
        assert vote.proba_1 == pytest.approx(own["proba_1"].mean())
        assert vote.weight == pytest.approx(weight[own["row"]].mean())
    counts = drawn(result, "confusion").table["count"].to_numpy().reshape(classes, classes)
    expected = metrics.confusion_matrix(votes.y_true, votes.y_pred, sample_weight=votes.weight)
    np.testing.assert_allclose(counts, expected / 2)
    assert np.trace(counts) / counts.sum() == pytest.approx(result.estimate)
    tables = {name: result.table(name) for name in result.table_names}
    del tables["group_predictions"]
    pd.testing.assert_frame_equal(replace(result, _tables=tables).table("group_predictions"), votes)


def test_curves_sizes_and_words_count_groups():
    result = by_votes("roc_auc", 2)
    assert area(result) == pytest.approx(result.estimate, abs=0.004)
    assert "Outer folds hold 12 groups" in words(result.notes["message"].tolist())
    assert "as small as 12 groups" in words(nf.gap(result))
    assert "in 18 (50%) of the 36 groups" in methods_of(result)


def test_regression_figures_have_a_point_for_each_group():
    result = by_votes("mse", 0)
    points = drawn(result, "residuals").table
    assert sorted(points["group"]) == list(range(36))
    assert (points["residual"] ** 2).mean() == pytest.approx(result.estimate)


UNEVEN = np.digitize(np.arange(90), [10, 25])


@pytest.mark.parametrize("aggregate", ["mean", "weighted", "pooled"])
def test_curves_are_combined_as_the_estimate_was(aggregate):
    result = run("roc_auc", *labelled(90), {"aggregate": aggregate}, groups=UNEVEN)
    assert area(result) == pytest.approx(result.estimate, abs=0.003)
    differs = f"plain mean of splits, while the estimate, {result.estimate:.3f},"
    for text in (result, nf.gap(result)):
        assert (differs in words(text)) == (aggregate != "mean")


def test_even_folds_need_no_word_on_weighting():
    assert "plain mean" not in words(nf.gap(run("mse", *numeric(60))))


@pytest.mark.parametrize(
    ("further", "data", "function"),
    [
        ("roc_auc", labelled(12), lambda t: metrics.roc_auc_score(t.y_true, t.score)),
        ("correlation", numeric(12), lambda t: np.corrcoef(t.y_true, t.y_pred)[0, 1]),
    ],
)
def test_a_further_metric_that_falls_back_to_pooling_warns_everywhere(further, data, function):
    main = "accuracy" if further == "roc_auc" else "mse"
    result = run(main, *data, outer="loo", also={"other": further})
    figure = number(function(result.predictions))
    how = "pooled over held-out rows, as some folds have none, and so biased downward"
    table = next(iter(sections(result)[0].tables.values()))
    assert table.iloc[1, 1].startswith(figure)
    assert table["Combined as"][1] == how
    assert f"other {figure} ({how}" in words(result)
    assert f"other ({how}" in methods_of(result)
    assert result.notes.set_index("code")["level"]["pooled-ranking"] == "warning"
    assert result.metrics["baseline"][1] == (0.5 if further == "roc_auc" else 0)
