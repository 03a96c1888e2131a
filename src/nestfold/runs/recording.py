"""Assembles the Record of a finished evaluation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.stability.tables import features_table, refits_table
from nestfold.design.baseline import baseline_responses
from nestfold.design.metrics.base import Trait
from nestfold.design.nesting import Design
from nestfold.design.notes import Note, notes_table
from nestfold.engine.nested import Refitted
from nestfold.engine.outer_scores import OuterScores
from nestfold.results.record import Record
from nestfold.runs.notes import run_notes
from nestfold.runs.provenance import make_info
from nestfold.runs.tables import (
    MOST_SCORED_GROUPS,
    candidates_table,
    folds_table,
    groups_table,
    inner_folds_table,
    inner_table,
    metrics_table,
    predictions_table,
    rows_table,
    shortcuts_table,
)

_RARE_POSITIVES = 10  # in an outer fold


def make_record(
    design: Design,
    finished: Sequence[Refitted],
    notes: Sequence[Note],
    extras: dict[str, dict[str, Any]],
    more_tables: dict[str, pd.DataFrame],
) -> Record:
    data, procedure = design.data, design.procedure
    choices = [one.choice for one in finished]
    scores = [OuterScores.of(data, one, finished) for one in (procedure.scoring, *procedure.also)]
    baselines = [
        replace(one, responses=baseline_responses(data, one.scoring.metric, design.outer))
        for one in scores
    ]
    tables = {
        "metrics": metrics_table(scores, baselines),
        "folds": folds_table(finished, scores),
        "inner_scores": inner_table(choices, design.outer.splits),
        "inner_fold_scores": inner_folds_table(finished),
        "candidates": candidates_table(choices),
        "predictions": predictions_table(finished, scores[0]),
        "refits": refits_table(finished),
        "features": features_table(data, finished),
        "rows": rows_table(data),
        "shortcuts": shortcuts_table(choices),
    }
    few_groups = data.group_codes is not None and data.group_codes.max() < MOST_SCORED_GROUPS
    if few_groups and procedure.scoring.metric.response != "model":
        tables["groups"] = groups_table(scores[0])
    tables["notes"] = notes_table(
        [
            *design.notes,
            *notes,
            *_score_notes(scores, tables["metrics"]),
            *run_notes(choices, [one.refit for one in finished]),
        ]
    )
    return Record(
        make_info(design, extras), design.outer, design.runs[0].inner, tables | more_tables
    )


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
    if Trait.POOL_IF_RARE in main.scoring.metric.traits and first["aggregate"] != "pooled":
        coded, positive = main.data.outcome.coded, main.scoring.positive
        if np.mean([(coded[s.test] == positive).sum() for s in main.splits]) < _RARE_POSITIVES:
            yield Note(
                "rare-positives",
                "With few positives in a fold, the mean of folds biases F1. "
                f"Prefer the pooled figure, {first['pooled']:.3f}.",
                "warning",
            )
