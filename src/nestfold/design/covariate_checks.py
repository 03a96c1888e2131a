"""Refuses confounds and batches that cannot serve, on these data or on these folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nestfold.arrays import Positions
from nestfold.data import STRATIFY, Dataset
from nestfold.data.covariates import as_columns, holds_labels, is_outcome, spelling_outcome
from nestfold.design.candidates import Candidate
from nestfold.design.correction import Correction, Need
from nestfold.design.folds import Folds
from nestfold.design.folds.split import training_counts
from nestfold.design.requests import requests_of
from nestfold.errors import Message, NestfoldError, Option
from nestfold.wording import counted

CONFOUND = Need("confound")


@dataclass(frozen=True, eq=False)
class Levels:
    """A column of labels, of which training rows must hold each that their split meets."""

    column: str
    need: Need
    labels: Sequence[object]
    codes: Positions  # of each row; one past the labels where it is missing


def corrections_in(candidates: Sequence[Candidate]) -> list[Correction]:
    steps = dict.fromkeys(step for one in candidates for step in one.steps)
    parts = (part for step in steps for part in (step.estimator, *step.parts))
    return [part for part in parts if isinstance(part, Correction)]


def levels_needed(data: Dataset, candidates: Sequence[Candidate]) -> tuple[Levels, ...]:
    """Of the values that the candidates' corrections request, which are checked on the way."""
    wanted: dict[tuple[str, Need], None] = {}
    for step in corrections_in(candidates):
        names = requests_of(step).wanted.get("fit", {})
        wanted |= {(names.get(key, key), need): None for key, need in step.needs().items()}
    return tuple(
        levels
        for name, need in wanted
        if name in data.metadata  # or the request is refused
        for levels in checked_columns(data, name, need)
    )


def checked_columns(data: Dataset, name: str, need: Need) -> Iterator[Levels]:
    columns = as_columns(data.metadata[name], name)
    dummies = spelling_outcome(columns, data.outcome)
    for title, column in columns.items():
        subject = f"The {need.noun} {title!r}"
        if column.nunique() < 2:
            raise NestfoldError(
                f"{subject} is the same in every row that has it, so it explains nothing.",
                "Leave it out.",
            )
        if title in dummies or is_outcome(column, data.outcome):
            raise NestfoldError(
                f"{subject} is the outcome, or a recoding of it. Held-out rows would be treated "
                "according to their own outcomes, and even noise would seem to predict.",
                "Leave it out: it must be known when the outcome is not.",
            )
        if need.all_labels and (count := int(column.isna().sum())):
            raise NestfoldError(
                f"{subject} is missing in {counted(count, 'row')}.",
                f"Give every row a {need.noun}, or drop those rows.",
            )
        if need.all_labels or holds_labels(column):
            codes, labels = pd.factorize(column)
            whole = [int(x) if isinstance(x, float) and x.is_integer() else x for x in labels]
            yield Levels(str(title), need, whole, np.where(codes < 0, len(labels), codes))


def check_levels(data: Dataset, needed: Sequence[Levels], folds: Folds, place: str) -> None:
    """`place` has {} for a split's name."""
    for levels in needed:
        counts = training_counts(folds.splits, levels.codes)[:, : len(levels.labels)]
        for number, level in np.argwhere(counts < levels.need.fewest).tolist():
            split = folds.splits[number]
            if (count := counts[number, level]) or level in levels.codes[split.test]:
                raise NestfoldError(
                    f"{place.format(folds.name(split))} would train on "
                    f"{counted(count, 'row') if count else 'no row'} where the {levels.need.noun} "
                    f"{levels.column!r} is {levels.labels[level]!r}, so its effect could not be "
                    "learned for the held-out rows.",
                    _remedy(data, levels, level, folds),
                )


def _remedy(data: Dataset, levels: Levels, level: int, folds: Folds) -> Message:
    rows, noun = levels.codes == level, levels.need.noun
    without = f"leave out the {noun}"
    if folds.scheme == "forward":
        return f"Folds in time meet each new level before any training row has it, so {without}."
    if data.groups is not None and rows.sum() > 1 and not np.ptp(data.units[rows]):
        return (
            "That level lies within one group, and folds hold out whole groups. To learn how well "
            f"the model does at a new {levels.column!r}, {without}. For the known ones, choose "
            "groups that lie within them, such as patients."
        )
    merge = f"Only {rows.sum():,} of the {data.n_rows:,} rows have it. Merge it with another level"
    if STRATIFY in data.metadata or rows.sum() < levels.need.fewest + 2:
        return f"{merge}, or drop those rows."
    return f"{merge}, or spread it over the folds with ", Option(STRATIFY), "."
