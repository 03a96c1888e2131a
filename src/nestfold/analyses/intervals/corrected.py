"""The corrected t distribution of a result's scores, or of the differences between two results."""

from dataclasses import replace

import numpy as np

from nestfold.analyses.intervals.formulas import corrected_t
from nestfold.analyses.intervals.held_out import HeldOut
from nestfold.analyses.jackknife.combining import IN_TIME_ORDER
from nestfold.analyses.spread import Spread
from nestfold.arrays import Floats
from nestfold.design.folds.split import has_copies
from nestfold.results import Record


def split_scores(result: Record) -> Floats:
    """Of the splits that count."""
    scores = result.folds["outer_score"]
    skips = result.info.skips_undefined and result.info.aggregate != "pooled"
    return np.asarray(scores.dropna() if skips else scores)


def obstacle(result: Record) -> str:
    """Why the corrected t does not apply to this design, or nothing."""
    info, splits = result.info, result.outer.splits
    if result.outer.scheme == "forward":
        return IN_TIME_ORDER
    if info.aggregate == "pooled" and not info.metric.per_row:
        return (
            f"Pooled {info.metric.label} is no mean over rows or splits, so their spread does not "
            "describe it. The jackknife gives an interval here."
        )
    if len(split_scores(result)) < 2:
        return "A single split shows no spread. Use several folds."
    if np.isnan(split_scores(result)).any():
        return f"{info.metric.label} is undefined on some outer splits. Use fewer folds."
    if result.outer.scheme == "given" and any(has_copies(s.train) for s in splits):
        return "The correction is for splits without copies of rows, and these are bootstrap draws."
    return ""


def corrected_spread(
    held: HeldOut, scores: Floats, centre: float, effects: Floats | None
) -> Spread:
    """`effects` are those of the classes on the scores, where stratified folds hide them."""
    between = 0.0 if effects is None else held.between_classes(effects)
    spread = corrected_t(scores, _tested_per_trained(held), between)
    # Repeats reshuffle the same groups, and cannot give more degrees of freedom than those have.
    groups = held.result.info.n_groups
    return replace(spread, centre=centre, df=min(spread.df, groups - 1) if groups else spread.df)


def _tested_per_trained(held: HeldOut) -> float:
    splits = held.result.outer.splits
    if held.result.info.n_groups is None:
        return sum(len(split.test) for split in splits) / sum(split.n_train for split in splits)
    counts = [[len(np.unique(held.units[rows])) for rows in (s.test, s.train)] for s in splits]
    tested, trained = np.sum(counts, axis=0)
    return float(tested / trained)


def is_flat(spread: Spread, size: float) -> bool:
    """Whether there is no spread beyond the rounding of scores of this size."""
    return not spread.error > 1e-12 * abs(size)
