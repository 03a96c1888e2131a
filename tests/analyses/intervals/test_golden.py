"""Reference scores are put into real results, and `interval` must give mlr3inferr's limits."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import KFold, ShuffleSplit

import nestfold as nf
from nestfold.analyses.intervals import formulas
from tests.analyses.plain_runs import numeric, with_scores, with_tables


def cases(name):
    found = json.loads((Path(__file__).parent / "golden" / f"{name}.json").read_text())["cases"]
    return pytest.mark.parametrize("case", found, ids=[case["metric"] for case in found])


def result_of(case, outer, **extras):
    procedure = nf.Procedure(DummyRegressor(), metric="mse", inner=2)
    result = nf.evaluate(procedure, *numeric(case["n"]), outer=outer)
    return replace(result, info=replace(result.info, extras=extras))


def check(result, method, case, expected):
    high = np.inf if case["metric"] == "regr.mse" else 1
    for low, top, suffix in ((-np.inf, np.inf, ""), (0, high, "_clipped")):
        metric = replace(result.info.metric, low=low, high=top)
        ranged = replace(result, info=replace(result.info, metric=metric))
        found = nf.interval(ranged, method, level=1 - expected["alpha"])
        wanted = [expected[name] for name in ("estimate", f"lower{suffix}", f"upper{suffix}")]
        assert [found.centre, found.low, found.high] == pytest.approx(wanted, abs=1e-10, rel=0)


def check_spread(spread, expected):
    found = [spread.centre, *spread.limits(1 - expected["alpha"])]
    wanted = [expected[name] for name in ("estimate", "lower", "upper")]
    assert found == pytest.approx(wanted, abs=1e-10, rel=0)


@cases("corrected_t")
def test_corrected_t(case):
    outer = ShuffleSplit(len(case["scores"]), test_size=case["n_test"], train_size=case["n_train"])
    result = with_scores(result_of(case, outer), case["scores"])
    for expected in case["expected"]:
        check(result, None, case, expected)


@cases("conservative_z")
def test_conservative_z(case):
    result = result_of(case, 2, conservative_z={"halvings": case["M"], "splits": case["J"]})
    table = pd.DataFrame({"score": [*case["full_scores"], *np.ravel(case["half_scores"])]})
    for expected in case["expected"]:
        check(with_tables(result, conservative_z=table), "conservative_z", case, expected)


@cases("bates_ncv")
def test_bates(case):
    table = pd.DataFrame(
        {
            "repeat": split["repetition"],
            "fold": split["outer_fold"],
            "tested": split["outer_fold" if split["inner_fold"] is None else "inner_fold"],
            "n_test": len(split["losses"]),
            "mean": np.mean(split["losses"]),
            "variance": np.var(split["losses"], ddof=1),
        }
        for split in case["splits"]
    )
    result = result_of(case, 2, bates={"repeats": case["R"], "folds": case["K"]})
    spread, uncorrected = formulas.bates(table)
    for expected in case["expected"]:
        if expected["bias"]:
            check(with_tables(result, bates=table), "bates", case, expected)
        else:
            check_spread(replace(spread, centre=uncorrected), expected)


@cases("wald_cv")
def test_wald(case):
    losses = case["fold_losses"]
    result = result_of(case, KFold(len(losses)))
    folds = np.repeat(range(len(losses)), [len(fold) for fold in losses])
    table = result.predictions.assign(row_score=np.concatenate(losses), fold=folds)
    for expected in case["expected"]:
        # With one row a fold there is no variance within folds, and all pairs of rows are used.
        own = table.assign(fold=table.index) if expected["variance"] == "all-pairs" else table
        check(with_tables(result, predictions=own), "wald", case, expected)
