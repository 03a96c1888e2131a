"""Steps, scorers and splitters get the per-row values that they request, or the call is refused."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostRegressor, StackingClassifier, VotingRegressor
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge
from sklearn.metrics import get_scorer, make_scorer, mean_squared_error
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import nestfold as nf
from tests.helpers import assert_fold_ignores_its_outcomes, assert_same_tables, note, regression

RANDOM = np.random.default_rng(0)
BATCH, WEIGHT, PATIENT = RANDOM.integers(3, size=60), RANDOM.uniform(1, 9, 60), np.arange(60) // 3
X, Y = regression()
X = X + BATCH[:, None] * 3.0
FOLDS = ms.KFold(3, shuffle=True, random_state=0)
GRID = {"model__alpha": [0.1, 30]}


@pytest.fixture(autouse=True)
def routing():
    with config_context(enable_metadata_routing=True):
        yield


class CentresBatches(TransformerMixin, BaseEstimator):
    __metadata_request__fit: ClassVar = {"batch": True}
    __metadata_request__transform: ClassVar = {"batch": True}

    def fit(self, X, y=None, batch=None):
        self.means_ = np.array([X[np.ravel(batch) == one].mean(axis=0) for one in range(3)])
        return self

    def transform(self, X, batch=None):
        return X - self.means_[np.ravel(batch)]


class Relays(CentresBatches):
    def fit_transform(self, X, y=None, batch=None):
        return self.fit(X, y, batch).transform(X, batch)


class Offset(RegressorMixin, BaseEstimator):
    def __init__(self, alpha=1.0):
        self.alpha = alpha

    def fit(self, X, y, offset=0):
        self.ridge_ = Ridge(self.alpha).fit(X, y - offset)
        return self

    def predict(self, X, offset=0):
        return self.ridge_.predict(X) + offset


def tuned(*steps, model=None, metric="mse", **options):
    pipeline = Pipeline([*((f"s{i}", s) for i, s in enumerate(steps)), ("model", model or Ridge())])
    settings = {"inner": FOLDS, "aggregate": "mean"} | options
    return nf.Procedure(nf.grid(pipeline, GRID), metric=metric, **settings)


def by_hand(train, test, alpha):
    means = np.array([X[train][BATCH[train] == one].mean(axis=0) for one in range(3)])
    centred = X - means[BATCH]
    return Ridge(alpha).fit(centred[train], Y[train]).predict(centred[test])


def inner_by_hand(train):
    return [
        np.mean(
            [
                mean_squared_error(Y[train[b]], by_hand(train[a], train[b], alpha))
                for a, b in FOLDS.split(train)
            ]
        )
        for alpha in GRID["model__alpha"]
    ]


@pytest.mark.parametrize(
    ("step", "params"),
    [
        (CentresBatches(), {"batch": BATCH}),
        (Relays(), {"batch": pd.Series(BATCH, index=np.arange(60)[::-1])}),
        (Relays(), {"batch": pd.DataFrame({"plate": BATCH})}),
        (make_column_transformer((Relays(), list(range(6)))), {"batch": BATCH.tolist()}),
        (make_pipeline(CentresBatches(), "passthrough"), {"batch": BATCH}),
    ],
)
def test_a_step_gets_its_values_in_fit_and_transform_at_both_levels(step, params):
    result = nf.evaluate(tuned(step), X, Y, params=params, outer=FOLDS)
    for fold, (train, test) in enumerate(FOLDS.split(X)):
        inner = inner_by_hand(train)
        expected = by_hand(train, test, GRID["model__alpha"][np.argmin(inner)])
        np.testing.assert_allclose(result.inner_scores.query(f"fold == {fold}")["score"], inner)
        np.testing.assert_allclose(result.predictions.query(f"fold == {fold}")["y_pred"], expected)


def test_the_final_model_asks_for_them(tmp_path):
    params, rows = {"batch": BATCH}, np.arange(60)
    expected = by_hand(rows, rows, GRID["model__alpha"][np.argmin(inner_by_hand(rows))])
    procedure = tuned(CentresBatches())
    nf.evaluate(procedure, X, Y, params=params, run_dir=tmp_path / "run")
    with config_context(enable_metadata_routing=False):
        for model in (procedure.fit(X, Y, params=params), nf.load_model(tmp_path / "run")):
            np.testing.assert_allclose(model.predict(X, params=params), expected)
            with pytest.raises(nf.NestfoldError, match="requests 'batch', which was not given"):
                model.predict(X)
            with pytest.raises(nf.NestfoldError, match="different lengths"):
                model.predict(X[:5], params=params)


def test_a_run_directory_knows_its_params_and_its_requests(tmp_path):
    def run(step, **params):
        return nf.evaluate(tuned(step), X, Y, params=params, run_dir=tmp_path / "run")

    first = run(CentresBatches(), batch=BATCH)
    (tmp_path / "run" / "result.npz").unlink()
    assert_same_tables(run(CentresBatches(), batch=BATCH), first)
    with pytest.raises(nf.NestfoldError, match=r"the data \(params\['batch'\]\)"):
        run(CentresBatches(), batch=BATCH[::-1])


def test_steps_that_differ_only_in_their_requests_are_not_shared():
    other = CentresBatches().set_fit_request(batch="plate").set_transform_request(batch="plate")
    params = {"batch": BATCH, "plate": np.arange(60) % 3}
    families = {"a": tuned(CentresBatches()).candidates, "b": tuned(other).candidates}
    both = nf.Procedure(families, metric="mse", inner=FOLDS, aggregate="mean")
    scores = both.fit(X, Y, params=params).inner_scores_["score"]
    alone = tuned(CentresBatches()).fit(X, Y, params={"batch": params["plate"]})
    np.testing.assert_allclose(scores[:2], inner_by_hand(np.arange(60)))
    np.testing.assert_allclose(scores[2:], alone.inner_scores_["score"])


@pytest.mark.parametrize(
    "structure",
    [
        {"groups": PATIENT, "repeats": 2, "sample_weight": WEIGHT},
        {"time": np.arange(60), "outer": 2},
    ],
)
def test_they_go_with_groups_time_weights_repeats_and_extras(structure):
    """Adding a batch effect changes nothing for a procedure that removes it."""
    extras = {"importance": {"shuffles": 1}, "gap_split": {}}
    if "groups" in structure:
        extras |= {"permutation": {"n_permutations": 2}, "bbc": {"bootstraps": 100}}
    batch = np.arange(60) % 3
    plain, shifted = (
        nf.evaluate(
            tuned(CentresBatches(), inner=2),
            X + size * batch[:, None],
            Y,
            params={"batch": batch},
            extras=extras,
            **structure,
        )
        for size in (0, 50)
    )
    for name in ("predictions", "inner_scores", *extras.keys() - {"importance"}):
        pd.testing.assert_frame_equal(plain.table(name), shifted.table(name))
    assert len(shifted.table("importance")) == X.shape[1]


def test_held_out_outcomes_still_reach_only_the_score():
    changed, test = Y.copy(), next(FOLDS.split(X))[1]
    changed[test] += 5
    procedure = tuned(CentresBatches())
    assert_fold_ignores_its_outcomes(procedure, X, Y, changed, FOLDS, params={"batch": BATCH})


def test_a_model_gets_its_values_in_predict():
    model = Offset().set_fit_request(offset=True).set_predict_request(offset=True)
    offset = RANDOM.normal(size=60) * 9
    found = nf.evaluate(tuned(model=model), X, Y + offset, params={"offset": offset}, outer=FOLDS)
    expected = nf.evaluate(tuned(), X, Y, outer=FOLDS)
    np.testing.assert_allclose(found.inner_scores["score"], expected.inner_scores["score"])
    assert found.estimate == pytest.approx(expected.estimate)


def error_in_first_batch(y, predicted, batch):
    return mean_squared_error(y[batch == 0], predicted[batch == 0])


def routed_cases():
    def scaler(request):
        return StandardScaler().set_fit_request(sample_weight=request)

    def ridge(request):
        return Ridge(30).set_fit_request(sample_weight=request)

    def mse(request):
        scorer = make_scorer(mean_squared_error, greater_is_better=False)
        return scorer.set_score_request(sample_weight=request)

    own = make_scorer(error_in_first_batch, greater_is_better=False).set_score_request(batch=True)
    weights, aliased = {"sample_weight": WEIGHT}, {"a": WEIGHT, "b": WEIGHT[::-1]}
    buried = make_column_transformer((scaler(True), [0, 1, 2]), (scaler(False), [3, 4]))
    return {
        "alias": (make_pipeline(scaler("a"), ridge("b")), mse("a"), aliased),
        "buried": (make_pipeline(buried, ridge(True)), mse(True), weights),
        "vote": (VotingRegressor([("a", ridge(True)), ("b", ridge(False))]), mse(True), weights),
        "scorer": (Ridge(), own, {"batch": BATCH}),
    }


@pytest.mark.parametrize("case", ["alias", "buried", "vote", "scorer"])
def test_they_are_routed_as_cross_validate_routes_them(case):
    model, scorer, params = routed_cases()[case]
    expected = ms.cross_validate(model, X, Y, cv=FOLDS, scoring=scorer, params=params)
    result = nf.evaluate(model, X, Y, outer=FOLDS, metric=scorer, params=params)
    np.testing.assert_allclose(result.folds["outer_score"], -expected["test_score"])
    assert "fitted-without-weights" not in set(result.notes["code"])


@pytest.mark.parametrize(
    ("model", "grid", "params"),
    [
        (Pipeline([("model", Ridge())]), GRID, {"model__sample_weight": WEIGHT}),
        (Offset(), {"alpha": [0.1, 30]}, {"offset": WEIGHT}),
    ],
)
def test_without_routing_a_name_addresses_a_step(model, grid, params):
    with config_context(enable_metadata_routing=False):
        search = ms.GridSearchCV(model, grid, cv=FOLDS)
        expected = ms.cross_validate(search, X, Y, cv=FOLDS, params=params, return_estimator=True)
        result = nf.evaluate(search, X, Y, outer=FOLDS, params=params)
    np.testing.assert_allclose(result.folds["outer_score"], expected["test_score"])
    inner = [one.best_score_ for one in expected["estimator"]]
    np.testing.assert_allclose(result.folds["inner_score"], inner)


class ByBatch(ms.BaseCrossValidator):
    __metadata_request__split: ClassVar = {"batch": True}

    def get_n_splits(self, X=None, y=None, groups=None):
        return 3

    def split(self, X, y=None, groups=None, batch=None):
        return ms.LeaveOneGroupOut().split(X, y, batch)


def test_a_splitter_gets_its_values():
    result = nf.evaluate(tuned(inner=ByBatch()), X, Y, outer=ByBatch(), params={"batch": BATCH})
    assert (BATCH[result.predictions["row"]] == result.predictions["fold"]).all()
    assert result.table("inner_fold_scores")["inner_fold"].max() == 1


def test_scikit_learns_own_splitter_gets_its_values():
    by_site, site = ms.LeaveOneGroupOut().set_split_request(groups="site"), PATIENT % 4
    call = {"groups": PATIENT, "params": {"site": site}}
    result = nf.evaluate(tuned(inner=2), X, Y, outer=by_site, **call)
    assert (site[result.predictions["row"]] == result.predictions["fold"]).all()
    with pytest.raises(nf.NestfoldError, match="LeaveOneGroupOut requests 'site'"):
        nf.plan(tuned(inner=2), X, Y, outer=by_site, groups=PATIENT)
    lasso, outer = LassoCV(alphas=[0.01, 0.1, 1], cv=by_site), ms.GroupKFold(3)
    folds = list(outer.split(X, Y, PATIENT))
    expected = ms.cross_val_predict(lasso, X, Y, cv=folds, params={"site": site})
    found = nf.evaluate(lasso, X, Y, outer=outer, **call).predictions.sort_values("row")
    np.testing.assert_allclose(found["y_pred"], expected)


def test_such_a_splitter_stratifies_survival_by_the_event():
    cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis(alpha=1)
    y = np.array([*zip(PATIENT % 2, np.exp(Y / Y.std()), strict=True)], "bool, float")
    by_site = ms.StratifiedGroupKFold(3).set_split_request(groups="site")
    routed = nf.evaluate(cox, X, y, outer=by_site, params={"site": PATIENT})
    expected = [test.tolist() for _, test in by_site.split(X, PATIENT % 2, PATIENT)]
    assert [split.test.tolist() for split in routed.outer.splits] == expected


def test_a_selectors_own_splitter_is_never_swapped_for_a_count():
    selector = SequentialFeatureSelector(Ridge(), n_features_to_select=1, cv=ms.GroupKFold(2))
    with pytest.raises(nf.NestfoldError, match="'groups' parameter"):
        nf.evaluate(make_pipeline(selector, Ridge()), X, Y, time=np.arange(60), metric="mse")


def test_reordered_categories_make_another_run(tmp_path):
    def run(order):
        batch = pd.Series(pd.Categorical(BATCH, order))
        return nf.evaluate(tuned(Relays()), X, Y, params={"batch": batch}, run_dir=tmp_path)

    assert run([0, 1, 2]).estimate == run([0, 1, 2]).estimate
    with pytest.raises(nf.NestfoldError, match="types of batch"):
        run([2, 1, 0])


class Builds(RegressorMixin, BaseEstimator):
    def __init__(self, kind=Ridge):
        self.kind = kind

    def fit(self, X, y, **options):
        self.model_ = self.kind().fit(X, y, **options)
        return self

    def predict(self, X):
        return self.model_.predict(X)


def test_a_wrapper_may_hold_a_class():
    wrapped, plain = (nf.evaluate(one, X, Y, groups=PATIENT) for one in (Builds(), Ridge()))
    assert wrapped.estimate == pytest.approx(plain.estimate)


class KeepsGroups(TransformerMixin, BaseEstimator):
    given: ClassVar = []

    def fit(self, X, y=None, groups=None):
        self.given.append((X[:, 0] == groups).all())
        groups[:] = 0
        self.fitted_ = True
        return self

    def transform(self, X):
        return X


@pytest.mark.parametrize("call", [{"groups": PATIENT}, {"params": {"groups": PATIENT}}])
def test_a_step_gets_the_groups_that_it_requests(call):
    KeepsGroups.given.clear()
    procedure = tuned(KeepsGroups().set_fit_request(groups=True), inner=2)
    result = nf.evaluate(procedure, np.column_stack([PATIENT, X]), Y, **call)
    assert KeepsGroups.given == [True] * 15
    assert result.info.n_groups == 20


def refusals():
    def weighted(request):
        return StandardScaler().set_fit_request(sample_weight=request)

    batch, unset = {"params": {"batch": BATCH}}, (StandardScaler(), [1])
    asks = make_scorer(error_in_first_batch, greater_is_better=False).set_score_request(batch=True)
    boosted = AdaBoostRegressor(Offset().set_fit_request(offset="batch"))
    return {
        r"step 's0' \(Relays\) requests 'batch', which was not given": (tuned(Relays()), {}),
        "requests 'groups'.*\nPass groups": (tuned(KeepsGroups().set_fit_request(groups=True)), {}),
        "scorer 'error_in_first_batch' requests 'batch'": (tuned(metric=asks), {}),
        "ByBatch requests 'batch'": (tuned(inner=ByBatch()), {}),
        "no step, scorer or splitter requests": (tuned(), batch),
        "calls the model with X alone": (tuned(Relays(), metric=lambda m, X, y: 0), batch),
        "does not hand 'batch' on to its Offset": (nf.Procedure(boosted, metric="mse"), batch),
        "passes nothing on to transform": (
            tuned(make_column_transformer((CentresBatches(), [0]))),
            batch,
        ),
        "cannot route what its parts request": (
            tuned(make_column_transformer((weighted(True), [0]), unset)),
            {"sample_weight": WEIGHT},
        ),
        r"KNeighborsRegressor\) has no argument in `fit` for 'model__sample_weight'": (
            nf.grid(Pipeline([("model", Ridge())]), {"model": [Ridge(), KNeighborsRegressor()]}),
            {"params": {"model__sample_weight": WEIGHT}},
        ),
        "different values as 'batch' to fit and to transform": (
            tuned(Relays().set_fit_request(batch="other")),
            {"params": {"batch": BATCH, "other": BATCH[::-1]}},
        ),
        "given twice": (tuned(), {"groups": PATIENT, "params": {"groups": BATCH}}),
        "unclear whether the folds should follow": (tuned(), {"params": {"time": BATCH}}),
        "does not name its values": (tuned(), {"params": [BATCH]}),
    }


def test_a_request_that_cannot_be_met_is_refused_before_any_fit():
    for cause, (procedure, call) in refusals().items():
        with pytest.raises(nf.NestfoldError, match=cause):
            nf.plan(procedure, X, Y, **call)


def test_values_cannot_follow_rows_through_a_sampler():
    imblearn = pytest.importorskip("imblearn")
    sampler = imblearn.FunctionSampler(func=lambda X, y: (X[::2], y[::2]), validate=False)
    after = imblearn.pipeline.make_pipeline(sampler, Relays(), Ridge())
    with pytest.raises(nf.NestfoldError, match="through a sampler"):
        nf.plan(after, X, Y, params={"batch": BATCH})
    before = imblearn.pipeline.make_pipeline(Relays(), sampler, Ridge())
    result = nf.evaluate(before, X, Y, params={"batch": BATCH}, outer=FOLDS)
    train, test = next(FOLDS.split(X))
    centred = Relays().fit(X[train], batch=BATCH[train]).transform(X, BATCH)
    expected = Ridge().fit(centred[train[::2]], Y[train[::2]]).predict(centred[test])
    np.testing.assert_allclose(result.predictions.query("fold == 0")["y_pred"], expected)


@pytest.mark.parametrize("name", ["roc_auc_ovr", "accuracy"])
def test_a_scorer_that_declines_weights_is_not_weighted_anyway(name):
    scorer = get_scorer(name).set_score_request(sample_weight=False)
    with pytest.raises(nf.NestfoldError, match="weight"):
        nf.plan(LogisticRegression(), X, BATCH, metric=scorer, sample_weight=WEIGHT)


def test_a_request_for_weights_needs_none():
    model = make_pipeline(StandardScaler().set_fit_request(sample_weight=True), Ridge())
    plain = make_pipeline(StandardScaler(), Ridge())
    assert nf.evaluate(model, X, Y).estimate == nf.evaluate(plain, X, Y).estimate


class CountsPartedPatients(ClassifierMixin, BaseEstimator):
    parted: ClassVar = []

    def fit(self, X, y):
        self.classes_, self.rows_ = np.arange(2), np.bincount(X[:, 0].astype(int), minlength=20)
        return self

    def predict_proba(self, X):
        self.parted.append(np.isin(self.rows_[X[:, 0].astype(int)], [1, 2]).sum())
        return np.column_stack([0.8 - X[:, 0] / 50, 0.2 + X[:, 0] / 50])

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


@pytest.mark.parametrize("own_folds", [2, ms.GroupKFold(2)])
@pytest.mark.parametrize("kind", ["stack", "selector"])
def test_an_estimators_own_folds_keep_patients_whole(kind, own_folds):
    CountsPartedPatients.parted.clear()
    base = CountsPartedPatients()
    model = StackingClassifier([("base", base)], cv=own_folds)
    if kind == "selector":
        model = make_pipeline(SequentialFeatureSelector(base, cv=own_folds), clone(base))
    X = np.column_stack([PATIENT, PATIENT]) * 1.0
    nf.evaluate(
        nf.Procedure(model, metric="accuracy", inner=2), X, PATIENT % 2, groups=PATIENT, outer=2
    )
    assert len(CountsPartedPatients.parted) >= 18
    assert sum(CountsPartedPatients.parted) == 0


def test_a_stack_draws_as_many_folds_as_there_are_groups():
    CountsPartedPatients.parted.clear()
    stack, X = StackingClassifier([("base", CountsPartedPatients())], cv=5), PATIENT[:, None] * 1.0
    result = nf.evaluate(stack, X, PATIENT % 2, groups=PATIENT // 5, metric="accuracy")
    assert "drew other folds than its cv" in note(result, "fit-warning")
    assert set(CountsPartedPatients.parted) == {0}


@pytest.mark.parametrize(
    ("structure", "words"),
    [({"time": PATIENT // 2}, "drew other folds"), ({"groups": PATIENT % 3}, "too few of them")],
)
def test_a_selector_with_too_few_groups_or_times_for_its_folds_still_runs(structure, words):
    model = make_pipeline(SequentialFeatureSelector(Ridge(), n_features_to_select=1), Ridge())
    result = nf.evaluate(model, X[:, :2], Y, outer=3, **structure)
    assert np.isfinite(result.estimate)
    assert words in " ".join(result.notes["message"])


@pytest.mark.parametrize("wrapper", ["calibration", "search"])
def test_a_wrapper_that_relays_a_request_only_when_fitting_is_refused(wrapper):
    pipeline = make_pipeline(Relays(), LogisticRegression())
    search = ms.GridSearchCV(pipeline, {"logisticregression__C": [1, 2]}, cv=2)
    family = search if wrapper == "search" else nf.grid(pipeline, calibrate="sigmoid")
    with pytest.raises(nf.NestfoldError, match="its Relays, which requests it to predict"):
        nf.plan(nf.Procedure(family, metric="accuracy"), X, Y > 0, params={"batch": BATCH})


def test_a_procedure_that_takes_values_compares_with_one_that_takes_none():
    corrected, other = (
        nf.evaluate(tuned(CentresBatches()), X, Y, params={"batch": batch}, outer=3)
        for batch in (BATCH, BATCH[::-1])
    )
    plain = nf.evaluate(tuned(), X, Y, outer=3)
    difference = nf.compare(corrected, plain).table["difference"].item()
    assert abs(difference) == pytest.approx(abs(corrected.estimate - plain.estimate))
    with pytest.raises(nf.NestfoldError, match=r"they differ in params\['batch'\]"):
        nf.compare(corrected, other)
