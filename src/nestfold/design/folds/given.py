"""Splits from the user's own splitter or list, which are trusted in nothing."""

import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.model_selection import BaseShuffleSplit

from nestfold.arrays import Array, Positions
from nestfold.data import GROUPS, Dataset
from nestfold.design.folds.forward import ForwardFolds
from nestfold.design.folds.kinds import STRATIFIED, splits_as
from nestfold.design.folds.split import Split, has_copies
from nestfold.design.requests import parameters_of, refuse_unmet, requests_of
from nestfold.design.seeding import seeded
from nestfold.design.steps import library_of
from nestfold.errors import NestfoldError, listing

Pair = tuple[Positions, Positions]
_KNOWN = ("builtins", "nestfold", "sklearn")  # not to draw from a global generator


def given_splits(
    given: Any, data: Dataset, rows: Positions, seed: int, level: str
) -> tuple[Split, ...]:
    """Each is checked and packed before the next is drawn."""
    splits: list[Split] = []
    with seeded(seed) if library_of(given) not in _KNOWN else nullcontext():
        for train, test in _pairs(given, data, rows, seed, level):
            _refuse_leaks((train, test), data, f"{level.capitalize()} split {len(splits)}")
            splits.append(Split(0, len(splits), test, train))
    if not splits:
        raise NestfoldError(
            f"There are no {level} splits.", "A generator can be used only once: pass a list."
        )
    return tuple(splits)


def _pairs(given: Any, data: Dataset, rows: Positions, seed: int, level: str) -> Iterator[Pair]:
    """Training and test rows of each split, as positions in the whole data set."""
    try:
        for train, test in _split(given, data, rows, seed) if hasattr(given, "split") else given:
            yield rows[_positions(train, len(rows))], rows[_positions(test, len(rows))]
    except NestfoldError as error:
        raise NestfoldError((f"The {level} folds cannot be drawn. ", error.message)) from None
    except (TypeError, ValueError) as error:
        raise NestfoldError(
            f"The {level} folds cannot be drawn from {len(rows):,} rows: {error}",
            _remedy(given, data),
        ) from error


def _remedy(given: Any, data: Dataset) -> str:
    if not hasattr(given, "split"):
        return "Give a list of pairs, each of training positions and test positions."
    if data.groups is None and GROUPS in requests_of(given, ["split"]).names(["split"]):
        return "This splitter needs groups. Pass them, or give a fold count."
    if data.outcome.strata is None and splits_as(given, *STRATIFIED):
        return "A numeric outcome has no classes to stratify by. Use KFold, or give a fold count."
    return "Use fewer folds, or give a fold count in place of the splitter."


def _split(splitter: Any, data: Dataset, rows: Positions, seed: int) -> Any:
    groups = None if data.groups is None else data.groups[rows]
    if isinstance(splitter, ForwardFolds):
        return splitter.split(
            rows, None, groups, time=None if data.time is None else data.time[rows]
        )
    splitter = copy.deepcopy(splitter)  # a RandomState inside it must not advance
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter.random_state = seed
    requests, stock = requests_of(splitter, ["split"]), library_of(splitter) == "sklearn"
    refuse_unmet(requests.names(["split"]) - {GROUPS}, data.metadata, type(splitter).__name__)
    # scikit-learn's own read only the length of X, and stratify by the event.
    X = np.empty((len(rows), 1)) if stock else data.predictors(rows, None, named=True)
    own = data.rows(rows, X)
    y = own.y["event"] if stock and data.outcome.type == "survival" else own.y
    more = requests.arguments(own.metadata, "split")

    def split(y: Any) -> Any:
        if more.keys() <= {GROUPS}:
            return splitter.split(X, y, more.get(GROUPS, groups))
        unasked = {GROUPS: groups} if GROUPS in parameters_of(splitter.split) else {}
        return splitter.split(X, y, **unasked | more)

    form = data.outcome.form
    return split(y) if stock or form.empty is None else form.hand_to(lambda y: [*split(y)], y, rows)


def _positions(indices: Any, n_rows: int) -> Positions:
    positions = np.asarray(indices)
    if positions.dtype == bool and positions.shape == (n_rows,):
        positions = np.flatnonzero(positions)
    if positions.size == 0:
        raise NestfoldError("A split has no training rows or no test rows.", "Use fewer folds.")
    whole = positions.dtype.kind in "iu" and positions.ndim == 1
    if not whole or positions.min() < 0 or positions.max() >= n_rows:
        raise NestfoldError(
            f"A split holds indices that are not row positions from 0 to {n_rows - 1}.",
            "Give positions, not index labels.",
        )
    return positions


def in_repeats(given: Any, splits: Sequence[Split], *, by_chance: bool) -> tuple[Split, ...]:
    seen: Counter[int] = Counter()
    numbered = []
    for repeat, split in zip(_repeat_numbers(given, splits), splits, strict=True):
        numbered.append(replace(split, repeat=repeat, fold=seen[repeat], by_chance=by_chance))
        seen[repeat] += 1
    return tuple(numbered)


def _repeat_numbers(given: Any, splits: Sequence[Split]) -> list[int]:
    """Consecutive splits form a repeat when they test the same rows once each."""
    each_alone = list(range(len(splits)))
    if isinstance(given, BaseShuffleSplit) or any(has_copies(split.train) for split in splits):
        return each_alone
    tested = [np.zeros(max(split.test.max() for split in splits) + 1, bool)]
    numbers = []
    for test in (split.test for split in splits):
        if tested[-1][test].any():
            tested.append(np.zeros_like(tested[0]))
        tested[-1][test] = True
        numbers.append(len(tested) - 1)
    return numbers if all(np.array_equal(rows, tested[0]) for rows in tested) else each_alone


def _among(values: Positions, others: Positions, size: int) -> Array:
    """As np.isin, several times faster for codes below `size`."""
    present = np.zeros(size, bool)
    present[others] = True
    return present[values]


def _refuse_leaks(pair: Pair, data: Dataset, where: str) -> None:
    train, test = pair
    if _among(test, train, data.n_rows).any() or has_copies(test):
        raise NestfoldError(
            f"{where} tests rows that it also trains on, or tests a row twice.",
            "Keep training and test rows apart.",
        )
    if data.groups is not None:
        shared = test[_among(data.units[test], data.units[train], data.n_rows)]
        if len(shared):
            raise NestfoldError(
                f"{where} has rows of the same group on both sides: "
                f"{listing(np.unique(data.groups[shared]), 3)}.",
                "Give a fold count, or a splitter that keeps groups whole, such as GroupKFold.",
            )
    if data.time is not None and data.time[train].max() >= data.time[test].min():
        raise NestfoldError(
            f"{where} trains on the future: its training rows reach time "
            f"{data.time[train].max()}, and its test rows start at {data.time[test].min()}.",
            "Give a fold count or nestfold.ForwardFolds, which follow `time` in any row order.",
        )
