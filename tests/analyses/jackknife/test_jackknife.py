from functools import cache, partial

import numpy as np
import pytest
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import nestfold as nf
from nestfold.analyses.intervals.other_metrics import held_out as held_for
from nestfold.analyses.jackknife import combining, pairs
from nestfold.analyses.jackknife.limits import Moments
from tests.analyses.plain_jackknife import deleted, held_out, student, variance, widened, wilson
from tests.helpers import classification, logistic, regression, ridge

N = 90
RANDOM = np.random.default_rng(0)
STRUCTURES = {
    "plain": {},
    "groups, weights and repeats": {
        "groups": RANDOM.permutation(np.minimum(np.arange(N) // 2, 39)),
        "sample_weight": RANDOM.uniform(0.2, 3, N),
        "repeats": 2,
    },
}
MODELS = {
    "numbers": (Ridge(), "mse", regression(N)),
    # Neighbours give tied scores.
    "two": (KNeighborsClassifier(7), "log_loss", classification(N, flip_y=0.2)),
    "three": (GaussianNB(), "accuracy", classification(N, classes=3)),
}


@cache
def run(kind, structure="plain", aggregate=None):
    model, metric, data = MODELS[kind]
    procedure = nf.Procedure(model, metric=metric, inner=2, aggregate=aggregate)
    return nf.evaluate(procedure, *data, outer=2, **STRUCTURES[structure])


def of(function, column="y_pred", **options):
    def score(table):
        response = table.filter(like=column).to_numpy().squeeze()
        return function(
            table["y_true"].to_numpy(), response, sample_weight=table["weight"], **options
        )

    return score


def correlation(table):
    covariance = np.cov(table["y_true"], table["y_pred"], aweights=table["weight"])
    return covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])


FIGURES = [
    ("numbers", "mse", "pooled", of(metrics.mean_squared_error)),
    ("numbers", "rmse", "mean", of(metrics.root_mean_squared_error)),
    ("numbers", "r2", "mean", of(metrics.r2_score)),
    ("numbers", "correlation", "mean", correlation),
    ("numbers", "explained_variance", "mean", of(metrics.explained_variance_score)),
    ("two", "roc_auc", "mean", of(metrics.roc_auc_score, "proba_1")),
    ("two", "average_precision", "mean", of(metrics.average_precision_score, "proba_1")),
    ("two", "brier_score", "pooled", of(metrics.brier_score_loss, "proba_1")),
    ("two", "f1", "mean", of(metrics.f1_score)),
    ("two", "specificity", "mean", of(metrics.recall_score, pos_label=0)),
    ("three", "mcc", "mean", of(metrics.matthews_corrcoef)),
    ("three", "balanced_accuracy", "mean", of(metrics.balanced_accuracy_score)),
    ("three", "f1_macro", "mean", of(metrics.f1_score, average="macro")),
]


def assert_is_the_jackknife(result, metric, score, aggregate, table=None, rel=1e-8):
    figure, values = deleted(held_out(result) if table is None else table, score, aggregate)
    found = held_for(result, metric).jackknife()
    assert found.estimate == pytest.approx(figure, rel=1e-5 if rel > 1e-5 else rel)
    assert Moments.of(found).variance == pytest.approx(variance(values), rel=rel)


@pytest.mark.parametrize(("kind", "metric", "aggregate", "score"), FIGURES)
def test_formulas_equal_scoring_again_without_each_group(kind, metric, aggregate, score):
    assert_is_the_jackknife(run(kind, "groups, weights and repeats"), metric, score, aggregate)


@pytest.mark.parametrize("aggregate", ["pooled", "weighted"])
def test_another_metric_is_combined_as_the_run_stated(aggregate):
    result = nf.evaluate(logistic("f1", aggregate=aggregate), *classification(41), outer=2)
    assert_is_the_jackknife(result, "roc_auc", of(metrics.roc_auc_score, "proba_1"), aggregate)


