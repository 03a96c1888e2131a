"""The whole procedure again on smaller training sets, tested on the same held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from nestfold.analyses.base import Extra, count_option
from nestfold.analyses.jackknife import figure_of, jackknife
from nestfold.analyses.learning_curve.subsets import joining_shares, smaller, thins_groups
from nestfold.arrays import Array
from nestfold.data import Dataset
from nestfold.design import (
    Design,
    Folds,
    NestedSplit,
    Split,
    check_fit_count,
    count_fits,
    signed_gap,
)
from nestfold.design.fold_checks import check_folds
from nestfold.design.nesting import nest
from nestfold.engine import OuterScores, Refitted, Runner, cross_validate
from nestfold.engine.inner_scores import NoEligibleCandidateError
from nestfold.engine.refit_task import RefitError
from nestfold.errors import NestfoldError, spell
from nestfold.results import Schema, Tables
from nestfold.wording import one_line

CURVE = Schema(
    "learning_curve",
    "n_train estimate low high gap n_events events_per_predictor subsets warning unavailable",
)


class _Size(NamedTuple):
    splits: Sequence[Split]
    nested: Sequence[NestedSplit] = ()
    unavailable: str = ""


_DRAWN: WeakKeyDictionary[Design, dict[int, list[_Size]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class LearningCurve(Extra):
    name = "learning_curve"
    title = "Learning curve"

    sizes: int = count_option(5, least=2, most=50)  # evenly spaced, with the whole as the last

    def fits(self, design: Design) -> int:
        return sum(count_fits(design.procedure, one.nested) for one in self._smaller(design))

    def run(self, design: Design, runner: Runner, refitted: Sequence[Refitted]) -> Tables:
        rows = [_tried(design, runner, size) for size in self._smaller(design)]
        rows.append(_sizes(design, design.outer.splits) | _scores(design, refitted))
        table = pd.DataFrame(rows, columns=CURVE.columns.split())
        return {CURVE: table.assign(subsets=_kind_of_subsets(design))}

    def _smaller(self, design: Design) -> list[_Size]:
        drawn = _DRAWN.setdefault(design, {})
        if self.sizes not in drawn:
            check_fit_count((self.sizes - 1) * design.n_fits)
            drawn[self.sizes] = _draw(design, self.sizes)
        return drawn[self.sizes]


def _draw(design: Design, count: int) -> list[_Size]:
    outer, thin = design.outer.splits, thins_groups(design)
    joining = [joining_shares(design, place, thin=thin) for place in range(len(outer))]
    distinct: dict[int, list[Split]] = {}
    for share in np.arange(1, count) / count:
        splits = [smaller(*pair, share) for pair in zip(outer, joining, strict=True)]
        if all(one.n_train for one in splits):
            distinct[sum(one.n_train for one in splits)] = splits
    distinct.pop(sum(one.n_train for one in outer), None)
    sizes = [_checked(design, splits) for splits in distinct.values()]
    if all(one.unavailable for one in sizes):
        cause = sizes[-1].unavailable if sizes else "The training sets cannot be made smaller."
        raise NestfoldError(
            f"No smaller training set can serve the extra 'learning_curve'. {cause}",
            "Leave it out, or use fewer inner folds.",
        )
    return sizes


def _checked(design: Design, splits: Sequence[Split]) -> _Size:
    data, procedure = design.data, design.procedure
    folds, nested = Folds(tuple(splits), "given", ""), []
    try:
        check_folds(data, procedure.scoring, folds, "outer")
        for split, whole in zip(splits, design.splits, strict=True):
            name = f"learning-{Folds((split,), 'given', '').digest}-{whole.name}"
            nested.append(nest(data, procedure, name, split, whole.place))
    except NestfoldError as error:
        return _Size(splits, unavailable=spell(error.cause))
    return _Size(splits, nested)


def _tried(design: Design, runner: Runner, size: _Size) -> dict[str, Any]:
    row = _sizes(design, size.splits) | {"warning": "", "unavailable": size.unavailable}
    if size.unavailable:
        return row
    try:
        return row | _scores(design, cross_validate(runner, size.nested))
    except (NoEligibleCandidateError, RefitError) as error:
        return row | {"unavailable": one_line(spell(error.cause))}


def counts_groups(data: Dataset) -> bool:
    """Rows that repeat their group's one outcome are one event."""
    first = np.unique(data.units, return_index=True)[1]
    return data.groups is not None and bool(
        (data.outcome.coded == data.outcome.coded[first][data.units]).all()
    )


def _events(design: Design) -> Array:
    """The rarest class, or the uncensored. With a numeric outcome, every row is one."""
    data, strata = design.data, design.data.outcome.strata
    counted = np.ones(data.n_rows, bool) if data.weight is None else data.weight > 0
    if strata is None:
        return counted
    return np.asarray(
        counted & (strata == (np.bincount(strata).argmin() if data.outcome.classifies else 1))
    )


def _sizes(design: Design, splits: Sequence[Split]) -> dict[str, Any]:
    data, counted = design.data, _events(design)
    units = data.units if counts_groups(data) else np.arange(data.n_rows)
    events = fmean(len(np.unique(units[split.train[counted[split.train]]])) for split in splits)
    columns = design.procedure.columns.values()
    width = data.n_features if None in columns else len({c for own in columns for c in own or ()})
    n_train = float(np.mean([split.n_train for split in splits]))
    return {"n_train": n_train, "n_events": events, "events_per_predictor": events / width}


def _scores(design: Design, refitted: Sequence[Refitted]) -> dict[str, Any]:
    scoring = design.procedure.scoring
    scores = OuterScores.of(design.data, scoring, refitted)
    inner = [one.refit.arrays.get("own_inner_score", one.choice.score) for one in refitted]
    gaps = signed_gap(np.array(inner, dtype=float), scores.by_split, scoring.metric.direction)
    figure = figure_of(jackknife(scores, design.outer), scoring.metric)
    return figure._asdict() | {"estimate": scores.combined(), "gap": pd.Series(gaps).mean()}


def _kind_of_subsets(design: Design) -> str:
    units = "rows" if design.data.groups is None else "whole groups"
    if design.outer.scheme == "forward":
        return f"the latest {units}"
    return "random rows of every group" if thins_groups(design) else f"random {units}"
