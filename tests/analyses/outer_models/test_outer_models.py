"""The outer models, and CV+ against MAPIE."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit

import nestfold as nf
from tests.analyses.plain_runs import classifier, labelled, numeric, ridge


@pytest.mark.parametrize("kind", ["forest", "kernel", "columns"])
def test_each_gives_its_split_s_predictions_also_from_a_directory(kind, tmp_path):
    X, y = numeric()
    candidates = {
        "forest": RandomForestRegressor(3),
        "kernel": KernelRidge(kernel="precomputed"),
        "columns": {"a": nf.grid(Ridge(), {}, columns=[1]), "b": nf.grid(Ridge(), {}, columns=[2])},
    }[kind]
    X, procedure = (
        X @ X.T if kind == "kernel" else X,
        nf.Procedure(candidates, metric="mse", inner=2),
    )
    options = {"outer": 2, "repeats": 2, "run_dir": tmp_path / "run"}
    nf.evaluate(procedure, X, y, **options)
    for result in (
        nf.evaluate(procedure, X, y, extras=["models"], **options),
        nf.load(tmp_path / "run"),
    ):
        models = nf.outer_models(result)
        found = [one.predict(X[s.test]) for one, s in zip(models, result.outer.splits, strict=True)]
        assert np.concatenate(found) == pytest.approx(result.predictions["y_pred"].to_numpy())
        assert [one.selected_ for one in models] == result.folds["selected"].tolist()


@pytest.mark.parametrize(("n", "level"), [(53, 0.9), (99, 0.95), (40, 0.5)])
def test_cv_plus_equals_mapie_around_the_same_search_and_folds(n, level):
    mapie = pytest.importorskip("mapie.regression")
    (X, y), new, outer = numeric(n), numeric(seed=1)[0], KFold(4, shuffle=True, random_state=0)
    search = GridSearchCV(Ridge(), {"alpha": [0.1, 10, 30]}, cv=3, scoring="neg_mean_squared_error")
    theirs = mapie.CrossConformalRegressor(search, level, method="plus", cv=outer)
    expected = theirs.fit_conformalize(X, y).predict_interval(new)[1][:, :, 0]
    result = nf.evaluate(search, X, y, outer=outer, extras=["models"])
    np.testing.assert_allclose(nf.prediction_intervals(result, new, level=level), expected)


def test_cv_plus_takes_the_first_repeat():
    X, y = numeric()
    once, twice = (nf.evaluate(ridge(), X, y, repeats=n, extras=["models"]) for n in (1, 2))
    assert nf.prediction_intervals(once, X).equals(nf.prediction_intervals(twice, X))


@pytest.mark.parametrize(
    ("options", "level", "cause"),
    [
        ({"groups": np.arange(40) // 2}, 0.9, "has groups"),
        ({"time": np.arange(40)}, 0.9, "has time order"),
        ({"sample_weight": np.arange(40) + 1}, 0.9, "has weights"),
        ({"outer": ShuffleSplit(2, random_state=0)}, 0.9, "hold out every row once"),
        ({}, 0.99, "too few for an interval of 99%.\nGive a level of 0.97"),
        ({}, 95, "no confidence level"),
        ({"extras": []}, 0.9, 'extras=\\["models"\\]'),
    ],
)
def test_cv_plus_refuses_by_name(options, level, cause):
    X, y = numeric()
    result = nf.evaluate(ridge(inner=2), X, y, **{"outer": 2, "extras": ["models"]} | options)
    with pytest.raises(nf.NestfoldError, match=cause):
        nf.prediction_intervals(result, X, level=level)


def test_classes_have_models_but_no_intervals():
    X, y = labelled()
    result = nf.evaluate(classifier(), X, y, outer=2, extras=["models"])
    assert nf.outer_models(result)[0].classes_.tolist() == [0, 1]
    with pytest.raises(nf.NestfoldError, match="for a numeric outcome"):
        nf.prediction_intervals(result, X)
