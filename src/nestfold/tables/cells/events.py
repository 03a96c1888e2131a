"""The column that says whether a survival time ended in the event."""

import numpy as np

from nestfold.arrays import Array
from nestfold.errors import NestfoldError, Option, listing
from nestfold.tables.cells.missing import without_zero_fraction
from nestfold.tables.cells.numerals import is_number
from nestfold.tables.cells.raw import Column
from nestfold.tables.options import Reading

_DEATHS = {"dead", "died", "deceased"}
_YES, _NO = {"true", "t", "yes", "y"}, {"false", "f", "no", "n"}
_EVENTS = {
    **dict.fromkeys(["1", "event", *_DEATHS, *_YES], True),
    **dict.fromkeys(["0", "censored", "alive", "living", *_NO], False),
}
_MOST_CAUSES = 7  # 8, 9 and 99 are the usual codes for unknown


def read_events(column: Column, reading: Reading) -> Array:
    """True where the event was seen, and False where follow-up ended without it."""
    shown = column.labelled
    events = [_EVENTS.get(word) for word in _words(shown)]
    _check_one_cause(shown)
    if None in events and shown is not column:
        events = _beyond_known_labels(column, events)
    shown.refuse(
        [event is None for event in events],
        "which does not say whether the event happened",
        "Write 1 for an event and 0 for a censored row (or yes and no, or dead and alive).",
    )
    if shown is not column and True in events:
        reading.tell(f"Read {shown.texts[events.index(True)]!r} in {column.name!r} as the event.")
    return np.array(events, dtype=bool)


def _beyond_known_labels(column: Column, said: list[bool | None]) -> list[bool | None]:
    labels = _words(column.labelled)
    if "censored" in labels and len(set(labels)) == 2:
        return [label != "censored" for label in labels]
    by_code = [_EVENTS.get(word) for word in _words(column)]
    # Some files code censoring as 1, so no label may say otherwise than its code.
    agree = all(one in (None, coded) for one, coded in zip(said, by_code, strict=True))
    return by_code if agree else said


def _words(column: Column) -> list[str]:
    return [without_zero_fraction(text.casefold()) for text in column.texts]


def _check_one_cause(column: Column) -> None:
    codes = dict(zip(_words(column), column.texts, strict=True))
    meanings = {_EVENTS.get(code, code) for code in codes}
    count = len(meanings) + bool("event" in codes and _DEATHS & codes.keys())
    numbers = set(filter(is_number, codes))
    if (
        3 <= count <= _MOST_CAUSES + 1
        and codes.keys().isdisjoint(_YES)  # a third answer beside yes is a slip or a gap
        and len(numbers) in (0, len(codes))
        and numbers <= set(map(str, range(_MOST_CAUSES + 1)))
    ):
        raise NestfoldError(
            f"The event column {column.name!r} has {len(codes)} codes: "
            f"{listing(sorted(codes.values()))}. Several kinds of event are competing risks, which "
            "nestfold does not model. Censoring one of them overstates the risk of the other.",
            (
                "Write 1 for any event and 0 for none, to predict the first of them. Or write 1 "
                "for one cause only, and take the result as a ranking by that cause's hazard, not "
                "as risks. If a code means unknown, give ",
                Option("missing", f"{column.name}=CODE"),
                ".",
            ),
        )
