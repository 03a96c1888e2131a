import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

import nestfold as nf
from tests.helpers import Lookup, classification, logistic, regression, ridge


def words(thing):
    return " ".join(str(thing).split())


def test_three_repeats_of_two_splits():
    inner, outer = [0.78, 0.81, 0.76, 0.79, 0.83, 0.77], [0.74, 0.77, 0.72, 0.80, 0.78, 0.75]
    gap = nf.gap_from_scores(inner, outer, metric="accuracy", repeat=[1, 1, 2, 2, 3, 3])
    assert [gap.mean_inner, gap.mean_outer, gap.mean, gap.min, gap.max] == pytest.approx(
        [0.79, 0.76, 0.03, -0.01, 0.05]
    )
    assert gap.by_repeat["gap"].tolist() == pytest.approx([0.04, 0.015, 0.035])
    for phrase in (
        "3.0 percentage points",
        "6 splits in 3 repeats",
        "inner minus outer",
        "+0.040 -0.010",
        "selection optimism",
        "could not be verified",
        "does not compare",
    ):
        assert phrase in words(gap)
    assert not any(hasattr(gap, name) for name in ("p_value", "standard_error", "corrected"))


def test_gaps_of_zero_are_not_read_as_better():
    gap = nf.gap_from_scores([0.9, 1, 1, 1], [1, 1, 1, 1], metric="accuracy")
    assert gap.reading.startswith("The gap is zero in 3 of 4 splits. In the others, scores were")


@pytest.mark.parametrize(
    ("inner", "outer", "described", "expected"),
    [
        (0.86, 0.81, {"metric": "accuracy"}, 0.05),
        (0.42, 0.48, {"metric": "log_loss"}, 0.06),
        (0.31, 0.35, {"direction": "lower"}, 0.04),
    ],
)
def test_positive_means_worse_outside(inner, outer, described, expected):
    assert nf.gap_from_scores([inner], [outer], **described).mean == pytest.approx(expected)


def test_the_gap_is_the_winners_own():
    y = np.arange(200) % 2
    X = np.tile(y[:, None], 3)
    for column, misses in enumerate([16, 21, 23]):
        X[:misses, column] = 1 - y[:misses]
    X[100:124, 0] = 1 - y[100:124]

    hits = nf.metric(lambda truth, guess: np.mean(truth == guess), direction="higher")
    procedure = nf.Procedure(nf.grid(Lookup(), {"column": [0, 1, 2]}), metric=hits)
    result = nf.evaluate(procedure, X, y, outer=[(np.arange(100), np.arange(100, 200))])
    assert result.inner_scores["score"].tolist() == pytest.approx([0.84, 0.79, 0.77])
    assert result.folds.loc[0, ["outer_score", "gap"]].tolist() == pytest.approx([0.76, 0.08])


@pytest.mark.slow
def test_optimism_grows_with_the_number_of_equally_good_candidates():
    def mean_gap(count):
        procedure = nf.Procedure(nf.grid(Lookup(), {"column": range(count)}), metric="mse", inner=2)
        draws = (np.random.default_rng(seed).normal(size=(40, 31)) for seed in range(12))
        return np.mean(
            [nf.gap(nf.evaluate(procedure, d[:, :30], d[:, 30], outer=2)).mean for d in draws]
        )

    one, few, many = map(mean_gap, (1, 4, 30))
    assert one == pytest.approx(0, abs=1e-12)
    assert 0.1 < few < many


@pytest.mark.parametrize(
    ("outer", "phrase"),
    [
        ([0.7, 0.72], "no proof"),
        ([0.85, 0.75], "near zero"),
        ([0.9, 0.85], "larger training set"),
        ([0.6, 0.85], "both sides"),
    ],
)
def test_the_words_fit_the_pattern(outer, phrase):
    assert phrase in words(nf.gap_from_scores([0.8, 0.8], outer, direction="higher"))


def test_a_results_gap_lists_what_else_could_explain_it():
    X, y = classification(weights=[0.6])
    text = words(nf.gap(nf.evaluate(logistic("accuracy"), X, y, outer=KFold(6))))
    for phrase in (
        "2 candidates",
        "trained on about 40 rows",
        "as small as 10 rows",
        "Class mix",
        "designs differ",
    ):
        assert phrase in text


def test_pooled_r2_opens_a_gap_with_no_selection_and_says_so():
    procedure = nf.Procedure(Ridge(), metric="r2", aggregate="pooled")
    gaps = [nf.gap(nf.evaluate(procedure, *regression(60, seed=seed))) for seed in range(10)]
    assert np.mean([gap.mean for gap in gaps]) > 0.02
    assert "no selection at all" in words(gaps[0])
    assert "nothing was selected" in words(gaps[0])


def test_a_split_whose_own_score_is_undefined_has_no_gap():
    result = nf.evaluate(ridge("r2", aggregate="pooled"), *regression(15), outer="loo")
    assert np.isfinite(result.estimate)
    assert np.isnan(nf.gap(result).mean)
    assert "unavailable for every split: the outer fold holds a single row" in words(result)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"outer": [0.7]}, "not matched pairs"),
        ({"outer": [0.7, np.nan]}, "finite number"),
        ({"fold": [1, 1]}, "given twice"),
        ({"metric": None}, "higher or lower"),
        ({"direction": "lower"}, "higher is better"),
        ({"inner": [80, 90]}, "not in percent"),
        ({"metric": "neg_log_loss", "inner": [-0.4, -0.5]}, "not negated"),
    ],
)
def test_scores_that_are_not_matched_pairs_are_refused(arguments, cause):
    with pytest.raises(nf.NestfoldError, match=cause):
        nf.gap_from_scores(
            **{"inner": [0.8, 0.9], "outer": [0.7, 0.8], "metric": "accuracy"} | arguments
        )
