"""The user's own markers of missing values."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from nestfold.errors import NestfoldError, Option, listing
from nestfold.tables.cells.numerals import is_number, spellings_of
from nestfold.tables.cells.raw import RawTable
from nestfold.tables.cells.text import as_text
from nestfold.tables.lists import column_and_value, parted
from nestfold.tables.options import Reading
from nestfold.wording import counted


def blank_markers(raw: RawTable, reading: Reading) -> RawTable:
    """Empty the cells that hold a marker: one of training's, or one given now."""
    given = [marker for typed in reading.options.missing for marker in _markers(raw, typed)]
    markers, columns = tuple(dict.fromkeys([*reading.trained.missing, *given])), dict(raw.columns)
    for marker in markers:
        only, value = column_and_value(raw, marker)
        names, found = [only] if only else list(columns), 0
        same, doubtful = spellings_of(as_text(value), _texts(raw, names))
        for name in names:
            if any(hits := columns[name].holds(same)):
                columns[name], found = columns[name].overwritten(hits, ""), found + sum(hits)
        prefix = marker.rpartition("=")[0]
        hint = f" There is no column {prefix!r}." if prefix and not only and not found else ""
        if doubtful:
            hint += f" Warning: It does not match {listing(doubtful)}: a mark may part thousands."
        elif "," in value and not found:
            hint += " It was taken for one number. For several markers, repeat --missing."
        reading.tell(f"Read {counted(found, 'cell')} as missing for the marker {marker!r}.{hint}")
    return replace(raw, columns=columns, markers=markers)


def _texts(raw: RawTable, names: Iterable[str]) -> set[str]:
    return set[str]().union(*(raw.columns[name].spellings for name in names))


def _occurs(value: str, texts: set[str]) -> bool:
    return any(spellings_of(as_text(value), texts))


def _markers(raw: RawTable, typed: str) -> Iterator[str]:
    """The markers in a list. In age=98,99 the table must show whether 99 is for age alone."""
    if "," not in typed:
        yield typed
        return
    everywhere, column = _texts(raw, raw.columns), None

    def is_whole(marker: str) -> bool:
        only, value = column_and_value(raw, marker)
        return _is_one_value(value, _texts(raw, [only]) if only else everywhere)

    for marker in parted(typed, is_whole):
        if "=" in marker:
            column = column_and_value(raw, marker)[0]
        elif column and _occurs(marker, raw.columns[column].spellings):
            if _occurs(marker, _texts(raw, raw.columns.keys() - {column})):
                raise NestfoldError(
                    (
                        Option("missing", typed),
                        f" could mean {marker!r} in {column!r} or anywhere.",
                    ),
                    f"Write {column}={marker} for that column, or put {marker} first for all.",
                )
            marker = f"{column}={marker}"
        yield marker


def _is_one_value(value: str, texts: set[str]) -> bool:
    """98,99 is two markers, unless the table holds that number or writes others like it."""
    if "," not in value or _occurs(value, texts):
        return True
    if not is_number(value) or all(_occurs(part, texts) for part in value.split(",")):
        return False
    respelled = (value.replace(",", mark) for mark in (".", ""))
    return any(_occurs(one, texts) for one in respelled) or any(
        "," in text and is_number(text) for text in texts
    )
