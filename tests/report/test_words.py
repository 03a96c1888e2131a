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
from nestfold.report.contents import report_sections
from nestfold.report.methods import methods_paragraph
from tests.report.cases import numbers, result_of, ridge, run


def methods(result):
    return methods_paragraph(result, [section.methods for section in report_sections(result)])


def test_the_methods_paragraph_gives_the_design_the_figures_and_the_provenance():
    result = run(ridge(), "mse", numbers(), {"seed": 7}, seed=11, repeats=2, also=["mae"])
    text = methods(result)
    for words in (
        "from 4 columns, with 90 rows",
        "2 repeats of 3 shuffled folds; training sets held 60 rows",
        "3 candidates: Ridge (Ridge; 3 settings on a grid: alpha in {0.1, 10.0, 1000.0})",
        "inner loop (2 shuffled folds) selected the candidate with the best inner MSE",
        "pooled over held-out rows, then averaged over repeats; lower is better",
        f"was {result.estimate:.3f} squared outcome units, against {result.baseline:.3f}",
        f"MAE {result.metrics['estimate'][1]:.3f}",
        f"the mean gap was {nf.gap(result).mean:+.3f}",
        "seed 11 in the outer loop and seed 7 within the procedure",
        f"nestfold {nf.__version__}",
        f"scikit-learn {sklearn.__version__}",
        result.info.fingerprints["X"],
    ):
        assert words in text


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("binary", "45 rows of positive class 1"),
        ("multiclass", "3 classes"),
        ("survival", "time to event; 67 events"),
        ("time", "Every outer training row came before"),
        ("subsamples", "27 of the 90 rows were held out"),
        ("leave one out", "nothing was selected"),
        ("random", "15 settings drawn at random"),
        ("optuna", "proposed by Optuna"),
        ("black box", "tuned itself"),
        ("weights", "with sample weights"),
        ("thresholds", "threshold in {0.3, 0.5}"),
        ("thresholds", "with sigmoid calibration"),
        ("per group", "in 30 groups (patient)"),
        ("per group", "one vote per group"),
        ("failures", "failed in an inner fold could not be selected"),
        ("one standard error", "within one standard error"),
        ("one standard error", "on 2 predictors"),
    ],
)
def test_the_methods_paragraph_says_only_what_is_true_of_the_run(kind, words):
    assert words in methods_paragraph(result_of(kind), [])
    assert words not in methods_paragraph(result_of("regression"), [])


def test_the_methods_paragraph_owns_up_to_a_frozen_step():
    X, y = numbers()
    model = make_pipeline(FrozenEstimator(StandardScaler().fit(X)), Ridge())
    assert "but for frozen ones" in methods(run(model, "mse", (X, y)))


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


def test_printing_a_result_loads_no_matplotlib():
    script = (
        "import sys; from tests.report.cases import result_of; print(result_of('black box')); "
        "assert not {'matplotlib', 'jinja2'} & set(sys.modules)"
    )
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=root)
    assert done.returncode == 0, done.stderr


def test_the_methods_spell_out_fixed_settings_and_name_shared_steps_once():
    X, y = np.random.default_rng(0).normal(size=(30, 3)), np.arange(30.0)
    encode = make_column_transformer((SimpleImputer(strategy="median"), [0, 1]))
    models = {"a": Ridge(5, fit_intercept=False, copy_X=False), "b": Ridge()}
    families = {
        name: nf.grid(make_pipeline(encode, model), {"ridge__alpha": [1, 2]})
        for name, model in models.items()
    }
    result = nf.evaluate(nf.Procedure(families, metric="mse", inner=2), X, y, outer=2)
    text = methods_paragraph(result, [])
    assert "a (Ridge(fit_intercept=False); 2 settings" in text
    assert "Each began with ColumnTransformer(SimpleImputer(strategy=median))." in text
    assert text.count("ColumnTransformer") == 1
