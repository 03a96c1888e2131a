import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, ShuffleSplit, StratifiedKFold

import nestfold as nf
from tests.analyses.plain_runs import classifier, labelled, numeric, ridge, words


def by_hand(result, between=0.0, ratio=1 / 4, df=None):
    scores = result.folds["outer_score"]
    error = np.sqrt((1 / len(scores) + ratio) * scores.var() + between)
    limits = stats.t.interval(0.95, df or len(scores) - 1, result.estimate, error)
    return pytest.approx(np.clip(limits, result.info.metric.low, result.info.metric.high))


def limits(result, *arguments, **options):
    found = nf.interval(result, *arguments, **options)
    return [found.low, found.high]


def between_classes(losses, labels, n):
    means, shares = losses.groupby(labels).mean(), labels.value_counts(normalize=True)
    return (shares * (means - losses.mean()) ** 2).sum() / n


@pytest.fixture(scope="module")
def rare():
    return nf.evaluate(classifier(), *labelled(100, 0.2), repeats=2)


def test_repeated_folds_centre_on_the_pooled_estimate():
    result = nf.evaluate(ridge(), *numeric(43), repeats=2)
    assert result.estimate != pytest.approx(result.folds["outer_score"].mean())
    assert limits(result) == by_hand(result)


def test_stratified_folds_add_the_variance_between_classes(rare):
    table = rare.predictions
    between = between_classes(table["row_score"], table["y_true"], 100)
    assert limits(rare) == by_hand(rare, between)
    assert "class shares" in words(nf.interval(rare))
    assert limits(rare, fixed_class_counts=True) == by_hand(rare)


def test_always_predicting_the_commonest_class_has_the_binomial_error():
    result = nf.evaluate(DummyClassifier(), *labelled(100, 0.2), metric="accuracy")
    assert limits(result) == pytest.approx(stats.t.interval(0.95, 4, 0.8, np.sqrt(0.16 / 100)))


def test_a_list_of_stratified_splits_is_recognised():
    X, y = labelled(100, 0.2)
    splitter = StratifiedKFold(5)
    named, listed = (
        nf.evaluate(classifier(), X, y, outer=outer)
        for outer in (splitter, [*splitter.split(X, y)])
    )
    assert limits(listed) == limits(named) != limits(named, fixed_class_counts=True)


@pytest.mark.parametrize(
    ("metric", "outer"), [("roc_auc", 5), ("balanced_accuracy", 5), ("accuracy", KFold(5))]
)
def test_no_class_term_where_nothing_is_hidden(metric, outer):
    result = nf.evaluate(classifier(metric), *labelled(100, 0.3), outer=outer)
    assert limits(result) == by_hand(result)


@pytest.mark.parametrize("positive", ["case", "control"])
def test_the_class_term_of_precision_follows_from_bayes_rule(positive):
    X, y = labelled(100, 0.3)
    y = np.where(y, "case", "control")
    result = nf.evaluate(classifier("precision", [0.1], positive=positive), X, y)
    table = result.predictions
    share = np.mean(y == positive)
    alarms, hits = (table["y_pred"] == positive).groupby(table["y_true"] == positive).mean()
    slope = hits * alarms / (share * hits + (1 - share) * alarms) ** 2
    assert limits(result) == by_hand(result, slope**2 * share * (1 - share) / 100)


def test_the_class_term_of_a_metric_named_by_scikit_learn(rare):
    same = nf.evaluate(classifier("f1_micro"), *labelled(100, 0.2), repeats=2)
    assert limits(same) == pytest.approx(limits(rare))


def test_an_unknown_metric_on_stratified_folds_gets_a_warning():
    own = nf.metric(lambda y, predicted: np.mean(y == predicted), direction="higher", name="f1")
    found = nf.interval(nf.evaluate(classifier(own), *labelled(100)))
    assert "unstratified" in found.warnings[0]
    assert "Warning" in str(found)


def test_groups_are_counted_in_place_of_rows():
    X, y = numeric(120)
    groups = np.random.default_rng(0).permutation(np.r_[np.arange(12).repeat(5), [0, 1] * 30])
    result = nf.evaluate(ridge(inner=2), X, y, groups=groups, outer=4, repeats=4)
    tested = np.mean([len(set(groups[split.test])) for split in result.outer.splits])
    assert limits(result) == by_hand(result, ratio=tested / (12 - tested), df=11)


