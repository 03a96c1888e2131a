"""What the tuning figures draw."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import SplineTransformer

import nestfold as nf
from nestfold.analyses.selection import analysis as selection
from tests.analyses.plain_runs import numeric


@pytest.mark.parametrize(
    ("parameter", "values"),
    [
        ("pre", [SplineTransformer(degree=d, extrapolation="linear", order="F") for d in (1, 2)]),
        ("model__alpha", [0.10001, 0.10002]),
    ],
)
def test_a_tuning_figure_has_a_different_tick_for_each_setting(parameter, values):
    model = Pipeline([("pre", "passthrough"), ("model", Ridge())])
    procedure = nf.Procedure(nf.grid(model, {parameter: values}), metric="mse", inner=2)
    [_, chart] = selection.sections(nf.evaluate(procedure, *numeric(), outer=2))[0].charts
    axes = Figure().subplots()
    chart.draw(axes)
    assert len({tick.get_text() for tick in axes.get_xticklabels()}) == 2


def test_a_tuning_figure_has_no_mean_for_a_value_that_some_splits_could_not_score():
    X, y = numeric()
    family = nf.grid(KNeighborsRegressor(), {"n_neighbors": [1, 2, 9]})
    outer = [(np.arange(count), np.arange(30, 40)) for count in (14, 30)]
    result = nf.evaluate(nf.Procedure(family, metric="mse", inner=2), X, y, outer=outer)
    axes = Figure().subplots()
    selection.sections(result)[0].charts[1].draw(axes)
    [mean] = (line for line in axes.lines if line.get_label() == "Mean")
    assert np.isnan(mean.get_ydata()).tolist() == [False, False, True]
