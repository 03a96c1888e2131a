"""No name changes a number in any analysis, and things that differ never look alike."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import uniform
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

import nestfold as nf
from nestfold.drawing import marks
from tests.analyses.plain_runs import labelled, numeric


def numbers_of(classes, groups, families, columns, metric):
    X, y = labelled(60)
    one, other = (nf.grid(LogisticRegression(), {"C": values}) for values in ([0.01, 1], [0.1]))
    procedure = nf.Procedure(
        dict(zip(families, [one, other], strict=True)),
        metric="log_loss",
        inner=2,
        positive=classes[1],
    )
    result = nf.evaluate(
        procedure,
        pd.DataFrame(X, columns=columns),
        np.array(classes)[y],
        groups=pd.Series(np.resize(groups, 60), name=metric),
        outer=3,
        also={metric: "roc_auc"},
        extras={"importance": {"shuffles": 1}},
    )
    found = nf.stability(result)
    tables = [result.table(name) for name in result.table_names if name != "notes"]
    tables += [found.settings, found.families, found.winners, nf.calibration(result).table]
    tables += [drawing.table for drawing in nf.figures(result).values()]
    return [table.select_dtypes("number").to_numpy(float, na_value=np.nan) for table in tables]


def test_names_that_tables_and_labels_use_change_no_number():
    usual = numbers_of(["a", "b"], ["g", "h", "i"], ["m", "n"], ["p", "q", "r", "s"], "auc")
    columns = ["share", "weight", "y_true", "feature"]
    odd = numbers_of(["", "nan"], ["NA", "None", "score"], ["m", "m: C=1"], columns, "baseline")
    for ours, theirs in zip(usual, odd, strict=True):
        np.testing.assert_allclose(ours, theirs)


def test_trials_that_differ_are_never_merged():
    pytest.importorskip("optuna")
    model = Pipeline([("pre", "passthrough"), ("model", Ridge())])
    steps = [FunctionTransformer(np.arctan), FunctionTransformer(np.square)]
    space = {"pre": steps, "model__alpha": uniform(1, 1e-5)}
    procedure = nf.Procedure(nf.optuna_search(model, space, trials=6), metric="mse", inner=2)
    result = nf.evaluate(procedure, *numeric(), outer=2)
    candidates = result.candidates
    assert candidates["param_pre"].nunique() == 2
    assert all(repr(row.param_model__alpha) in row.candidate for row in candidates.itertuples())


def test_shortened_labels_show_what_differs():
    long = [f"SavitzkyGolay(window=11, derivative={order}, mode=nearest)" for order in (1, 2)]
    assert marks.labels(long, 18) == ["Savitz…derivative=1", "Savitz…derivative=2"]
    assert marks.labels(["a b", "a  b"]) == ["a b #1", "a b #2"]
