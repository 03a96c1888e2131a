"""Gathers what a new table and the training table have by which to know a row again."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from nestfold.analyses.external.digests import Chance, id_digests, row_digests
from nestfold.analyses.external.overlap import Keys, find_copies, outcome_keys
from nestfold.analyses.external.validating import in_training_groups
from nestfold.arrays import Array
from nestfold.errors import NestfoldError
from nestfold.results import Record
from nestfold.store.table_file import TrainingTable, key_of
from nestfold.tables.table import NewTable


def find_overlap(
    result: Record,
    training: TrainingTable,
    table: NewTable,
    y: Array | None,
    read: Callable[[Sequence[str]], NewTable],
) -> tuple[Array, Array]:
    """The copies of training rows, and the rows that merely have the model's predictors of one."""
    frames = {key_of(table.X.columns): table.X}
    if (widest := key_of(training.predictors)) in training.rows.keys() - frames.keys():
        with suppress(NestfoldError):  # the model needs only its own predictors
            frames = {widest: read(training.predictors).X} | frames
    sets = [
        (
            Keys(training.rows[key], row_digests(X)),
            Chance(**training.chance[key]) if key in training.chance else None,
        )
        for key, X in frames.items()
    ]
    rows, numbered = result.table("rows"), np.arange(len(table.X))
    outcomes = None if y is None else outcome_keys(rows["y"].to_numpy(), y)
    ids = None
    if training.ids and table.ids is not None:
        ids = Keys(training.ids, id_digests(table.ids))
    new_groups = numbered if table.groups is None else table.groups
    groups = Keys(rows.get("group", rows["row"]).tolist(), new_groups.tolist())
    copies, alike = find_copies(sets, outcomes, ids, groups), sets[-1][0].matches()
    if copies.any():  # rows of training's groups are set aside anyway, and get no benefit of doubt
        copies |= alike & in_training_groups(rows, table.groups)
    return copies, alike
