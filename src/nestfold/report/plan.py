"""A design in words, before anything is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from nestfold.analyses.base import Extra
from nestfold.design import AGGREGATE_WORDS, Design, Folds, Split
from nestfold.design.notes import notes_table
from nestfold.drawing import Line
from nestfold.drawing.prose import as_html, as_text
from nestfold.errors import spell
from nestfold.report.speed import Speller, speed_lines, time_words
from nestfold.report.summary import note_lines
from nestfold.runs.forecast import SLOW, Forecast, best_change
from nestfold.runs.planning import planned_fits, planned_shortcuts
from nestfold.runs.resources import Resources
from nestfold.wording import count_range, counted

_TITLE = "Plan for nested cross-validation (nothing has been fitted)"


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """A checked design. Print it to read it.

    Attributes
    ----------
    folds : DataFrame
        A row per outer split, with its sizes at both levels. Of very many outer splits, only some
        have their inner folds drawn, and an inner size that only drawing would tell is NaN.
    shortcuts : DataFrame
        Each shortcut's guarantee, and how many candidates it serves or `declined`, and why.
    notes : DataFrame
    n_candidates : int
    n_fits : int
        The fits that plain loops would make: inner fits, refits, extras and the final model.
    seconds : float
        The time on one core, reckoned from the models and the size of the data. It is rough.
    """

    folds: pd.DataFrame
    shortcuts: pd.DataFrame
    notes: pd.DataFrame
    n_candidates: int
    n_fits: int
    seconds: float
    _lines: Sequence[Line]

    def __repr__(self) -> str:
        return as_text(_TITLE, self._lines)

    def _repr_html_(self) -> str:
        return as_html(_TITLE, self._lines)


def plan_of(
    design: Design, extras: Sequence[Extra], resources: Resources, speller: Speller = spell
) -> Plan:
    fits, shortcuts = planned_fits(design, extras, resources), planned_shortcuts(design)
    folds = pd.DataFrame(
        {"repeat": one.outer.repeat, "fold": one.outer.fold, **one.sizes} for one in design.splits
    )
    cautions = [note for extra in extras for note in extra.cautions(design)]
    notes = notes_table([*design.notes_from(design.sample), *cautions])
    forecast = Forecast.of(design, extras, resources, shortcuts)
    lines = [
        *_design_lines(design),
        ("Fits", ", ".join(f"{count:,} {what}" for what, count in fits.items()) + "."),
        ("Shortcuts", "\n".join(map(_shortcut_words, shortcuts.itertuples())) or "None applies."),
        ("Time", time_words(forecast)),
        *speed_lines(best_change(forecast) if forecast.wait > SLOW else None, speller),
        *note_lines(notes, most=len(notes)),
    ]
    counts = design.procedure.n_candidates, sum(fits.values())
    return Plan(folds, shortcuts, notes, *counts, forecast.seconds, lines)


def _design_lines(design: Design) -> list[Line]:
    data, procedure, scoring = design.data, design.procedure, design.procedure.scoring
    about = f"{counted(data.n_rows, 'row')}, {counted(data.n_features, 'column')}"
    if data.n_groups:
        about += f", {counted(data.n_groups, 'group')}"
    about += f"; {data.outcome.type} target"
    if data.outcome.type == "binary":
        about += f", positive {data.outcome.stratum_name(scoring.positive)}"
    metric, how = scoring.metric, AGGREGATE_WORDS[scoring.aggregate]
    inner, inner_words = design.splits[0].inner, "None: the estimator tunes itself."
    if inner is not None:
        inner_words = _fold_words(inner, [s for one in design.sample for s in one.inner_splits])
        if len(design.sample) < len(design.splits):
            inner_words += (
                f" That is from {len(design.sample):,} of the {len(design.splits):,} outer splits. "
                "A run draws and checks the rest before it fits."
            )
    return [
        ("Data", f"{about}."),
        ("Metric", f"{metric.label}, {metric.direction} is better; {how}."),
        ("Candidates", f"{procedure.n_candidates:,} from {', '.join(procedure.families)}."),
        ("Outer", _fold_words(design.outer, design.outer.splits)),
        ("Inner", inner_words),
    ]


def _fold_words(folds: Folds, splits: Sequence[Split]) -> str:
    trained = count_range(split.n_train for split in splits)
    tested = count_range(split.n_test for split in splits)
    return f"{folds.description}: train on {trained} rows, score on {tested}."


def _shortcut_words(row: Any) -> str:
    count = counted(row.candidates, "candidate")
    if row.declined:
        return f"{row.shortcut}: not taken for {count}; {row.declined}."
    guarantee = "exact" if row.guarantee == "exact" else "to the solver's tolerance"
    return f"{row.shortcut}: {count}, {guarantee}."