def test_auc_of_several_classes():
    score = of(metrics.roc_auc_score, "proba_", multi_class="ovr")
    result = nf.evaluate(GaussianNB(), *classification(36, classes=3), metric="accuracy", outer=2)
    assert_is_the_jackknife(result, "roc_auc", score, "mean")


def test_groups_votes_are_left_out_whole():
    X, y = classification(30)
    groups = np.repeat(np.arange(30), 1 + np.arange(30) % 3)
    X = X[groups] + RANDOM.normal(size=(len(groups), 6))
    result = nf.evaluate(logistic(per_group=True, inner=2), X, y[groups], groups=groups, outer=2)
    votes = result.table("group_predictions").assign(unit=lambda t: t["group"], weight=1.0)
    assert_is_the_jackknife(result, None, of(metrics.roc_auc_score, "score"), "mean", votes)


def test_leaving_out_each_centre_gives_the_spread_of_their_scores():
    result = nf.evaluate(logistic(), *classification(120), groups=np.arange(120) % 6, outer="loo")
    found = held_for(result).jackknife()
    assert Moments.of(found).variance == pytest.approx(result.folds["outer_score"].var() / 6)


@pytest.mark.parametrize("metric", ["c_index", "uno_c_index"])
def test_concordance(metric):
    linear = pytest.importorskip("sksurv.linear_model")
    from sksurv import metrics as censored

    X, risk = regression(N)
    times = np.ceil(RANDOM.exponential(5 * np.exp(-risk / 3)))
    y = np.rec.fromarrays([RANDOM.random(N) < 0.7, times], names="event,time").view(np.ndarray)
    procedure = nf.Procedure(linear.CoxPHSurvivalAnalysis(1), metric=metric, inner=2)
    result = nf.evaluate(procedure, X, y, groups=np.arange(N) // 2, outer=2)

    def score(table):
        own, train = y[table["row"]], y[result.outer.splits[table["fold"].iloc[0]].train]
        if metric == "c_index":
            return censored.concordance_index_censored(own["event"], own["time"], table["y_pred"])[
                0
            ]
        tau = np.quantile(train["time"][train["event"]], 0.9)
        return censored.concordance_index_ipcw(train, own, table["y_pred"], tau)[0]

    assert_is_the_jackknife(result, None, score, "mean")


def test_calibration_slope_by_one_newton_step():
    def slope(table):
        logits = np.log(table[["proba_1"]] / (1 - table[["proba_1"]]))
        return LogisticRegression(C=1e12, tol=1e-9).fit(logits, table["y_true"]).coef_.item()

    result = nf.evaluate(logistic("log_loss"), *classification(N, flip_y=0.3), outer=2)
    assert_is_the_jackknife(result, "calibration_slope", slope, "pooled", rel=0.1)
    found, row = nf.interval(result, metric="calibration_slope"), nf.calibration(result).intervals
    assert (found.method, found.centre) == (
        "jackknife",
        pytest.approx(nf.calibration(result).slope),
    )
    assert [found.low, found.high] == row.loc[0, ["low", "high"]].tolist()


def test_limits_are_wilsons_for_a_share_and_logarithmic_for_a_loss():
    result = run("three")
    share, values = deleted(held_out(result), of(metrics.accuracy_score), "pooled")
    found = nf.interval(result, "jackknife")
    size = share * (1 - share) / widened(values)
    assert [found.low, found.high] == pytest.approx(wilson(share, size, N - 1))
    result = run("numbers")
    loss, values = deleted(held_out(result), of(metrics.mean_squared_error), "pooled")
    half = student(values) * np.sqrt(widened(values)) / loss
    found = nf.interval(result, "jackknife")
    assert [found.low, found.high] == pytest.approx(loss * np.exp([-half, half]))


def test_a_difference_is_jackknifed_as_one_figure():
    data = MODELS["numbers"][2]
    heavy = nf.evaluate(nf.Procedure(Ridge(60), metric="r2", inner=2), *data, outer=2)
    score = of(metrics.mean_absolute_error)
    (ours, a), (theirs, b) = (
        deleted(held_out(r), score, "pooled") for r in (run("numbers"), heavy)
    )
    found = nf.compare(run("numbers"), heavy, method="jackknife", metric="mae")
    half = student(b - a) * np.sqrt(2 * variance(b - a))
    assert [found.low, found.high] == pytest.approx(theirs - ours + np.array([-half, half]))
    assert (found.p_value < 0.05) == (found.low > 0)
    assert "No row or group" in str(nf.compare(heavy, heavy, method="jackknife"))


def test_blocks_stand_in_for_very_many_rows(monkeypatch):
    X, y = regression(3_000)
    result = nf.evaluate(Ridge(), X, y, metric="mae", outer=2)
    own = nf.metric(lambda y, predicted: np.abs(y - predicted).mean(), direction="lower")
    monkeypatch.setattr(combining, "_ROWS_SCORED", 600_000)
    exact, blocked = (nf.interval(result, "jackknife", metric) for metric in (None, own))
    assert blocked.high - blocked.low == pytest.approx(exact.high - exact.low, rel=0.15)
    assert "each of 400 sets" in blocked.details


def test_subsamples_do_not_count_as_one_small_test_set():
    X, y = regression(200)
    folds = KFold(5, shuffle=True, random_state=0), ShuffleSplit(25, test_size=0.2, random_state=0)
    one, other = (nf.interval(nf.evaluate(ridge(), X, y, outer=o), "jackknife") for o in folds)
    assert other.high - other.low == pytest.approx(one.high - one.low, rel=0.25)


def test_fixed_class_counts_take_out_the_variation_in_shares():
    X, y = classification(200, weights=[0.85], flip_y=0.1)
    result = nf.evaluate(logistic("accuracy"), X, y)
    free, fixed = (nf.interval(result, "jackknife", fixed_class_counts=f) for f in (False, True))
    assert fixed.high - fixed.low < 0.8 * (free.high - free.low)


def test_a_perfect_sample_is_not_taken_as_certain():
    y = np.arange(40) % 2
    result = nf.evaluate(GaussianNB(), y[:, None] + RANDOM.random((40, 1)) / 9, y, metric="roc_auc")
    for metric, size in (("roc_auc", 20), ("accuracy", 40)):
        found = nf.interval(result, "jackknife", metric)
        assert [found.low, found.high] == pytest.approx(wilson(1, size / 1.75 / (1 + 2 / 40), 39))


def test_pooled_auc_of_single_rows_has_an_interval_and_a_warning():
    result = nf.evaluate(logistic("brier", inner=2), *classification(30), outer="loo")
    assert_is_the_jackknife(result, "auc", of(metrics.roc_auc_score, "proba_1"), "pooled")
    assert "Pooling biases" in str(nf.interval(result, "jackknife", "auc"))
    assert "jackknife" in nf.interval(result, metric="auc").unavailable


def test_the_default_stays_and_a_choice_reaches_every_reader(tmp_path):
    evaluate = partial(
        nf.evaluate, logistic("log_loss"), *classification(), also=["auc"], repeats=2
    )
    chosen = evaluate(interval="jackknife", run_dir=tmp_path / "run")
    usual = evaluate(run_dir=tmp_path / "run")
    for result, method in ((chosen, "jackknife"), (usual, "corrected_t")):
        found = [nf.interval(result, None, name) for name in (None, "roc_auc")]
        assert {one.method for one in found} == {method}
        assert result.metrics[["low", "high"]].to_numpy().tolist() == [
            [f.low, f.high] for f in found
        ]
        assert nf.compare(result, result).method == method
    assert nf.interval(usual, "jackknife") == nf.interval(chosen)
    assert "jackknife interval is safer" in " ".join(str(usual).split())
    assert nf.compare(chosen, usual).method == "corrected_t"


def test_corrected_t_for_a_further_metric_is_that_of_selecting_by_it():
    X, y = classification()
    other = nf.evaluate(GaussianNB(), X, y, metric="log_loss", also=["f1"])
    for metric in ("f1", "accuracy"):
        expected = nf.interval(nf.evaluate(GaussianNB(), X, y, metric=metric))
        assert nf.interval(other, metric=metric) == expected


def test_the_users_own_metric_keeps_its_jackknife_in_a_loaded_run(tmp_path):
    own = nf.metric(lambda y, p: np.abs(y - p).mean(), direction="lower", name="own")
    evaluate = partial(nf.evaluate, ridge(own, aggregate="pooled"), *regression())
    evaluate(interval="jackknife", run_dir=tmp_path / "run")
    loaded, unprepared = nf.load(tmp_path / "run"), evaluate()
    assert "pass your own function" in nf.interval(unprepared, "jackknife").unavailable
    assert nf.interval(loaded) == nf.interval(unprepared, "jackknife", own)
    assert_is_the_jackknife(loaded, None, of(metrics.mean_absolute_error), "pooled")


def test_a_scorers_own_positive_class_is_kept():
    scorer = metrics.make_scorer(metrics.f1_score, pos_label=0)
    result = nf.evaluate(logistic(), *classification(), also={"other": scorer}, outer=2)
    assert_is_the_jackknife(
        result, result.metrics["metric"][1], of(metrics.f1_score, pos_label=0), "mean"
    )


def test_what_has_no_interval_says_why():
    X, y = classification()
    in_time = nf.evaluate(logistic("accuracy"), X, y, time=np.arange(60), interval="jackknife")
    assert "successive times" in in_time.metrics["unavailable"][0]
    flat = nf.evaluate(DummyClassifier(), X, y, metric="roc_auc")
    assert "do not vary" in nf.interval(flat, "jackknife").unavailable


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda r: nf.interval(r, "jackknife", "log_loss"), "lack probabilities"),
        (lambda r: nf.interval(r, "jackknife", "mse"), "does not apply"),
        (lambda r: nf.interval(r, "wald", "f1"), "is not for F1"),
        (lambda r: nf.compare(r, r, method="wald"), "method of comparison"),
        (lambda r: nf.evaluate(Ridge(), *regression(), interval="jacknife"), "Did you mean"),
        (
            lambda r: nf.evaluate(
                Ridge(), *regression(), metric=lambda m, X, y: 0.0, interval="jackknife"
            ),
            "calls the model",
        ),
        (lambda r: nf.compare(run("two"), run("two"), metric="calibration_slope"), "Neither"),
    ],
)
def test_refusals(call, words):
    result = nf.evaluate(RidgeClassifier(), *classification(), metric="accuracy", outer=2)
    with pytest.raises(nf.NestfoldError, match=words):
        call(result)


