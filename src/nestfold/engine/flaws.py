"""Finds the values of X that a model fails on, by trying it without them.

An exception's words differ between libraries, and a table may have gaps that do no harm. So
values are blamed only where the same attempt succeeds once they are replaced.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from enum import Enum
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from nestfold.arrays import Array, Matrix
from nestfold.data import matrix
from nestfold.errors import listing

_MOST_TRIED_SINGLY = 30  # columns


class Flaw(Enum):
    MISSING = "missing values"
    INFINITE = "infinite values"
    UNSEEN = "labels that training did not have"
    TEXT = "text"
    DATES = "dates or durations"


Flaws: TypeAlias = dict[Flaw, list[int]]  # the columns that have each
Labels: TypeAlias = Mapping[int, Collection[str]]  # by column


def labels_in(X: Matrix) -> Labels:
    """The labels of each column that holds text."""
    if sparse.issparse(X):
        return {}
    frame = _as_frame(X)
    others = (place for place, kind in enumerate(frame.dtypes) if kind.kind == "O")
    found = {p: {v for v in frame.iloc[:, p] if isinstance(v, str)} for p in others}
    return {place: sorted(labels) for place, labels in found.items() if labels}


def find_flaws(X: Matrix, known: Labels, among: Collection[int] | None = None) -> Flaws:
    """What some models cannot take. `known` are the labels of training."""
    found: dict[Flaw, Any]
    if sparse.issparse(X):
        cells = X.tocoo()
        found = {flaw: cells.col[wrong] for flaw, wrong in _not_finite(cells.data).items()}
    else:
        frame, labels = _as_frame(X), labels_in(X)
        found = {
            Flaw.MISSING: np.flatnonzero(frame.isna().any()),
            Flaw.INFINITE: np.flatnonzero(frame.isin([np.inf, -np.inf]).any()),
            Flaw.UNSEEN: [p for p in known if not {*labels.get(p, ())} <= {*known[p]}],
            Flaw.TEXT: labels,
            Flaw.DATES: [p for p, kind in enumerate(frame.dtypes) if kind.kind in "mM"],
        }
    kept = {flaw: {*own} if among is None else {*own} & {*among} for flaw, own in found.items()}
    return {flaw: sorted(map(int, own)) for flaw, own in kept.items() if own}


def blame(X: Matrix, flaws: Flaws, known: Labels, attempt: Callable[[Matrix], Array]) -> Flaws:
    """The fewest of these flaws without which `attempt` gives finite numbers, if it needs any."""

    def succeeds(without: Flaws) -> bool:
        try:
            return bool(np.isfinite(attempt(_mended(X, without, known))).all())
        except Exception:  # the failure under study, or another
            return False

    if not flaws:
        return {}
    kinds = (some for size in range(len(flaws) + 1) for some in combinations(flaws, size))
    blamed = next(filter(succeeds, ({flaw: flaws[flaw] for flaw in some} for some in kinds)), {})
    for flaw, places in list(blamed.items()):
        for place in places if len(places) <= _MOST_TRIED_SINGLY else ():
            fewer = blamed | {flaw: [other for other in blamed[flaw] if other != place]}
            if fewer[flaw] and succeeds(fewer):
                blamed = fewer
    return blamed


def advise(blamed: Flaws, names: Sequence[Any], remedies: Mapping[Flaw, str]) -> str:
    """Where each flaw is, and what to do about it."""

    def sentences() -> Iterator[str]:
        for flaw, places in blamed.items():
            columns = f"column{'s' * (len(places) > 1)} {listing(names[p] for p in places)}"
            yield f"It fails on the {flaw.value} in {columns}. {remedies[flaw]}"

    return " ".join(sentences())


def _as_frame(X: Matrix) -> pd.DataFrame:
    """Images and records have no columns to name."""
    if matrix.is_frame(X):
        return matrix.as_pandas(X)
    return pd.DataFrame(X if X.ndim <= 2 and X.dtype.kind != "V" else None)


def _not_finite(values: Array) -> dict[Flaw, Array]:
    return {Flaw.MISSING: np.isnan(values), Flaw.INFINITE: np.isinf(values)}


def _mended(X: Matrix, flaws: Flaws, known: Labels) -> Matrix:
    """A copy in the same form, with stand-ins for the flawed values."""
    if not flaws:
        return matrix.copy_of(X)
    if sparse.issparse(X):
        cells = X.tocoo(copy=True)
        for flaw, places in flaws.items():
            cells.data[_not_finite(cells.data)[flaw] & np.isin(cells.col, places)] = 1
        return cells.asformat(X.format)
    names, columns = map(list, zip(*_as_frame(X).items(), strict=True))
    for flaw, places in flaws.items():
        for place in places:
            columns[place] = _without(flaw, columns[place], known.get(place, ()))
    if matrix.is_polars(X):
        changed = {place for places in flaws.values() for place in places}
        return X.with_columns(type(X[names[p]])(names[p], columns[p].tolist()) for p in changed)
    frame = pd.DataFrame(dict(zip(names, columns, strict=True)))
    return frame if matrix.is_frame(X) else frame.to_numpy().reshape(X.shape)


def _without(flaw: Flaw, column: pd.Series, labels: Collection[str]) -> pd.Series:
    missing, infinite = column.isna(), column.isin([np.inf, -np.inf])
    if flaw in (Flaw.TEXT, Flaw.DATES):
        return pd.Series(pd.factorize(column)[0] + 1.0, column.index).mask(missing)
    wrong = {Flaw.MISSING: missing, Flaw.INFINITE: infinite}.get(flaw)
    usual = next(iter(labels or column[~missing & ~infinite]), 1.0)
    return column.mask(~missing & ~column.isin(labels) if wrong is None else wrong, usual)
