import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nestfold as nf
from tests.helpers import assert_fold_ignores_its_outcomes, plain_nested_loop

metrics = pytest.importorskip("sksurv.metrics")
models = pytest.importorskip("sksurv.linear_model")

FOLDS = StratifiedKFold(3)
ALPHAS = [0.1, 200]


def cohort(n=120):
    random = np.random.default_rng(0)
    X = random.normal(size=(n, 4))
    death, leaving = random.exponential(np.exp(-X[:, 0])), random.exponential(3, n).clip(max=2)
    y = np.array(
        list(zip(death < leaving, np.minimum(death, leaving), strict=True)),
        [("dead", bool), ("days", float)],
    )
    return X, y


X, Y = cohort()


def cox(alpha=0):
    return make_pipeline(StandardScaler(), models.CoxPHSurvivalAnalysis(alpha))


def procedure(metric, **options):
    return nf.Procedure(
        nf.grid(cox(), {"coxphsurvivalanalysis__alpha": ALPHAS}), metric=metric, **options
    )


def horizon(train):
    return np.quantile(Y["days"][train][Y["dead"][train]], np.linspace(0.1, 0.9, 17))


def harrell(model, train, test):
    return model.score(X[test], Y[test])


def uno(model, train, test):
    return metrics.concordance_index_ipcw(
        Y[train], Y[test], model.predict(X[test]), tau=horizon(train)[-1]
    )[0]


def negated_brier(model, train, test):
    times = horizon(train)[horizon(train) >= Y["days"][test].min()]
    curves = [curve(times) for curve in model.predict_survival_function(X[test])]
    return -metrics.integrated_brier_score(Y[train], Y[test], np.array(curves), times)


@pytest.mark.parametrize(
    ("metric", "score"),
    [("c_index", harrell), ("uno_c_index", uno), ("integrated_brier_score", negated_brier)],
)
def test_each_metric_matches_the_plain_loop_and_does_not_leak(metric, score):
    result = nf.evaluate(procedure(metric, inner=FOLDS), X, Y, outer=FOLDS)
    inner, outer = plain_nested_loop(
        X, Y, ALPHAS, lambda a, rows: cox(a).fit(X[rows], Y[rows]), score, FOLDS, FOLDS
    )
    np.testing.assert_allclose(result.inner_scores["score"], np.abs(inner))
    np.testing.assert_allclose(result.folds["outer_score"], np.abs(outer))
    assert 0.1 < result.baseline <= 0.5
    assert "no-better-than-baseline" not in set(result.notes["code"])
    splits, changed = list(FOLDS.split(X, Y["dead"])), Y.copy()
    changed[splits[0][1]] = Y[splits[0][1][::-1]]
    changed["days"][splits[0][1]] *= 3
    assert_fold_ignores_its_outcomes(procedure(metric, inner=2), X, Y, changed, splits[:1])


def test_folds_are_stratified_on_events_and_the_final_model_predicts():
    fitted = procedure("c_index", inner=2)
    events = nf.evaluate(fitted, X, Y).predictions.groupby("fold")["event"].sum()
    assert events.max() - events.min() <= 1
    direct = cox(fitted.fit(X, Y).params_["coxphsurvivalanalysis__alpha"]).fit(X, Y)
    assert fitted.score(X, Y) == direct.score(X, Y)
    assert fitted.predict_survival_function(X)[0](1) == direct.predict_survival_function(X)[0](1)


@pytest.mark.parametrize(
    ("given", "y", "cause"),
    [
        (procedure("c_index"), Y["days"], "no events and times"),
        (nf.Procedure(Ridge(), metric="c_index"), Y, "not a survival model"),
        (procedure("r2"), Y, "does not apply to a survival target"),
        (procedure("c_index", aggregate="pooled"), Y, "cannot be pooled"),
    ],
)
def test_mismatches_are_refused(given, y, cause):
    with pytest.raises(nf.NestfoldError, match=cause):
        nf.plan(given, X, y)


@pytest.mark.parametrize("wrap", ["bare", "pipeline", "black box"])
def test_a_model_that_predicts_times_is_scored_as_its_own_score_does(wrap):
    model = models.IPCRidge()
    wrapped = {
        "bare": model,
        "pipeline": make_pipeline(StandardScaler(), model),
        "black box": make_pipeline(GridSearchCV(model, {"alpha": [1, 10]}, cv=2)),
    }[wrap]
    splits = list(FOLDS.split(X, Y["dead"]))
    result = nf.evaluate(wrapped, X, Y, outer=splits, metric="c_index")
    expected = [wrapped.fit(X[train], Y[train]).score(X[test], Y[test]) for train, test in splits]
    assert result.folds["outer_score"].tolist() == pytest.approx(expected)
    assert result.estimate > 0.6
    assert result.info.names["target"] == "days"


def test_training_rows_without_an_event_are_refused():
    late = Y.copy()
    late["dead"][:40] = False
    with pytest.raises(nf.NestfoldError, match="Outer fold 0 would train on no event"):
        nf.plan(procedure("uno_c_index"), X, late, time=np.arange(120), outer=2)
