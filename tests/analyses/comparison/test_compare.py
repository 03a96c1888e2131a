from functools import partial

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import make_moons
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, ShuffleSplit
from sklearn.svm import SVC

import nestfold as nf
from nestfold.analyses.comparison.compare import holm
from tests.analyses.plain_runs import classifier, labelled, numeric, ridge, with_scores, words

X, Y = numeric()
DIFFERENCES = np.array([0.02, 0.04, -0.01, 0.03, 0.02])


@pytest.fixture(scope="module")
def base():
    return nf.evaluate(ridge(), X, Y)


def test_worked_example_for_a_loss(base):
    better, worse = with_scores(base, 1 - DIFFERENCES), with_scores(base, np.ones(5))
    found = nf.compare(better, worse, rope=0.01)
    row = found.table.iloc[0]
    names = ["difference", "t", "p_value", "second_better", "equivalent", "first_better"]
    expected = [0.02, 1.593638, 0.186240, 0.037565, 0.197523, 0.764912]
    assert row[names].tolist() == pytest.approx(expected, abs=5e-7)
    assert [found.low, found.high] == pytest.approx(
        stats.t.interval(0.95, 4, 0.02, 0.02 / row["t"])
    )
    assert "0.765 that A is better" in words(found)
    turned = nf.compare(worse, better)
    assert (turned.difference, turned.p_value) == (-found.difference, found.p_value)
    assert "equivalent" not in turned.table


@pytest.mark.slow
def test_the_moons_example_of_scikit_learn():
    X, y = make_moons(noise=0.352, random_state=1, n_samples=100)
    outer = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)
    options = {"metric": "roc_auc", "inner": ShuffleSplit(1, test_size=0.5)}
    rbf, linear = (
        nf.evaluate(nf.Procedure(SVC(kernel=kernel), **options), X, y, outer=outer)
        for kernel in ("rbf", "linear")
    )
    row = nf.compare(rbf, linear).table.iloc[0]
    assert [row["t"], row["p_value"] / 2] == pytest.approx([0.750, 0.227], abs=5e-4)


def test_stratified_folds_add_the_class_term_of_the_differences():
    X, y = labelled(100, 0.2)
    a, b = nf.evaluate(classifier(), X, y), nf.evaluate(DummyClassifier(), X, y, metric="accuracy")
    by_row = a.predictions["row_score"] - b.predictions["row_score"]
    means = by_row.groupby(a.predictions["y_true"]).mean()
    between = [0.8, 0.2] @ (means - by_row.mean()) ** 2 / 100
    within = 0.45 * (a.folds["outer_score"] - b.folds["outer_score"]).var()
    for fixed, variance in ((False, within + between), (True, within)):
        t = nf.compare(a, b, fixed_class_counts=fixed).table["t"].item()
        assert t == pytest.approx(by_row.mean() / np.sqrt(variance))


def test_holm():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm(np.array([0.6, 0.7])).tolist() == [1, 1]


def test_several_results_by_name(base):
    scores = {"x": 1 - DIFFERENCES, "y": np.ones(5), "z": 1.1 + DIFFERENCES**2 * 50}
    found = nf.compare({name: with_scores(base, own) for name, own in scores.items()})
    table = found.table
    assert (table["first"] + table["second"]).tolist() == ["xy", "xz", "yz"]
    assert table["p_holm"].min() == pytest.approx(3 * table["p_value"].min())
    assert "Holm" in words(found)
    with pytest.raises(nf.NestfoldError, match="3 pairs"):
        found.p_value  # noqa: B018


def test_no_test_without_a_spread(base):
    shifted = with_scores(base, base.folds["outer_score"] + 0.1)
    for other, reason in ((base, "identical"), (shifted, "same in every split")):
        found = nf.compare(base, other, rope=0.1)
        assert np.isnan(found.p_value)
        assert reason in words(found)


def test_rows_in_time_order_get_a_difference_and_no_test():
    a, b = (nf.evaluate(ridge(alphas=[v], inner=2), X, Y, time=range(40), outer=3) for v in (1, 99))
    found = nf.compare(a, b)
    assert found.difference == b.estimate - a.estimate
    assert np.isnan(found.p_value)
    assert "successive times" in words(found)


def test_a_stored_result_pairs_with_a_fresh_one(base, tmp_path):
    fresh = nf.evaluate(ridge(alphas=[99]), X, Y, run_dir=tmp_path / "run")
    assert str(nf.compare(base, nf.load(tmp_path / "run"))) == str(nf.compare(base, fresh))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "different outer splits"),
        ({"repeats": 2}, "different outer splits"),
        ({"y": Y + 1}, "differ in y"),
        ({"X": X[:, :2]}, "give each family its columns"),
        ({"sample_weight": np.arange(1, 41)}, "differ in sample_weight"),
        ({"procedure": ridge("mae")}, "differ in metric"),
        ({"procedure": ridge(aggregate="mean")}, "differ in aggregate"),
    ],
)
def test_unpaired_results_are_refused(base, change, message):
    other = nf.evaluate(**{"procedure": ridge(), "X": X, "y": Y} | change)
    with pytest.raises(nf.NestfoldError, match=message):
        nf.compare(base, base, other)


def test_two_metrics_of_one_name_are_refused():
    def loss(y, predicted, power):
        return np.mean(abs(y - predicted) ** power)

    metrics = (nf.metric(partial(loss, power=power), direction="lower") for power in (1, 2))
    with pytest.raises(nf.NestfoldError, match="not scored alike"):
        nf.compare(*(nf.evaluate(ridge(metric), X, Y, outer=2) for metric in metrics))


def test_a_scorers_options_count_even_where_the_baselines_agree(tmp_path):
    def scored(**options):
        auc = make_scorer(roc_auc_score, response_method="predict_proba", **options)
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        nf.evaluate(LogisticRegression(), X, Y > 0, metric=auc, outer=2, run_dir=folder)
        return nf.load(folder)

    partial_auc = scored(max_fpr=0.1)
    assert nf.compare(partial_auc, scored(max_fpr=0.1, average="macro")).difference == 0
    whole = scored(max_fpr=1)
    assert nf.compare(whole, scored(max_fpr=1.0)).difference == 0
    with pytest.raises(nf.NestfoldError, match="the metric's options"):
        nf.compare(partial_auc, whole)


def test_bad_arguments(base):
    for arguments, options, message in [
        ([base], {}, "two or more"),
        ([{"only": base}], {}, "two or more"),
        ([base, 0.5], {}, "two or more"),
        ([base] * 27, {}, "limit of 26"),
        ([base, base], {"rope": -1}, "no width"),
        ([base, base], {"level": 0}, "no confidence level"),
    ]:
        with pytest.raises(nf.NestfoldError, match=message):
            nf.compare(*arguments, **options)


def test_names_cannot_steer_the_terminal(base):
    assert "\x1b" not in str(nf.compare({"\x1b[2J": base, "b": base}))