def test_heavy_tails_and_few_groups_warn_and_stretch_the_far_limit():
    X, y = regression(N)
    outliers = nf.evaluate(Ridge(), X, y + 30 * (np.arange(N) < 3), metric="mse", outer=2)
    few = nf.evaluate(Ridge(), X, y, metric="mse", groups=np.arange(N) % 9, outer=3)
    for result, words in ((outliers, "A few rows carry"), (few, "only about 9 groups")):
        found = nf.interval(result, "jackknife")
        ratio = np.log(found.centre / found.low)
        assert words in found.warnings[0]
        assert found.high == pytest.approx(found.centre * (1 + ratio + 2 * ratio**2))
    assert not nf.interval(run("numbers"), "jackknife").warnings


def test_a_certain_mistake_leaves_the_calibration_line_without_an_interval():
    result = nf.evaluate(KNeighborsClassifier(1), *classification(flip_y=0.3), metric="brier")
    assert "proved wrong" in nf.interval(result, metric="calibration_intercept").unavailable


def test_concordance_by_sorting_is_scikit_survivals():
    censored = pytest.importorskip("sksurv.metrics")
    y = np.rec.fromarrays(
        [RANDOM.random(300) < 0.6, RANDOM.integers(1, 40, 300)], names="event,time"
    )
    risks = RANDOM.integers(25, size=300) + RANDOM.random(300) * 1e-10
    expected = censored.concordance_index_censored(y["event"], y["time"], risks)[0]
    assert pairs.concordance(y, y["event"] * 1.0, risks) == pytest.approx(expected, rel=1e-12)
