"""Read a data frame as the command read the training table.

Whatever made the frame has already decided on types, so the code 01 may arrive as 1 or 1.0. Its
values become cells again, and are read with the kinds and markers that training recorded.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from nestfold.arrays import Array
from nestfold.errors import NestfoldError, listing
from nestfold.tables.cells.dates import looks_like_dates, read_days
from nestfold.tables.cells.labels import match_labels
from nestfold.tables.cells.numbers import read_numbers
from nestfold.tables.cells.numerals import parse_number
from nestfold.tables.cells.raw import Column, RawTable, Source
from nestfold.tables.cells.text import Names, as_text
from nestfold.tables.formats.typed import as_cell, float_cells
from nestfold.tables.markers import blank_markers
from nestfold.tables.options import Reading, ReadOptions
from nestfold.tables.recall import reading_after, with_training_codes
from nestfold.tables.table import ColumnFacts, as_frame
from nestfold.wording import counted

_TRUTHS = {"true": 1.0, "false": 0.0}
_MISSING_TO_PANDAS = ("NA", "None")


def read_frame(
    frame: pd.DataFrame, schema: ColumnFacts, complete: Collection[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """The schema's predictors, and warnings. `complete` are those that had no gap in training."""
    entries = {entry["name"]: entry for entry in schema["predictors"]}
    if _is_read_already(frame, schema):
        return frame[list(entries)], []
    mark = "," if "," in schema.get("marks", ()) else "."
    source, lines = Source("X", "row", decimal_point=mark == "."), np.arange(len(frame))
    columns = {
        name: Column(name, _cells(values, entries[name]), source, lines)
        for name, values in _find_columns(frame, list(entries))
    }
    markers = [*schema["missing"], *_as_numbers(schema["missing"], mark)]
    reading = reading_after(schema | {"missing": markers}, ReadOptions(), list(entries))
    raw = with_training_codes(RawTable(source, columns, lines), schema, reading)
    cleaned = blank_markers(raw, reading).columns
    text = [name for name, entry in entries.items() if entry["kind"] == "text"]
    quantities = [column for name, column in cleaned.items() if "labels" not in entries[name]]
    values, warnings = _read_quantities(quantities, schema, reading), []
    for name in text:
        known = entries[name]["labels"]
        labelled = bool(schema.get("codings", {}).get(name, {}).get("labels"))
        labels = match_labels(cleaned[name], set(known), reading, trained_on_labels=labelled)
        values[name] = _by_value(cleaned[name], labels, known, mark, reading)
        warnings += _lost_labels(columns[name], values[name], known, name in complete)
        if unseen := [v for v in dict.fromkeys(values[name]) if v == v and v not in known]:
            warnings.append(
                f"{name!r} has labels not seen in training: {listing(unseen, 4)}. "
                f"Those were {listing(known)}."
            )
    return as_frame({name: values[name] for name in entries}), warnings


def _is_read_already(frame: pd.DataFrame, schema: ColumnFacts) -> bool:
    """Thousands of plain measurements need no look at each cell."""
    types, entries = frame.dtypes.to_dict(), schema["predictors"]
    plain = all(one["kind"] == "number" and types.get(one["name"]) == np.float64 for one in entries)
    if not plain or schema["missing"] or schema.get("codings"):
        return False
    return not np.isinf(frame[[one["name"] for one in entries]].to_numpy()).any()


def _find_columns(frame: pd.DataFrame, wanted: Sequence[str]) -> Iterator[tuple[str, pd.Series]]:
    given = dict(frame.items())
    by_text = {as_text(name): column for name, column in given.items()} | given
    others = Names({as_text(name) for name in given}.difference(wanted), "X")
    found = {name: name if name in by_text else others.find(name) for name in wanted}
    if absent := [name for name in wanted if found[name] is None]:
        raise NestfoldError(
            f"X lacks {counted(len(absent), 'predictor')} that the model needs: {listing(absent)}.",
            "Add or rename the columns.",
        )
    return ((name, by_text[found[name]]) for name in wanted)


