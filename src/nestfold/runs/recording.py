"""Assembles the Record of a finished evaluation."""

from collections.abc import Sequence
from dataclasses import replace

from nestfold.analyses.catalogue import findings
from nestfold.analyses.extra import Extra
from nestfold.design.baseline import baseline_responses
from nestfold.design.notes import Note, notes_table
from nestfold.design.whole import Design
from nestfold.engine.loop import Refitted
from nestfold.engine.outer_scores import OuterScores
from nestfold.results.record import Record
from nestfold.results.schema import Tables, by_name
from nestfold.results.tables import (
    CANDIDATES,
    FOLDS,
    INNER_FOLD_SCORES,
    INNER_SCORES,
    METRICS,
    NOTES,
    PREDICTIONS,
    ROWS,
    SHORTCUT_USE,
)
from nestfold.runs.notes import fit_notes, score_notes
from nestfold.runs.provenance import make_info
from nestfold.runs.tables import (
    candidates_table,
    folds_table,
    inner_folds_table,
    inner_table,
    metrics_table,
    predictions_table,
    rows_table,
    shortcuts_table,
)


def make_record(
    design: Design,
    refitted: Sequence[Refitted],
    extras: Sequence[Extra],
    further: Tables,
    notes: Sequence[Note],
) -> Record:
    """`further` and `notes` are from the extras and the final model."""
    data, procedure = design.data, design.procedure
    choices = [one.choice for one in refitted]
    scores = [OuterScores.of(data, one, refitted) for one in (procedure.scoring, *procedure.also)]
    baselines = [
        replace(one, responses=baseline_responses(data, one.scoring.metric, design.outer))
        for one in scores
    ]
    tables = {
        METRICS: metrics_table(scores, baselines),
        FOLDS: folds_table(refitted, scores),
        INNER_SCORES: inner_table(choices, design.outer.splits),
        INNER_FOLD_SCORES: inner_folds_table(refitted),
        CANDIDATES: candidates_table(choices),
        PREDICTIONS: predictions_table(refitted, scores[0]),
        ROWS: rows_table(data),
        SHORTCUT_USE: shortcuts_table(choices),
        **further,
    }
    info = make_info(design, {extra.name: vars(extra) for extra in extras})
    record = Record(info, design.outer, design.splits[0].inner, by_name(tables))
    found, advice = findings(design, refitted, record)
    notes = [
        *design.notes,
        *notes,
        *score_notes(scores[0], tables[METRICS]),
        *fit_notes(choices, [one.refit for one in refitted]),
        *advice,
    ]
    return replace(record, _tables=by_name(tables | found | {NOTES: notes_table(notes)}))
