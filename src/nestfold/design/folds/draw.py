"""From what the user asked for to real splits, in the same way at both levels."""

import warnings
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nestfold.arrays import Positions
from nestfold.data import Dataset
from nestfold.design.folds.forward import ForwardFolds
from nestfold.design.folds.given import given_pairs, refuse_leaks, repeat_numbers
from nestfold.design.folds.shuffled import assign_folds
from nestfold.design.folds.split import Folds, Split, has_copies
from nestfold.errors import Given, InPython, NestfoldError, Option

DEFAULT_FOLDS = 5


@dataclass(frozen=True)
class FoldSpec:
    given: Any  # None, a count, "loo", a splitter or a list of splits
    level: str  # "outer" or "inner": the argument that messages name
    seed: int
    repeats: int = 1
    stratify: bool = True

    def __post_init__(self) -> None:
        given = self.given
        if self.is_count:
            valid = given is None or given >= 2
        elif isinstance(given, str):
            valid = given == "loo"
        else:
            valid = hasattr(given, "split") or hasattr(given, "__iter__")
        if not valid:
            others = InPython('"loo", or a scikit-learn splitter.', 'or "loo".')
            cause = Given(self.level, given), " does not describe folds."
            raise NestfoldError(cause, ("Give a count of 2 or more, ", others))
        if not np.issubdtype(type(self.repeats), np.integer) or self.repeats < 1:
            raise NestfoldError(
                (Given("repeats", self.repeats), " is no count."), "Give 1 or more."
            )

    @property
    def is_count(self) -> bool:
        return self.given is None or isinstance(self.given, int | np.integer)


def draw_folds(spec: FoldSpec, data: Dataset, rows: Positions) -> Folds:
    """Split `rows`. Nothing about any other row is read."""
    if has_copies(rows):
        first = np.unique(rows, return_index=True)[1]
        return _with_copies(draw_folds(spec, data, rows[np.sort(first)]), rows)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the indices are checked
        if isinstance(spec.given, str):
            folds = _leave_one_out(spec, data, rows)
        elif not spec.is_count:
            folds = _given(spec, data, rows)
        elif data.time is None:
            folds = _shuffled(spec, data, rows)
        else:
            count = spec.given or max(1, min(DEFAULT_FOLDS, len(np.unique(data.time[rows])) - 1))
            folds = _given(replace(spec, given=ForwardFolds(int(count))), data, rows)
    if spec.repeats > 1 and folds.scheme != "shuffled":
        to_repeat = (
            "To repeat, give a fold count below the number of rows or groups",
            InPython(", or a splitter that repeats by itself"),
        )
        advice = "Folds in time are always the same" if folds.scheme == "forward" else to_repeat
        copies = f" would only copy the same splits ({folds.description})."
        remedy = "Use ", Option("repeats", 1), ". ", advice, "."
        raise NestfoldError((Option("repeats", spec.repeats), copies), remedy)
    return folds


def _with_copies(folds: Folds, rows: Positions) -> Folds:
    """Send every copy of a resampled row wherever that row went."""
    splits = tuple(
        Split(s.repeat, s.fold, rows[np.isin(rows, s.test)], rows[np.isin(rows, s.train)])
        for s in folds.splits
    )
    return replace(folds, splits=splits)


def _units(data: Dataset, rows: Positions) -> Positions | None:
    if data.group_codes is None:
        return None
    return np.unique(data.group_codes[rows], return_inverse=True)[1]


def _check_enough(spec: FoldSpec, wanted: int, available: int, noun: str) -> None:
    if wanted > available:
        place = "the data have" if spec.level == "outer" else "the training rows have"
        own = spec.level in ("outer", "inner")
        fewer = "Use ", Option(spec.level, available) if own else f"cv={available}", "."
        raise NestfoldError(
            f"{wanted} {spec.level} folds need at least {wanted} {noun}, "
            f"but {place} only {available}.",
            fewer if available > 1 else f"More {noun} are needed.",
        )


def _leave_one_out(spec: FoldSpec, data: Dataset, rows: Positions) -> Folds:
    if data.time is not None:
        raise NestfoldError(
            (Option(spec.level, "loo"), " would train on the future of time-ordered rows."),
            ("Give a fold count", InPython(" or nestfold.ForwardFolds"), "."),
        )
    units = _units(data, rows)
    if units is None:
        tests, noun = list(rows[:, None]), "row"
    else:
        tests, noun = [rows[units == unit] for unit in range(units.max() + 1)], "group"
    _check_enough(spec, 2, len(tests), noun + "s")
    splits = tuple(Split(0, fold, test, rows, True) for fold, test in enumerate(tests))
    return Folds(splits, "leave-one-out", f"{len(splits)} folds, each leaving out one {noun}")


def _shuffled(spec: FoldSpec, data: Dataset, rows: Positions) -> Folds:
    units = _units(data, rows)
    available = len(rows) if units is None else int(units.max()) + 1
    default = DEFAULT_FOLDS if units is None else max(2, min(DEFAULT_FOLDS, available))
    count = int(spec.given or default)
    _check_enough(spec, count, available, "rows" if units is None else "groups")
    if count == available:
        return _leave_one_out(spec, data, rows)
    strata = data.outcome.strata if spec.stratify else None
    labels = np.zeros(len(rows), dtype=np.intp) if strata is None else strata[rows]
    random = np.random.RandomState(spec.seed)
    splits: list[Split] = []
    for repeat in range(spec.repeats):
        fold_of = assign_folds(count, labels, units, random)
        splits += [Split(repeat, k, rows[fold_of == k], rows[fold_of != k]) for k in range(count)]
    kind = "shuffled" if strata is None else "stratified"
    words = f"{count} {kind} folds" + ("" if units is None else " of whole groups")
    if spec.repeats > 1:
        words = f"{spec.repeats} repeats of {words}"
    return Folds(tuple(splits), "shuffled", words, strata is not None)


def _given(spec: FoldSpec, data: Dataset, rows: Positions) -> Folds:
    given = spec.given
    pairs = given_pairs(given, data, rows, spec.seed, spec.level)
    for index, pair in enumerate(pairs):
        refuse_leaks(pair, data, f"{spec.level.capitalize()} split {index}")
    seen: Counter[int] = Counter()
    splits = []
    for repeat, (train, test) in zip(repeat_numbers(given, pairs), pairs, strict=True):
        splits.append(Split(repeat, seen[repeat], test, train))
        seen[repeat] += 1
    if isinstance(given, ForwardFolds):
        return Folds(tuple(splits), "forward", _forward_words(given, data))
    source = type(given).__name__ if hasattr(given, "split") else "the given list"
    in_order = len(pairs) > 1 and all(train.max() < test.min() for train, test in pairs)
    forward = data.time is not None or in_order
    words = f"{len(splits)} splits from {source}"
    return Folds(tuple(splits), "forward" if forward else "given", words, "Stratified" in source)


def _forward_words(folds: ForwardFolds, data: Dataset) -> str:
    words = f"{folds.n_splits} forward folds in time"
    words += "" if data.groups is None else " with new groups"
    words += f", embargo {folds.embargo}" if folds.embargo else ""
    return words + ("" if folds.window is None else f", window {folds.window}")
