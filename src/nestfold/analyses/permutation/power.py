"""The ways in which a permutation test may be unable to find signal that is there."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from nestfold.analyses.permutation.shuffles import SHUFFLE_WORDS, SHUFFLES, Shuffle, choose_shuffle
from nestfold.data import Dataset, ModelKind, gather, make_dataset
from nestfold.design import Note
from nestfold.errors import NestfoldError
from nestfold.results import Record
from nestfold.wording import counted

LEVEL = 0.05
_MOST_LEFT = 0.75  # of the outcome's variation. Shuffling within unrelated pairs leaves half.
_FEWEST_LABELLINGS = 100
_KINDS: dict[str, ModelKind] = {"regression": "regression", "survival": "survival"}


def shuffle_notes(data: Dataset, wanted: str) -> Iterator[Note]:
    """What the outcomes and groups show before any fit."""
    shuffle = choose_shuffle(data, wanted)
    if weakness := _weakness(data, shuffle):
        message = (
            f"The permutation test has little power, so a large p says little. Shuffling "
            f"{SHUFFLE_WORDS[shuffle.name]} {weakness}. {_remedy(data)}"
        )
        yield Note("permutation-weak-shuffle", message, "warning")


def conditional_notes(n_moving: int, n_rows: int, labellings: float) -> Iterator[Note]:
    if 2 * n_moving < n_rows or labellings < _FEWEST_LABELLINGS:
        message = (
            "The test given the confounds has little power, so a large p says little. Only "
            f"{n_moving:,} of the {n_rows:,} rows have a match to change places with, which allows "
            f"{labellings:,.3g} arrangements."
        )
        yield Note("permutation-weak-shuffle", message, "warning")


def _weakness(data: Dataset, shuffle: Shuffle) -> str | None:
    cells, n_rows = shuffle.cells, data.n_rows
    if 2 * (moving := shuffle.moving) < n_rows:
        return f"can move the outcomes of only {moving:,} of the {n_rows:,} rows"
    measures = _measures(data)
    left = measures.groupby(cells).transform("mean").var().sum() / measures.var().sum()
    if left > _MOST_LEFT:
        return f"leaves {int(100 * left)}% of the outcome's variation where it was"
    if (count := shuffle.labellings(data)) < _FEWEST_LABELLINGS:
        return f"can arrange the outcomes in only {count:.0f} ways"
    return None


def _measures(data: Dataset) -> pd.DataFrame:
    """The outcome as columns of numbers."""
    y = data.outcome.coded
    if data.outcome.classifies:
        return pd.get_dummies(y, dtype=float)
    if data.outcome.type == "survival":
        return pd.DataFrame(y).rank()
    return pd.DataFrame(y, dtype=float)


def _remedy(data: Dataset) -> str:
    for name in SHUFFLES[1:]:
        with suppress(NestfoldError):  # the data do not allow it
            if not _weakness(data, choose_shuffle(data, name)):
                return f'Use shuffle="{name}", which shuffles {SHUFFLE_WORDS[name]}.'
    return "No shuffle of these data has more to work with. Go by the interval and the baseline."


def score_notes(table: pd.DataFrame, n_tied: int, label: str) -> Iterator[Note]:
    """What the shuffled runs showed."""
    runs = counted(len(table), "shuffled run")
    if n_tied > max(2, len(table) / 2):
        message = (
            f"The permutation test has little power: {n_tied:,} of {runs} gave exactly the real "
            f"{label}, and ties count against it. A metric of probabilities or scores ties less."
        )
        yield Note("permutation-ties", message, "warning")
    failed = int(table["score"].isna().sum())
    if failed and (floor := (failed + 1) / (len(table) + 1)) > LEVEL:
        message = (
            f"The permutation test has no power: {failed:,} of {runs} failed and count against "
            f"it, so p cannot fall below {floor:.2g}. Mend the cause, which its table gives."
        )
        yield Note("permutation-failures", message, "warning")


def outcomes_of(result: Record) -> Dataset:
    """A result's outcomes and groups, without its predictors."""
    rows = result.table("rows")
    y, kind = rows["y"].to_numpy(), _KINDS.get(result.info.task, "classification")
    if kind == "survival":
        y = np.array(list(zip(rows["event"], y, strict=True)), [("event", bool), ("time", float)])
    return make_dataset(np.zeros((len(y), 1)), y, kind, gather(None, groups=rows.get("group")))
