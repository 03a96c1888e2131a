"""What training was told about its table, kept so that a new one is read in the same way."""

from dataclasses import replace
from typing import Any

from nestfold.tables.cells.coding import Coding
from nestfold.tables.cells.missing import MISSING
from nestfold.tables.cells.raw import RawTable
from nestfold.tables.options import Reading, ReadOptions
from nestfold.tables.table import ColumnFacts
from nestfold.wording import counted

# These yield to a new file that speaks for itself.
_WHERE_IN_DOUBT = ("encoding", "decimal", "date_order", "transpose")


def what_to_recall(raw: RawTable, reading: Reading) -> ColumnFacts:
    """Fit for JSON. A key that a later release added is absent where it has nothing to say."""
    options = reading.options
    told: dict[str, Any] = {name: getattr(options, name) for name in _WHERE_IN_DOUBT}
    told = {name: value for name, value in told.items() if value}
    if options.decimal or options.separator:
        told["separator"] = next(reversed(raw.columns.values())).source.separator or None
    if raw.exclusions:
        told["exclude"] = [exclusion.rule for exclusion in raw.exclusions]
    later = {
        "marks": [","] if reading.marks == {","} else None,
        "ignore_case": options.ignore_case,
        "told": told or None,
        "codings": {
            name: {"labels": dict(coding.labels), "missing": list(coding.missing)}
            for name, column in raw.columns.items()
            if (coding := column.coding).labels or coding.missing
        }
        or None,
    }
    facts = {"missing": list(raw.markers), "numeric": sorted(reading.numeric), "id": raw.id}
    return facts | {key: value for key, value in later.items() if value is not None}


def reading_after(schema: ColumnFacts, options: ReadOptions, wanted: list[str]) -> Reading:
    if options.ignore_case is None:
        options = replace(options, ignore_case=schema.get("ignore_case"))
    trained = ReadOptions(missing=tuple(schema["missing"]), **schema.get("told", {}))
    return Reading(options, wanted, trained, marks=set(schema.get("marks", ())))


def with_training_codes(raw: RawTable, schema: ColumnFacts, reading: Reading) -> RawTable:
    """An export to CSV keeps the codes, and loses their labels and which of them mean missing."""
    columns = dict(raw.columns)
    for known, facts in schema.get("codings", {}).items():
        name, coding = raw.names.find(known), Coding(**facts)
        if name is None or (column := columns[name]).coding.labels or column.coding.missing:
            continue
        if set(column.texts) <= MISSING.union(coding.labels.values()):  # it kept the labels
            continue
        if any(gaps := [coding.means_missing(text) for text in column.texts]):
            reading.tell(
                f"Read {counted(sum(gaps), 'code')} of {name!r} as missing, as in training."
            )
        columns[name] = replace(column.overwritten(gaps, ""), coding=coding)
    return replace(raw, columns=columns)
