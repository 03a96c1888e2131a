"""Held-out responses as the table `predictions`, and back again."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from nestfold.analyses.reading import class_places, data_without_predictors
from nestfold.arrays import Array
from nestfold.data import Dataset
from nestfold.design import Response, Scoring
from nestfold.engine import OuterScores
from nestfold.results import Record, split_columns
from nestfold.results.tables import EVENT_PROBA, PREDICTIONS


def outcome_columns(data: Dataset, rows: Array, name: str) -> dict[str, Array]:
    values = data.outcome.values[rows]
    if data.outcome.type == "survival":
        return {name: values["time"], "event": values["event"]}
    return {name: values}


def rows_table(data: Dataset, ids: Array | None = None) -> pd.DataFrame:
    rows = np.arange(data.n_rows)
    known = {"group": data.groups, "time": data.time, "weight": data.weight, "id": ids}
    present = {name: column for name, column in known.items() if column is not None}
    return pd.DataFrame({"row": rows, **outcome_columns(data, rows, "y"), **present})


def predictions_table(arrays: Sequence[Mapping[str, Array]], scores: OuterScores) -> pd.DataFrame:
    """`arrays` holds each split's responses by name."""
    data, splits, scoring = scores.data, scores.splits, scores.scoring
    rows, classes = np.concatenate([split.test for split in splits]), data.outcome.classes

    def stacked(name: str, *shape: int) -> Array:
        blanks = (np.full((len(split.test), *shape), np.nan) for split in splits)
        return np.concatenate([own.get(name, b) for own, b in zip(arrays, blanks, strict=True)])

    predicted = stacked("prediction")
    columns = {
        "row": rows,
        **split_columns(splits, [len(split.test) for split in splits]),
        **outcome_columns(data, rows, "y_true"),
        "y_pred": classes[predicted.astype(np.intp)] if len(classes) else predicted,
    }
    if any("risk" in own for own in arrays):
        columns[EVENT_PROBA] = stacked("risk")
    if any("proba" in own for own in arrays):
        titles = PREDICTIONS.titles(classes)
        columns |= zip(titles, stacked("proba", len(classes)).T, strict=True)
    if len(classes) == 2 and any("score" in own for own in arrays):
        columns["score"] = stacked("score", 2)[:, scoring.positive]
    if scoring.metric.per_row and not scoring.per_group:
        responses = scoring.voted(data, rows, np.concatenate(scores.responses)[None])
        columns["row_score"] = scoring.metric.per_row(scoring.truth(data, rows), responses)[0]
    return pd.DataFrame(columns)


def stored_scores(result: Record, scoring: Scoring) -> OuterScores | None:
    if (responses := stored_responses(result, scoring.metric.response)) is None:
        return None
    splits = result.outer.splits
    by_split = np.split(responses, np.cumsum([split.n_test for split in splits])[:-1])
    return OuterScores(data_without_predictors(result), scoring, splits, by_split)


def stored_responses(result: Record, response: Response) -> Array | None:
    """Those of all splits, in their order. None where the table does not hold them."""
    table, classes = result.predictions, result.info.classes
    if response == "prediction":
        return class_places(table["y_pred"], classes) if classes else table["y_pred"].to_numpy()
    if response == "risk":
        return table[EVENT_PROBA].to_numpy() if EVENT_PROBA in table else None
    titles = PREDICTIONS.titles(classes)
    if not classes or response not in ("proba", "score"):
        return None
    proba = table.reindex(columns=titles).to_numpy(np.float64)
    if response == "proba":
        return proba if titles[0] in table else None
    if "score" not in table:
        return None
    # A model without a decision function was scored by its probabilities.
    positive, score = classes.index(result.info.positive), table[["score"]].to_numpy()
    decisions = score * np.where(np.arange(2) == positive, 1, -1)
    return np.asarray(np.where(score == proba[:, [positive]], proba, decisions))
