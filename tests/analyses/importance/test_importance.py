from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.metrics import mean_squared_error, r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import nestfold as nf
from nestfold.analyses.importance.fits import draw_donors
from nestfold.api.evaluation import design_of
from nestfold.data.metadata import gather
from nestfold.design import FoldSpec
from tests.analyses.plain_refits import OUTER, refits, run, table, words


def importance(candidates, X, y, metric, shuffling=(), **arguments):
    result = run(candidates, X, y, metric, extras={"importance": dict(shuffling)}, **arguments)
    return nf.stability(result).importance.set_index("feature")


def test_a_step_that_looks_across_rows_sees_each_shuffle_alone():
    X, y = table(60)
    ranks = FunctionTransformer(lambda X: np.asarray(X)[:, :1].argsort(axis=0).argsort(axis=0))
    found = importance(make_pipeline(ranks, Ridge()), X, y, "mse")["importance"]
    assert found[X.columns[1:]].tolist() == [0] * (X.shape[1] - 1)


def study_of(X, y, outer=OUTER, **structure):
    structure = dict.fromkeys(("groups", "time", "sample_weight")) | structure
    procedure, folds = nf.Procedure(Ridge(), metric="mse", inner=2), FoldSpec(outer, "outer", 0)
    return design_of(procedure, X, y, gather(None, **structure), folds, (), None)


def own_scorer(model, X, y, sample_weight=None):
    return r2_score(y, model.predict(X), sample_weight=sample_weight)


@pytest.mark.parametrize(
    ("metric", "aggregate", "score"),
    [
        ("mse", "pooled", lambda *pair, **weights: -mean_squared_error(*pair, **weights)),
        ("r2", "pooled", r2_score),
        ("roc_auc", "mean", roc_auc_score),
        (own_scorer, "mean", r2_score),
    ],
)
def test_importance_is_that_of_a_plain_loop(metric, aggregate, score):
    X, y = table()
    y, weight = y > 0 if metric == "roc_auc" else y, np.random.default_rng(1).uniform(0.5, 2, 90)
    estimator = LogisticRegression() if metric == "roc_auc" else Ridge()
    study, values = study_of(X, y), X.to_numpy()
    splits = study.outer.splits
    models = [clone(estimator).fit(values[s.train], y[s.train], weight[s.train]) for s in splits]

    def estimate(column=(), shuffle=0):
        parts = []
        for split, model in zip(splits, models, strict=True):
            held = values[split.test]
            held[:, column] = values[draw_donors(study, split, shuffle)][:, column]
            predicted = getattr(model, "decision_function", model.predict)(held)
            parts.append((y[split.test], predicted, weight[split.test]))
        if aggregate == "pooled":
            parts = [map(np.concatenate, zip(*parts, strict=True))]
        return np.mean([score(truth, guess, sample_weight=w) for truth, guess, w in parts])

    sets = {"h": ["h"], "a": ["a"], "pair": ["g", "e"]}
    found = importance(
        estimator,
        X,
        y,
        metric,
        {"shuffles": 2, "columns": sets},
        sample_weight=weight,
        options={"aggregate": aggregate},
    )
    for name, own in sets.items():
        losses = [estimate() - estimate(X.columns.get_indexer(own), shuffle) for shuffle in (0, 1)]
        assert found.loc[name, ["importance", "lowest", "highest"]].tolist() == pytest.approx(
            [np.mean(losses), min(losses), max(losses)]
        )


def test_a_linear_models_importance_is_twice_the_variance_that_a_column_explains():
    X, y = table(600)
    found = importance(Ridge(), X, y, "mse")["importance"]
    assert found.index[:3].tolist() == ["h", "g", "e"]
    assert found.iloc[:3].tolist() == pytest.approx(2 * np.array([2, 1.5, 0.6]) ** 2, rel=0.2)


def test_noise_that_a_tree_has_memorised_has_no_held_out_importance():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(900, 2)), random.normal(size=900)
    # On the training rows, shuffling either column would raise the MSE from 0 to about 2.
    assert importance(DecisionTreeRegressor(), X, y, "mse")["importance"].abs().max() < 0.3


