"""Assembles the Record of a finished evaluation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nestfold.api import tabulate
from nestfold.api.baseline import baseline_responses
from nestfold.api.feature_tables import features_table, refits_table
from nestfold.api.outer_scores import OuterScores
from nestfold.api.provenance import make_info
from nestfold.api.run_notes import run_notes
from nestfold.api.study import Study
from nestfold.design.notes import Note
from nestfold.engine.nested import Finished
from nestfold.record import Record

_RARE_POSITIVES = 10  # in an outer fold


def make_record(
    study: Study,
    finished: Sequence[Finished],
    notes: Sequence[Note],
    extras: dict[str, dict[str, Any]],
    more_tables: dict[str, pd.DataFrame],
) -> Record:
    data, method = study.data, study.method
    choices = [one.choice for one in finished]
    scores = [OuterScores.of(data, one, finished) for one in (method.scoring, *method.also)]
    baselines = [
        replace(one, responses=baseline_responses(data, one.scoring.metric, study.outer))
        for one in scores
    ]
    tables = {
        "metrics": tabulate.metrics_table(scores, baselines),
        "folds": tabulate.folds_table(finished, scores),
        "inner_scores": tabulate.inner_table(choices, study.outer.splits),
        "inner_fold_scores": tabulate.inner_folds_table(finished),
        "candidates": tabulate.candidates_table(choices),
        "predictions": tabulate.predictions_table(finished, scores[0]),
        "refits": refits_table(finished),
        "features": features_table(data, finished),
        "rows": tabulate.rows_table(data),
        "shortcuts": tabulate.shortcuts_table(choices),
    }
    few_groups = (
        data.group_codes is not None and data.group_codes.max() < tabulate.MOST_SCORED_GROUPS
    )
    if few_groups and method.scoring.metric.response != "model":
        tables["groups"] = tabulate.groups_table(scores[0])
    tables["notes"] = tabulate.notes_table(
        [
            *study.notes,
            *notes,
            *_score_notes(scores, tables["metrics"]),
            *run_notes(choices, [one.refit for one in finished]),
        ]
    )
    return Record(make_info(study, extras), study.outer, study.runs[0].inner, tables | more_tables)


def _score_notes(scores: Sequence[OuterScores], metrics: pd.DataFrame) -> Iterator[Note]:
    main, first = scores[0], metrics.iloc[0]
    lead = first["estimate"] - first["baseline"]
    if (lead if first["direction"] == "higher" else -lead) <= 0:
        yield Note(
            "no-better-than-baseline",
            "The procedure did no better than the baseline, which ignores the predictors.",
            "warning",
        )
    for label in metrics["label"][metrics["estimate"].isna()]:
        yield Note("metric-undefined", f"{label} is undefined on some outer folds.")
    if first["metric"] == "f1" and first["aggregate"] != "pooled":
        coded, positive = main.data.outcome.coded, main.scoring.positive
        if np.mean([(coded[s.test] == positive).sum() for s in main.splits]) < _RARE_POSITIVES:
            yield Note(
                "rare-positives",
                "With few positives in a fold, the mean of folds biases F1. "
                f"Prefer the pooled figure, {first['pooled']:.3f}.",
                "warning",
            )
