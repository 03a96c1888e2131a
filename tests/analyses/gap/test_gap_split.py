import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LassoCV, Ridge
from sklearn.metrics import mean_squared_error, r2_score
from sklearn.model_selection import KFold

import nestfold as nf
from tests.analyses.plain_refits import OUTER, run, table, words
from tests.analyses.plain_runs import with_tables
from tests.helpers import Fussy

ALPHAS = [0.1, 10, 100]


@pytest.mark.parametrize(
    ("metric", "score", "sign"), [("r2", r2_score, 1), ("mse", mean_squared_error, -1)]
)
def test_the_parts_are_those_of_a_plain_loop_and_add_up(metric, score, sign):
    X, y = table()
    X, inner = X.to_numpy(), KFold(3)

    def scored(alpha, train, test):
        return score(y[test], Ridge(alpha).fit(X[train], y[train]).predict(X[test]))

    expected = []
    for train, test in OUTER.split(X):
        splits = [(train[a], train[b]) for a, b in inner.split(train)]
        inside = np.array([np.mean([scored(alpha, *own) for own in splits]) for alpha in ALPHAS])
        gaps = sign * (inside - [scored(alpha, train, test) for alpha in ALPHAS])
        expected.append([gaps.mean(), gaps[np.argmax(sign * inside)] - gaps.mean()])
    family = nf.grid(Ridge(), {"alpha": [*ALPHAS, -1]})  # the last is never eligible
    result = run(family, X, y, metric, options={"inner": inner}, extras=["gap_split"])
    parts = result.table("gap_split")
    np.testing.assert_allclose(parts[["common", "winners_excess"]], expected, atol=1e-10)
    np.testing.assert_allclose(
        parts["common"] + parts["winners_excess"], result.folds["gap"], 1e-14
    )


def test_a_lone_candidate_has_no_excess_even_if_it_is_random():
    result = run(Ridge(solver="sag", tol=0.1), *table(), "r2", extras=["gap_split"])
    np.testing.assert_allclose(result.table("gap_split")["winners_excess"], 0, atol=1e-12)


def test_no_losers_outer_score_is_kept_in_the_result_or_on_disk(tmp_path):
    X, y = table()
    family = nf.grid(Ridge(), {"alpha": [0.1, 100, 300]})
    result = run(family, X, y, "mse", extras=["gap_split"], run_dir=tmp_path / "run")
    assert list(result.table("gap_split")) == ["repeat", "fold", "gap", "common", "winners_excess"]
    kept = [result.table(name).select_dtypes("float").to_numpy() for name in result.table_names]
    for path in (tmp_path / "run").rglob("*.npz"):
        with np.load(path) as archive:
            kept += [array for array in archive.values() if array.dtype.kind == "f"]
    numbers = np.concatenate([array.ravel() for array in kept])
    for train, test in OUTER.split(X):
        for alpha in (0.1, 100, 300):
            predicted = Ridge(alpha).fit(X.iloc[train], y[train]).predict(X.iloc[test])
            found = np.isclose(numbers, mean_squared_error(y[test], predicted), 1e-9, 0).any()
            assert found == (alpha == 0.1)


def test_the_parts_are_printed_with_the_gap_only_on_request():
    family, (X, y) = nf.grid(Ridge(), {"alpha": ALPHAS}), table()
    result = run(family, X, y, "r2", extras=["gap_split"])
    common, excess = result.table("gap_split")[["common", "winners_excess"]].mean()
    sentence = f"a common part of {common:+.3f} and a winner's excess of {excess:+.3f}"
    assert sentence in words(nf.gap(result))
    assert "common part" not in words(nf.gap(run(family, X, y, "r2")))


def test_a_loser_that_cannot_be_refitted_leaves_the_parts_unknown_and_the_estimate_whole():
    X, y = table(91)
    candidates = {"sound": Ridge(), "fussy": Fussy(alpha=1e4, on_size=60)}
    result = run(candidates, X.to_numpy(), y, "r2", extras=["gap_split"])
    parts = result.table("gap_split")
    assert parts["common"].isna().tolist() == [True, False, False]
    assert result.estimate > 0.5
    assert "leaves out 1 split" in words(nf.gap(result))
    unsplit = with_tables(result, gap_split=parts.assign(common=float("nan")))
    assert "could not be split" in words(nf.gap(unsplit))
    assert "gap_split" in nf.figures(result)
    assert "gap_split" not in nf.figures(unsplit)


class MeanDifference(ClassifierMixin, BaseEstimator):
    """The nearer class mean, on its own block of ten columns."""

    def __init__(self, block=0):
        self.block = block

    def fit(self, X, y):
        own = X[:, 10 * self.block : 10 * self.block + 10]
        self.classes_, self.means_ = np.arange(2), (own[y == 0].mean(0), own[y == 1].mean(0))
        return self

    def predict(self, X):
        own, (first, second) = X[:, 10 * self.block : 10 * self.block + 10], self.means_
        return ((own - (first + second) / 2) @ (second - first) > 0).astype(int)


def simulated(shift, candidates, draws):
    """The mean gap, common part and excess over data sets of 80 rows, and their standard errors."""
    family, y = nf.grid(MeanDifference(), {"block": range(candidates)}), np.arange(80) % 2
    procedure, means = nf.Procedure(family, metric="accuracy", inner=3), []
    for seed in range(draws):
        X = np.random.default_rng(seed).normal(size=(80, 10 * candidates)) + shift * y[:, None]
        parts = nf.evaluate(procedure, X, y, extras=["gap_split"]).table("gap_split")
        means.append(parts[["gap", "common", "winners_excess"]].mean())
    return np.mean(means, axis=0), np.std(means, axis=0, ddof=1) / np.sqrt(draws)


@pytest.mark.slow
def test_on_noise_the_whole_gap_is_the_winners_excess():
    means, errors = simulated(0, 40, 6)
    assert (np.abs(means - [0.16, 0, 0.16]) < 3 * errors).all()
    assert 3 * errors.max() < 0.12  # narrow enough to tell the two parts apart


def test_a_black_box_is_refused():
    with pytest.raises(nf.NestfoldError, match="hides its candidates"):
        nf.evaluate(LassoCV(), *table(), extras=["gap_split"])
