"""What a procedure is, before anything is fitted: candidates, folds, metrics and rules."""

from nestfold.design.candidates import Candidate
from nestfold.design.families import Family, grid
from nestfold.design.folds import Folds, FoldSpec, Split, draw_folds
from nestfold.design.identity import Describer, is_library, short_digest
from nestfold.design.metrics import Direction, Metric, Response, Trait, resolve_metric, signed_gap
from nestfold.design.nesting import NestedSplit, check_fit_count, count_fits, nest_all_rows
from nestfold.design.notes import Note
from nestfold.design.procedure import CheckedProcedure
from nestfold.design.rules import choose, resolve_rule
from nestfold.design.scoring import AGGREGATE_WORDS, Aggregate, Scoring, make_scoring
from nestfold.design.spelling import short_names, show, told_apart
from nestfold.design.standings import Standings
from nestfold.design.steps import Step, flatten, is_chain, is_skipped, library_of, make_step
from nestfold.design.whole import Design, fewest_training_rows, make_design

__all__ = [
    "AGGREGATE_WORDS", "Aggregate", "Candidate", "CheckedProcedure", "Describer", "Design",
    "Direction", "Family", "FoldSpec", "Folds", "Metric", "NestedSplit", "Note", "Response",
    "Scoring", "Split", "Standings", "Step", "Trait", "check_fit_count", "choose", "count_fits",
    "draw_folds", "fewest_training_rows", "flatten", "grid", "is_chain", "is_library", "is_skipped",
    "library_of", "make_design", "make_scoring", "make_step", "nest_all_rows", "resolve_metric",
    "resolve_rule", "short_digest", "short_names", "show", "signed_gap", "told_apart",
]  # fmt: skip
