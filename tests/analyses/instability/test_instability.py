"""Predictions from the whole procedure on bootstrap samples."""

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import nestfold as nf
from tests.analyses.plain_runs import classifier, labelled, numeric, ridge, words
from tests.helpers import Fussy, Spy, assert_same_tables, numbered, spied
from tests.report.cases import page_words

FEW = {"instability": {"samples": 12}}


def samples_of(model, X, y, metric, **options):
    """The training rows of each model that then predicted all the rows, the final model's first."""
    procedure = nf.Procedure(model, metric=metric, inner=2, shortcuts="off")
    results = []
    seen = spied(
        lambda: results.append(
            nf.evaluate(procedure, numbered(X), y, outer=2, extras=FEW, **options)
        )
    )
    return (
        results[0],
        [train for train, test in seen if len(test) == len(X) == len(set(test))],
        seen,
    )


def test_it_equals_a_plain_bootstrap_and_copies_share_an_inner_fold():
    X, y = numeric()
    result, (everyone, *samples), seen = samples_of(make_pipeline(Spy(), Ridge()), X, y, "mse")
    assert sorted(everyone) == [*range(40)]
    assert len({tuple(rows) for rows in samples}) == 12
    assert all(len(rows) == 40 > len(set(rows)) for rows in samples)
    assert not any(set(train) & set(test) for train, test in seen if len(set(test)) < 40)
    final = Ridge().fit(X, y).predict(X)
    reruns = np.array([Ridge().fit(X[rows], y[rows]).predict(X) for rows in samples])
    expected = [
        final,
        *np.percentile(reruns, [2.5, 97.5], axis=0),
        abs(reruns - final).mean(axis=0),
    ]
    np.testing.assert_allclose(result.table("instability").iloc[:, 1:].T, expected)


def test_groups_are_drawn_whole_and_risks_cross_the_stated_threshold():
    X, y = labelled()
    options = {"groups": np.arange(60) // 3, "risk_thresholds": [0.3]}
    result, (_, *samples), _ = samples_of(
        make_pipeline(Spy(), GaussianNB()), X, y, "auc", **options
    )
    assert all(
        not np.ptp(np.bincount(rows, minlength=60).reshape(20, 3), axis=1).any() for rows in samples
    )
    above = [
        GaussianNB().fit(X[rows], y[rows]).predict_proba(X)[:, 1] >= 0.3
        for rows in (slice(None), *samples)
    ]
    assert result.table("instability")["share_crossing"].tolist() == pytest.approx(
        (np.array(above[1:]) != above[0]).mean(axis=0)
    )
    assert "It crossed 30%" in words(result)
    assert "no confidence interval" in page_words(result)


def test_copies_share_the_folds_that_an_estimator_draws_for_itself():
    model = CalibratedClassifierCV(make_pipeline(Spy(), GaussianNB()), cv=3, ensemble=False)
    _, samples, seen = samples_of(model, *labelled(), "auc")
    assert len(samples) == 13
    assert not any(set(train) & set(test) for train, test in seen if len(set(test)) < 60)


def test_tuning_is_repeated_and_a_longer_run_reuses_a_shorter(tmp_path):
    X, y = numeric()
    procedure, options = ridge(alphas=[3, 10, 30]), {"outer": 2, "run_dir": tmp_path / "run"}
    short = nf.evaluate(procedure, X, y, extras=FEW, **options).table("instability_samples")
    assert short["selected"].nunique() > 1
    longer = {"instability": {"samples": 14}}
    resumed = nf.evaluate(procedure, X, y, extras=longer, **options)
    assert resumed.table("instability_samples")[:12].equals(short)
    assert resumed.table("instability")["prediction"].tolist() == pytest.approx(
        procedure.fit(X, y).predict(X)
    )
    assert_same_tables(
        resumed, nf.evaluate(procedure, X, y, extras=longer, outer=2, run_dir=tmp_path / "anew")
    )


def test_a_constant_model_is_perfectly_stable_and_several_classes_go_by_the_one_predicted():
    X, y = numeric(60)
    constant = DummyRegressor(strategy="constant", constant=1)
    result = nf.evaluate(constant, X, y, metric="mse", outer=2, extras=FEW)
    assert not result.table("instability")["mean_absolute_difference"].any()
    assert "perfectly stable" in page_words(result)
    y = np.digitize(y, [-0.5, 0.5])
    result = nf.evaluate(GaussianNB(), X, y, metric="accuracy", outer=2, extras=FEW)
    assert (
        result.table("instability")["class"].tolist() == GaussianNB().fit(X, y).predict(X).tolist()
    )
    assert "changed class" in page_words(result)


def test_failing_on_every_sample_does_not_cost_the_estimate():
    X, y = numeric()
    result = nf.evaluate(Fussy(on_size=40), X, y, metric="mse", outer=2, extras=FEW)
    assert "It could not be measured" in words(result)
    assert "cannot fit these rows" in page_words(result)


def test_it_refuses_by_name():
    for procedure, data, options, cause in [
        (ridge(inner=2), numeric(), {"time": np.arange(40), "extras": FEW}, "time order"),
        (classifier(), labelled(), {"extras": FEW}, "needs predict_proba"),
        (ridge(), numeric(), {"extras": {"instability": {"threshold": "high"}}}, "is no number"),
    ]:
        with pytest.raises(nf.NestfoldError, match=cause):
            nf.plan(procedure, *data, **options)
