import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import nestfold as nf
from tests.helpers import (
    Fussy,
    Lookup,
    Spy,
    classification,
    numbered,
    regression,
    ridge,
    spied,
)


def weights_change_the_folds(estimator):
    reason = "repeating a row changes the inner folds, and weighting it does not"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        nf.Procedure(nf.grid(Ridge(), {"alpha": [0.01, 1]}), metric="mse"),
        nf.Procedure(nf.grid(LogisticRegression(), {"C": [1, 10]}), metric="accuracy", inner=2),
    ],
    expected_failed_checks=weights_change_the_folds,
)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_120_rows_in_5_by_4_folds():
    X, y = regression(120)
    procedure = nf.Procedure(make_pipeline(Spy(), Ridge()), metric="mse", inner=4)
    seen = spied(lambda: nf.evaluate(procedure, numbered(X), y, outer=5))
    sizes = [(len(train), len(test)) for train, test in seen]
    assert sizes == [(72, 24)] * 20 + [(96, 24)] * 5
    planned = nf.plan(procedure, X, y, outer=5).folds
    assert planned.iloc[:, 2:].drop_duplicates().to_numpy().tolist() == [[72, 24, 96, 24]]


def test_150_rows_in_5_folds_refit_on_120():
    result = nf.evaluate(ridge(), *regression(150))
    assert set(result.folds["n_train"]) == {120}
    assert "trained on about 120 rows" in " ".join(str(result).split())


def test_predictor_set_a_wins_and_a_miss_of_two_adds_a_loss_of_four():
    y = np.arange(10.0, 22.0)
    X = pd.DataFrame({"a": y + np.sqrt(5.2), "b": y - np.sqrt(6.1)})
    X.loc[0, "a"] = 8
    families = {"B": nf.grid(Lookup(), columns=["b"]), "A": nf.grid(Lookup(), columns=["a"])}
    result = nf.evaluate(nf.Procedure(families, metric="mse", inner=4), X, y, outer=KFold(3))
    assert result.inner_scores.query("fold == 0")["score"].tolist() == pytest.approx([6.1, 5.2])
    assert result.folds.loc[0, ["selected", "n_train"]].tolist() == ["A", 8]
    assert result.predictions.loc[0, ["y_true", "y_pred", "row_score"]].tolist() == [10, 8, 4]
    assert result.estimate == pytest.approx((4 + 11 * 5.2) / 12)


def test_a_shared_prefix_is_fitted_once_a_split():
    X, y = regression()
    family = nf.grid(make_pipeline(Spy(), Ridge()), {"ridge__alpha": [1, 2, 3]})
    other = make_pipeline(Spy(), LinearRegression())
    procedure = nf.Procedure(
        {"ridge": family, "plain": other}, metric="mse", inner=4, shortcuts="off"
    )
    assert len(spied(lambda: procedure.fit(numbered(X), y))) == 4


def test_fit_gives_the_model_of_a_grid_search():
    X, y = regression()
    search = GridSearchCV(Ridge(), {"alpha": [0.1, 10, 100]}, cv=KFold(4), scoring="r2").fit(X, y)
    procedure = pickle.loads(pickle.dumps(ridge("r2", inner=KFold(4)).fit(X, y)))
    assert procedure.params_ == search.best_params_
    np.testing.assert_array_equal(procedure.predict(X), search.predict(X))
    assert not hasattr(procedure, "best_score_")


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_with_text_and_predictor_sets(library):
    frame = pytest.importorskip(library).DataFrame
    X, y = classification()
    columns = {"site": np.array(["north", "south", "east"] * 20), "a": X[:, 0], "b": X[:, 1]}
    encode = make_column_transformer((OneHotEncoder(), ["site"]), (StandardScaler(), ["a"]))
    try:
        clone(encode).fit(frame(columns))
    except (AttributeError, ValueError):
        pytest.skip("this scikit-learn cannot pick columns from this version of polars")
    models = {
        "mixed": (make_pipeline(encode, LogisticRegression()), ["site", "a"]),
        "numbers": (make_pipeline(StandardScaler(), LogisticRegression()), ["b", "a"]),
    }
    families = {name: nf.grid(model, columns=names) for name, (model, names) in models.items()}
    procedure = nf.Procedure(families, metric="roc_auc", inner=KFold(3)).fit(frame(columns), y)
    table = pd.DataFrame(columns)
    expected = [
        cross_val_score(m, table[c], y, cv=KFold(3), scoring="roc_auc").mean()
        for m, c in models.values()
    ]
    np.testing.assert_allclose(procedure.inner_scores_["score"], expected)
    model, names = models[procedure.selected_]
    direct = model.fit(table[names], y).predict_proba(table[names])
    np.testing.assert_allclose(procedure.predict_proba(frame(columns)), direct)
    assert len(nf.evaluate(procedure, frame(columns), y, outer=2).predictions) == 60


