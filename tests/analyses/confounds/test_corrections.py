"""RemoveConfounds and ComBat inside the folds."""

import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, SplineTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import nestfold as nf
from tests.helpers import assert_same_tables, note, plain_nested_loop

N, ALPHAS, UNTESTED = 60, [0.1, 30], {"permutation": {"n_permutations": 0}}
OUTER, INNER = KFold(2, shuffle=True, random_state=0), KFold(2, shuffle=True, random_state=1)
_random = np.random.default_rng(0)
AGE, MALE, BATCH = _random.normal(50, 10, N), _random.random(N) < 0.5, np.arange(N) % 3
X = _random.normal(size=(N, 5)) + (AGE / 10 + MALE + BATCH)[:, None]
Y = X[:, 3] * 2 - X[:, 0] + _random.normal(size=N)
WEIGHTS = _random.uniform(0.2, 3, N)
WHOLE = pd.DataFrame({"age": AGE, "sex": np.where(MALE, "m", "f")})
GAPPY = WHOLE.mask(_random.random(WHOLE.shape) < 0.08)
PAIRS = np.arange(N) // 2


def behind(*steps, inner=INNER, **options):
    family = nf.grid(make_pipeline(*steps, Ridge()), {"ridge__alpha": ALPHAS})
    return nf.Procedure(family, metric="mean_squared_error", inner=inner, **options)


def combat(*arguments, **options):
    pytest.importorskip("combatlearn")
    return nf.ComBat(*arguments, **options)


def assert_as_by_hand(result, correct, weights=None):
    """`correct` gives every row of X, corrected by what the training rows teach."""
    weights = np.ones(N) if weights is None else weights

    def fit(alpha, train):
        corrected = correct(train)
        return Ridge(alpha).fit(corrected[train], Y[train], weights[train]).predict(corrected)

    def score(predicted, _, test):
        return -np.average((predicted - Y)[test] ** 2, weights=weights[test])

    inner, outer = plain_nested_loop(X, Y, ALPHAS, fit, score, OUTER, INNER)
    np.testing.assert_allclose(result.folds["outer_score"], -outer, rtol=1e-7)
    np.testing.assert_allclose(result.table("inner_scores")["score"], -inner, rtol=1e-7)


@pytest.mark.parametrize(("form", "weights"), [("linear", None), ("spline", WEIGHTS)])
def test_removal_equals_a_plain_loop(form, weights):
    def correct(train):
        age = GAPPY[["age"]].to_numpy()
        known, terms = ~np.isnan(age[:, 0]), np.nan_to_num(age)
        if form == "spline":
            spline = SplineTransformer(4, knots="quantile", extrapolation="linear")
            terms = spline.fit(age[train][known[train]]).transform(terms)[:, 1:]
        terms = pd.DataFrame(np.where(known[:, None], terms, np.nan))
        terms = terms.assign(sex=GAPPY["sex"].map({"f": 0, "m": 1}))
        terms = terms.fillna(terms.iloc[train].mean()).to_numpy()
        own = None if weights is None else weights[train]
        return X - LinearRegression().fit(terms[train], X[train], own).predict(terms)

    procedure = behind(nf.RemoveConfounds(form), aggregate="mean")
    given = {"confounds": GAPPY, "sample_weight": weights}
    result = nf.evaluate(procedure, X, Y, outer=OUTER, extras=UNTESTED, **given)
    assert_as_by_hand(result, correct, weights)


@pytest.mark.parametrize("covariates", [None, "age"])
def test_combat_equals_a_plain_loop(covariates):
    procedure = behind(combat(covariates), aggregate="mean")
    from combatlearn.core import ComBatModel

    def correct(train):
        age = (AGE - AGE[train].mean())[:, None]
        given = {"batch": BATCH} | ({"continuous_covariates": age} if covariates else {})
        model = ComBatModel(method="fortin")
        model.fit(X[train], **{name: own[train] for name, own in given.items()})
        return np.asarray(model.transform(X, **given))

    params = {"batch": BATCH} | ({"age": AGE} if covariates else {})
    assert_as_by_hand(nf.evaluate(procedure, X, Y, outer=OUTER, params=params), correct)


@pytest.mark.filterwarnings("ignore:Only one feature")
@pytest.mark.parametrize("width", [1, 2])
def test_combat_corrects_few_columns_and_leaves_a_constant_one(width):
    narrow = np.column_stack([X[:, :width] + 5 * BATCH[:, None], np.ones(N)])
    for given in (narrow, narrow[:, :-1]):
        corrected = combat().fit_transform(given, batch=BATCH)
        assert np.ptp(pd.Series(corrected[:, 0]).groupby(BATCH).mean()) < 0.5
        np.testing.assert_allclose(corrected[:, width:], given[:, width:])


