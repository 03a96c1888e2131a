"""The long tables of a result, from its finished runs."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from nestfold.arrays import Array
from nestfold.data import Dataset
from nestfold.design.candidates import Candidate, show
from nestfold.design.folds import Split
from nestfold.design.metrics.base import signed_gap
from nestfold.design.nesting import NestedSplit
from nestfold.engine.inner_loop import Choice
from nestfold.engine.nested import Refitted
from nestfold.engine.outer_scores import OuterScores
from nestfold.results.schema import split_columns

MOST_SCORED_GROUPS = 100


def fold_sizes(run: NestedSplit) -> dict[str, Any]:
    """Rows on each side at both levels. The inner figures are means over the inner folds."""
    inner = run.inner_splits
    return {
        "n_inner_train": np.mean([split.n_train for split in inner]) if inner else np.nan,
        "n_inner_test": np.mean([len(split.test) for split in inner]) if inner else np.nan,
        "n_train": run.split.n_train,
        "n_test": len(run.split.test),
    }


def folds_table(finished: Sequence[Refitted], scores: Sequence[OuterScores]) -> pd.DataFrame:
    main = scores[0]
    rows: list[dict[str, Any]] = []
    for one, outer_score in zip(finished, main.by_split, strict=True):
        split, inner, standings, winner = (
            one.run.split,
            one.run.inner_splits,
            one.choice.standings,
            one.choice.winner,
        )
        inner_score = float(one.refit.arrays.get("own_inner_score", standings.scores[winner]))
        rows.append(
            {
                "repeat": split.repeat,
                "fold": split.fold,
                "selected": one.choice.candidate.label,
                "inner_score": inner_score,
                "outer_score": outer_score,
                "gap": signed_gap(inner_score, outer_score, main.scoring.metric.direction),
                **fold_sizes(one.run),
                "family": one.choice.candidate.family_name,
                "inner_sd": standings.fold_scores[:, winner].std(ddof=1)
                if len(inner) > 1
                else np.nan,
                "n_eligible": int(np.isfinite(standings.scores).sum()),
                "n_tied": int(standings.tied_with(winner).sum()),
                "gap_unavailable": _why_no_gap(main, split, inner_score, outer_score),
                **{f"outer_{s.scoring.metric.name}": s.by_split[len(rows)] for s in scores[1:]},
            }
        )
    return pd.DataFrame(rows)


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
    return pd.DataFrame(
        {
            **(split_columns(splits, counts) if splits else {}),
            "candidate": [candidate.label for one in standings for candidate in one.candidates],
            "score": scores,
            "eligible": np.isfinite(scores),
            "selected": np.concatenate(
                [np.arange(n) == c.winner for n, c in zip(counts, choices, strict=True)]
            ),
        }
    )


def inner_folds_table(finished: Sequence[Refitted]) -> pd.DataFrame:
    standings = [one.choice.standings for one in finished]
    labels = [np.array([c.label for c in one.candidates], dtype=object) for one in standings]
    shapes = [one.fold_scores.shape for one in standings]
    return pd.DataFrame(
        {
            **split_columns([one.run.split for one in finished], [a * b for a, b in shapes]),
            "inner_fold": np.concatenate([np.repeat(np.arange(a), b) for a, b in shapes]),
            "candidate": np.concatenate(
                [np.tile(own, a) for own, (a, _) in zip(labels, shapes, strict=True)]
            ),
            "score": np.concatenate([one.fold_scores.ravel() for one in standings]),
        }
    )


def candidates_table(choices: Sequence[Choice]) -> pd.DataFrame:
    tried: dict[str, Candidate] = {c.label: c for one in choices for c in one.standings.candidates}
    wins = Counter(choice.candidate.label for choice in choices)
    settings = [candidate.settings for candidate in tried.values()]
    names = dict.fromkeys(name for own in settings for name in own)
    return pd.DataFrame(
        {
            "candidate": list(tried),
            "family": [candidate.family_name for candidate in tried.values()],
            "wins": [wins[label] for label in tried],
            "params": [{name: _plain(value) for name, value in own.items()} for own in settings],
            **{
                f"param_{name}": pd.Series(
                    [_plain(own.get(name, np.nan)) for own in settings], dtype=object
                )
                for name in names
            },
        }
    )


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, bool | int | float | str | None) else show(value)


def _outcome_columns(data: Dataset, rows: Array, name: str) -> dict[str, Array]:
    values = data.outcome.values[rows]
    if data.outcome.type == "survival":
        return {name: values["time"], "event": values["event"]}
    return {name: values}


def predictions_table(finished: Sequence[Refitted], scores: OuterScores) -> pd.DataFrame:
    data, splits, scoring = scores.data, scores.splits, scores.scoring
    rows, classes = np.concatenate([split.test for split in splits]), data.outcome.classes

    def stacked(name: str, *shape: int) -> Array:
        blanks = (np.full((len(split.test), *shape), np.nan) for split in splits)
        return np.concatenate(
            [one.refit.arrays.get(name, blank) for one, blank in zip(finished, blanks, strict=True)]
        )

    predicted = stacked("prediction")
    columns = {
        "row": rows,
        **split_columns(splits, [len(split.test) for split in splits]),
        **_outcome_columns(data, rows, "y_true"),
        "y_pred": classes[predicted.astype(np.intp)] if len(classes) else predicted,
    }
    if any("proba" in one.refit.arrays for one in finished):
        columns |= {
            f"proba_{label}": p
            for label, p in zip(classes, stacked("proba", len(classes)).T, strict=True)
        }
    if len(classes) == 2 and any("score" in one.refit.arrays for one in finished):
        columns["score"] = stacked("score", 2)[:, scoring.positive]
    if scoring.metric.per_row and not scoring.per_group:
        responses = scoring.voted(data, rows, np.concatenate(scores.responses)[None])
        columns["row_score"] = scoring.metric.per_row(scoring.truth(data, rows), responses)[0]
    return pd.DataFrame(columns)


def rows_table(data: Dataset) -> pd.DataFrame:
    rows = np.arange(data.n_rows)
    structure = {"group": data.groups, "time": data.time, "weight": data.weight}
    present = {name: column for name, column in structure.items() if column is not None}
    return pd.DataFrame({"row": rows, **_outcome_columns(data, rows, "y"), **present})


def metrics_table(scores: Sequence[OuterScores], baselines: Sequence[OuterScores]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "metric": own.scoring.metric.name,
            "label": own.scoring.metric.label,
            "estimate": own.estimate() if own is scores[0] else own.combined(),
            "aggregate": own.scoring.aggregate,
            "pooled": own.combined("pooled"),
            "mean_of_folds": own.combined("mean"),
            "baseline": baseline.combined(),
            "direction": own.scoring.metric.direction,
            "units": own.scoring.metric.units,
        }
        for own, baseline in zip(scores, baselines, strict=True)
    )


def groups_table(scores: OuterScores) -> pd.DataFrame:
    """Each tested group's score on its own rows, as the mean of the repeats."""
    data, found = scores.data, dict[int, list[float]]()
    assert data.groups is not None
    assert data.group_codes is not None
    for split, response in zip(scores.splits, scores.responses, strict=True):
        tested = data.group_codes[split.test]
        for code in np.unique(tested):
            own = tested == code
            found.setdefault(code, []).append(scores.on(split.test[own], response[own], split))
    codes = sorted(found)
    return pd.DataFrame(
        {
            "group": np.unique(data.groups)[codes],
            "n_rows": np.bincount(data.group_codes)[codes],
            "score": [np.mean(found[code]) for code in codes],
        }
    )


def shortcuts_table(choices: Sequence[Choice]) -> pd.DataFrame:
    """How many inner fits each shortcut stood in for, or declined and why."""
    total = sum((choice.log.shortcuts for choice in choices), Counter[str]())
    rows = [(*key.split("|", 2), fits) for key, fits in sorted(total.items())]
    return pd.DataFrame(rows, columns=["shortcut", "guarantee", "declined", "fits"])
