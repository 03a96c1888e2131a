import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

import nestfold as nf
from tests.analyses.plain_runs import classifier, labelled, numeric, ridge, with_scores, words
from tests.report.cases import classes

X, Y = numeric(200)
OUTLIERS = Y + 15 * (np.arange(200) < 2)
HALF, RARE = labelled(200)[1], labelled(200, 0.05)[1]


def warnings_of(procedure, y, X=X, **design):
    return " ".join(nf.interval(nf.evaluate(procedure, X, y, outer=3, **design)).warnings)


@pytest.mark.parametrize(
    ("procedure", "y"),
    [
        (ridge(), Y),
        (ridge("r2"), Y),
        (ridge("mae"), (Y + OUTLIERS) / 2),
        (classifier("roc_auc"), HALF),
        (classifier("f1"), labelled(200, 0.2)[1]),
        (classifier(), RARE),
        (classifier("specificity"), RARE),
    ],
)
def test_ordinary_data_get_no_warning(procedure, y):
    assert not warnings_of(procedure, y)


@pytest.mark.parametrize("metric", ["mse", "rmse", "r2"])
def test_heavy_tails(metric):
    assert "A few rows carry" in warnings_of(ridge(metric), OUTLIERS)
    assert not warnings_of(ridge(metric), OUTLIERS, sample_weight=np.arange(200) >= 2)


def test_repeats_of_a_metric_that_follows_the_class_shares():
    assert "One repeat is safer" in warnings_of(classifier("f1"), HALF, repeats=2)
    assert not warnings_of(classifier("roc_auc"), HALF, repeats=2)


def test_a_rare_class():
    assert "only 10 rows with class 1" in warnings_of(classifier("roc_auc"), RARE)


def test_a_nearly_perfect_ranking():
    assert "nearly perfect" in warnings_of(classifier("roc_auc"), HALF, X + 1.5 * HALF[:, None])


def test_an_interval_wholly_below_chance():
    result = nf.evaluate(classifier("roc_auc"), X, HALF, outer=3)
    below, across = (with_scores(result, [0.4, 0.41, last]) for last in (0.42, 0.5))
    assert "below chance" in words(nf.interval(below))
    assert not nf.interval(across).warnings


def test_few_or_unequal_groups():
    rows, procedure = np.arange(200), ridge(inner=2)
    assert "only 29 groups" in warnings_of(procedure, Y, groups=rows % 29)
    assert not warnings_of(procedure, Y, groups=rows % 30)
    assert "Repeats narrow it" in warnings_of(procedure, Y, groups=rows % 49, repeats=2)
    assert "count as about 4" in warnings_of(procedure, Y, groups=np.minimum(rows, 100))


def test_warnings_reach_the_summary_and_comparisons():
    a, b = (nf.evaluate(ridge(alphas=[alpha]), X, OUTLIERS, outer=3) for alpha in (1, 99))
    assert "Warning: it may be too narrow. A few rows carry" in words(a)
    assert words(nf.compare(a, b)).count("A few rows carry") == 1


def test_repeated_comparisons_without_signal():
    def warned(y, repeats):
        design = {"outer": 3, "repeats": repeats}
        results = (nf.evaluate(ridge(alphas=[alpha]), X, y, **design) for alpha in (1, 30))
        return "does not clearly beat" in words(nf.compare(*results))

    assert warned(Y[::-1], 2)
    assert not warned(Y[::-1], 1)
    assert not warned(Y, 2)


def test_a_metric_that_refuses_weights_has_an_interval_with_a_warning():
    result = nf.evaluate(GaussianNB(), *classes(count=3), metric="roc_auc_ovo", outer=3)
    found = nf.interval(result)
    assert found.high == nf.interval(result, fixed_class_counts=True).high
    assert any("hide the variation in class shares" in warning for warning in found.warnings)
