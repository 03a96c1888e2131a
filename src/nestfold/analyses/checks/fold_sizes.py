"""Outer folds that are small, uneven, or short of a class."""

from collections.abc import Iterator

import numpy as np

from nestfold.analyses.checks.evidence import Evidence, Finding, noted, passed
from nestfold.analyses.gap.inside import SMALL_FOLD, UNEVEN_FOLDS
from nestfold.wording import counted

_FEW_CASES = 5


def check(evidence: Evidence) -> Finding:
    sizes = [len(split.test) for split in evidence.record.outer.splits]
    smallest, largest = min(sizes), max(sizes)
    span = (f"{smallest:,} to " if smallest < largest else "") + counted(largest, "row")
    if concerns := [*_concerns(evidence, sizes)]:
        return noted(f"Outer folds hold {span}. {' '.join(concerns)}")
    return passed(f"Outer folds hold {span}.")


def _concerns(evidence: Evidence, sizes: list[int]) -> Iterator[str]:
    record, outcome = evidence.record, evidence.data.outcome
    pooled = record.info.aggregate == "pooled"
    if max(sizes) > UNEVEN_FOLDS * min(sizes) and max(sizes) - min(sizes) > 1:
        if record.info.aggregate == "mean":
            yield "They are uneven, yet each counts the same in the mean of folds."
        else:
            yield "They are uneven, so the large ones dominate the estimate."
    if pooled:  # then the number of rows matters, and not how they are divided
        if sum(sizes) / record.outer.n_repeats < SMALL_FOLD:
            yield "So few rows are tested that the estimate is noisy."
    elif min(sizes) < SMALL_FOLD:
        yield "Scores on so few rows are noisy."
    elif outcome.strata is not None:
        kinds = len(outcome.classes) or 2
        counts = [np.bincount(outcome.strata[s.test], minlength=kinds) for s in record.outer.splits]
        fewest = np.min(counts, axis=0)
        rarest = int(fewest.argmin()) if outcome.classifies else 1
        if fewest[rarest] < _FEW_CASES:
            rows = counted(int(fewest[rarest]), "row")
            yield f"One has {rows} with {outcome.stratum_name(rarest)}, so its score is noisy."
