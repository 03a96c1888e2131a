from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier

import nestfold as nf
from nestfold.analyses import catalogue
from nestfold.analyses.calibration.analysis import ANALYSIS as CALIBRATION
from nestfold.analyses.importance.analysis import ANALYSIS as IMPORTANCE
from nestfold.analyses.net_benefit.analysis import ANALYSIS as NET_BENEFIT
from nestfold.analyses.stability.analysis import ANALYSIS as STABILITY
from nestfold.drawing.rendering import Drawing
from nestfold.presets import Shape
from nestfold.report.page import laid_out
from tests.analyses.plain_refits import counts, refits, run, table
from tests.helpers import preset_family


@pytest.mark.parametrize(
    ("name", "task"), [("lasso", "regression"), ("pls", "binary"), ("knn", "regression")]
)
@pytest.mark.filterwarnings("ignore")  # the filter warns of the empty column
def test_presets_are_traced_through_their_encoding_and_filter(name, task):
    X, y = table()
    X["stage"] = np.where(X.pop("e") > 0, "late", "early")
    X.loc[::7, "g"], X["empty"] = np.nan, np.nan
    y = y > 0 if task == "binary" else y
    estimator = clone(preset_family(name, Shape.of(X, task, 30), [5]).estimator)
    estimator.set_params(filter__k=5)
    if name == "lasso":
        estimator.set_params(model__regressor__alpha=0.05)
    expected = Counter()
    for model in refits(estimator, X, y):
        respond = getattr(model, "decision_function", model.predict)
        changed = [X.assign(**{one: "late" if one == "stage" else 9.0}) for one in X]
        before, *after = respond(pd.concat([X, *changed])).reshape(-1, len(X))
        expected.update(X.columns[(np.array(after) - before).round(10).any(axis=1)])
    result = run(estimator, X, y, "roc_auc" if task == "binary" else "r2")
    assert counts(result) == expected
    assert counts(result, "negative")["g"] == (0 if name == "knn" else 3)


def sections(result):
    own = STABILITY, IMPORTANCE, CALIBRATION, NET_BENEFIT
    return [
        section
        for one in catalogue.analyses_of(result)
        if one in own
        for section in one.sections(result)
    ]


def test_the_report_draws_each_figure_from_its_table():
    X, y = table()
    family = nf.grid(nf.ElasticNetLogistic(), {"alpha": [0.05, 0.1]})
    result = run(family, X, y > 0, "log_loss", extras=["importance"])
    charts = {chart.name: chart for one in sections(result) for chart in one.charts}
    assert list(charts) == ["calibration", "decision_curve", "margins", "features", "importance"]
    axes = {name: Drawing(chart).figure.axes[0] for name, chart in charts.items()}
    found = nf.stability(result)
    lengths = Counter()
    for bar in axes["features"].patches:
        lengths[round(bar.get_center()[1])] += bar.get_width()
    assert list(lengths.values()) == pytest.approx(100 * found.features["share"].to_numpy())
    names = [text.get_text() for text in axes["features"].get_yticklabels()]
    assert names == found.features["feature"].tolist()
    assert (axes["importance"].lines[-1].get_xdata() == found.importance["importance"]).all()
    assert (
        axes["calibration"].lines[-2].get_ydata() == charts["calibration"].table["observed"]
    ).all()
    benefit = nf.calibration(result).decision_curve["net_benefit"]
    assert (axes["decision_curve"].lines[0].get_ydata() == benefit).all()
    top, loss = found.importance.loc[0, ["feature", "importance"]]
    assert f"log loss worse by: {top} {loss:.3f};" in IMPORTANCE.lines(result)[0].text


@pytest.mark.parametrize(
    ("estimator", "metric", "shown"),
    [
        (Ridge(), "r2", []),
        (RidgeClassifier(), "accuracy", ["Calibration"]),
        (LogisticRegression(), "accuracy", ["Calibration", "Net benefit"]),
    ],
)
def test_the_report_holds_only_what_applies(estimator, metric, shown):
    X, y = table()
    result = run(estimator, X, y if metric == "r2" else y > 0, metric)
    assert [one.title for one in laid_out(sections(result))[0]] == shown
    assert "Importance" not in str(result)
