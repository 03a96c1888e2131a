"""An evaluation's whole design: data, procedure and every split, checked before any fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from nestfold.arrays import Array
from nestfold.data import (
    BATCH,
    CONFOUNDS,
    GROUPS,
    STRATIFY,
    TIME,
    Dataset,
    is_frame,
    is_survival,
    make_outcome,
)
from nestfold.data.covariates import as_columns
from nestfold.data.matrix import row_names
from nestfold.design.covariate_checks import levels_needed
from nestfold.design.fold_checks import (
    check_class_sizes,
    check_folds,
    check_inner,
    check_inner_is_reusable,
)
from nestfold.design.fold_notes import fold_notes
from nestfold.design.folds import Folds, FoldSpec, ForwardFolds, draw_folds
from nestfold.design.folds.draw import DEFAULT_FOLDS
from nestfold.design.folds.shared import SHARED, check_shareable
from nestfold.design.folds.split import by_repeat
from nestfold.design.metrics.base import always_defined
from nestfold.design.nesting import (
    NestedSplit,
    check_fit_count,
    count_fits,
    nest_all_rows,
    nest_each,
    sample_places,
)
from nestfold.design.notes import Note
from nestfold.design.procedure import CheckedProcedure, make_scorings, prepare, prepare_another
from nestfold.design.settings import ProcedureSettings
from nestfold.design.step_notes import procedure_notes


@dataclass(frozen=True, eq=False)
class Design:
    data: Dataset
    settings: ProcedureSettings
    procedure: CheckedProcedure
    spec: FoldSpec  # how the outer folds were drawn
    outer: Folds
    splits: tuple[NestedSplit, ...]
    names: dict[str, str]  # of the target, groups and time, where they came with one
    remarks: tuple[Note, ...] = ()  # on what was done to the data before it got here
    # Columns that stayed out of X but may name the rows. Only the checks read them.
    labels: Mapping[str, Array] = field(default_factory=dict)
    left_out: tuple[tuple[str, int], ...] = ()  # why rows did not get here, and how many
    ids: Array | None = None  # what the user calls each row
    interval: str = "corrected_t"  # the method that its result is to use

    @cached_property
    def n_fits(self) -> int:
        return count_fits(self.procedure, self.splits)

    @cached_property
    def all_rows(self) -> NestedSplit:
        return nest_all_rows(self.data, self.procedure, self.outer)

    @cached_property
    def sample(self) -> list[NestedSplit]:
        """The splits whose inner folds are checked with the design: all, unless very many."""
        places = sample_places(self.data, self.outer, len(self.splits[0].inner_splits))
        return [self.splits[place] for place in places]

    def checked(self) -> "Design":
        for split in self.sample:
            split.checked()
        return self

    @property
    def notes(self) -> list[Note]:
        return self.notes_from(self.splits)

    def notes_from(self, splits: Sequence[NestedSplit]) -> list[Note]:
        of_folds = fold_notes(self.data, self.procedure, self.outer, splits)
        return [*self.remarks, *procedure_notes(self.data, self.procedure), *of_folds]


def make_design(
    settings: ProcedureSettings, X: Any, y: Any, metadata: Mapping[str, Any], spec: FoldSpec
) -> Design:
    check_inner_is_reusable(settings.inner)
    data, procedure = prepare(settings, X, y, metadata, spec)
    check_fit_count(spec.repeats * procedure.n_candidates * 4)
    data, outer, inner = _draw_outer(data, settings, spec)
    procedure = replace(procedure, inner=inner)
    check_folds(data, procedure.scoring, outer, "outer")
    splits = nest_each(data, procedure, outer)
    names, ids = column_names(y, metadata), row_names(X)
    return Design(data, settings, procedure, spec, outer, splits, names, ids=ids).checked()


def for_outcome(design: Design, y: Any) -> Design | None:
    """The same for another number, where `make_design` would come to the same folds."""
    data, procedure, levels = design.data, design.procedure, (design.spec, design.procedure.inner)
    blind = all(one.is_count or isinstance(one.given, str) for one in levels)
    numbers = data.outcome.type == "regression" and np.asarray(y).dtype.kind in "fiu"
    if not (blind and numbers) or design.settings.origin != "procedure":
        return None
    data = data.with_outcome(make_outcome(y, "regression"))
    if len(np.unique(data.outcome.values)) == 2:  # which a preset may take for classes
        return None
    make_scorings(data, design.settings)
    levels_needed(data, procedure.examples)
    check_folds(data, procedure.scoring, design.outer, "outer")
    splits = tuple(split.on(data) for split in design.splits)
    for split in (
        splits
        if procedure.scoring.metric.undefined is not always_defined or data.weight is not None
        else ()
    ):
        if split.inner:
            check_inner(data, procedure, split.inner, f" in {split.place}")
    return replace(design, data=data, splits=splits)


def column_names(y: Any, metadata: Mapping[str, Any]) -> dict[str, str]:
    named = {"target": y} | {role: metadata.get(role) for role in (GROUPS, TIME, BATCH)}
    names = {
        role: str(name)
        for role, one in named.items()
        if not is_frame(one) and (name := getattr(one, "name", None))
    }
    if CONFOUNDS in metadata:
        names[CONFOUNDS] = ", ".join(as_columns(metadata[CONFOUNDS], "confound"))
    if is_survival(y):
        names["event"], names["target"] = y.dtype.names
    return names


def on_same_folds(design: Design, settings: ProcedureSettings) -> Design:
    """Another procedure, which selects in its own way and predicts for this design's metrics."""
    check_inner_is_reusable(settings.inner)
    judged, outcome = (design.procedure.scoring, *design.procedure.also), design.data.outcome
    settings = replace(settings, also=tuple(one.metric for one in judged))
    if settings.positive is None and outcome.type == "binary":
        settings = replace(settings, positive=outcome.classes.tolist()[judged[0].positive])
    procedure = prepare_another(settings, design.data)
    data, inner = _inner_beside(design.data, settings, design.spec, design.outer)
    procedure = replace(procedure, inner=inner)
    splits = nest_each(data, procedure, design.outer)
    own = {"data": data, "settings": settings, "procedure": procedure, "splits": splits}
    return replace(design, **own).checked()  # type: ignore[arg-type]


