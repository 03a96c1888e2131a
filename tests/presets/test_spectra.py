"""The preset for spectra, and the measures that chemometricians report."""

import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import nestfold as nf
from nestfold.report.methods import methods_paragraphs
from tests.helpers import plain_nested_loop, regression, ridge

OUTER, INNER = KFold(2), KFold(2)


def spectra(rows=16, points=24):
    rng, axis = np.random.RandomState(0), np.linspace(0, 1, points)
    amounts = rng.uniform(size=(rows, 2))
    peaks = np.exp(-(((axis - [[0.3], [0.6]]) / 0.1) ** 2))
    X = (amounts @ peaks + 2 * axis) * rng.uniform(0.7, 1.3, (rows, 1)) + rng.normal(size=(rows, 1))
    X += rng.normal(scale=0.01, size=X.shape)
    return pd.DataFrame(X, columns=[f"nm{900 + 10 * at}" for at in range(points)]), amounts[:, 0]


def procedure(**options):
    return nf.Procedure(nf.preset("spectra", **options), metric="rmse", inner=INNER)


@pytest.fixture(scope="module")
def result():
    pytest.importorskip("chemotools")
    return nf.evaluate(procedure(), *spectra(), outer=OUTER)


def test_it_equals_a_plain_nested_loop(result):
    from chemotools.derivative import SavitzkyGolay
    from chemotools.scatter import MultiplicativeScatterCorrection, StandardNormalVariate

    frame, y = spectra()
    X = frame.to_numpy()

    def fit(setting, rows):
        order, components, scatter = setting
        smoother = SavitzkyGolay(window_length=7, polyorder=2, deriv=order, mode="interp")
        steps = [scatter and scatter(), smoother if order else None]
        return make_pipeline(*steps, PLSRegression(components, scale=False)).fit(X[rows], y[rows])

    def score(model, _, rows):
        return -root_mean_squared_error(y[rows], model.predict(X[rows]))

    corrections = None, StandardNormalVariate, MultiplicativeScatterCorrection
    settings = list(product((0, 1, 2), (1, 2), corrections))
    inner, outer = plain_nested_loop(X, y, settings, fit, score, OUTER, INNER)
    np.testing.assert_allclose(result.table("inner_scores")["score"], -inner, rtol=1e-7)
    np.testing.assert_allclose(result.folds["outer_score"], -outer, rtol=1e-7)


def test_labels_and_methods_name_the_corrections(result):
    label = "spectra: derivative=SG 2nd 7pt, n_components=1, scatter=SNV"
    assert label in set(result.table("inner_scores")["candidate"])
    words = dict(methods_paragraphs(result, []))
    assert (
        "normal variate correction, multiplicative scatter correction or neither" in words["Models"]
    )
    assert "first or second derivative, polynomial of degree 2, window of 7 " in words["Models"]
    assert "chemotools" in words["Software"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda X: X.assign(water=1.0), "also given 'water'"),
        (lambda X: X.assign(farm="a"), "also given 'farm'"),
        (lambda X: X[sorted(X)], "out of order: 'nm900' follows 'nm1130'"),
        (lambda X: X.set_axis([2.5, *range(23)], axis=1), "out of order"),
        (lambda X: X.iloc[:, :10], "20 points or more"),
    ],
)
def test_what_is_no_spectrum_is_refused_before_fitting(change, cause):
    X, y = spectra()
    with pytest.raises(nf.NestfoldError, match=cause):
        nf.plan(procedure(), change(X), y, outer=OUTER)


def test_a_spectrum_may_descend_and_stand_beside_other_columns():
    pytest.importorskip("chemotools")
    X, y = spectra()
    fitted = procedure(columns=list(X)[::-1]).fit(X.assign(farm="a"), y)
    assert np.corrcoef(fitted.predict(X.assign(farm="b")), y)[0, 1] > 0.9


def test_keep_and_a_missing_extra_are_refused_before_fitting(monkeypatch):
    with pytest.raises(nf.NestfoldError, match="has no keep"):
        nf.plan(procedure(keep="nm900"), *spectra(), outer=OUTER)
    monkeypatch.setitem(sys.modules, "chemotools.scatter", None)
    with pytest.raises(nf.NestfoldError, match=r"\[spectra\]"):
        nf.plan(procedure(), *spectra(), outer=OUTER)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("interval", ["corrected_t", "jackknife"])
def test_rpd_and_bias_are_the_usual_formulas(interval, weighted):
    X, y = regression()
    weight = np.random.RandomState(0).uniform(0.5, 2, len(y)) if weighted else None
    options = {"also": ["rpd", "bias"], "interval": interval, "sample_weight": weight}
    result = nf.evaluate(ridge(inner=2), X, y, outer=3, **options)
    by_fold = []
    for _, own in result.predictions.groupby("fold"):
        w = weight[own["row"]] if weighted else None
        error = own["y_pred"] - own["y_true"]
        squared = np.cov(own["y_true"], aweights=w) / np.average(error**2, weights=w)
        by_fold.append([np.sqrt(squared), np.average(error, weights=w)])
    found = result.metrics.set_index("metric").loc[["rpd", "bias"]]
    np.testing.assert_allclose(found["estimate"], np.mean(by_fold, axis=0))
    assert ((found["low"] < found["estimate"]) & (found["estimate"] < found["high"])).all()


def test_bias_neither_selects_nor_ranks():
    X, y = regression()
    with pytest.raises(nf.NestfoldError, match="best at zero"):
        ridge("bias").fit(X, y)
    one, other = (nf.evaluate(ridge(inner=k), X, y, outer=3, also=["bias"]) for k in (2, 3))
    with pytest.raises(nf.NestfoldError, match="best at zero"):
        nf.compare({"one": one, "other": other}, metric="bias")
