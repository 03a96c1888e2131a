"""Per-row values are paired, converted and protected alike, whichever argument brings them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.pipeline import make_pipeline

import nestfold as nf
from tests.helpers import assert_same_tables, regression, ridge

X, Y = regression()
COLUMNS = {
    "y": Y,
    "groups": np.arange(60) // 3,
    "time": np.arange(60),
    "sample_weight": np.linspace(1, 2, 60),
}


def plan(X, name, values, y=Y):
    return nf.plan(ridge(), X, **{"y": y, name: values})


@pytest.mark.parametrize("name", COLUMNS)
def test_a_series_in_another_index_order_is_refused(name):
    shuffled = pd.Series(COLUMNS[name]).sample(frac=1, random_state=0)
    with pytest.raises(nf.NestfoldError, match=f"X and {name} have the same index .* order"):
        plan(pd.DataFrame(X), name, shuffled)


def test_so_is_one_that_contradicts_y_where_x_has_no_index():
    shuffled = pd.Series(COLUMNS["groups"]).sample(frac=1, random_state=0)
    with pytest.raises(nf.NestfoldError, match="y and groups have the same index"):
        plan(X, "groups", shuffled, y=pd.Series(Y))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (pd.Series(Y).sample(frac=1, random_state=0), "different order"),
        (Y[:-1], "different lengths: 60 and 59"),
        (3.0, "one value for each row"),
    ],
)
def test_params_get_the_same_checks(values, cause):
    with pytest.raises(nf.NestfoldError, match=cause):
        nf.plan(ridge(), pd.DataFrame(X), Y, params={"batch": values})


@pytest.mark.parametrize("kind", [float, int])
def test_masked_cells_of_x_are_missing(kind):
    hidden = (X * 100).astype(kind)
    hidden[::6, 0] = -999
    masked, plain = np.ma.masked_equal(hidden, -999), np.where(hidden == -999, np.nan, hidden)
    procedure = nf.Procedure(make_pipeline(SimpleImputer(), Ridge()), metric="mse")
    assert_same_tables(nf.evaluate(procedure, masked, Y), nf.evaluate(procedure, plain, Y))
    procedure.fit(plain, Y)
    np.testing.assert_array_equal(procedure.predict(masked), procedure.predict(plain))


@pytest.mark.parametrize("name", COLUMNS)
def test_a_masked_value_is_missing(name):
    values = np.ma.array(COLUMNS[name], mask=np.arange(60) == 7)
    with pytest.raises(nf.NestfoldError, match=r"missing .* at positions 7"):
        plan(X, name, values)
    assert plan(X, name, np.ma.array(COLUMNS[name])).n_fits == plan(X, name, COLUMNS[name]).n_fits


def test_an_outcome_in_unknown_units_and_a_lazy_frame_are_refused():
    with pytest.raises(nf.NestfoldError, match="dates or durations"):
        plan(X, "y", pd.to_timedelta(Y, unit="D"))
    lazy = pytest.importorskip("polars").DataFrame(X).lazy()
    with pytest.raises(nf.NestfoldError, match=r"X\.collect"):
        plan(lazy, "y", Y)


def in_place(y, predicted, sample_weight):
    y -= predicted
    score = np.average(y**2, weights=sample_weight)
    predicted[:], sample_weight[:] = 0, 1
    return score


def in_place_scorer(model, X, y, sample_weight):
    score = -in_place(y, model.predict(X), sample_weight)
    X[:] = 0
    return score


@pytest.mark.parametrize(
    ("metric", "aggregate"),
    [
        (nf.metric(in_place, direction="lower"), "mean"),
        (nf.metric(in_place, direction="lower"), "pooled"),
        (make_scorer(in_place, greater_is_better=False), "mean"),
        (in_place_scorer, "mean"),
    ],
)
def test_a_metric_that_writes_to_its_arguments_changes_nothing(metric, aggregate):
    found, expected = (
        nf.evaluate(
            ridge(one, aggregate=aggregate), X, Y, sample_weight=COLUMNS["sample_weight"], also="r2"
        )
        for one in (metric, "mse")
    )
    np.testing.assert_allclose(abs(found.inner_scores["score"]), expected.inner_scores["score"])
    np.testing.assert_allclose(abs(found.metrics["estimate"]), abs(expected.metrics["estimate"]))
    np.testing.assert_allclose(found.predictions["y_pred"], expected.predictions["y_pred"])


@pytest.mark.parametrize("name", COLUMNS)
def test_a_multi_index_pairs_by_position_with_a_plain_one(name):
    frame = pd.DataFrame(X, pd.MultiIndex.from_product([range(20), range(3)]))
    given = {"y": Y, name: COLUMNS[name]}
    as_series = nf.evaluate(ridge(), frame, **given | {name: pd.Series(COLUMNS[name])})
    assert as_series.estimate == nf.evaluate(ridge(), frame, **given).estimate
    with pytest.raises(nf.NestfoldError, match="different order"):
        plan(frame, name, pd.Series(COLUMNS[name], frame.index[::-1]))


@pytest.mark.filterwarnings("ignore:A column-vector y")
def test_y_may_be_a_frame_whose_column_is_called_name():
    result = nf.evaluate(ridge(), X, pd.DataFrame({"name": Y}))
    assert result.estimate == nf.evaluate(ridge(), X, Y).estimate


@pytest.mark.parametrize("name", COLUMNS)
def test_labels_that_mostly_agree_in_another_order_are_refused_too(name):
    frame = pd.DataFrame(X, np.arange(60) + 100)
    shuffled = pd.Series(COLUMNS[name], frame.index).sample(frac=1, random_state=0)
    for values in (shuffled.rename({100: 999}), shuffled.rename(str)):
        with pytest.raises(nf.NestfoldError, match="different order"):
            plan(frame, name, values)
    lagged = pd.Series(COLUMNS[name], frame.index + 1)
    renumbered = pd.DataFrame(X, shuffled.index - 90), pd.Series(COLUMNS[name])
    assert plan(frame, name, lagged).n_fits == plan(renumbered[0], name, renumbered[1]).n_fits


@pytest.mark.parametrize("name", COLUMNS)
def test_masked_values_in_a_list_are_missing(name):
    with pytest.raises(nf.NestfoldError, match=r"missing .* at positions 7"):
        plan(X, name, list(np.ma.array(COLUMNS[name], mask=np.arange(60) == 7)))


def test_and_so_are_those_in_a_list_of_rows():
    procedure = nf.Procedure(make_pipeline(SimpleImputer(), Ridge()), metric="mse", inner=2)
    found, expected = (
        procedure.fit(one, Y).predict(X)
        for one in (list(np.ma.masked_greater(X, 1)), np.where(X > 1, np.nan, X))
    )
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("name", ["y", "sample_weight"])
@pytest.mark.parametrize("kind", ["m8[h]", "M8[D]", object])
def test_dates_and_durations_are_not_counted_in_an_unknown_unit(name, kind):
    with pytest.raises(nf.NestfoldError, match="dates or durations"):
        plan(
            X, name, np.array([*np.arange(1, 61).astype("m8[h]" if kind is object else kind)], kind)
        )


@pytest.mark.parametrize("name", COLUMNS)
def test_lazy_values_are_computed_or_refused(name):
    lazy = pytest.importorskip("polars").LazyFrame({name: COLUMNS[name]})
    with pytest.raises(nf.NestfoldError, match=rf"{name}\.collect"):
        plan(X, name, lazy)
    column = pytest.importorskip("dask.array").from_array(
        np.ma.masked_equal(COLUMNS[name], COLUMNS[name][7])
    )
    with pytest.raises(nf.NestfoldError, match="missing"):
        plan(X, name, column)


@pytest.mark.parametrize("name", ["y", "sample_weight"])
def test_score_pairs_its_arguments_as_fit_does(name):
    shuffled = pd.Series(COLUMNS[name]).sample(frac=1, random_state=0)
    with pytest.raises(nf.NestfoldError, match="different order"):
        ridge(inner=2).fit(X, Y).score(pd.DataFrame(X), **{"y": Y, name: shuffled})
