"""Outer folds that are small, uneven, or short of a class."""

from collections.abc import Iterator

import numpy as np

from nestfold.analyses.checks.evidence import Evidence, Finding, noted, passed
from nestfold.analyses.gap.inside import SMALL_FOLD, UNEVEN_FOLDS
from nestfold.analyses.reading import fold_sizes, units
from nestfold.wording import counted

_FEW_CASES = 5


def check(evidence: Evidence) -> Finding:
    sizes = fold_sizes(evidence.record).tolist()
    smallest, largest = min(sizes), max(sizes)
    span = (f"{smallest:,} to " if smallest < largest else "") + counted(
        largest, evidence.record.info.unit
    )
    if concerns := [*_concerns(evidence, sizes)]:
        return noted(f"Outer folds hold {span}. {' '.join(concerns)}")
    return passed(f"Outer folds hold {span}.")


def _concerns(evidence: Evidence, sizes: list[int]) -> Iterator[str]:
    record, outcome = evidence.record, evidence.data.outcome
    pooled, unit = record.info.aggregate == "pooled", record.info.unit
    if max(sizes) > UNEVEN_FOLDS * min(sizes) and max(sizes) - min(sizes) > 1:
        if record.info.aggregate == "mean":
            yield "They are uneven, yet each counts the same in the mean of folds."
        else:
            yield "They are uneven, so the large ones dominate the estimate."
    if pooled:  # then the number of rows matters, and not how they are divided
        if sum(sizes) / record.outer.n_repeats < SMALL_FOLD:
            yield f"So few {unit}s are tested that the estimate is noisy."
    elif min(sizes) < SMALL_FOLD:
        yield f"Scores on so few {unit}s are noisy."
    elif outcome.strata is not None:
        kinds = len(outcome.classes) or 2
        counted_rows = np.isin(np.arange(record.info.n_rows), units(record)["row"])
        tested = (split.test[counted_rows[split.test]] for split in record.outer.splits)
        counts = [np.bincount(outcome.strata[rows], minlength=kinds) for rows in tested]
        fewest = np.min(counts, axis=0)
        rarest = int(fewest.argmin()) if outcome.classifies else 1
        if fewest[rarest] < _FEW_CASES:
            rows = counted(int(fewest[rarest]), unit)
            yield f"One has {rows} with {outcome.stratum_name(rarest)}, so its score is noisy."
