"""Rows that repeat one another, on both sides of a split."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import gammainc

from nestfold.analyses.checks import near_copies
from nestfold.analyses.checks.columns import BLOCK, hashed
from nestfold.analyses.checks.evidence import Evidence, Finding, noted, passed, unchecked
from nestfold.analyses.checks.neighbours import find_neighbours
from nestfold.analyses.checks.strength import tie_chances
from nestfold.arrays import Array, Floats, Matrix, Positions
from nestfold.errors import listing
from nestfold.wording import counted

_WORRYING_SHARE = 0.05  # of tested rows
_UNLIKELY = 1e-3
_FIRST_COLUMNS = 4
_COLUMNS_FOR_CHANCE = 64


def check(evidence: Evidence) -> Finding:
    exact = _exact_copies(evidence)
    near = None if exact.worrying else find_neighbours(evidence)
    if near and (found := near_copies.check(evidence, near)):
        return found
    if near and exact.status == "passed":
        return passed(f"{exact.message} No near copies were seen on both sides of the folds.")
    return exact


def _exact_copies(evidence: Evidence) -> Finding:
    rows, hashes = _repeated_rows(evidence)
    if not len(rows):
        return passed("No two rows have the same predictors and outcome.")
    codes = np.full(evidence.data.n_rows, -1)
    codes[rows] = pd.factorize(hashes)[0]
    sizes = np.bincount(codes[rows])
    repeats = counted(len(rows) - len(sizes), "row repeats", "rows repeat")
    if gammainc(len(rows) - len(sizes), _expected_pairs(evidence)) > _UNLIKELY:
        return unchecked(
            f"{repeats} another, but the columns take so few values that chance could do that."
        )
    found = (
        f"{repeats} another in the outcome and every predictor{' but ids' * bool(evidence.ids)}. "
        f"The first set is rows {listing(np.flatnonzero(codes == 0), 3)}, counted from 0."
    )
    if not (share := evidence.share_seen(codes)):
        return noted(f"{found} Copies always stay on the same side of the outer folds.")
    return noted(
        f"{found} {share:.1%} of held-out rows had a copy among their training rows, which can "
        "flatter the estimate. If they are one case, remove the copies or put them in one group.",
        worrying=share >= _WORRYING_SHARE,
    )


def _repeated_rows(evidence: Evidence) -> tuple[Positions, Array]:
    """Read ever more columns of ever fewer rows: most rows differ within the first few."""
    columns = evidence.columns
    rows: Positions = np.arange(evidence.data.n_rows)
    hashes = hashed(evidence.outcomes[:, None].astype(np.float64), 0)
    if sparse.issparse(columns.source):
        projected = _projected(columns.source, evidence.ids)
        return _still_alike(rows, hashes + hashed(projected[:, None], 1))
    numeric, start, width = evidence.measured, 0, _FIRST_COLUMNS
    while start < len(numeric) and len(rows):
        block = columns.numbers(numeric[start : start + width], rows)
        rows, hashes = _still_alike(rows, hashes + hashed(block, 1 + start))
        start, width = start + width, min(4 * width, 1 + BLOCK // max(len(rows), 1))
    for place in columns.text:
        if len(rows) and place not in evidence.ids:
            codes = columns.codes(place, rows)[:, None].astype(np.float64)
            rows, hashes = _still_alike(rows, hashes + hashed(codes, 1 + columns.width + place))
    return rows, hashes


def _still_alike(rows: Positions, hashes: Array) -> tuple[Positions, Array]:
    codes = pd.factorize(hashes)[0]
    alike = np.bincount(codes)[codes] > 1
    return rows[alike], hashes[alike]


def _projected(X: Matrix, ids: list[int]) -> Floats:
    """Each sparse row on one random direction. Parts bound the copy that a cast makes."""
    direction = np.random.default_rng(0).uniform(1, 2, X.shape[1])
    direction[ids] = 0
    along = X.shape[X.format == "csc"]
    step = max(1, along * 8 * BLOCK // max(X.nnz, 1))
    parts = [slice(start, start + step) for start in range(0, along, step)]
    if X.format == "csc":
        sums = np.asarray(sum(X[:, part] @ direction[part] for part in parts))
    else:
        sums = np.concatenate([X[part] @ direction for part in parts])
    return np.where(np.isfinite(sums), sums, -np.arange(len(sums)) - 0.1)  # unknown, so unlike


def _expected_pairs(evidence: Evidence) -> float:
    """How many pairs of rows would match if the columns were independent."""
    columns, rows, count = evidence.columns, evidence.rows, evidence.data.n_rows
    numeric, ids = evidence.measured, evidence.ids
    if not sparse.issparse(columns.source):
        numeric = numeric[:_COLUMNS_FOR_CHANCE]
    text = [codes for p, codes in evidence.levels.items() if p in columns.text and p not in ids]
    values = np.vstack([evidence.target, columns.numbers(numeric, rows).T, *text])
    return float(count * (count - 1) / 2 * tie_chances(values).prod())
