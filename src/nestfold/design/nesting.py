"""The whole nested design: outer folds, and the inner folds within each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from nestfold.data import Dataset
from nestfold.design.fold_checks import check_folds, check_inner, missing_class_notes
from nestfold.design.folds import Folds, FoldSpec, ForwardFolds, Split, draw_folds
from nestfold.design.folds.draw import DEFAULT_FOLDS
from nestfold.design.metrics.base import Trait
from nestfold.design.notes import Note
from nestfold.design.procedure import CheckedProcedure
from nestfold.design.procedure_notes import procedure_notes
from nestfold.errors import NestfoldError

MOST_FITS = 100_000_000


@dataclass(frozen=True)
class NestedSplit:
    """One application of the procedure: select on a split's training rows, refit, and predict."""

    name: str
    split: Split
    inner: Folds | None  # None for a black box
    place: str  # where it is, for messages

    @property
    def inner_splits(self) -> tuple[Split, ...]:
        return self.inner.splits if self.inner else ()


def make_run(
    data: Dataset, procedure: CheckedProcedure, name: str, split: Split, place: str
) -> NestedSplit:
    """Draw and check the inner folds of one training set."""
    if procedure.black_box:
        return NestedSplit(name, split, None, place)
    inner = draw_folds(procedure.inner, data, split.train)
    check_inner(data, procedure, inner, f" in {place}" if len(split.test) else "")
    return NestedSplit(name, split, inner, place)


def final_run(data: Dataset, procedure: CheckedProcedure) -> NestedSplit:
    """The procedure on all rows, which gives the final model."""
    rows = np.arange(data.n_rows)
    return make_run(data, procedure, "final", Split(0, 0, rows[:0], rows), "the fit on all rows")


def outer_runs(data: Dataset, procedure: CheckedProcedure, outer: Folds) -> tuple[NestedSplit, ...]:
    runs: list[NestedSplit] = []
    check_folds(data, procedure.scoring, outer, "outer")
    for index, split in enumerate(outer.splits):
        runs.append(make_run(data, procedure, f"outer{index}", split, f"outer {outer.name(split)}"))
        if index == 0:
            check_fit_count(len(outer.splits) * count_fits(procedure, runs[0]))
    return tuple(runs)


def count_fits(procedure: CheckedProcedure, run: NestedSplit) -> int:
    return procedure.n_candidates * len(run.inner_splits) + 1


def check_fit_count(fits: int) -> None:
    if fits > MOST_FITS:
        raise NestfoldError(
            f"This design needs at least {fits:,} fits, past the limit of {MOST_FITS:,}.",
            "Use fewer candidates, folds or repeats.",
        )


def check_inner_is_reusable(given: Any) -> None:
    fixed = isinstance(given, PredefinedSplit) or not hasattr(given, "split")
    if fixed and (hasattr(given, "__iter__") or hasattr(given, "split")):
        raise NestfoldError(
            "The inner folds are fixed lists of indices, and it is unclear whether those count "
            "all rows or each outer split's training rows.",
            "Give a fold count or a splitter. For folds of your own making, pass them as groups "
            'with inner="loo".',
        )


def follow_outer(
    data: Dataset, procedure: CheckedProcedure, spec: FoldSpec, outer: Folds
) -> tuple[Dataset, CheckedProcedure]:
    """Where the outer folds run forward in time, make an inner fold count do so too."""
    if outer.scheme != "forward" or not procedure.inner.is_count:
        return data, procedure
    embargo = getattr(
        spec.given, "embargo", getattr(spec.given, "gap", 0) if data.time is None else 0
    )
    window = getattr(spec.given, "window", None)
    if data.time is None:
        data = replace(data, time=np.arange(data.n_rows))
    if embargo or window is not None:
        forward = ForwardFolds(procedure.inner.given or DEFAULT_FOLDS, embargo, window)
        procedure = replace(procedure, inner=replace(procedure.inner, given=forward))
    return data, procedure


def layout_notes(
    data: Dataset, procedure: CheckedProcedure, outer: Folds, runs: tuple[NestedSplit, ...]
) -> Iterator[Note]:
    inner = [run.inner for run in runs if run.inner]
    yield from missing_class_notes(data, outer, inner)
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


@dataclass(frozen=True, eq=False)
class Design:
    data: Dataset
    procedure: CheckedProcedure
    spec: FoldSpec  # how the outer folds were drawn
    outer: Folds
    runs: tuple[NestedSplit, ...]
    settings: Mapping[str, Any]  # the Procedure's own arguments
    names: dict[str, str]
    remarks: tuple[Note, ...] = ()  # on what was done to the data before it got here

    @property
    def notes(self) -> list[Note]:
        return [
            *self.remarks,
            *procedure_notes(self.data, self.procedure),
            *layout_notes(self.data, self.procedure, self.outer, self.runs),
        ]

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        return self.data.fingerprints()
