"""Adds the design checks to a finished evaluation."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nestfold.analyses.checks import run_checks
from nestfold.analyses.checks.evidence import Evidence
from nestfold.arrays import Array
from nestfold.data.matrix import column_positions
from nestfold.design.nesting import Design
from nestfold.design.notes import Note, notes_table
from nestfold.results.record import Record


def with_checks(design: Design, record: Record) -> Record:
    findings = run_checks(Evidence(design.data, record, _used_columns(design)))
    rows = [(code, finding.status, finding.message) for code, finding in findings.items()]
    tables = {"checks": pd.DataFrame(rows, columns=["code", "status", "message"])}
    notes = [
        Note(code, finding.message, "warning" if finding.worrying else "note")
        for code, finding in findings.items()
        if finding.status == "note"
    ]
    if notes:
        earlier = [
            Note(code, text, level, count) for code, level, text, count in record.notes.values
        ]
        tables["notes"] = notes_table([*earlier, *notes])
    return replace(record, _tables={**record._tables, **tables})


def _used_columns(design: Design) -> Array:
    X = design.data.X
    sets = [family.columns for family in design.procedure.families.values()]
    used = np.full(int(np.prod(X.shape[1:])), any(columns is None for columns in sets))
    for columns in sets:
        if columns is not None:
            used[list(column_positions(X, columns))] = True
    return used