def with_shared_folds(design: Design) -> Design:
    """What it would be with shared inner folds. Raises NestfoldError where they cannot serve."""
    settings = replace(design.settings, inner=SHARED)
    data, inner = _inner_beside(design.data, settings, design.spec, design.outer)
    procedure = replace(design.procedure, inner=inner, shares_folds=True)
    splits = nest_each(data, procedure, design.outer)
    return replace(design, settings=settings, procedure=procedure, splits=splits)


def fewest_training_rows(data: Dataset, settings: ProcedureSettings, spec: FoldSpec) -> int:
    """The size of the smallest inner training set, which does not depend on the candidates."""
    check_fit_count(spec.repeats * 4)
    data, outer, inner = _draw_outer(data, settings, spec)
    check_folds(data, make_scorings(data, settings)[0], outer, "outer")
    if settings.shares_folds:
        sizes = (sorted(outer.splits[i].n_test for i in own) for own in by_repeat(outer.splits))
        return data.n_rows - max(sum(own[-2:]) for own in sizes)
    n_inner = len(draw_folds(inner, data, outer.splits[0].train).splits)
    check_fit_count(len(outer.splits) * n_inner)
    trained = (outer.splits[place].train for place in sample_places(data, outer, n_inner))
    return min(one.n_train for rows in trained for one in draw_folds(inner, data, rows).splits)


def _draw_outer(
    data: Dataset, settings: ProcedureSettings, spec: FoldSpec
) -> tuple[Dataset, Folds, FoldSpec]:
    outer = draw_folds(spec, data, np.arange(data.n_rows))
    if settings.aggregate != "pooled" and settings.undefined_folds != "skip":
        check_class_sizes(data, spec, outer)
    data, inner = _inner_beside(data, settings, spec, outer)
    return data, outer, inner


def _inner_beside(
    data: Dataset, settings: ProcedureSettings, spec: FoldSpec, outer: Folds
) -> tuple[Dataset, FoldSpec]:
    """What an inner fold count means beside these outer folds."""
    inner = settings.inner_folds
    if settings.shares_folds:
        check_shareable(data, outer)
        inner = replace(
            inner, given="loo" if outer.scheme == "leave-one-out" else outer.per_repeat - 1
        )
    elif inner.is_count and outer.scheme == "forward":
        gap = getattr(spec.given, "gap", 0) if data.time is None else 0
        embargo, window = getattr(spec.given, "embargo", gap), getattr(spec.given, "window", None)
        if data.time is None:
            data = replace(data, metadata={**data.metadata, TIME: np.arange(data.n_rows)})
        if embargo or window is not None:
            forward = ForwardFolds(inner.given or DEFAULT_FOLDS, embargo, window)
            inner = replace(inner, given=forward)
    elif (
        inner.is_count
        and settings.origin == "search"
        and not data.metadata.keys() & {GROUPS, TIME, STRATIFY}
    ):
        labels = data.outcome.coded if data.outcome.classifies else None
        unshuffled = check_cv(inner.given, labels, classifier=data.outcome.classifies)
        inner = replace(inner, given=unshuffled)  # as in scikit-learn
    return data, inner
