"""The long tables of a result, from its refitted outer splits."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.predictions import predictions_table, rows_table
from nestfold.design import Candidate, Design, Split, signed_gap
from nestfold.design.baseline import baseline_responses
from nestfold.engine import Choice, OuterScores, Refitted
from nestfold.results import Tables, split_columns, tables
from nestfold.store.task_result import ShortcutUse


def core_tables(
    design: Design, refitted: Sequence[Refitted], scores: Sequence[OuterScores]
) -> Tables:
    """`scores` has one entry for each metric, the one that selected first."""
    outer, choices = design.outer, [one.choice for one in refitted]
    baselines = [
        replace(own, responses=baseline_responses(own.data, own.scoring.metric, outer))
        for own in scores
    ]
    return {
        tables.METRICS: _metrics_table(scores, baselines),
        tables.FOLDS: _folds_table(refitted, scores, baselines[0]),
        tables.INNER_SCORES: inner_table(choices, outer.splits),
        tables.INNER_FOLD_SCORES: _inner_folds_table(refitted),
        tables.CANDIDATES: _candidates_table(choices),
        tables.PREDICTIONS: predictions_table([one.refit.arrays for one in refitted], scores[0]),
        tables.ROWS: rows_table(design.data, design.ids),
        tables.SHORTCUT_USE: _shortcuts_table(choices),
    }


def _folds_table(
    refitted: Sequence[Refitted], scores: Sequence[OuterScores], baseline: OuterScores
) -> pd.DataFrame:
    main, *further = scores
    rows = []
    for one, outer_score in zip(refitted, main.by_split, strict=True):
        standings, winner = one.choice.standings, one.choice.winner
        inner_score = float(one.refit.arrays.get("own_inner_score", one.choice.score))
        by_fold = standings.fold_scores[:, winner]
        rows.append(
            {
                "repeat": one.split.repeat,
                "fold": one.split.fold,
                "selected": one.choice.candidate.label,
                "inner_score": inner_score,
                "outer_score": outer_score,
                "gap": signed_gap(inner_score, outer_score, main.scoring.metric.direction),
                **one.nested.sizes,
                "family": one.choice.candidate.family_name,
                "inner_sd": by_fold.std(ddof=1) if len(by_fold) > 1 else np.nan,
                "n_eligible": int(np.isfinite(standings.scores).sum()),
                "n_tied": int(standings.tied_with(winner).sum()),
                "gap_unavailable": _why_no_gap(main, one.split, inner_score, outer_score),
            }
        )
    titles = tables.FOLDS.titles(own.scoring.metric.name for own in further)
    others = {title: own.by_split for title, own in zip(titles, further, strict=True)}
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return pd.DataFrame(columns | others | {"baseline": baseline.by_split})


def _why_no_gap(scores: OuterScores, split: Split, inner: float, outer: float) -> str:
    if np.isnan(inner):
        return "the estimator tunes itself, and offers no inner score that matches the outer one"
    if np.isnan(outer):
        reason = scores.scoring.undefined(scores.data, split.test, split) or "gives no finite score"
        return f"the outer fold {reason}, so its own {scores.scoring.metric.label} is undefined"
    return ""


def inner_table(choices: Sequence[Choice], splits: Sequence[Split] = ()) -> pd.DataFrame:
    standings = [choice.standings for choice in choices]
    counts = [len(one.candidates) for one in standings]
    scores = np.concatenate([one.scores for one in standings])
    labels = [candidate.label for one in standings for candidate in one.candidates]
    won = np.concatenate([np.arange(n) == c.winner for n, c in zip(counts, choices, strict=True)])
    columns = labels, scores, np.isfinite(scores), won
    if splits:
        return tables.INNER_SCORES.of(*split_columns(splits, counts).values(), *columns)
    return tables.FINAL_SELECTION.of(*columns)


def _inner_folds_table(refitted: Sequence[Refitted]) -> pd.DataFrame:
    standings = [one.choice.standings for one in refitted]
    labels = [np.array([c.label for c in one.candidates], dtype=object) for one in standings]
    shapes = [one.fold_scores.shape for one in standings]
    return tables.INNER_FOLD_SCORES.of(
        *split_columns([one.split for one in refitted], [a * b for a, b in shapes]).values(),
        np.concatenate([np.repeat(np.arange(a), b) for a, b in shapes]),
        np.concatenate([np.tile(own, a) for own, (a, _) in zip(labels, shapes, strict=True)]),
        np.concatenate([one.fold_scores.ravel() for one in standings]),
    )


def _candidates_table(choices: Sequence[Choice]) -> pd.DataFrame:
    tried: dict[str, Candidate] = {c.label: c for one in choices for c in one.standings.candidates}
    wins = Counter(choice.candidate.label for choice in choices)
    settings = [_plain_settings(candidate) for candidate in tried.values()]
    names = dict.fromkeys(name for own in settings for name in own)
    families = [candidate.family_name for candidate in tried.values()]
    columns: dict[str, Any] = {"candidate": list(tried), "family": families}
    columns |= {"wins": [wins[label] for label in tried], "params": settings}
    for name, title in zip(names, tables.CANDIDATES.titles(names), strict=True):
        columns[title] = pd.Series([own.get(name, np.nan) for own in settings], dtype=object)
    return pd.DataFrame(columns)


def _plain_settings(candidate: Candidate) -> dict[str, Any]:
    """Numbers and text as they are, and any other value as its label shows it."""
    values = {
        k: v.item() if isinstance(v, np.generic) else v for k, v in candidate.settings.items()
    }
    plain = bool | int | float | str | None
    return {k: v if isinstance(v, plain) else candidate.shown[k] for k, v in values.items()}


def _metrics_table(scores: Sequence[OuterScores], baselines: Sequence[OuterScores]) -> pd.DataFrame:
    """Where a further metric has only a pooled figure, its baseline is pooled too."""
    estimates = [scores[0].estimate(), *(own.combined() for own in scores[1:])]
    return pd.DataFrame(
        {
            "metric": own.scoring.metric.name,
            "label": own.scoring.metric.label,
            "estimate": estimate,
            "aggregate": own.scoring.aggregate,
            "pooled": own.combined("pooled"),
            "mean_of_folds": own.combined("mean"),
            "baseline": baseline.combined("pooled" if np.isnan(estimate) else None),
            "direction": own.scoring.metric.better,
            "units": own.scoring.metric.units,
        }
        for own, estimate, baseline in zip(scores, estimates, baselines, strict=True)
    )


def _shortcuts_table(choices: Sequence[Choice]) -> pd.DataFrame:
    """How many inner fits each shortcut stood in for, or declined and why."""
    total = sum((choice.log.shortcuts for choice in choices), Counter[ShortcutUse]())
    rows = [(*use, total[use]) for use in sorted(total, key="|".join)]
    return pd.DataFrame(rows, columns=["shortcut", "guarantee", "declined", "fits"])