@pytest.mark.parametrize("metric", ["accuracy", "log_loss"])
def test_copies_of_a_row_as_its_group_add_no_certainty(metric):
    X, y = labelled(50, 0.3)
    splits = [*StratifiedKFold(5).split(X, y)]
    copies = [tuple(np.r_[rows, rows + 50] for rows in split) for split in splits]
    once = nf.evaluate(LogisticRegression(C=2, tol=1e-9), X, y, metric=metric, outer=splits)
    for per_group in (False, True):
        procedure = nf.Procedure(LogisticRegression(tol=1e-9), metric=metric, per_group=per_group)
        twice = nf.evaluate(
            procedure,
            np.r_[X, X],
            np.r_[y, y],
            groups=[*range(50)] * 2,
            outer=StratifiedTwice(copies),
        )
        assert limits(twice) == pytest.approx(limits(once), abs=1e-5)


class StratifiedTwice:
    def __init__(self, splits):
        self.splits = splits

    def split(self, X, y, groups):
        return self.splits


def test_weights_enter_the_class_term():
    X, y = labelled(100, 0.2)
    weight = np.random.default_rng(0).uniform(0, 2, 100)
    result = nf.evaluate(classifier(), X, y, sample_weight=weight)
    correct = result.predictions.sort_values("row")["row_score"].to_numpy()
    means = np.bincount(y, weight * correct) / np.bincount(y, weight)
    between = np.sum((weight * (means[y] - result.estimate)) ** 2) / weight.sum() ** 2
    assert limits(result) == by_hand(result, between)
    assert "one weight" in nf.interval(result, "wald").unavailable


def test_leave_one_out_has_an_interval_for_a_row_loss():
    result = nf.evaluate(ridge(), *numeric(20), outer="loo")
    assert limits(result) == by_hand(result, ratio=1 / 19)


def test_survival():
    pytest.importorskip("sksurv")
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv

    X, risk = numeric(80)
    y = Surv.from_arrays(np.arange(80) % 4 > 0, np.exp(-risk))
    concordance, brier = (
        nf.evaluate(nf.Procedure(CoxPHSurvivalAnalysis(), metric=name, inner=2), X, y, outer=3)
        for name in ("c_index", "integrated_brier_score")
    )
    assert limits(concordance) == by_hand(concordance, ratio=1 / 2)
    assert any("share of events" in text for text in nf.interval(brier).warnings)


def bootstraps(n):
    draws = np.random.default_rng(0).integers(n, size=(3, n))
    return [(rows, np.setdiff1d(range(n), rows)) for rows in draws]


@pytest.mark.parametrize(
    ("procedure", "design", "reason"),
    [
        (ridge(inner=2), {"time": np.arange(40), "outer": 3}, "successive times"),
        (ridge("r2", aggregate="pooled"), {}, "Pooled R2"),
        (ridge(), {"outer": ShuffleSplit(1)}, "single split"),
        (ridge(), {"outer": bootstraps(40)}, "bootstrap"),
        (ridge(), {"outer": KFold(4), "sample_weight": np.arange(40) >= 10}, "undefined"),
    ],
)
def test_where_none_is_valid_it_says_why(procedure, design, reason):
    if "sample_weight" in design:
        procedure = ridge(inner=KFold(2, shuffle=True))
    result = nf.evaluate(procedure, *numeric(), **design)
    found = nf.interval(result)
    assert np.isnan([found.low, found.high]).all()
    assert reason in found.unavailable
    assert reason in words(found)
    assert reason in words(result)


def test_perfect_scores_give_no_interval_of_zero_width():
    X, y = labelled()
    result = nf.evaluate(classifier(), X + 20 * y[:, None], y, extras={"bbc": {"bootstraps": 100}})
    for method in (None, "wald", "bbc"):
        assert "do not vary" in nf.interval(result, method).unavailable


def test_limits_stay_in_range_and_widen_with_the_level(rare):
    spans = np.array([limits(rare, level=level) for level in (0.5, 0.9, 0.99, 1 - 1e-12)])
    assert (np.diff(spans[:, 1] - spans[:, 0]) > 0).all()
    assert spans[-1].tolist() == [0, 1]


def test_it_names_its_method_target_and_limits(rare):
    for method in ("corrected_t", "wald"):
        found = nf.interval(rare, method)
        assert found.method == method
        assert found.target in words(found)
        assert found.limits in words(found)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "bate"}, "Did you mean 'bates'"),
        ({"method": "bates"}, r"extras=\['bates'\]"),
        ({"level": 95}, "between 0 and 1"),
        ({"level": float("nan")}, "between 0 and 1"),
        ({"result": 0.8}, "not from a float"),
    ],
)
def test_bad_arguments(rare, arguments, message):
    with pytest.raises(nf.NestfoldError, match=message):
        nf.interval(**{"result": rare} | arguments)
