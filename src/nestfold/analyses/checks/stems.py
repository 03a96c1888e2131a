"""Ids that share a stem, as `P07_V1` and `P07_V2` do, and so may be of one patient."""

import heapq
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from nestfold.analyses.checks.evidence import Evidence, Finding, noted
from nestfold.analyses.checks.names import names_a_group, names_an_id
from nestfold.analyses.checks.strength import CHANCE, MANY_LEVELS
from nestfold.arrays import Array, Positions
from nestfold.drawing.marks import spread
from nestfold.wording import one_line

_IDS_READ = 5000
_CELLS_TRIED = 20
_LONGEST_ID = 80
_MOST_PARTS = 6
_DISTINCT = 0.6  # values per row
_SHARED = 0.1  # of the ids
_LARGEST_STEM = 25  # ids, on average. Beside declared groups, more are a site or a plate

# There is no cut between `A` and `01`, or each row of a plate would be a stem.
_CUTS = re.compile(r"([\s_.,;/|#(-]+|(?<=\d)(?=[^\W\d_]))")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_NUMBER_OR_TIME = re.compile(
    r"[-+<>$]?[\d,]*\.?\d+(e[-+]?\d+)?\s*%?"
    r"|(1[6-9]|20)\d\d([-/. ]\d\d?\b|[-/. _]?[qwm]\d).*"
    r"|\d\d?([-/.]\d\d?[-/.]\d\d|[-/.](19|20)\d\d|[/:]\d\d).*"
    rf"|(\d+[-/. ]*)?{_MONTH}[-/., ]*\d.*|\d+[-/. ]*{_MONTH}",
    re.IGNORECASE,
)


class _Ids(NamedTuple):
    place: str  # where they stand, to follow "in"
    values: Array
    name: str = ""
    are_groups: bool = False


def check(evidence: Evidence) -> Finding | None:
    data = evidence.data
    for ids in _sources(evidence):
        for codes, words, certain in _sets(evidence, ids):
            if evidence.share_seen(codes) > 0:
                open_question = data.groups is None or certain or ids.are_groups
                return noted(
                    f"{words}, and the folds divide such rows. If they are of one patient, "
                    "sample or site, that can flatter the estimate greatly. Make what they share "
                    "the group.",
                    worrying=open_question and data.time is None,
                )
    return None


def _sources(evidence: Evidence) -> Iterator[_Ids]:
    data, columns = evidence.data, evidence.columns
    if data.groups is not None:
        yield _Ids("the groups", data.groups, are_groups=True)
    if isinstance(data.X, pd.DataFrame) and not isinstance(data.X.index, pd.RangeIndex):
        for level, name in enumerate(data.X.index.names):
            place = "the index" if name is None else f"the index {name!r}"
            yield _Ids(place, data.X.index.get_level_values(level).to_numpy(), str(name))
    for name, values in evidence.labels.items():
        yield _Ids(repr(name), values, name)
    for position in columns.likely_labels(columns.text):
        yield _Ids(repr(columns.name(position)), columns.cells(position).to_numpy())


def _sets(evidence: Evidence, ids: _Ids) -> Iterator[tuple[Positions, str, bool]]:
    """Each row's set or -1, what ties them, and whether the form of the ids alone shows it."""
    codes, values = pd.factorize(ids.values)
    if not ids.are_groups and len(values) < _DISTINCT * len(codes):
        if names_a_group(ids.name) and len(values) >= MANY_LEVELS:
            yield codes, f"Rows share their value in {ids.place}", False
        if not names_an_id(ids.name):  # categories have stems too, as codes of diagnoses do
            return
    tried = values[spread(len(values), _CELLS_TRIED)]
    texts = [one for one in tried if isinstance(one, str) and len(one) <= _LONGEST_ID]
    if 2 * sum(not _NUMBER_OR_TIME.fullmatch(text.strip()) for text in texts) <= len(tried):
        return
    # Sorted, so that ids with one stem are read together.
    read = heapq.nsmallest(_IDS_READ, range(len(values)), key=lambda place: str(values[place]))
    names = [str(one).strip()[:_LONGEST_ID] for one in values[read]]
    first_rows = np.unique(codes, return_index=True)[1][-len(values) :][read]
    # Names and addresses have words in common with their like, which is no sign of one case.
    coded = 2 * sum(" " in name for name in names) < len(names)
    largest = len(names) if evidence.data.groups is None else _LARGEST_STEM
    for stems, rest in _cuts([_CUTS.split(name) for name in names]):
        own = pd.factorize(stems.mask(~stems.duplicated(keep=False) | (stems == "")))[0]
        count, shared = own.max() + 1, own >= 0
        if count < MANY_LEVELS or not _SHARED * len(own) <= shared.sum() <= largest * count:
            continue
        numbered = stems[shared].str.contains(r"\d").mean() > 0.5
        certain = rest is not None and _recur(rest[shared], count, numbered=numbered)
        by_id = np.full(len(codes), -1)
        by_id[first_rows] = own  # once each, since the rows of one group agree anyway
        if certain or (coded and numbered and evidence.chance_of_agreement(by_id) < CHANCE):
            by_value = np.full(len(values) + 1, -1)
            by_value[read] = own
            one, other = (one_line(names[place], 30) for place in np.flatnonzero(own == 0)[:2])
            words = f"Ids in {ids.place} share a stem, as {one!r} and {other!r} do"
            yield by_value[codes], words, certain


def _cuts(parts: list[list[str]]) -> Iterator[tuple[pd.Series, pd.Series | None]]:
    """Stems with their endings, then what is left without a beginning. Odd parts are separators."""
    cuts = range(1, min(max(map(len, parts)), 2 * _MOST_PARTS), 2)

    def joined(part: slice) -> pd.Series:
        return pd.Series(["".join(own[part]).casefold() for own in parts])

    for cut in [*cuts, *[-2] * (len(cuts) > 1)]:
        yield joined(slice(cut)), joined(slice(cut, None))
    for cut in cuts:
        yield joined(slice(cut + 1, None)), None


def _recur(endings: pd.Series, stems: int, *, numbered: bool) -> bool:
    """Whether a few endings serve many stems. Names, such as those of cars, have as many."""
    has_numbers = numbered or endings.str.contains(r"\d").mean() > 0.5
    return bool(has_numbers and 2 * endings.nunique() <= stems)
