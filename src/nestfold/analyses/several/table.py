"""A row for each outcome's result."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from nestfold.analyses.comparison.compare import holm
from nestfold.analyses.intervals.estimation import interval
from nestfold.analyses.intervals.held_out import HeldOut
from nestfold.analyses.jackknife import difference_figure, jackknife
from nestfold.analyses.jackknife.limits import NO_DIFFERENCE
from nestfold.analyses.permutation.significance import GIVEN, PERMUTATION_TEST
from nestfold.analyses.predictions import stored_scores
from nestfold.analyses.reading import known_scoring
from nestfold.data import CONFOUNDS
from nestfold.design.baseline import baseline_responses
from nestfold.results import Record

COLUMNS = """outcome metric estimate low high baseline gap n_rows p_value p_holm p_fdr test folds
    selected n_warnings"""
BASELINE, PERMUTATION, CONDITIONAL = "baseline", "permutation", "permutation given the confounds"


def outcomes_table(results: Mapping[str, Record]) -> pd.DataFrame:
    """An outcome without a test still counts among those that the others are adjusted for."""
    table = pd.DataFrame([{"outcome": name} | _row(one) for name, one in results.items()])
    p_values, tested = table["p_value"].fillna(1).to_numpy(), table["p_value"].notna()
    table["p_holm"] = np.where(tested, holm(p_values), np.nan)
    table["p_fdr"] = np.where(tested, false_discovery_control(p_values), np.nan)
    table["folds"] = pd.factorize(table["folds"])[0]
    return table[COLUMNS.split()]


def _row(result: Record) -> dict[str, Any]:
    first, folds = result.metrics.iloc[0], result.folds
    return dict(first[["metric", "estimate", "low", "high", "baseline"]]) | {
        "gap": folds["gap"].mean(),
        "n_rows": result.info.n_rows,
        "folds": result.outer.digest + result.info.fingerprints["X"],
        "selected": folds["selected"].value_counts(sort=False).idxmax(),
        "n_warnings": int(
            (result.notes["level"] == "warning").sum() + bool(interval(result).warnings)
        ),
        **dict(zip(("p_value", "test"), _tested(result), strict=True)),
    }


def _tested(result: Record) -> tuple[float, str]:
    if PERMUTATION_TEST.name in result.table_names:
        test = result.table(PERMUTATION_TEST.name).iloc[0]
        return test["p_value"], CONDITIONAL if GIVEN in test else PERMUTATION
    scoring = known_scoring(result)
    # Beating the baseline would say nothing where the confounds can.
    if CONFOUNDS in result.info.fingerprints or not (
        scores := scoring and stored_scores(result, scoring)
    ):
        return np.nan, ""
    metric = scores.scoring.metric
    baseline = replace(scores, responses=baseline_responses(scores.data, metric, result.outer))
    lead = HeldOut(result).jackknife().less(jackknife(baseline, result.outer), metric.direction)
    figure, two_sided = difference_figure(lead, metric)
    if figure.unavailable == NO_DIFFERENCE and figure.estimate <= 0:  # as when it is the baseline
        return 1.0, BASELINE
    p_value = two_sided / 2 if figure.estimate > 0 else 1 - two_sided / 2
    return p_value, "" if np.isnan(p_value) else BASELINE
