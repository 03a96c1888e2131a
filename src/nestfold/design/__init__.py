"""What a procedure is, before anything is fitted: candidates, folds, metrics and rules."""

from nestfold.design.candidates import Candidate
from nestfold.design.families import Family
from nestfold.design.folds import Folds, FoldSpec, Split, draw_folds
from nestfold.design.metrics import Direction, Metric, Response, Trait, resolve_metric, signed_gap
from nestfold.design.nesting import NestedSplit, check_fit_count, count_fits, nest_all_rows
from nestfold.design.notes import Note
from nestfold.design.procedure import CheckedProcedure
from nestfold.design.scoring import Aggregate, Scoring
from nestfold.design.steps import Step, flatten
from nestfold.design.whole import Design

__all__ = [
    "Aggregate", "Candidate", "CheckedProcedure", "Design", "Direction", "Family", "FoldSpec",
    "Folds", "Metric", "NestedSplit", "Note", "Response", "Scoring", "Split", "Step", "Trait",
    "check_fit_count", "count_fits", "draw_folds", "flatten", "nest_all_rows", "resolve_metric",
    "signed_gap",
]  # fmt: skip