def _cells(values: pd.Series, entry: ColumnFacts) -> Array:
    def cell(value: object) -> object:
        if isinstance(value, bool | np.bool_):
            return str(value) if entry["kind"] == "text" else int(value)
        if isinstance(value, np.floating):
            return value
        return as_cell(value.item() if isinstance(value, np.integer | np.str_) else value)

    if values.dtype.kind == "f":
        return float_cells(values.to_numpy(f"f{values.dtype.itemsize}", na_value=np.nan))
    given = zip(values, values.isna(), strict=True)
    return np.array(["" if missing else cell(value) for value, missing in given], dtype=object)


def _as_numbers(markers: Sequence[str], mark: str) -> Iterator[str]:
    """The marker -99,9 or 09 as a frame holds it."""
    for marker in markers:
        column, equals, value = marker.rpartition("=")
        if number := parse_number(value, mark):
            yield column + equals + as_text(number[0])


def _read_quantities(
    columns: list[Column], schema: ColumnFacts, reading: Reading
) -> dict[str, Array]:
    """Dates may also come as the days since 1970 that the model was fitted on."""
    dated = {entry["name"] for entry in schema["predictors"] if entry["kind"] == "date"}
    try:
        dates = (column for column in columns if column.name in dated)
        days = {c.name: read_days(c, reading) for c in dates if looks_like_dates(c)}
        numbers = [column for column in columns if column.name not in days]
        return days | read_numbers(numbers, reading, {*schema["numeric"]} - dated)
    except NestfoldError as error:  # whose remedy is a flag of the command
        raise NestfoldError(
            error.cause,
            "Give that column as finite numbers, or as dates from pandas.to_datetime, "
            "with NaN where a value is missing.",
        ) from None


def _by_value(
    column: Column, labels: Array, known: Sequence[str], mark: str, reading: Reading
) -> Array:
    """Where its spelling was lost, a label is known by the number, truth or date that it means."""

    def number(text: str) -> float | None:
        found = parse_number(text, mark) or parse_number(text, ".")
        return found[0] if found else _TRUTHS.get(text.casefold())

    def meanings(texts: Sequence[str]) -> dict[str, float | None]:
        own = replace(column, cells=np.array(texts, dtype=object), lines=np.arange(len(texts)))
        with suppress(NestfoldError):
            if looks_like_dates(own):
                return dict(zip(texts, read_days(own, reading).tolist(), strict=True))
        return {text: number(text) for text in texts}

    spellings: dict[float | None, list[str]] = {}
    for label, meaning in meanings(known).items():
        spellings.setdefault(meaning, []).append(label)
    spellings.pop(None, None)
    given = meanings([label for label in dict.fromkeys(labels) if label == label])
    found = labels.copy()
    for row, (cell, label) in enumerate(zip(column.cells, labels, strict=True)):
        typed = not isinstance(cell, str)
        same = spellings.get(float(as_text(cell)) if typed else given.get(label), [])
        if typed and len(same) > 1:
            remedy = "Read that column as text, as with dtype=str."
            raise column.fault(row, f"which could be any of the labels {listing(same)}", remedy)
        if len(same) == 1 and label == label and label not in given.keys() & {*known}:
            found[row] = same[0]
    return found


def _lost_labels(column: Column, labels: Array, known: Sequence[str], complete: bool) -> list[str]:
    """pandas reads None and NA as missing. Where training had no gap, the label is put back."""
    lost = [label for label in _MISSING_TO_PANDAS if label in known and label not in column.texts]
    gaps = column.cells == ""
    if not (lost and gaps.any()):
        return []
    taken = "missing"
    if complete and len(lost) == 1:
        labels[gaps], taken = lost[0], repr(lost[0])
    return [
        f"Training had the label {listing(lost)} in {column.name!r}, which pandas reads as "
        f"missing. The gaps there were taken as {taken}. To tell them apart, read the file with "
        "keep_default_na=False."
    ]
