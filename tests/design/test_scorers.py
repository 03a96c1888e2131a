"""Users' scorers and wrappers see the classes, columns and weights that scikit-learn would show."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn import metrics as sk
from sklearn import model_selection as ms
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Ridge
from sklearn.naive_bayes import GaussianNB

import nestfold as nf
from tests.helpers import classification, regression

X, _ = classification()
Y = (X[:, 0] + np.random.default_rng(0).normal(size=len(X)) > -0.5).astype(int)  # 0 is the rarer
WORDS = np.array(["case", "control"])[Y]
WEIGHT = np.random.default_rng(0).uniform(0.1, 3, len(Y))
FOLDS = ms.StratifiedKFold(2)


def own_auc(y, proba):
    return sk.roc_auc_score(y, proba)


def recall_of_two(y, predicted, pos_label=2):
    return sk.recall_score(y, predicted, pos_label=pos_label)


def of_proba(function):
    return sk.make_scorer(function, response_method="predict_proba")


def search(scoring, model=None, **options):
    return ms.GridSearchCV(model or LogisticRegression(), {}, scoring=scoring, cv=FOLDS, **options)


def assert_as_in_scikit_learn(estimator, X, y):
    ours = nf.evaluate(estimator, X, y, outer=FOLDS).folds["outer_score"]
    assert ours.tolist() == pytest.approx(np.abs(ms.cross_val_score(estimator, X, y, cv=FOLDS)))


@pytest.mark.filterwarnings("ignore:.*likelihood_ratio")
@pytest.mark.parametrize(
    ("scoring", "y"),
    [
        (of_proba(own_auc), Y + 1),
        (of_proba(own_auc), WORDS),
        (of_proba(partial(sk.roc_auc_score, max_fpr=0.5)), WORDS),
        (sk.make_scorer(partial(sk.f1_score, pos_label=0)), Y),
        (sk.make_scorer(partial(sk.f1_score, average="macro")), Y + (X[:, 1] > 0.5)),
        (sk.make_scorer(recall_of_two), Y + 1),
        ("neg_negative_likelihood_ratio", Y + 1),
    ],
)
def test_a_scorer_reads_the_classes_as_it_does_in_scikit_learn(scoring, y):
    assert_as_in_scikit_learn(search(scoring), X, y)


def test_auc_on_saturated_probabilities_does_not_depend_on_the_labels():
    assert_as_in_scikit_learn(search("roc_auc", GaussianNB()), np.repeat(X[:, :1], 60, 1), WORDS)


def test_a_likelihood_ratio_follows_the_positive_class():
    named, recoded = (
        nf.Procedure(LogisticRegression(), metric="neg_negative_likelihood_ratio", positive=label)
        for label in ("case", 1)
    )
    ours, expected = (
        nf.evaluate(*pair, outer=2) for pair in [(named, X, WORDS), (recoded, X, 1 - Y)]
    )
    assert ours.estimate == pytest.approx(expected.estimate)


def test_a_function_that_would_read_the_other_class_is_refused():
    metric = nf.metric(own_auc, direction="higher", response="proba")
    with pytest.raises(nf.NestfoldError, match="which class is positive"):
        nf.plan(nf.Procedure(LogisticRegression(), metric=metric), X, WORDS)
    with pytest.raises(nf.NestfoldError, match="y == 'case'"):
        nf.plan(nf.Procedure(LogisticRegression(), metric=metric, positive="case"), X, WORDS)


def test_a_further_scorer_keeps_its_own_label_and_leaves_the_estimate_alone():
    other = sk.make_scorer(sk.recall_score, pos_label=0)
    procedure = nf.Procedure(LogisticRegression(), metric="recall", inner=2)
    result = nf.evaluate(procedure, X, Y, outer=FOLDS, also=[other, "specificity"])
    scores = result.metrics.set_index("metric")["estimate"]
    assert result.estimate == nf.evaluate(procedure, X, Y, outer=FOLDS, also=None).estimate
    assert scores["recall_0"] == scores["specificity"] != scores["recall"]


def test_scorers_of_one_function_are_told_apart_by_their_keys():
    scoring = {f"f{beta}": sk.make_scorer(sk.fbeta_score, beta=beta) for beta in (2, 3, 4)}
    result = nf.evaluate(search(scoring, refit="f2"), X, Y, outer=FOLDS, also={"area": "auc"})
    expected = ms.cross_validate(LogisticRegression(), X, Y, cv=FOLDS, scoring=scoring)
    assert result.metrics["metric"].tolist()[1:] == ["f3", "f4", "area"]
    assert result.folds["outer_f4"].tolist() == pytest.approx(expected["test_f4"])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model", [search("roc_auc"), LogisticRegressionCV(Cs=2, scoring="roc_auc")]
)
def test_without_scoring_a_tuned_model_keeps_its_own_score(model):
    assert_as_in_scikit_learn(search(None, model), X, Y)


def test_a_scorer_may_read_columns_by_name():
    def on_the_young(model, X, y):
        return model.score(X[X["a"] < 0], y[X["a"] < 0])

    assert_as_in_scikit_learn(
        search(on_the_young), pd.DataFrame(X).add_prefix("x").rename(columns={"x1": "a"}), Y
    )


def test_a_scorer_sees_the_labels_that_a_booster_was_not_taught():
    booster = pytest.importorskip("xgboost").XGBClassifier(n_estimators=3)

    def by_hand(model, X, y):
        return sk.f1_score(y, model.predict(X)) + sk.get_scorer("roc_auc")(model, X, y)

    named = nf.Procedure(booster, metric="f1", positive=1, inner=2)
    expected = nf.evaluate(named, X, Y + 1, outer=FOLDS, also=["auc"]).metrics["estimate"].sum()
    ours = nf.evaluate(nf.Procedure(booster, metric=by_hand, inner=2), X, Y + 1, outer=FOLDS)
    assert ours.estimate == pytest.approx(expected)


def test_a_vote_is_fitted_with_weights():
    vote = VotingClassifier([("a", LogisticRegression()), ("b", GaussianNB())], voting="soft")
    fitted = nf.Procedure(vote, metric="log_loss", inner=2).fit(X, Y, sample_weight=WEIGHT)
    expected = vote.fit(X, Y, sample_weight=WEIGHT).predict_proba(X)
    np.testing.assert_allclose(fitted.predict_proba(X), expected)


def test_weights_that_cannot_be_routed_are_noted_or_refused():
    with config_context(enable_metadata_routing=True):
        unweighted = sk.get_scorer("roc_auc").set_score_request(sample_weight=False)
    model = ms.FixedThresholdClassifier(LogisticRegression())
    result = nf.evaluate(model, X, Y, sample_weight=WEIGHT, outer=2, metric="accuracy")
    assert "fitted-without-weights" in set(result.notes["code"])
    with pytest.raises(nf.NestfoldError, match="takes no sample_weight"):
        nf.plan(search(unweighted), X, Y, sample_weight=WEIGHT)


def test_the_final_model_takes_an_array_in_the_order_of_its_frame():
    values, y = regression()
    frame = pd.DataFrame(values).iloc[:, ::-1]
    fitted = nf.Procedure(nf.grid(Ridge(), columns=[0, 2]), metric="mse").fit(frame, y)
    expected = Ridge().fit(values[:, [0, 2]], y).predict(values[:, [0, 2]])
    np.testing.assert_allclose(fitted.predict(frame.to_numpy()), expected)


def test_a_procedure_inside_another_keeps_its_column_names():
    values, y = regression()
    inside = nf.Procedure(nf.grid(Ridge(), columns=["x1"]), metric="mse", inner=2)
    ours = nf.evaluate(inside, pd.DataFrame(values).add_prefix("x"), y, outer=2)
    outside = nf.Procedure(inside, metric="mse", inner=2)
    assert nf.evaluate(
        outside, pd.DataFrame(values).add_prefix("x"), y, outer=2
    ).estimate == pytest.approx(ours.estimate)


def test_groups_may_be_pairs():
    pairs = pd.MultiIndex.from_arrays([np.arange(len(Y)) % 3, np.arange(len(Y)) % 2])
    assert nf.evaluate(GaussianNB(), X, Y, groups=pairs, outer=2, extras=None).info.n_groups == 6
