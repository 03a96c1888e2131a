import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, RepeatedKFold, cross_val_predict

import nestfold as nf
from nestfold.design.metrics import Truth, resolve_metric
from tests.helpers import classification, logistic, note, regression, ridge


def weighted_correlation(y, predicted, sample_weight):
    covariance = np.cov(y, predicted, aweights=sample_weight)
    return covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])


REGRESSION = {
    "mse": sk.mean_squared_error,
    "rmse": sk.root_mean_squared_error,
    "mae": sk.mean_absolute_error,
    "r2": sk.r2_score,
    "correlation": weighted_correlation,
}
ANY_CLASSES = {
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "mcc": sk.matthews_corrcoef,
    "f1_macro": lambda *pair, **w: sk.f1_score(*pair, average="macro", **w),
    "log_loss": sk.log_loss,
}
BINARY = {
    "f1": sk.f1_score,
    "precision": lambda *pair, **w: sk.precision_score(*pair, zero_division=0, **w),
    "recall": sk.recall_score,
    "specificity": lambda *pair, **w: sk.recall_score(*pair, pos_label=0, **w),
    "brier_score": lambda y, p, **w: sk.brier_score_loss(y, p[:, 1], **w),
    "roc_auc": sk.roc_auc_score,
    "average_precision": sk.average_precision_score,
}
MULTICLASS = {"roc_auc": lambda *pair, **w: sk.roc_auc_score(*pair, multi_class="ovr", **w)}
CASES = [
    (classes, name, oracle)
    for classes, oracles in {
        0: REGRESSION,
        2: ANY_CLASSES | BINARY,
        3: ANY_CLASSES | MULTICLASS,
    }.items()
    for name, oracle in oracles.items()
]


@pytest.mark.parametrize(("classes", "name", "oracle"), CASES)
def test_stacked_scores_match_scikit_learn_with_weights_and_ties(classes, name, oracle):
    random = np.random.default_rng(1)
    metric = resolve_metric(name, {0: "regression", 2: "binary", 3: "multiclass"}[classes])
    y = np.arange(30) % classes if classes else random.normal(size=30)
    weight = random.integers(0, 4, 30).astype(float)
    if not classes or metric.response == "score":
        responses = random.normal(size=(8, 30)).round(0)
    elif metric.response == "proba":
        responses = random.multinomial(4, np.ones(classes) / classes, (8, 30)) / 4
    else:
        responses = random.integers(0, classes, (8, 30))
        responses[0] = 0
    given = responses[:, :, None] * [-1, 1] if metric.response == "score" else responses
    ours = metric.compute(Truth(y, weight, np.arange(classes)), given)
    expected = [oracle(y, one, sample_weight=weight) for one in responses]
    np.testing.assert_allclose(ours, expected, atol=1e-12)
    assert ((metric.low <= ours) & (ours <= metric.high)).all()


@pytest.mark.parametrize("aggregate", ["pooled", "mean", "weighted"])
@pytest.mark.parametrize(("name", "oracle"), [("r2", sk.r2_score), ("mse", sk.mean_squared_error)])
def test_both_levels_aggregate_within_each_repeat(aggregate, name, oracle):
    X, y = regression(47)
    splitter = RepeatedKFold(n_splits=4, n_repeats=2, random_state=0)
    splits, repeats = list(splitter.split(X)), []
    for folds in (splits[:4], splits[4:]):
        predicted = cross_val_predict(Ridge(), X, y, cv=folds)
        scores = [oracle(y[test], predicted[test]) for _, test in folds]
        sizes = [len(test) for _, test in folds] if aggregate == "weighted" else None
        repeats.append(
            oracle(y, predicted) if aggregate == "pooled" else np.average(scores, weights=sizes)
        )
    procedure = nf.Procedure(Ridge(), metric=name, aggregate=aggregate, inner=splitter)
    assert nf.evaluate(procedure, X, y, outer=splitter).estimate == pytest.approx(np.mean(repeats))
    assert procedure.fit(X, y).inner_scores_["score"][0] == pytest.approx(np.mean(repeats))


def test_a_row_loss_is_pooled_and_any_other_metric_is_a_mean_with_the_pooled_figure_beside_it():
    result = nf.evaluate(ridge("neg_mean_squared_error"), *regression(47), also=["r2"])
    held_out, (mse, r2) = result.predictions, result.metrics.itertuples()
    assert (mse.aggregate, r2.aggregate) == ("pooled", "mean")
    assert mse.estimate == pytest.approx(sk.mean_squared_error(held_out.y_true, held_out.y_pred))
    assert r2.estimate == pytest.approx(result.folds["outer_r2"].mean())
    assert r2.pooled == pytest.approx(sk.r2_score(held_out.y_true, held_out.y_pred))


def test_your_own_function_keeps_its_direction_and_sees_your_labels():
    X, y = classification()

    def cost(truth, proba):
        return np.mean(np.where(truth == "ill", 5 * (1 - proba), proba))

    labels = np.where(y == 1, "ill", "well")
    metric = nf.metric(cost, direction="lower", response="proba")
    result = nf.evaluate(logistic(metric, positive="ill"), X, labels, outer=3)
    first = result.predictions.query("fold == 0")
    assert result.folds["outer_score"][0] == pytest.approx(cost(first.y_true, first.proba_ill))
    assert result.folds["inner_score"][0] == result.inner_scores.query("fold == 0")["score"].min()


def test_a_metric_that_rejects_one_candidate_spares_the_others():
    X, y = regression()
    family = nf.grid(Ridge(), {"alpha": [0.01, 1e6]})
    result = nf.evaluate(nf.Procedure(family, metric="mean_poisson_deviance"), X, np.exp(y))
    assert set(result.folds["selected"]) == {"Ridge: alpha=1000000.0"}
    assert "Scoring failed" in note(result, "candidate-failed")


@pytest.mark.parametrize(
    ("metric", "strategy"), [("mse", "mean"), ("mae", "median"), ("r2", "mean")]
)
def test_the_baseline_is_a_dummy_on_the_same_folds(metric, strategy):
    X, y = regression()
    dummy = nf.Procedure(DummyRegressor(strategy=strategy), metric=metric)
    expected = nf.evaluate(dummy, X, y, outer=KFold(4)).estimate
    assert nf.evaluate(ridge(metric), X, y, outer=KFold(4)).baseline == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["accuracy", "log_loss", "roc_auc", "average_precision"])
def test_the_baseline_of_a_classifier_predicts_the_prior(metric):
    X, y = classification(weights=[0.7])
    expected = nf.evaluate(nf.Procedure(DummyClassifier(), metric=metric), X, y).estimate
    assert nf.evaluate(logistic(metric), X, y).baseline == pytest.approx(expected)


@pytest.mark.parametrize(
    ("given", "limits"),
    [
        ("jaccard", (0, 1)),
        ("explained_variance", (-np.inf, 1)),
        ("d2_absolute_error_score", (-np.inf, 1)),
        ("median_absolute_error", (0, np.inf)),
        (sk.make_scorer(sk.cohen_kappa_score), (-1, 1)),
        (sk.make_scorer(sk.accuracy_score, normalize=False), (-np.inf, np.inf)),
    ],
)
def test_scikit_learns_other_metrics_know_their_range(given, limits):
    found = resolve_metric(given)
    assert (found.low, found.high) == limits
