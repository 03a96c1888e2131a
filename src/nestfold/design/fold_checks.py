"""Whether the drawn folds can give the scores that were asked for. Nothing is fitted."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from nestfold.arrays import Positions
from nestfold.data import Dataset
from nestfold.design.folds import Folds, FoldSpec, Split
from nestfold.design.folds.split import by_repeat, training_counts
from nestfold.design.horizon import check_training_follow_up
from nestfold.design.procedure import CheckedProcedure
from nestfold.design.rules import one_se
from nestfold.design.scoring import Scoring
from nestfold.errors import Message, NestfoldError, Option

_POOLED = Option("aggregate", "pooled")


def check_class_sizes(data: Dataset, outer: FoldSpec, folds: Folds) -> None:
    """Refuse a count of stratified folds that some class is too small to fill."""
    outcome = data.outcome
    if not (outcome.classifies and outer.is_count and folds.stratified):
        return
    sizes = np.bincount(outcome.coded)
    if (fewest := int(sizes.min())) < folds.per_repeat:
        fewer = ("Use ", Option("outer", fewest)) if fewest > 2 else "Merge or drop that class"
        raise NestfoldError(
            f"Only {fewest} of the {data.n_rows:,} rows have "
            f"{outcome.stratum_name(int(sizes.argmin()))}, too few for {folds.per_repeat} outer "
            "folds.",
            (fewer, ", or ask for ", _POOLED, "."),
        )


def check_folds(
    data: Dataset, scoring: Scoring, folds: Folds, level: str, within: str = ""
) -> None:
    """Refuse folds on which the metric is undefined, or no model can learn."""
    label = scoring.metric.label
    if level == "outer" or scoring.metric.response == "risk":
        check_training_follow_up(data, folds, level, within)
    if data.outcome.strata is not None:  # first, since survival metrics read the training events
        counts = training_counts(folds.splits, data.outcome.strata)
        uniform = (counts > 0).sum(axis=1) < 2 if data.outcome.classifies else ~counts[:, 1:].any(1)
        if uniform.any():
            split, lack = folds.splits[uniform.argmax()], "no event"
            if data.outcome.classifies:
                lack = f"one class only, {data.outcome.stratum_name(counts[uniform][0].argmax())}"
            raise NestfoldError(
                f"{level.capitalize()} {folds.name(split)}{within} would train on {lack}.",
                f"{_scarcity(data)}Use other folds, or more data.",
            )
    if scoring.aggregate == "pooled":
        for places in by_repeat(folds.splits):
            rows = np.concatenate([folds.splits[place].test for place in places])
            if reason := scoring.undefined(data, rows):
                raise NestfoldError(
                    f"The pool of {level} test rows{within} {reason}, so {label} is undefined.",
                    f"{_scarcity(data)}Use folds that test more rows, or another metric.",
                )
    else:
        for places in by_repeat(folds.splits):
            unscored = list(unscored_folds(data, scoring, [folds.splits[at] for at in places]))
            if unscored and (not scoring.skips or len(unscored) == len(places)):
                split, reason = unscored[0]
                raise NestfoldError(
                    f"{level.capitalize()} {folds.name(split)}{within} {reason}, so its {label} is "
                    f"undefined{', as is that of every other' * scoring.skips}.",
                    _remedy(data, scoring, folds, level, len(unscored) / len(places)),
                )


def unscored_folds(
    data: Dataset, scoring: Scoring, splits: Iterable[Split]
) -> Iterator[tuple[Split, str]]:
    """Those on which the outcomes alone leave the metric undefined, and why."""
    found = ((split, scoring.undefined(data, split.test, split)) for split in splits)
    return ((split, reason) for split, reason in found if reason)


def check_inner(data: Dataset, procedure: CheckedProcedure, folds: Folds, within: str = "") -> None:
    scoring = procedure.scoring
    check_folds(data, scoring, folds, "inner", within)
    if procedure.rule is one_se:
        undefined = scoring.pools_responses and any(
            scoring.undefined(data, split.test, split) for split in folds.splits
        )
        counted = scoring.fold_weights(data, folds.splits) > 0 if scoring.skips else folds.splits
        if undefined or sum(map(bool, counted)) < 2:
            needs = f" needs {scoring.metric.label} on each of two or more inner folds"
            raise NestfoldError(
                (Option("rule", "one_se"), f"{needs}, which {folds.description} cannot give."),
                ("Use larger inner folds, or ", Option("rule", "best"), "."),
            )


def _holders(data: Dataset, stratum: int, rows: Positions | slice = slice(None)) -> int:
    """How many of these rows, or of their groups, have a class or an event."""
    return len(np.unique(data.units[rows][np.asarray(data.outcome.strata)[rows] == stratum]))


def _rarest(data: Dataset) -> int:
    """The stratum that folds are likeliest to lack: the scarcest class, or else the events."""
    classes = range(len(data.outcome.classes))
    return min(classes, key=lambda stratum: _holders(data, stratum), default=1)


def _scarcity(data: Dataset) -> str:
    rarest, total = _rarest(data), data.n_groups or data.n_rows
    # If all have it, that says nothing of why a fold lacks a class.
    if data.outcome.strata is None or (count := _holders(data, rarest)) == total:
        return ""
    noun = "rows" if data.groups is None else "groups"
    return f"{count:,} of the {total:,} {noun} have {data.outcome.stratum_name(rarest)}. "


def _remedy(data: Dataset, scoring: Scoring, folds: Folds, level: str, share: float) -> Message:
    """`share` is that of the folds which cannot be scored."""
    advice: Message = "Use more data" if folds.per_repeat <= 2 else f"Use fewer {level} folds"
    if folds.stratified and data.outcome.strata is not None:
        rows = np.union1d(folds.splits[0].train, folds.splits[0].test)
        if 2 <= (count := _holders(data, _rarest(data), rows)) < folds.per_repeat:
            advice = "Use ", Option(level, count)
    other = _POOLED if scoring.metric.poolable else "another metric"
    skip = " To score the other folds alone, use ", Option("undefined_folds", "skip"), "."
    few_groups = data.groups is not None and share < 0.5
    return _scarcity(data), advice, ", or ", other, ".", skip if few_groups else ""


def check_inner_is_reusable(given: Any) -> None:
    fixed = isinstance(given, PredefinedSplit) or not hasattr(given, "split")
    if (
        fixed
        and not isinstance(given, str)
        and (hasattr(given, "__iter__") or hasattr(given, "split"))
    ):
        raise NestfoldError(
            "The inner folds are fixed lists of indices, and it is unclear whether those count "
            "all rows or each outer split's training rows.",
            "Give a fold count or a splitter. For folds of your own making, pass them as groups "
            'with inner="loo".',
        )
