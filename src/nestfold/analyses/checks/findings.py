"""Adds the design checks to a finished evaluation."""

from dataclasses import replace

from nestfold.analyses.checks.analysis import findings
from nestfold.design.nesting import Design
from nestfold.design.notes import Note, notes_table
from nestfold.results.record import Record
from nestfold.results.schema import by_name


def with_checks(design: Design, record: Record) -> Record:
    found, notes = findings(design, (), record)
    tables = by_name(found)
    if notes:
        earlier = [
            Note(code, text, level, count) for code, level, text, count in record.notes.values
        ]
        tables["notes"] = notes_table([*earlier, *notes])
    return replace(record, _tables={**record._tables, **tables})