def test_combat_removes_a_batch_that_is_among_its_covariates():
    covariates = pd.DataFrame({"age": AGE, "site": BATCH.astype(str)})
    shifted = X + 5 * BATCH[:, None]
    corrected = combat("confounds").fit_transform(shifted, batch=BATCH, covariates=covariates)
    alone = combat("confounds").fit_transform(shifted, batch=BATCH, covariates=AGE)
    np.testing.assert_allclose(corrected, alone)


@pytest.mark.parametrize(
    "step", [lambda: nf.RemoveConfounds("spline"), lambda: combat("confounds")]
)
def test_held_out_rows_change_nothing_inside_their_split(step):
    outer, step = list(OUTER.split(X)), step()
    held = np.isin(np.arange(N), outer[0][1])

    def run(shift):
        moved = shift * held * np.sin(np.arange(N))
        batch = (BATCH + shift * held) % 3
        return nf.evaluate(
            behind(step, inner=3),
            X + moved[:, None],
            Y + moved,
            confounds=GAPPY.assign(age=GAPPY["age"] + 9 * moved),
            params={"batch": batch} if isinstance(step, nf.ComBat) else None,
            outer=outer,
            extras=UNTESTED,
        )

    before, after = run(0), run(2)
    for name in ("inner_scores", "inner_fold_scores"):
        one, other = (own.table(name).query("fold == 0") for own in (before, after))
        pd.testing.assert_frame_equal(one, other, check_exact=True)
    assert before.folds["selected"][0] == after.folds["selected"][0]
    assert before.folds["outer_score"][0] != after.folds["outer_score"][0]


def test_later_steps_keep_their_shortcuts_and_features_their_names():
    steps = combat(), nf.RemoveConfounds(), StandardScaler(), SelectKBest(f_regression, k=1)
    frame, y = pd.DataFrame(X, columns=list("abcde")), 5 * X[:, 3] + Y
    given = {"confounds": WHOLE, "params": {"batch": BATCH}, "outer": 2, "extras": UNTESTED}
    result = nf.evaluate(behind(*steps), frame, y, **given)
    assert {"ridge", "univariate filter"} <= set(result.table("shortcuts")["shortcut"])
    assert "shuffled_control" not in result.table_names
    assert set(result.table("features")["feature"]) == {"d"}


@pytest.mark.parametrize("binary", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_tree_that_reads_the_confound_back_is_warned_of(binary):
    random = np.random.default_rng(1)
    y = np.arange(200) % 2
    confound = (y + (random.random(200) < 0.1)) % 2
    noise = 1.0 * (random.random((200, 3)) < 0.5) if binary else random.normal(size=(200, 3))
    tree = make_pipeline(nf.RemoveConfounds(), DecisionTreeClassifier(random_state=0))
    given = {"confounds": confound, "outer": 3, "extras": UNTESTED}
    result = nf.evaluate(nf.Procedure(tree, metric="roc_auc"), noise, y, **given)
    assert (result.estimate > 0.75) == binary
    assert ("correction-leaks" in set(result.notes["code"])) == binary
    assert ("no leak through" in " ".join(str(result).split())) != binary


def test_confounds_of_one_name_are_refused():
    with pytest.raises(nf.NestfoldError, match="share a name"):
        nf.RemoveConfounds().fit(X, confounds=WHOLE.set_axis(["a", "a"], axis=1))


def test_a_skipped_step_needs_no_control():
    procedure = behind(nf.RemoveConfounds(), "passthrough")
    assert "control" not in str(nf.plan(procedure, X, Y, confounds=WHOLE))


CLASSES = np.digitize(Y, np.quantile(Y, [1 / 3, 2 / 3]))


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"confounds": {"age": AGE, "score": -np.exp(Y / 9)}}, "'score' is the outcome"),
        ({"confounds": {"age": AGE, "arm": ["a"] * N}}, "'arm' is the same in every row"),
        (
            {"confounds": {"site": ["z", *"ab" * 29, "a"]}},
            "no row where the confound 'site' is 'z'",
        ),
        ({"confounds": ["age", "sex"]}, "not their names"),
        ({}, "requests 'confounds'"),
    ],
)
def test_a_plan_refuses_unusable_confounds(given, words):
    with pytest.raises(nf.NestfoldError, match=words):
        nf.plan(behind(nf.RemoveConfounds()), X, Y, **given)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"params": {"batch": BATCH, "kept": np.array(list("xyz"))[CLASSES]}}, "is the outcome"),
        ({"params": {"batch": BATCH, "kept": np.eye(3)[CLASSES, 1:]}}, "is the outcome"),
        ({"params": {"batch": CLASSES, "kept": AGE}}, "batch 'batch' is the outcome"),
        ({"params": {"batch": BATCH, "kept": AGE}, "groups": BATCH}, "hold out whole groups"),
        ({"params": {"batch": [np.nan, *BATCH[1:]], "kept": AGE}}, "missing in 1 row"),
    ],
)
def test_a_plan_refuses_what_combat_cannot_do(given, words):
    procedure = nf.Procedure(make_pipeline(combat("kept"), LogisticRegression()), metric="accuracy")
    with pytest.raises(nf.NestfoldError, match=words):
        nf.plan(procedure, X, CLASSES, **given)


