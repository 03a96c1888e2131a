"""Whether the drawn folds can give the scores that were asked for. Nothing is fitted."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from nestfold.arrays import Positions
from nestfold.data import Dataset
from nestfold.design.folds import Folds, FoldSpec
from nestfold.design.metrics.base import Trait
from nestfold.design.notes import Note
from nestfold.design.procedure import CheckedProcedure
from nestfold.design.rules import one_se
from nestfold.design.scoring import Scoring
from nestfold.errors import Message, NestfoldError, Option, listing

_POOLED = Option("aggregate", "pooled")


def check_class_sizes(data: Dataset, outer: FoldSpec, folds: Folds) -> None:
    """Refuse a count of stratified folds that some class is too small to fill."""
    outcome = data.outcome
    if not (outcome.classifies and outer.is_count and folds.stratified):
        return
    sizes, n_folds = np.bincount(outcome.coded), len(folds.splits) // folds.n_repeats
    if sizes.min() < n_folds:
        fewer = (
            ("Use ", Option("outer", int(sizes.min())))
            if sizes.min() > 2
            else "Merge or drop that class"
        )
        raise NestfoldError(
            f"Only {sizes.min()} of the {data.n_rows:,} rows have "
            f"{outcome.stratum_name(int(sizes.argmin()))}, too few for {n_folds} outer folds.",
            (fewer, ", or ask for ", _POOLED, "."),
        )


def check_folds(
    data: Dataset, scoring: Scoring, folds: Folds, level: str, within: str = ""
) -> None:
    """Refuse folds on which the metric is undefined, or no model can learn."""
    label = scoring.metric.label
    if data.outcome.type == "survival":  # first, since its metrics read the training events
        for split in folds.splits:
            if not data.outcome.values["event"][split.train].any():
                raise NestfoldError(
                    f"{level.capitalize()} {folds.name(split)}{within} would train on no event.",
                    f"{_scarcity(data)}Use other folds, or more data.",
                )
    if scoring.aggregate == "pooled":
        for repeat in range(folds.n_repeats):
            rows = np.concatenate([s.test for s in folds.splits if s.repeat == repeat])
            if reason := scoring.undefined(data, rows):
                raise NestfoldError(
                    f"The pool of {level} test rows{within} {reason}, so {label} is undefined.",
                    f"{_scarcity(data)}Use folds that test more rows, or another metric.",
                )
    else:
        for split in folds.splits:
            if reason := scoring.undefined(data, split.test, split):
                raise NestfoldError(
                    f"{level.capitalize()} {folds.name(split)}{within} {reason}, "
                    f"so its {label} is undefined.",
                    _remedy(data, scoring, folds, level),
                )
    if data.outcome.classifies:
        for split in folds.splits:
            labels = data.outcome.coded[split.train]
            if labels.min() == labels.max():
                raise NestfoldError(
                    f"{level.capitalize()} {folds.name(split)}{within} would train on one class "
                    f"only, {data.outcome.stratum_name(int(labels[0]))}.",
                    f"{_scarcity(data)}Use other folds, or more data.",
                )


def check_inner(data: Dataset, procedure: CheckedProcedure, folds: Folds, within: str = "") -> None:
    scoring = procedure.scoring
    check_folds(data, scoring, folds, "inner", within)
    if procedure.rule is one_se:
        undefined = scoring.pools_responses and any(
            scoring.undefined(data, split.test, split) for split in folds.splits
        )
        if undefined or len(folds.splits) < 2:
            raise NestfoldError(
                (
                    Option("rule", "one_se"),
                    f" needs {scoring.metric.label} on each of two or more inner folds, "
                    f"which {folds.description} cannot give.",
                ),
                ("Use larger inner folds, or ", Option("rule", "best"), "."),
            )


def _rarest(data: Dataset) -> tuple[int, int, int]:
    """The scarcest stratum, how many rows or groups have it, and how many there are."""
    strata = data.outcome.strata
    assert strata is not None
    units = data.units
    counts = [len(np.unique(units[strata == stratum])) for stratum in range(strata.max() + 1)]
    rarest = int(np.argmin(counts)) if data.outcome.classifies else 1
    return rarest, counts[rarest], int(units.max()) + 1


def _scarcity(data: Dataset) -> str:
    if data.outcome.strata is None:
        return ""
    rarest, count, total = _rarest(data)
    if count == total:  # it says nothing of why a fold lacks a class
        return ""
    noun = "rows" if data.groups is None else "groups"
    return f"{count:,} of the {total:,} {noun} have {data.outcome.stratum_name(rarest)}. "


def _remedy(data: Dataset, scoring: Scoring, folds: Folds, level: str) -> Message:
    fewest = len(folds.splits) // folds.n_repeats <= 2
    advice: Message = "Use more data" if fewest else f"Use fewer {level} folds"
    if folds.stratified and data.outcome.strata is not None:
        strata, units = data.outcome.strata, data.group_codes
        rows = np.union1d(folds.splits[0].train, folds.splits[0].test)
        cases = rows[strata[rows] == _rarest(data)[0]]
        count = len(cases if units is None else np.unique(units[cases]))
        if 2 <= count < len(folds.splits) // folds.n_repeats:
            advice = "Use ", Option(level, count)
    other = _POOLED if scoring.metric.poolable else "another metric"
    return _scarcity(data), advice, ", or ", other, "."


def _missing_class_notes(data: Dataset, outer: Folds, inner: Sequence[Folds]) -> Iterator[Note]:
    if data.outcome.type != "multiclass":
        return
    classes, labels = data.outcome.classes, data.outcome.coded

    def lacking(rows: Positions) -> str:
        return listing(classes[np.bincount(labels[rows], minlength=len(classes)) == 0])

    places = [(f"outer {outer.name(split)}", split) for split in outer.splits]
    for around, folds in zip(outer.splits, inner, strict=False):
        places += [
            (f"inner {folds.name(s)} in outer {outer.name(around)}", s) for s in folds.splits
        ]
    untrained = [f"{name} lacks {gone}" for name, s in places if (gone := lacking(s.train))]
    if untrained:
        yield Note(
            "class-missing-in-training",
            f"Some training rows lack a class, which then gets probability 0: "
            f"{'; '.join(untrained[:3])}{'; and others' if len(untrained) > 3 else ''}.",
            "warning",
            len(untrained),
        )
    untested = [
        f"outer {outer.name(s)} lacks {gone}" for s in outer.splits if (gone := lacking(s.test))
    ]
    if untested and outer.scheme != "leave-one-out":
        message = f"Some test folds lack a class, so their scores cover the others: {untested[0]}."
        yield Note("class-missing-in-test", message, count=len(untested))


def fold_notes(
    data: Dataset, procedure: CheckedProcedure, outer: Folds, inner: Sequence[Folds]
) -> Iterator[Note]:
    yield from _missing_class_notes(data, outer, inner)
    if (
        outer.scheme == "forward"
        and inner
        and inner[0].scheme != "forward"
        and len(inner[0].splits) > 1
    ):
        yield Note(
            "inner-folds-ignore-time",
            "The outer folds run forward through the rows, but the inner splitter trains on later "
            "rows, so it may choose badly. Pass time, and give inner as a count.",
            "warning",
        )
    for scoring in (procedure.scoring, *procedure.also):
        if scoring.pools_responses and Trait.RANKS in scoring.metric.traits:
            yield Note(
                "pooled-ranking",
                f"Pooled {scoring.metric.label} ranks scores from different models together. It is "
                "biased downward, most of all with leave-one-out or unstratified folds.",
                "warning" if scoring is procedure.scoring else "note",
            )
    tested = np.unique(np.concatenate([split.test for split in outer.splits]))
    if len(tested) < data.n_rows:
        why = ": early rows only train" if outer.scheme == "forward" else ""
        message = f"{len(tested):,} of the {data.n_rows:,} rows are tested{why}."
        yield Note("rows-never-tested", message)


def check_inner_is_reusable(given: Any) -> None:
    fixed = isinstance(given, PredefinedSplit) or not hasattr(given, "split")
    if fixed and (hasattr(given, "__iter__") or hasattr(given, "split")):
        raise NestfoldError(
            "The inner folds are fixed lists of indices, and it is unclear whether those count "
            "all rows or each outer split's training rows.",
            "Give a fold count or a splitter. For folds of your own making, pass them as groups "
            'with inner="loo".',
        )
