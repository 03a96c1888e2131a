import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, RidgeClassifier

import nestfold as nf
from tests.analyses.plain_jackknife import deleted, held_out, widened, wilson
from tests.helpers import classification, logistic, regression, ridge

X, Y = classification(80, flip_y=0.2)
SHARES = {
    "sensitivity": (metrics.recall_score, True),
    "specificity": (metrics.recall_score, False),
    "ppv": (metrics.precision_score, True),
    "npv": (metrics.precision_score, False),
}


def drift(table, score):
    """How each deletion moves the figure through the intercept and the slope of the log odds."""
    logits, shifts = logit(table["proba_ill"]), 0
    for x in (1, logits - logits.mean()):
        higher, lower = (score(table.assign(proba_ill=expit(logits + h * x))) for h in (0.3, -0.3))
        shifts += (higher - lower) / 0.6 * deleted(table.assign(x=x), newton_step, "pooled")[1]
    return shifts


def newton_step(table):
    risk, weight = table["proba_ill"], table["weight"] * table["x"]
    return (
        weight @ ((table["y_true"] == "ill") - risk) / (weight @ (risk * (1 - risk) * table["x"]))
    )


def test_the_figures_are_scikit_learns_for_the_named_class():
    labels, structure = (
        np.where(Y, "well", "ill"),
        {"groups": np.arange(80) // 4, "sample_weight": 1 + np.arange(80) % 3},
    )
    result = nf.evaluate(
        logistic(positive="ill"), X, labels, risk_thresholds=[0.6, 0.3], outer=2, **structure
    )
    table = result.table("risk_thresholds").set_index(["threshold", "metric"])
    for name, (function, side) in SHARES.items():

        def score(own, function=function, side=side):
            ill, treated = own["y_true"] == "ill", own["proba_ill"] >= 0.6
            return function(ill, treated, pos_label=side, sample_weight=own["weight"])

        share, values = deleted(held_out(result), score, "pooled")
        moving = values + drift(held_out(result), score)
        limits = wilson(share, share * (1 - share) / max(map(widened, (values, moving))), 19)
        assert table.loc[(0.6, name)].tolist()[:3] == pytest.approx([share, *limits])
    curve = nf.calibration(result, thresholds=[0.3]).decision_curve.iloc[0]
    found = table["estimate"][0.3][["net_benefit", "net_benefit_of_all"]]
    assert found.tolist() == pytest.approx([curve["net_benefit"], curve["treat_all"]])
    assert "From a risk of 30%" in str(result)


def test_comparators_are_paired_on_net_benefit_also_when_it_is_added_later(tmp_path):
    against = {"two": nf.grid(LogisticRegression(), columns=[0, 1]), "ridge": RidgeClassifier()}
    for thresholds in (None, 0.4):
        result = nf.evaluate(
            logistic(metric="auc"),
            X,
            Y,
            against=against,
            risk_thresholds=thresholds,
            run_dir=tmp_path,
        )
    rows = result.table("comparators").query("metric == 'net_benefit_at_0.4'")
    ours, theirs = (
        own.sort_values("row").eval("(proba_1 >= 0.4) * (y_true - 0.4) / 0.6").to_numpy()
        for own in (
            result.predictions,
            result.table("comparator_predictions").dropna(subset="proba_1"),
        )
    )
    first, lead = rows.iloc[0], np.mean(ours - theirs)
    assert [first["estimate"], first["difference"]] == pytest.approx([theirs.mean(), lead])
    assert lead - first["low"] == pytest.approx(first["high"] - lead)
    assert first["high"] - lead > 2 * np.std(ours - theirs) / np.sqrt(80)
    assert rows["unavailable"].tolist() == ["", "It gives no probabilities."]


def test_a_threshold_that_nobody_reaches_has_no_ppv():
    timid = nf.Procedure(LogisticRegression(C=1e-4), metric="auc")
    table = (
        nf.evaluate(timid, X, Y, risk_thresholds=0.9).table("risk_thresholds").set_index("metric")
    )
    assert table["unavailable"]["ppv"] == "There is no risk at or above the threshold."
    assert 0 == table["low"]["sensitivity"] < table["high"]["sensitivity"] < 0.2


@pytest.mark.parametrize(
    ("procedure", "data", "thresholds", "words"),
    [
        (logistic(), (X, Y), [20], "0.2 for 20%"),
        (logistic(), (X, Y), np.linspace(0.1, 0.9, 21), "past the limit"),
        (RidgeClassifier(), (X, Y), [0.2], "needs predict_proba"),
        (ridge(), regression(), [0.2], "two classes"),
    ],
)
def test_refusals(procedure, data, thresholds, words):
    with pytest.raises(nf.NestfoldError, match=words):
        nf.plan(procedure, *data, risk_thresholds=thresholds)


@pytest.mark.parametrize(
    ("candidates", "words"),
    [
        (LogisticRegression(), "above a probability of 0.5"),
        (RidgeClassifier(), "above a decision score of 0"),
        (nf.grid(LogisticRegression(), thresholds=[0.3]), "that its split chose, 0.3."),
    ],
)
def test_the_confusion_matrix_names_its_cut_off(candidates, words):
    result = nf.evaluate(nf.Procedure(candidates, metric="f1", inner=2), X, Y, outer=2)
    assert words in nf.figures(result)["confusion"].caption


def test_the_smooth_calibration_curve_follows_the_true_risk():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, (6_000, 1))
    y = random.random(6_000) < 1 / (1 + np.exp(-2 * x[:, 0]))
    timid = nf.Procedure(LogisticRegression(C=0.002), metric="auc", inner=2)
    found = nf.calibration(nf.evaluate(timid, x, y, outer=2))
    curve = found.smooth_curve
    expected = 1 / (1 + (1 / curve["predicted"] - 1) ** found.slope)
    assert found.slope > 1.4
    assert np.abs(curve["observed"] - expected).max() < 0.06
    assert found.histogram[["cases", "others"]].sum().tolist() == [y.sum(), (~y).sum()]
