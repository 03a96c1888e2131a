"""Columns of text: categories, groups and events."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from unicodedata import normalize

import numpy as np

from nestfold.arrays import Array
from nestfold.errors import Option, listing
from nestfold.tables.cells.coding import Coding
from nestfold.tables.cells.missing import MISSING, without_zero_fraction
from nestfold.tables.cells.numerals import is_number
from nestfold.tables.cells.raw import Column
from nestfold.tables.cells.text import first_repeat
from nestfold.tables.options import Reading

_TRUTHS = {"true": "True", "false": "False"}
_SAME, _APART = Option("ignore_case", True), Option("ignore_case", False)
CASE_REMEDY = ("Give ", _SAME, " if they are the same, or ", _APART, " if they differ.")


def read_labels(column: Column, reading: Reading, *, keep_na: bool = False) -> Array:
    """Labels as text, with NaN where one is missing."""
    column = column.labelled
    seen = Counter(t for t in column.texts if t not in MISSING or (keep_na and t == "NA"))
    if keep_na and "NA" in seen:
        reading.tell(
            f"Kept 'NA' in {column.name!r} as a label. If it means missing, give --missing NA."
        )
    if all(text.casefold() in _TRUTHS for text in seen):
        labels = {text: _TRUTHS[text.casefold()] for text in seen}
    elif reading.options.ignore_case is False:
        labels = {text: text for text in seen}
    else:
        usual = {text.casefold(): text for text, _ in reversed(seen.most_common())}
        labels = {text: usual[text.casefold()] for text in seen}
        if odd := [text for text in seen if labels[text] != text]:
            if not reading.options.ignore_case:
                problem = f"which also holds {labels[odd[0]]!r}"
                raise column.fault(column.texts.index(odd[0]), problem, CASE_REMEDY)
            reading.tell(f"Merged {listing(odd, 4)} in {column.name!r} with the usual spelling.")
    _note_lookalikes(column.name, list(dict.fromkeys(labels.values())), reading)
    return np.array([labels.get(text, np.nan) for text in column.texts], dtype=object)


def without_slips(label: str) -> str:
    """A stray full stop or full-width letters are likelier a slip than another label."""
    return normalize("NFKC", label).rstrip(".,;")


def _note_lookalikes(name: str, labels: list[str], reading: Reading) -> None:
    if twice := first_repeat(map(without_slips, labels)):
        one, other = (labels[place] for place in twice)
        reading.tell(f"Kept {one!r} and {other!r} in {name!r} apart. Check that they differ.")


def match_labels(
    column: Column, known: Collection[str], reading: Reading, *, trained_on_labels: bool
) -> Array:
    """Labels of a new table, spelled as they were in training."""

    def key(text: str) -> str:
        return without_zero_fraction(
            text if reading.options.ignore_case is False else text.casefold()
        )

    sharing = Counter(map(key, known))
    spellings = {key(label): label for label in known if sharing[key(label)] == 1}
    # Where training had a file of bare codes, labels that it never saw are no use.
    if not any(key(text) in spellings for text in column.labelled.texts) and not trained_on_labels:
        column = replace(column, coding=Coding())
    column = column.labelled
    labels = {
        text: text if text in known else spellings.get(key(text), text)
        for text in dict.fromkeys(column.texts)
        if text in known or text not in MISSING
    }
    if unseen := [label for label in labels.values() if label not in known]:
        reading.tell(f"{column.name!r} has labels not seen in training: {listing(unseen, 4)}.")
    return np.array([labels.get(text, np.nan) for text in column.texts], dtype=object)


def unpadded(name: object) -> str:
    """007 and 7.0 as 7, since programs differ in how they write a numbered group."""
    return without_zero_fraction(str(name)).lstrip("0")


def read_groups(column: Column, reading: Reading) -> Array:
    """Group names exactly as written. NA is a name, except among numbers."""
    names = set(column.labelled.texts) - MISSING
    groups = read_labels(column, reading, keep_na=not all(map(is_number, names)))
    padded: dict[str, list[str]] = {}
    for name in sorted(filter(is_number, names)):
        padded.setdefault(unpadded(name), []).append(name)
    if alike := [name for same in padded.values() if len(same) > 1 for name in same]:
        reading.tell(
            f"Kept {listing(alike, 4)} in {column.name!r} as different groups. "
            "If they are the same, write them alike."
        )
    return groups
