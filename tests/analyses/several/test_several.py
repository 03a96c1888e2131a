import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Lasso, Ridge, RidgeClassifier
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nestfold as nf
from nestfold.analyses.several import words
from nestfold.engine import together
from tests.helpers import Fussy

N = 48
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(N, 60))
Y = pd.DataFrame(X[:, :3] * [3, 1, 0] + RANDOM.normal(size=(N, 3)), columns=["a", "b", "noise"])
ALPHAS = [0.1, 30, 3000]


def procedure(*steps, values=ALPHAS, metric="mse", **options):
    pipeline = make_pipeline(StandardScaler(), *(steps or [Ridge()]))
    name = f"{pipeline.steps[-1][0]}__alpha"
    family = nf.grid(pipeline, {name: values}, simpler={name: "high"})
    return nf.Procedure(family, metric=metric, **{"inner": 3} | options)


def assert_as_alone(result, alone):
    assert set(result.table_names) == set(alone.table_names)
    # Together, shared folds are solved from both sides, and so count twice.
    for name in set(alone.table_names) - {"shortcuts" * ("shared" in alone.inner.description)}:
        pd.testing.assert_frame_equal(result.table(name), alone.table(name), rtol=1e-7, obj=name)


CASES = {
    "ridge": (procedure(), {}),
    "pooled R2": (procedure(metric="r2", aggregate="pooled"), {"also": ["mae"]}),
    "shared folds": (procedure(inner="shared"), {}),
    "lasso path": (procedure(Lasso(), values=[0.1, 0.5], shortcuts="all"), {}),
    "filter": (procedure(SelectKBest(f_regression, k=5), Ridge()), {}),
    "a failing candidate": (procedure(Fussy()), {}),
    "groups, weights, repeats": (
        procedure(),
        {"groups": np.arange(N) // 2, "sample_weight": 1 + np.arange(N) % 3, "repeats": 2},
    ),
    "time": (procedure(), {"time": np.arange(N)}),
    "a splitter": (procedure(), {"outer": KFold(3)}),
    "leave-one-out": (procedure(inner="loo"), {}),
    "extras": (procedure(), {"extras": {"permutation": {"n_permutations": 5}, "bbc": {}}}),
}


@pytest.mark.parametrize("name", CASES)
def test_each_result_is_that_of_its_outcome_alone(name):
    given, options = CASES[name][0], {"outer": 3} | CASES[name][1]
    results = nf.evaluate_each(given, X, Y[["a", "b"]], **options)
    for outcome, result in results.items():
        assert_as_alone(result, nf.evaluate(given, X, Y[outcome], **options))


@pytest.mark.parametrize("outer", [3, KFold(3)])
def test_classes_share_folds_only_where_those_are_not_stratified(outer):
    inner = 2 if outer == 3 else KFold(2)
    given, labels = procedure(RidgeClassifier(), metric="auc", inner=inner), (Y > 0) * 1
    results = nf.evaluate_each(given, X, labels, outer=outer)
    assert results.table["folds"].nunique() == (3 if outer == 3 else 1)
    assert_as_alone(results["b"], nf.evaluate(given, X, labels["b"], outer=outer))


@pytest.mark.parametrize(
    "options",
    [{"undefined_folds": "skip"}, {"metric": "rmse", "aggregate": "pooled", "rule": "one_se"}],
)
def test_a_fold_of_equal_outcomes_has_an_error(options):
    given, floored = procedure(inner=8, **options), Y.clip(lower=1.2)[["a", "b"]]
    results = nf.evaluate_each(given, X, floored, outer=2)
    assert_as_alone(results["b"], nf.evaluate(given, X, floored["b"], outer=2))


def test_a_class_that_one_outcome_lacks_in_training_does_not_recode_another():
    labels = {"rare": np.r_[1, 1, (X[2:, 0] > 0) * 2], "even": np.digitize(X[:, 1], [-0.5, 0.5])}
    given = procedure(RidgeClassifier(), metric="accuracy", inner=KFold(3))
    for name, result in nf.evaluate_each(given, X[:, :4], labels, outer=KFold(2)).items():
        assert_as_alone(result, nf.evaluate(given, X[:, :4], labels[name], outer=KFold(2)))


def test_a_later_outcome_is_designed_as_it_would_be_alone(monkeypatch):
    groups = np.arange(N) // 2
    with pytest.raises(nf.NestfoldError, match="'b': One vote per group"):
        nf.evaluate_each(procedure(per_group=True), X, {"a": groups, "b": Y["b"]}, groups=groups)
    asked, own = {}, nf.metric(lambda y, p: np.abs(y - p).mean(), direction="lower", name="own")
    monkeypatch.setattr("nestfold.api.each.carry_out_each", lambda a, _: asked.update(a) or {})
    nf.evaluate_each(nf.preset("lasso"), X, {"a": Y["a"], "b": groups % 2}, metric=own)
    assert [design.data.outcome.type for design, _ in asked.values()] == ["regression", "binary"]


def test_numbered_columns_and_a_generator_of_splits_serve():
    frames = pd.DataFrame(X[:, :3]), pd.DataFrame(Y.to_numpy()[:, :2])
    results = nf.evaluate_each(procedure(), *frames, outer=KFold(2).split(X))
    assert results[1].estimate == pytest.approx(
        nf.evaluate(procedure(), X[:, :3], Y["b"], outer=KFold(2)).estimate
    )


def test_leave_one_out_keeps_its_closed_form(monkeypatch):
    monkeypatch.setattr(together.ForEach, "compute", None)
    given = nf.Procedure(nf.grid(Ridge(), {"alpha": ALPHAS}), metric="mse", inner="loo")
    nf.evaluate_each(given, X, Y[["a", "b"]], outer=2)


def test_the_scaler_and_ridge_are_fitted_once_for_all_outcomes(monkeypatch):
    fits = []
    for kind in (StandardScaler, Ridge):
        monkeypatch.setattr(
            kind, "fit", lambda *given, fit=kind.fit, **more: fits.append(1) or fit(*given, **more)
        )
    many = X[:, :20] + RANDOM.normal(size=(N, 20))
    nf.evaluate_each(procedure(values=[10]), X, many, outer=3)
    assert len(fits) == 2 * 3


def test_an_outcome_is_evaluated_on_the_rows_that_have_it():
    gappy, site = Y.assign(b=Y["b"].mask(np.arange(N) % 6 == 0)), np.arange(N) % 2
    known, options = gappy["b"].notna().to_numpy(), {"outer": 3}
    results = nf.evaluate_each(procedure(), X, gappy, by={"s": site}, stratify=site, **options)
    alone = nf.evaluate(procedure(), X[known], Y["b"][known], stratify=site[known], **options)
    assert results["b"].estimate == pytest.approx(alone.estimate)
    assert results["b"].table("rows")["id"].tolist() == np.flatnonzero(known).tolist()
    assert results.table["n_rows"].tolist() == [48, 40, 48]
    assert results.table["folds"].tolist() == [0, 1, 0]


def test_p_values_are_adjusted_as_statsmodels_does():
    multitest = pytest.importorskip("statsmodels.stats.multitest")
    table = nf.evaluate_each(procedure(), X[:, :4], Y).table
    for column, method in {"p_holm": "holm", "p_fdr": "fdr_bh"}.items():
        expected = multitest.multipletests(table["p_value"], method=method)[1]
        np.testing.assert_allclose(table[column], expected)
    assert table["p_holm"][0] < 0.01 < 0.2 < table["p_value"][2]


def test_a_procedure_that_is_the_baseline_has_a_p_of_one():
    table = nf.evaluate_each(DummyRegressor(), X, Y[["a"]], metric="mse", outer=2).table
    assert table["p_holm"].tolist() == [1]


def test_errors_on_different_scales_are_drawn_against_their_baselines():
    results = nf.evaluate_each(procedure(), X[:, :4], {"a": Y["a"], "b": Y["a"] * 1e6}, outer=2)
    [axes] = nf.figures(results)["outcomes"].figure.axes
    assert "share of the baseline" in axes.get_xlabel()
    assert axes.get_xlim()[1] < 3
    assert "can hold the baseline" not in str(words.details(results, results.table))
    assert "can hold the baseline" in str(words.details(results, results.table.assign(high=1e99)))


def test_too_few_permutations_for_the_adjustment_are_warned_of():
    extras = {"permutation": {"n_permutations": 19}}
    results = nf.evaluate_each(procedure(), X[:, :4], Y, extras=extras, outer=3)
    assert results.table["p_value"][0] == 0.05
    assert "That takes 59" in " ".join(str(results).split())


@pytest.mark.parametrize(
    ("predictors", "outcomes", "message"),
    [
        (np.c_[X, Y["b"]], Y, "X holds the outcome 'b'"),
        (np.c_[X, Y["b"]].astype(np.float32), Y, "out of X: 'x60'"),
        (sparse.csc_array(np.c_[X, Y["b"]]), Y, "X holds the outcome 'b'"),
        (X, {"a": Y["a"], "b": Y["b"][::-1]}, "different order"),
        (pd.DataFrame(X).assign(a=0.5).rename(columns=str), Y, "X holds the outcome 'a'"),
        (X, Y.assign(b=1.0), "The outcome 'b'"),
        (X, Y.assign(b=np.nan), "no values"),
        (X, Y["a"], "Y has no columns"),
        (X, Y[:-1], "different lengths"),
    ],
)
def test_bad_outcomes_are_refused_before_any_fit(predictors, outcomes, message, monkeypatch):
    monkeypatch.setattr("nestfold.api.each.carry_out_each", None)
    with pytest.raises(nf.NestfoldError, match=message):
        nf.evaluate_each(procedure(), predictors, outcomes)


def test_a_comparator_may_not_read_an_outcome():
    given = nf.Procedure(nf.grid(Ridge(), {"alpha": ALPHAS}, columns=[0, 1]), metric="mse")
    with pytest.raises(nf.NestfoldError, match="X holds the outcome 'b'"):
        nf.evaluate_each(given, np.c_[X, Y["b"]], Y, against={"all": Ridge()})


def test_subgroups_are_paired_with_all_rows():
    gappy = Y.mask(np.tile(np.arange(N) < 8, (3, 1)).T)
    with pytest.raises(nf.NestfoldError, match="different lengths"):
        nf.evaluate_each(procedure(), X, gappy, by={"s": np.arange(N - 8) % 2})


def test_a_changed_call_is_refused_before_another_outcome_is_begun(tmp_path, monkeypatch):
    outcomes = {"a": Y["a"], "b": Y["b"].mask(Y["a"] > 3)}
    with monkeypatch.context() as patch:
        patch.setattr("nestfold.runs.evaluation._fit_everything", None)
        with pytest.raises(TypeError):
            nf.evaluate_each(procedure(), X, outcomes, run_dir=tmp_path)
    with pytest.raises(nf.NestfoldError, match=r"'a': .* holds a different run"):
        nf.evaluate_each(procedure(inner=2), X, dict(reversed(outcomes.items())), run_dir=tmp_path)
    assert not (tmp_path / "outcomes" / "b").exists()
    with pytest.raises(nf.NestfoldError, match="several outcomes"):
        nf.evaluate(procedure(), X, Y["a"], run_dir=tmp_path)


def test_a_run_that_cannot_be_resumed_can_still_be_kept(tmp_path):
    def error(y, predicted, unreadable=(n for n in ())):
        return np.abs(y - predicted).mean()

    given = procedure(metric=nf.metric(error, direction="lower"))
    with pytest.warns(UserWarning, match="cannot be resumed"):
        nf.evaluate_each(given, X[:, :2], Y[["a", "b"]], outer=2, run_dir=tmp_path)
    assert list(nf.load_each(tmp_path)) == ["a", "b"]


def test_a_folder_resumes_loads_and_reports(tmp_path, monkeypatch):
    named, folder = Y.set_axis(["a/b", "A b", "<i>"], axis=1), tmp_path / "run"
    with monkeypatch.context() as patch:
        patch.setattr("nestfold.runs.several.carry_out", None)
        with pytest.raises(TypeError):
            nf.evaluate_each(procedure(), X, named, outer=3, run_dir=folder)
    with pytest.raises(nf.NestfoldError, match="has not finished"):
        nf.load_each(folder)
    monkeypatch.setattr(together.ForEach, "compute", None)  # that work is kept
    results = nf.evaluate_each(procedure(), X, named, outer=3, run_dir=folder)
    pd.testing.assert_frame_equal(nf.load_each(folder).table, results.table)
    model = nf.load_model(folder / "outcomes" / "a_b")
    np.testing.assert_allclose(model.predict(X), procedure().fit(X, Y["a"]).predict(X))
    page = nf.write_report(results, tmp_path / "page.html").read_text()
    assert "&lt;i&gt;" in page
    assert "<i>" not in page
    with pytest.raises(nf.NestfoldError, match="several outcomes"):
        nf.load(folder)
    with pytest.raises(nf.NestfoldError, match="other outcomes"):
        nf.evaluate_each(procedure(), X, Y, outer=3, run_dir=folder)


@pytest.mark.slow
@pytest.mark.parametrize("where", ["workers", "dask"])
def test_workers_give_the_same(where):
    given = nf.Procedure(
        {"ridge": procedure().candidates, "forest": RandomForestRegressor(5)}, metric="mse"
    )
    expected = nf.evaluate_each(given, X, Y).table
    if where == "workers":
        found = nf.evaluate_each(given, X, Y, n_jobs=2, time_limit=60)
    else:
        distributed = pytest.importorskip("distributed")
        with distributed.Client(n_workers=1, dashboard_address=None) as client:
            found = nf.evaluate_each(given, X, Y, scheduler=client)
    pd.testing.assert_frame_equal(found.table, expected)
