"""The nearest other rows of a sample of rows, at a cost that grows no faster than the table."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nestfold.analyses.checks.columns import BLOCK
from nestfold.analyses.checks.evidence import Evidence
from nestfold.analyses.checks.strength import FEWEST_ROWS, tie_chances
from nestfold.arrays import Array, Floats, Positions
from nestfold.drawing.marks import spread

_BUDGET = 2**23  # of pairs of rows compared, and of cells read
_PROBES = 32, 400  # the fewest and the most
_COLUMNS = 16, 128
_NEIGHBOURS = 40

# By the chance that two rows tie in a column.
_FINE, _VARIED = 0.05, 0.8
_FEWEST_FINE, _FEWEST_COARSE = 4, 64


class Neighbours(NamedTuple):
    probes: Positions
    rows: Positions  # for each probe, from the nearest on
    distances: Floats  # in standardised columns


def find_neighbours(evidence: Evidence) -> Neighbours | None:
    """None where the columns are so few or coarse that unrelated rows may nearly agree."""
    columns = evidence.measured[evidence.used[evidence.measured]]
    return evidence.data.once((Neighbours, columns.tobytes()), lambda: _find(evidence, columns))


def _find(evidence: Evidence, columns: Positions) -> Neighbours | None:
    count = evidence.data.n_rows
    if count < FEWEST_ROWS or len(columns) < _FEWEST_FINE:
        return None
    columns = columns[spread(len(columns), int(np.clip(_BUDGET // count, *_COLUMNS)))]
    sample = evidence.columns.numbers(columns, evidence.rows)
    ties = tie_chances(sample.T)
    fine, varied = ties < max(_FINE, 4 / count), ties < _VARIED
    if fine.sum() < max(_FEWEST_FINE, varied.sum() / 2) and varied.sum() < _FEWEST_COARSE:
        return None
    known = np.ma.masked_invalid(sample[:, varied])
    centre, scale = known.mean(axis=0).data, known.std(axis=0).data

    def scaled(rows: Positions) -> Floats:
        block = (evidence.columns.numbers(columns, rows)[:, varied] - centre) / scale
        return np.where(np.isfinite(block), block, 0)

    wanted = min(count, int(np.clip(_BUDGET // count, *_PROBES)))
    probes = np.sort(np.random.default_rng(0).choice(count, wanted, replace=False))
    return _nearest(probes, scaled, count)


def _nearest(probes: Positions, read: Callable[[Positions], Floats], count: int) -> Neighbours:
    """Reads the rows in blocks, and keeps only the nearest so far."""
    own, most = read(probes), min(_NEIGHBOURS, count // 2)
    lengths, shape = np.square(own).sum(axis=1, keepdims=True), (len(probes), most)
    squares: Array = np.full(shape, np.inf)  # less the probe's own squared length
    rows: Array = np.zeros(shape, np.intp)
    for part in np.array_split(np.arange(count), 1 + 2 * count * max(own.shape) // BLOCK):
        others = read(part)
        block = -2 * own @ others.T
        block += np.square(others).sum(axis=1)
        block[part == probes[:, None]] = np.inf
        # After the first blocks, few rows are nearer than those kept, and only they are ranked.
        nearer = np.flatnonzero(block < squares.max(axis=1, keepdims=True))
        probe, other = np.divmod(nearer, len(part))
        slot = most + np.arange(len(nearer)) - np.searchsorted(probe, np.arange(len(own)))[probe]
        room = (0, 0), (0, slot.max(initial=most) + 1 - most)
        squares, rows = np.pad(squares, room, constant_values=np.inf), np.pad(rows, room)
        squares[probe, slot], rows[probe, slot] = block.flat[nearer], part[other]
        best = np.argpartition(squares, most - 1, axis=1)[:, :most]
        squares, rows = (np.take_along_axis(one, best, axis=1) for one in (squares, rows))
    rows = np.take_along_axis(rows, np.argsort(squares, axis=1), axis=1)
    return Neighbours(probes, rows, np.sqrt(np.sort(squares + lengths, axis=1).clip(1e-9)))
