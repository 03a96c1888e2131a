"""The whole nested design: outer folds, and the inner folds within each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from nestfold.data import Dataset
from nestfold.design.fold_checks import check_folds, check_inner, missing_class_notes
from nestfold.design.folds import Folds, FoldSpec, ForwardFolds, Split, draw_folds
from nestfold.design.folds.draw import DEFAULT_FOLDS
from nestfold.design.method import Method
from nestfold.design.notes import Note
from nestfold.errors import NestfoldError

MOST_FITS = 100_000_000


@dataclass(frozen=True)
class Run:
    """One application of the procedure: select on a split's training rows, refit, and predict."""

    name: str
    split: Split
    inner: Folds | None  # None for a black box
    place: str  # where it is, for messages

    @property
    def inner_splits(self) -> tuple[Split, ...]:
        return self.inner.splits if self.inner else ()


def make_run(data: Dataset, method: Method, name: str, split: Split, place: str) -> Run:
    """Draw and check the inner folds of one training set."""
    if method.black_box:
        return Run(name, split, None, place)
    inner = draw_folds(method.inner, data, split.train)
    check_inner(data, method, inner, f" in {place}" if len(split.test) else "")
    return Run(name, split, inner, place)


def final_run(data: Dataset, method: Method) -> Run:
    """The procedure on all rows, which gives the final model."""
    rows = np.arange(data.n_rows)
    return make_run(data, method, "final", Split(0, 0, rows[:0], rows), "the fit on all rows")


def outer_runs(data: Dataset, method: Method, outer: Folds) -> tuple[Run, ...]:
    runs: list[Run] = []
    check_folds(data, method.scoring, outer, "outer")
    for index, split in enumerate(outer.splits):
        runs.append(make_run(data, method, f"outer{index}", split, f"outer {outer.name(split)}"))
        if index == 0:
            check_fit_count(len(outer.splits) * count_fits(method, runs[0]))
    return tuple(runs)


def count_fits(method: Method, run: Run) -> int:
    return method.n_candidates * len(run.inner_splits) + 1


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
    data: Dataset, method: Method, spec: FoldSpec, outer: Folds
) -> tuple[Dataset, Method]:
    """Where the outer folds run forward in time, make an inner fold count do so too."""
    if outer.scheme != "forward" or not method.inner.is_count:
        return data, method
    embargo = getattr(
        spec.given, "embargo", getattr(spec.given, "gap", 0) if data.time is None else 0
    )
    window = getattr(spec.given, "window", None)
    if data.time is None:
        data = replace(data, time=np.arange(data.n_rows))
    if embargo or window is not None:
        forward = ForwardFolds(method.inner.given or DEFAULT_FOLDS, embargo, window)
        method = replace(method, inner=replace(method.inner, given=forward))
    return data, method


def layout_notes(
    data: Dataset, method: Method, outer: Folds, runs: tuple[Run, ...]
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
    for scoring in (method.scoring, *method.also):
        if scoring.pools_responses and scoring.metric.name.startswith(("roc_auc", "average_prec")):
            yield Note(
                "pooled-ranking",
                f"Pooled {scoring.metric.label} ranks scores from different models together. It is "
                "biased downward, most of all with leave-one-out or unstratified folds.",
                "warning" if scoring is method.scoring else "note",
            )
    tested = np.unique(np.concatenate([split.test for split in outer.splits]))
    if len(tested) < data.n_rows:
        why = ": early rows only train" if outer.scheme == "forward" else ""
        message = f"{len(tested):,} of the {data.n_rows:,} rows are tested{why}."
        yield Note("rows-never-tested", message)
