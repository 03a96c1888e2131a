"""Join a matrix with features in rows to its sample sheet."""

import re
from collections.abc import Collection

import numpy as np

from nestfold.arrays import Array
from nestfold.errors import NestfoldError, Option, listing
from nestfold.tables.cells.raw import Column, RawTable
from nestfold.tables.cells.text import first_repeat
from nestfold.tables.options import Reading
from nestfold.wording import counted


def join_samples(matrix: RawTable, samples: RawTable, by: str | None, reading: Reading) -> RawTable:
    """A row per sample, in the sheet's order: its own columns, then the features."""
    features, *rest = matrix.columns.values()
    headings = dict.fromkeys(column.name for column in rest)
    ids = _find_ids(samples, headings, by)
    _check_unique(ids, "sample")
    _check_unique(features, "feature")
    found = _match(ids, headings, matrix.source.name, reading)
    samples = samples if found.all() else samples.take(found)
    order = np.array(ids.texts, dtype=object)[found]
    cells = np.column_stack([matrix.columns[sample].cells for sample in order])
    columns = dict(samples.columns)
    for row, name in enumerate(features.texts):
        if name in columns:
            raise features.fault(row, f"which is also a column of {ids.source.name}", "Rename one.")
        lines = np.full(len(order), matrix.lines[row])
        columns[name] = Column(name, cells[row], matrix.source, lines, order)
    sheet = "" if samples.source.name == matrix.source.name else f" of {samples.source.name}"
    reading.tell(
        f"Joined {counted(len(cells), 'feature')} of {matrix.source.name} to "
        f"{counted(len(order), 'sample')}{sheet} by {ids.name!r}."
    )
    return RawTable(samples.source, columns, samples.lines, samples.aside, id=ids.name)


def _find_ids(samples: RawTable, headings: Collection[str], typed: str | None) -> Column:
    """The column that was asked for, or else the one that names the most samples of the matrix."""
    if typed:
        return samples.columns[samples.resolve(typed, Option("id"))]
    columns = list(samples.columns.values())
    shared = [len(set(column.texts).intersection(headings)) for column in columns]
    best = [column for column, n in zip(columns, shared, strict=True) if n == max(shared)]
    if max(shared) and any(column.texts != best[0].texts for column in best):
        raise NestfoldError(
            f"Any of {listing(column.name for column in best)} could name the samples.",
            ("Choose one with ", Option("id"), "."),
        )
    return best[0]


def _check_unique(column: Column, noun: str) -> None:
    empty = [not name for name in column.texts]
    column.refuse(empty, f"where a {noun} should be named", "Name it or delete the row.")
    if twice := first_repeat(column.texts):
        problem = f"as does {column.source.among([column.lines[twice[0]]])}"
        raise column.fault(twice[1], problem, f"Give each {noun} one row and a name of its own.")


def _match(ids: Column, headings: Collection[str], matrix: str, reading: Reading) -> Array:
    """Which samples the matrix has. Names that nearly agree are a fault, not an absence."""
    absent = [name for name in ids.texts if name not in headings]
    listed = set(ids.texts)
    spare = [name for name in headings if name not in listed]
    alike = {_loosely(name): name for name in spare}
    for name in absent:
        if other := alike.get(_loosely(name)):
            raise ids.fault(
                ids.texts.index(name), f"but {matrix} has {other!r}", "Write them alike in both."
            )
    if len(absent) == len(ids.texts):
        remedy = ("Name the column of sample ids with ", Option("id"), ".")
        raise NestfoldError(
            f"No sample in column {ids.name!r} of {ids.source.name} ({listing(absent, 3)}) "
            f"heads a column of {matrix} ({listing(spare, 3)}).",
            (remedy, " The matrix needs a column per sample."),
        )
    if absent:
        reading.tell(
            f"Dropped {counted(len(absent), 'sample')} not in {matrix}: {listing(absent)}."
        )
    if spare:
        reading.tell(f"Set aside columns of {matrix} that are no sample: {listing(spare)}.")
    return np.array([name in headings for name in ids.texts])


def _loosely(name: str) -> str:
    """R turns 01-A into X01.A, and spreadsheets drop leading zeros."""
    return re.sub(r"(?<!\d)0+(?=\d)|[\W_]", "", name.casefold().removeprefix("x"))