def test_documents_pass_through_a_vectorizer():
    texts, y = ["good fine nice", "bad poor grim"] * 10, [1, 0] * 10
    procedure = nf.Procedure(
        make_pipeline(CountVectorizer(), LogisticRegression()), metric="accuracy"
    )
    assert nf.evaluate(procedure, texts, y).estimate == 1
    assert procedure.fit(texts, y).predict(["so grim"]).tolist() == [0]


def test_a_result_cannot_be_changed_through_its_tables():
    result = nf.evaluate(ridge(), *regression())
    folds = result.folds
    folds.loc[:, "outer_score"] = 0.0
    assert (result.folds["outer_score"] > 0).all()
    assert set(result.candidates.loc[folds["selected"], "family"]) == {"Ridge"}
    assert not hasattr(result, "best_score_")


def test_the_summary_says_what_the_estimate_is_and_keeps_labels_as_text():
    family = nf.grid(Ridge(), {"alpha": [0.1, 10]})
    result = nf.evaluate(nf.Procedure({"<b>\x1b[2J": family}, metric="mse"), *regression())
    text = " ".join(str(result).split())
    for words in (
        f"MSE {result.estimate:.3f} squared outcome units",
        "lower is better",
        "pooled",
        "Baseline",
        "nor a guarantee",
        "positive means worse outside",
    ):
        assert words in text
    assert "\x1b" not in text
    assert len(str(result).splitlines()) <= 30
    assert "&lt;b&gt;" in result._repr_html_()
    assert f"{result.estimate:.3f}" in result._repr_html_()


def test_plan_fits_nothing_and_explains_its_shortcuts():
    families = {
        "ridge": nf.grid(make_pipeline(Spy(), Ridge()), {"ridge__alpha": [1, 2]}),
        "fussy": nf.grid(Fussy(), {"alpha": [1, 2]}),
    }
    Spy.seen = []
    plan = nf.plan(nf.Procedure(families, metric="mse", inner=3), *regression(), outer=4)
    assert not Spy.seen
    assert plan.n_fits == 4 * (3 * 4 + 1)
    assert plan.shortcuts["declined"].tolist() == ["", "a subclass may behave differently"]
    assert "subclass" in str(plan)


def test_the_progress_bar_goes_to_standard_error(capsys):
    nf.evaluate(ridge(), *regression(), progress=True)
    shown = capsys.readouterr()
    assert (shown.out, "80 of 80 fits" in shown.err) == ("", True)


def test_score_follows_the_latest_fit():
    procedure = nf.Procedure(LogisticRegression(), metric="accuracy").fit(*classification())
    X, y = regression()
    procedure.set_params(candidates=Ridge(), metric="mse").fit(X, y)
    assert procedure.score(X, y) == pytest.approx(Ridge().fit(X, y).score(X, y))


WIDE, KIND = classification(60, 510)
GAPS = np.where(WIDE > 2.5, np.nan, WIDE)


@pytest.mark.parametrize(
    ("steps", "X", "y"),
    [
        ([RidgeClassifier()], WIDE.astype("float32"), KIND),
        ([StandardScaler(), SelectKBest(k=5), RidgeClassifier()], WIDE.astype("float32"), KIND),
        ([MaxAbsScaler(), RidgeClassifier()], sparse.csr_array(WIDE), KIND),
        ([StandardScaler(), SimpleImputer(), RidgeClassifier()], GAPS, KIND),
        ([MaxAbsScaler().set_output(transform="pandas"), RidgeClassifier()], WIDE, KIND),
        ([StandardScaler(), LogisticRegression()], WIDE[:, :5], np.arange(60) % 3),
    ],
)
def test_plan_declines_the_shortcuts_that_the_run_declines(steps, X, y):
    procedure = nf.Procedure(make_pipeline(*steps), metric="accuracy", inner=2)
    planned, run = (call(procedure, X, y, outer=2) for call in (nf.plan, nf.evaluate))
    found, expected = (
        set(zip(table["shortcut"], table["declined"], strict=True))
        for table in (planned.shortcuts, run.table("shortcuts"))
    )
    assert found == expected
