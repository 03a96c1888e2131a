"""From what the user asked for to real splits, in the same way at both levels."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nestfold.arrays import Positions
from nestfold.data import STRATIFY, Dataset
from nestfold.design.folds import kinds
from nestfold.design.folds.chance import splits_by_chance
from nestfold.design.folds.forward import ForwardFolds
from nestfold.design.folds.given import given_splits, in_repeats
from nestfold.design.folds.shuffled import assign_folds
from nestfold.design.folds.split import Folds, Split, has_copies
from nestfold.design.folds.strata import assign_balanced, refuse_strata, strata_of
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
            shared = '"shared", ' * (self.level == "inner")
            others = shared, InPython('"loo", or a scikit-learn splitter.', 'or "loo".')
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
            forward = ForwardFolds(forward_count(spec, data, rows))
            folds = _given(replace(spec, given=forward), data, rows)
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

    def copies(side: Positions) -> Positions:
        return rows[np.isin(rows, side)]

    splits = tuple(
        Split(s.repeat, s.fold, copies(s.test), copies(s.train), by_chance=s.by_chance)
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
    splits, noun = _each_left_out(data, rows), "row" if data.groups is None else "group"
    _check_enough(spec, 2, len(splits), noun + "s")
    return Folds(splits, "leave-one-out", f"{len(splits)} folds, each leaving out one {noun}")


def _each_left_out(data: Dataset, rows: Positions) -> tuple[Split, ...]:
    if (units := _units(data, rows)) is None:
        tests = list(rows[:, None])
    else:
        tests = np.split(rows[np.argsort(units, kind="stable")], np.bincount(units).cumsum()[:-1])
    return tuple(Split(0, k, test, rows, True, by_chance=False) for k, test in enumerate(tests))


def shuffled_count(spec: FoldSpec, data: Dataset, n_units: int) -> int:
    default = DEFAULT_FOLDS if data.groups is None else max(2, min(DEFAULT_FOLDS, n_units))
    return int(spec.given or default)


def forward_count(spec: FoldSpec, data: Dataset, rows: Positions) -> int:
    assert data.time is not None
    return int(spec.given or max(1, min(DEFAULT_FOLDS, len(np.unique(data.time[rows])) - 1)))


def _shuffled(spec: FoldSpec, data: Dataset, rows: Positions) -> Folds:
    units = _units(data, rows)
    available = len(rows) if units is None else int(units.max()) + 1
    count = shuffled_count(spec, data, available)
    _check_enough(spec, count, available, "rows" if units is None else "groups")
    if count == available:
        return _leave_one_out(spec, data, rows)
    strata = data.outcome.strata if spec.stratify else None
    labels = np.zeros(len(rows), dtype=np.intp) if strata is None else strata[rows]
    random = np.random.RandomState(spec.seed)
    splits: list[Split] = []
    balanced = spec.stratify and STRATIFY in data.metadata
    further = strata_of(data, rows, count) if balanced else None
    for repeat in range(spec.repeats):
        if further is None:
            fold_of = assign_folds(count, labels, units, random)
        else:
            fold_of = assign_balanced(count, labels, further, units, random)
        splits += [Split(repeat, k, rows[fold_of == k], rows[fold_of != k]) for k in range(count)]
    kind = "shuffled" if strata is None else "stratified"
    words = f"{count} {kind} folds" + ("" if units is None else " of whole groups")
    if balanced:
        name = data.stratifier.name
        words += f", balanced for {'the given strata' if name == STRATIFY else name}"
    if spec.repeats > 1:
        words = f"{spec.repeats} repeats of {words}"
    return Folds(tuple(splits), "shuffled", words, strata is not None)


def _given(spec: FoldSpec, data: Dataset, rows: Positions) -> Folds:
    given = spec.given
    refuse_strata(data, spec.level)
    one_out = data.time is None and kinds.leaves_one_out(given, grouped=data.groups is not None)
    if not one_out or len(splits := _each_left_out(data, rows)) < 2:
        splits = given_splits(given, data, rows, spec.seed, spec.level)
        splits = in_repeats(given, splits, by_chance=splits_by_chance(given, data, splits))
    if isinstance(given, ForwardFolds):
        return Folds(splits, "forward", _forward_words(given, data))
    source = type(given).__name__ if hasattr(given, "split") else "the given list"
    in_order = len(splits) > 1 and all(s.train.max() < s.test.min() for s in splits)
    forward = data.time is not None or in_order
    words, stratified = (
        f"{len(splits)} splits from {source}",
        kinds.splits_as(given, *kinds.STRATIFIED),
    )
    return Folds(splits, "forward" if forward else "given", words, stratified)


def _forward_words(folds: ForwardFolds, data: Dataset) -> str:
    words = f"{folds.n_splits} forward folds in time"
    words += "" if data.groups is None else " with new groups"
    words += f", embargo {folds.embargo}" if folds.embargo else ""
    return words + ("" if folds.window is None else f", window {folds.window}")
