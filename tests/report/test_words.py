"""The printed summary and the methods paragraph say what was really run."""

import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nestfold as nf
from tests.report.cases import methods_of, numbers, page_words, result_of, ridge, run


def test_the_methods_give_the_design_and_the_settings_stand_apart():
    result = run(ridge(), "mse", numbers(), {"seed": 7}, seed=11, repeats=2, also=["mae"])
    text, settings = methods_of(result), page_words(result).partition("Exact settings")[2]
    for words in (
        "All 90 rows were used.",
        "4 candidate predictors",
        "2 repeats of 3 shuffled folds; training sets held 60 rows",
        "3 candidate models: ridge regression (tuning the strength of the penalty on a grid)",
        "inner loop (2 shuffled folds) selected the candidate with the best inner MSE",
        "MSE (pooled over held-out rows, then averaged over repeats)",
        "We also report MAE",
        f"nestfold {nf.__version__}",
        f"scikit-learn {sklearn.__version__}",
    ):
        assert words in text
    for words in (
        "alpha in {0.1, 10.0, 1000.0}",
        "seed 11",
        "Seed 7",
        result.info.fingerprints["X"],
    ):
        assert words in settings
        assert words not in text


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("binary", "(the event) in 45 (50%)"),
        ("multiclass", "and 2 in 30 (33%)"),
        ("survival", "with 67 events"),
        ("horizon", "inverse probability of censoring"),
        ("time", "Every outer training row came before"),
        ("subsamples", "27 of the 90 rows were held out"),
        ("leave one out", "nothing was selected"),
        ("random", "by random search"),
        ("optuna", "by Optuna"),
        ("black box", "tuned itself"),
        ("weights", "with sample weights"),
        ("thresholds", "tuning the threshold and one other setting"),
        ("thresholds", "with sigmoid calibration"),
        ("per group", "in 30 groups (patient)"),
        ("per group", "one vote per group"),
        ("failures", "failed in an inner fold could not be selected"),
        ("one standard error", "within one standard error"),
        ("one standard error", "on 2 predictors"),
    ],
)
@pytest.mark.slow
def test_the_methods_paragraph_says_only_what_is_true_of_the_run(kind, words):
    assert words in methods_of(result_of(kind))
    assert words not in methods_of(result_of("regression"))


def test_the_methods_paragraph_owns_up_to_a_frozen_step():
    X, y = numbers()
    model = make_pipeline(FrozenEstimator(StandardScaler().fit(X)), Ridge())
    assert "but for frozen ones" in methods_of(run(model, "mse", (X, y)))


def test_inner_folds_that_differ_between_splits_are_given_as_a_range():
    result = run(ridge(), "mse", numbers(), {"inner": "loo"}, groups=np.arange(90) % 7)
    assert "Inner: 4 to 5 folds" in " ".join(str(result).split())


def test_the_interval_stands_under_the_estimate():
    result = result_of("binary")
    found, lines = nf.interval(result), str(result).splitlines()
    assert lines[2].split()[:4] == ["Estimate", "ROC", "AUC", f"{result.estimate:.3f}"]
    assert lines[3].split()[:4] == ["Interval", f"{found.low:.3f}", "to", f"{found.high:.3f}"]


class Talkative(Ridge):
    def fit(self, X, y):
        warnings.warn(f"{self.solver} has much to say. " * 40, stacklevel=1)
        if self.solver != "auto":
            raise ValueError(f"{self.solver} is out of order. " * 40)
        return super().fit(X, y)


def test_many_long_failures_still_fit_one_screen():
    family = nf.grid(Talkative(), {"solver": ["auto", "svd", "lsqr", "sag", "saga"]})
    result = nf.evaluate(family, *numbers(), metric="mse", outer=2)
    assert (result.notes["code"] == "candidate-failed").sum() == 4
    assert len(str(result).splitlines()) <= 30
    assert "The notes table has" in str(result)


@pytest.mark.slow
def test_printing_a_result_loads_no_matplotlib():
    script = (
        "import sys; from tests.report.cases import result_of; print(result_of('black box')); "
        "assert not {'matplotlib', 'jinja2'} & set(sys.modules)"
    )
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=root)
    assert done.returncode == 0, done.stderr


def test_the_methods_name_shared_steps_once_in_words_and_the_settings_spell_them_out():
    X, y = np.random.default_rng(0).normal(size=(30, 3)), np.arange(30.0)
    encode = make_column_transformer((SimpleImputer(strategy="median"), [0, 1]))
    models = {"a": Ridge(5, fit_intercept=False, copy_X=False), "b": Ridge()}
    families = {
        name: nf.grid(make_pipeline(encode, model), {"ridge__alpha": [1, 2]})
        for name, model in models.items()
    }
    result = nf.evaluate(nf.Procedure(families, metric="mse", inner=2), X, y, outer=2)
    text, settings = methods_of(result), page_words(result).partition("Exact settings")[2]
    assert "prepared by single imputation by the median." in text
    assert text.count("imputation") == 1
    assert not any(code in text for code in ("Transformer", "Imputer", "=", "_"))
    assert (
        "ColumnTransformer(SimpleImputer(strategy=median)), then Ridge(fit_intercept=False)"
        in settings
    )
