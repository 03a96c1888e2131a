"""External validation from Python."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import nestfold as nf
from nestfold.presets import Shape
from tests.analyses.plain_runs import classifier, labelled, numeric, ridge, words
from tests.helpers import preset_family
from tests.report.cases import page_words

pytestmark = pytest.mark.filterwarnings("error")


def trained(folder, procedure, X, y, **options):
    return nf.evaluate(procedure, X, y, outer=2, run_dir=folder, **options), nf.load_model(folder)


def patients(n=120, seed=0, shift=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"age": random.normal(60 + shift, 10, n), "marker": random.normal(size=n)})
    X["stage"] = random.choice(["I", "II", "III"], n)
    ill = (X["age"] - 60) / 10 + X["marker"] + random.logistic(size=n) > 0
    X.loc[::9, "marker"] = np.nan
    return X, pd.Series(np.where(ill, "yes", "no"), name="ill")


def logistic(X):
    return nf.Procedure(preset_family("logistic", Shape.of(X, "binary", 60)), metric="auc", inner=2)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    X, y = patients()
    return trained(tmp_path_factory.mktemp("study") / "run", logistic(X), X, y)


def test_its_figures_are_those_of_the_libraries_and_its_limits_a_plain_jackknife(study):
    sm = pytest.importorskip("statsmodels.api")
    (result, model), (X, y) = study, patients(200, seed=1)
    found = nf.validate(model, X, y, also=["log_loss"]).metrics.set_index("metric")
    risk, ill = model.predict_proba(X)[:, 1], (y == "yes").to_numpy()
    logits = np.log(risk / (1 - risk))
    expected = {
        "roc_auc": metrics.roc_auc_score(ill, risk),
        "log_loss": metrics.log_loss(ill, risk),
        "brier_score": metrics.brier_score_loss(ill, risk),
        "calibration_slope": sm.Logit(ill, sm.add_constant(logits)).fit(disp=0).params[1],
        "calibration_intercept": sm.Logit(ill, np.ones(200), offset=logits).fit(disp=0).params[0],
        "observed_expected": ill.mean() / risk.mean(),
    }
    assert found["estimate"].to_dict() == pytest.approx(expected)
    assert found[["low", "high", "nested", "nested_low"]].notna().all(axis=None)
    assert found["nested"]["roc_auc"] == result.estimate
    assert found["baseline"]["brier_score"] == pytest.approx(
        np.mean((ill - (patients()[1] == "yes").mean()) ** 2)
    )
    ratios = (ill.sum() - ill) / (risk.sum() - risk)
    error = np.sqrt(199 * ratios.var()) / expected["observed_expected"]
    low, high = found.loc["observed_expected", ["low", "high"]]
    assert np.log(high / low) / 2 == pytest.approx(1.97 * error, rel=0.01)


def test_a_fitted_procedure_gives_what_its_run_gives(study):
    (result, loaded), (X, y), new = study, patients(), patients(seed=1)
    model = pickle.loads(pickle.dumps(logistic(X).fit(X, y)))
    ours, theirs = nf.validate(model, *new, result=result), nf.validate(loaded, *new)
    assert str(ours) == str(theirs)
    for name in theirs.table_names:
        pd.testing.assert_frame_equal(ours.table(name), theirs.table(name))
    assert nf.validate(model, *new).metrics["nested"].isna().all()
    with pytest.raises(nf.NestfoldError, match="other rows"):
        nf.validate(logistic(X).fit(*new), X, y, result=result)
    del model._training  # as in a procedure that release 0.1.0 pickled
    assert "cannot be compared" in page_words(old := nf.validate(model, *new))
    assert old.estimate == ours.estimate


def test_the_case_mix_sets_both_tables_side_by_side(study):
    (old, _), (X, y) = patients(), patients(90, seed=1, shift=10)
    X.loc[:8, "stage"] = "IV"
    found = nf.validate(study[1], X, y)
    table = found.table("case_mix").fillna({"level": ""}).set_index(["column", "level"])
    apart = (X["age"].mean() - old["age"].mean()) / np.sqrt((X["age"].var() + old["age"].var()) / 2)
    assert table["standardised_difference"]["age", ""] == pytest.approx(apart)
    assert table.loc[("marker", ""), ["development_n_missing", "external_n_missing"]].tolist() == [
        14,
        10,
    ]
    assert table.loc[("stage", "(other)"), ["development_count", "external_count"]].tolist() == [
        0,
        9,
    ]
    assert table["external_count"]["ill", "yes"] == (y == "yes").sum()
    assert "over 0.5 standard deviations: age" in words(found)


def test_values_that_are_mostly_missing_or_beyond_training_are_named(study):
    X, y = patients(90, seed=1)
    X["age"] = X["age"].clip(50, 70).mask(X.index < 3, 200)
    found = words(
        nf.validate(study[1], X.assign(marker=X["marker"].clip(-1, 1).mask(X.index < 72)), y)
    )
    assert "sway calibration: age in 3 rows." in found
    assert "Most rows lack marker (82%)" in found


def test_a_run_s_comparators_are_validated_on_the_same_rows(tmp_path):
    (old, outcomes), (X, y) = patients(), patients(150, seed=1)
    simple = nf.Procedure(nf.grid(LogisticRegression(), {}, columns=["age"]), metric="log_loss")
    result, model = trained(tmp_path / "run", logistic(old), old, outcomes, against={"age": simple})
    own = result.table("comparator_equations").drop(columns="comparator")
    pd.testing.assert_frame_equal(own, nf.equation(simple.fit(old, outcomes)), check_dtype=False)
    found = nf.validate(model, X, y, risk_thresholds=[0.4])
    table = found.table("comparators").set_index("metric")
    assert list(table.index) == ["roc_auc", "brier_score", "net_benefit_at_0.4"]
    losses = [((y == "yes") - one.predict_proba(X)[:, 1]) ** 2 for one in (simple, model)]
    paired = stats.ttest_rel(*losses)
    assert table["difference"]["brier_score"] == pytest.approx(np.mean(np.subtract(*losses)))
    assert table.loc["brier_score", ["low", "high"]].tolist() == pytest.approx(
        paired.confidence_interval(), abs=5e-4
    )
    named = nf.validate(model, X, y, risk_thresholds=[0.4], against={"age": simple})
    pd.testing.assert_frame_equal(named.table("comparators"), found.table("comparators"))
    assert "Calibration of each" in page_words(found)
    assert "comparators" not in nf.validate(model, X, y, against={}).table_names


def test_the_recalibration_that_it_gives_has_a_slope_of_one(study):
    sm = pytest.importorskip("statsmodels.api")
    X, y = patients(seed=1, shift=8)
    logits = study[1].decision_function(X)
    intercept, slope = sm.Logit((y == "yes").to_numpy(), sm.add_constant(logits)).fit(disp=0).params
    assert f"by {slope:.4g} and add {intercept:.4g}." in page_words(nf.validate(study[1], X, y))


def test_the_run_gives_the_final_model_s_apparent_performance(study):
    (result, model), (X, y) = study, patients()
    expected = metrics.roc_auc_score(y, model.predict_proba(X)[:, 1])
    assert result.table("apparent")["estimate"][0] == pytest.approx(expected)
    assert f"which is no test, it has ROC AUC {expected:.3f}" in page_words(result)


def test_a_wide_table_is_compared_by_its_means(tmp_path):
    X = np.random.default_rng(0).normal(size=(80, 200))
    model = ridge().fit(X[:40], X[:40, 0])
    found = nf.validate(model, X[40:] + 9 * (np.arange(200) == 150), X[40:, 0])
    assert len(found.table("case_mix")) == 201
    page = page_words(found)
    assert page.index("x150") < page.index("those that differ most")
    assert page.count("(SD ") < 50


@pytest.mark.slow
def test_the_page_has_each_question_and_says_that_the_model_is_fixed(study, tmp_path):
    X, y = patients(seed=1)
    found = nf.validate(study[1], X, y, by={"stage": X["stage"]}, risk_thresholds=[0.3])
    names = {"roc", "calibration", "decision_curve", "subgroups", "risk_thresholds"}
    assert names <= set(nf.figures(found))
    page, own = page_words(found), X["stage"] == "II"
    assert "Nested estimate" in page
    assert "held-out" not in page.replace("on held-out rows of the development data", "")
    assert "overlapping training sets" not in page
    subgroups = found.table("subgroups").query("metric == 'roc_auc'").set_index("level")
    risk = study[1].predict_proba(X)[:, 1]
    assert subgroups["estimate"]["II"] == pytest.approx(metrics.roc_auc_score(y[own], risk[own]))
    assert found.table("risk_thresholds")["estimate"][0] == pytest.approx(
        np.mean(risk[y == "yes"] >= 0.3)
    )
    assert "<svg" in nf.write_report(found, tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize("kind", ["numbers", "three classes", "no probabilities"])
def test_every_kind_of_outcome_has_a_page(kind):
    (X, y), (new, outcomes) = numeric(60), numeric(60, seed=1)
    model, cuts = {
        "numbers": (ridge(), None),
        "three classes": (nf.Procedure(GaussianNB(), metric="accuracy", inner=2), [-1, 1]),
        "no probabilities": (classifier(), [0]),
    }[kind]
    y, outcomes = (np.digitize(own, cuts) if cuts else own for own in (y, outcomes))
    found = nf.validate(model.fit(X, y), new, outcomes)
    assert found.metrics[["estimate", "low", "high"]].notna().all(axis=None)
    assert " nan" not in page_words(found) + str(found)


def test_copies_of_training_rows_are_found_and_scored_without(study):
    (X, y), (new, outcomes) = patients(), patients(50, seed=1)
    both = pd.concat([new, X[:5]], ignore_index=True).iloc[:, ::-1]
    found = nf.validate(study[1], both, [*outcomes, *y[:5]])
    assert found.predictions["in_training"].tolist() == [False] * 50 + [True] * 5
    assert found.estimate_without_shared == pytest.approx(
        nf.validate(study[1], new, outcomes).estimate
    )
    assert "The table is not external" in page_words(found).partition("Data and case mix")[0]


def test_groups_are_left_out_whole_unless_they_are_a_few_centres(study):
    X, y = patients(100, seed=1)

    def width(X, y, groups=None):
        first = nf.validate(study[1], X, y, groups=groups).metrics.iloc[0]
        return first["high"] - first["low"]

    twice = pd.concat([X, X], ignore_index=True), [*y, *y]
    assert width(*twice, groups=np.arange(200) % 100) == pytest.approx(width(X, y), rel=0.02)
    assert width(X, y, groups=np.arange(100) % 2) == width(X, y)
    centres = nf.validate(study[1], X, y, groups=np.arange(100) % 2)
    assert "They describe these 2 groups, and no other" in words(centres)
    assert centres.table("subgroups")["level"].unique().tolist() == ["0", "1"]


def test_metrics_are_known_whatever_they_are_called(tmp_path):
    own = nf.metric(lambda y, predicted: np.ptp(y - predicted), direction="lower", name="spread")
    _, model = trained(tmp_path / "run", ridge(), *numeric(), also={"r2": "mae", "spread": own})
    X, y = numeric(seed=1)
    y[0] = np.nan
    found, errors = nf.validate(model, X, y), y[1:] - model.predict(X[1:])
    assert (found.n_rows, found.predictions["row"][0]) == (39, 1)
    assert found.metrics["estimate"][1] == pytest.approx(np.abs(errors).mean())
    assert "spread is not scored" in words(found)
    assert nf.validate(model, X, y, also=own).metrics["estimate"][2] == np.ptp(errors)


def test_weights_apply_and_time_order_is_warned_of():
    (X, y), (new, outcomes), weights = numeric(), numeric(seed=1), np.arange(40) % 3
    model = ridge(inner=2).fit(X, y, time=np.arange(40))
    first = nf.validate(model, new, outcomes, sample_weight=weights).metrics.iloc[0]
    expected = metrics.mean_squared_error(outcomes, model.predict(new), sample_weight=weights)
    assert first["estimate"] == pytest.approx(expected)
    assert "time order" in first["warning"]


def test_a_new_group_votes_by_itself_even_under_a_name_from_training(tmp_path):
    groups = np.arange(60)
    _, model = trained(tmp_path / "run", classifier(per_group=True), *labelled(), groups=groups)
    X, y = labelled(seed=1)
    found = nf.validate(model, X, y, groups=groups)
    assert found.estimate == pytest.approx(np.mean(model.predict(X) == y))
    assert (found.rows_in_shared_groups, found.estimate_without_shared) == (60, None)
    assert "one vote per group" in page_words(found)
    with pytest.raises(nf.NestfoldError, match="scored by group"):
        nf.validate(model, X, y)


def test_bad_input_is_named(study):
    model, (X, y) = study[1], patients(seed=1)
    for arguments, options, cause in [
        ((X.drop(columns="age"), y), {}, "no column 'age'"),
        ((X, y[:5]), {}, "different lengths"),
        ((X, y.replace("yes", "maybe")), {}, "does not know the class 'maybe'"),
        ((X, [None] * len(X)), {}, "No new row has an outcome"),
        ((X, y), {"horizon": 5}, "is for survival"),
    ]:
        with pytest.raises(nf.NestfoldError, match=cause):
            nf.validate(model, *arguments, **options)
    with pytest.raises(nf.NestfoldError, match="needs a final model"):
        nf.validate(LogisticRegression(), X, y)