def test_every_form_of_x_gives_the_same_figures():
    X, y = table()
    estimator = make_pipeline(
        make_column_transformer((MaxAbsScaler(), [0, 1, 3])), Ridge(tol=1e-12)
    )
    forms = [X, sparse.csr_array(X.to_numpy()), sparse.csc_matrix(X.to_numpy())]
    forms.append(pytest.importorskip("polars").DataFrame(X.to_dict("list")))
    expected = importance(estimator, X.to_numpy(), y, "mse", {"shuffles": 2})["importance"]
    assert (expected != 0).sum() == 3
    for form in forms:
        found = importance(estimator, form, y, "mse", {"shuffles": 2})["importance"]
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_text_column_is_shuffled_whole_and_never_skipped():
    X, y = table()
    X["stage"] = pd.Categorical(np.where(X.pop("h") > 0, "late", "early"))
    encoder = make_column_transformer((OneHotEncoder(), ["stage"]), remainder="passthrough")
    found = importance(make_pipeline(encoder, Ridge()), X, y, "r2", {"max_columns": 2})
    assert set(found.index) == {"stage", "g"}
    assert (found["importance"] > 0.3).all()


def test_among_many_columns_each_refit_shuffles_those_it_uses():
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 300))
    y = 3 * X[:, 250] - 2 * X[:, 7] + 0.1 * random.normal(size=60)
    found = importance(Lasso(alpha=0.8), X, y, "mse")
    used = Counter(f"x{i}" for m in refits(Lasso(alpha=0.8), X, y) for i in np.flatnonzero(m.coef_))
    assert found["shuffled"].to_dict() == used
    few = importance(Lasso(alpha=0.8), X, y, "mse", {"max_columns": 1})
    assert few["importance"].to_dict() == {"x250": found.loc["x250", "importance"]}


def test_a_column_outside_the_predictor_set_has_none():
    family = nf.grid(Ridge(), columns=["g", "e"])
    found = importance(family, *table(), "r2", {"columns": ["h", "g"]})
    assert found.loc["h", ["importance", "shuffled"]].tolist() == [0, 0]
    assert found.loc["g", "importance"] > 0.2


def test_leaving_one_out_still_has_values_to_shuffle():
    assert importance(Ridge(), *table(16), "mse", {"shuffles": 2}, outer="loo").index[0] == "h"


def test_a_group_takes_the_values_of_one_other_group():
    X, y = table()
    groups = np.random.default_rng(0).integers(0, 12, 90)
    study = study_of(X, y, outer=3, groups=groups)
    for split in study.outer.splits:
        pairs = set(zip(groups[split.test], groups[draw_donors(study, split, 0)], strict=True))
        assert len(pairs) == len(set(groups[split.test]))
        assert all(own != other for own, other in pairs)


def test_rows_sorted_by_outcome_within_their_groups_lose_no_importance():
    X, y = table(400)
    groups = np.arange(400) % 4
    order = np.lexsort((y, groups))
    found = importance(Ridge(), X.iloc[order], y[order], "mse", groups=groups[order], outer=4)
    assert found.loc["h", "importance"] == pytest.approx(2 * 2**2, rel=0.2)


def test_forward_folds_shuffle_within_their_own_period():
    study = study_of(*table(), outer=3, time=np.arange(90))
    for split in study.outer.splits:
        donors = draw_donors(study, split, 0)
        assert sorted(donors) == sorted(split.test)
        assert (donors != split.test).all()


def test_a_model_that_uses_nothing_has_nothing_to_shuffle():
    result = run(Lasso(alpha=99), *table(), "mse", extras={"importance": {"max_columns": 1}})
    assert "Shuffling no column made" in words(nf.stability(result))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shuffles": 0}, "no usable count"),
        ({"shuffles": 10**6}, "no usable count"),
        ({"max_columns": 2.5}, "no usable count"),
        ({"columns": "h"}, "no list of columns"),
        ({"columns": {"set": []}}, "no list of columns"),
        ({"columns": ["hh"]}, "Did you mean 'h'"),
    ],
)
def test_unusable_options_are_refused(options, cause):
    with pytest.raises(nf.NestfoldError, match=cause):
        importance(Ridge(), *table(), "r2", options)


def test_a_kernel_has_no_columns_to_shuffle():
    X, y = table()
    with pytest.raises(nf.NestfoldError, match="this X has none"):
        importance(KernelRidge(kernel="precomputed"), (X @ X.T).to_numpy(), y, "r2")
