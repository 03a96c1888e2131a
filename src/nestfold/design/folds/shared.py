"""Inner folds that are the other outer folds, so that one fit serves two outer splits."""

from dataclasses import replace

import numpy as np

from nestfold.data import Dataset
from nestfold.design.folds.split import Folds, Split, by_repeat
from nestfold.errors import NestfoldError, Option

SHARED = "shared"


def check_shareable(data: Dataset, outer: Folds) -> None:
    option, instead = Option("inner", SHARED), ("give ", Option("inner"), " as a count.")
    if outer.scheme == "forward":
        raise NestfoldError(
            (option, " would train on the future of time-ordered rows."), ("Instead, ", instead)
        )
    for places in by_repeat(outer.splits):
        splits = [outer.splits[place] for place in places]
        whole = all(split.n_train + split.n_test == data.n_rows for split in splits)
        if len(splits) < 3 or not whole or sum(split.n_test for split in splits) != data.n_rows:
            raise NestfoldError(
                (
                    option,
                    f" needs the rows parted into 3 or more folds, not {outer.description}.",
                ),
                ("Give ", Option("outer"), " as a count of 3 or more, or ", instead),
            )


def other_folds(outer: Folds, split: Split) -> Folds:
    """The rest of its repeat. Training rows are in the data's order, whichever split asks."""
    if not split.n_test:
        first = tuple(one for one in outer.splits if one.repeat == 0)
        return replace(outer, splits=first)
    rows = np.sort(split.train)
    others = (one for one in outer.splits if one.repeat == split.repeat and one is not split)
    splits = tuple(
        Split(0, fold, one.test, rows, True, one.by_chance) for fold, one in enumerate(others)
    )
    words = f"{len(splits)} shared folds, which are the other outer folds"
    return Folds(splits, outer.scheme, words, outer.stratified)