def test_a_plan_names_the_missing_extra(monkeypatch):
    for name in ("combatlearn", "combatlearn.core"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(nf.NestfoldError, match=r"\[combat\]"):
        nf.plan(behind(nf.ComBat()), X, Y, params={"batch": BATCH})


class Harmonise(FunctionTransformer):
    """As combatlearn's own step does, it holds the covariates of all rows as a setting."""

    def __init__(self, covariates=None):
        super().__init__()
        self.covariates = covariates


@pytest.mark.parametrize(
    ("covariates", "warned"), [(CLASSES, True), (np.eye(3)[CLASSES], True), (WHOLE, False)]
)
def test_a_step_that_holds_the_outcome_is_warned_of(covariates, warned):
    steps = make_pipeline(Harmonise(covariates), LogisticRegression())
    plan = nf.plan(nf.Procedure(steps, metric="accuracy"), X, CLASSES)
    assert ("step-sees-outcome" in set(plan.notes["code"])) == warned


@pytest.mark.parametrize("predicts", [True, False])
def test_a_batch_that_predicts_the_outcome_is_noted(predicts):
    y = np.sin(np.arange(N) ** 2) + predicts * BATCH
    result = nf.evaluate(behind(combat()), X, y, params={"batch": BATCH}, outer=2)
    assert result.table("checks").to_csv().count("'batch' alone explains") == predicts


def test_a_confound_among_the_predictors_is_warned_of():
    frame = pd.DataFrame({"age": AGE, "a": X[:, 0]})
    assert "'age'" in note(nf.plan(behind(), frame, Y, confounds=WHOLE), "confound-is-predictor")


def test_the_final_model_asks_for_the_confounds_of_training():
    model = behind(nf.RemoveConfounds()).fit(X, Y, confounds=WHOLE)
    expected = model.predict(X, confounds=WHOLE)[:1]
    np.testing.assert_allclose(model.predict(X[:1], confounds=WHOLE.iloc[:1, ::-1]), expected)
    for confounds, words in [(None, "requests 'confounds'"), (WHOLE.assign(sex="x"), "lacked")]:
        with pytest.raises(nf.NestfoldError, match=words):
            model.predict(X, confounds=confounds)


def everything(extras=None, **options):
    return nf.evaluate(
        behind(combat(), nf.RemoveConfounds(), inner=2),
        X,
        Y,
        groups=PAIRS,
        sample_weight=WEIGHTS,
        confounds=GAPPY,
        stratify=BATCH,
        params={"batch": BATCH},
        outer=3,
        repeats=2,
        extras={"permutation": {"n_permutations": 2}, **(extras or {})},
        **options,
    )


@pytest.mark.slow
def test_a_run_resumes_only_with_the_same_confounds(tmp_path, monkeypatch):
    first = everything(run_dir=tmp_path)
    monkeypatch.setattr(nf.RemoveConfounds, "_design", None)
    assert_same_tables(first, everything(run_dir=tmp_path))
    monkeypatch.setattr(sys.modules[__name__], "GAPPY", WHOLE)
    with pytest.raises(nf.NestfoldError, match="confounds"):
        everything(run_dir=tmp_path)


@pytest.mark.slow
def test_workers_give_the_same_numbers():
    alone = everything()
    assert_same_tables(alone, everything(n_jobs=2))
    distributed = pytest.importorskip("distributed")
    options = {
        "n_workers": 1,
        "threads_per_worker": 1,
        "dashboard_address": None,
        "host": "127.0.0.1",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        assert_same_tables(alone, everything(scheduler=client))


@pytest.mark.slow
def test_extras_carry_the_corrections():
    extras = {"importance": {}, "instability": {"samples": 20}, "learning_curve": {}}
    result = everything(extras)
    assert set(extras) <= set(result.info.extras)
    assert not [code for code in result.notes["code"] if "fail" in code]


@pytest.mark.parametrize("container", [pd.DataFrame, dict])
def test_coded_categories_are_labels_as_their_names_would_be(container):
    codes = np.arange(N) // 2 % 7
    found = [
        nf.evaluate(
            behind(nf.RemoveConfounds()),
            X,
            Y + 3 * (codes % 2),
            confounds=container({"site": site, "age": AGE}),
            outer=KFold(2),
            extras=UNTESTED,
        )
        for site in (pd.Categorical(codes), np.array([*"abcdefg"])[codes])
    ]
    assert found[0].estimate == pytest.approx(found[1].estimate)
    np.testing.assert_allclose(*(one.table("comparators")["estimate"] for one in found))
