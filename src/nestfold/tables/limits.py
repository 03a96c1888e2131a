"""How large a table may be."""

from nestfold.errors import Message, NestfoldError

LIMITS = {
    "bytes": 1_000_000_000,
    "rows": 2_000_000,
    "columns": 1_000_000,
    "cells": 100_000_000,
    "categories": 2_000,
    "categories in all": 500_000,
}
_LESS = "Save only the rows and columns that the study needs."


def check_limit(subject: str, count: int, unit: str, remedy: Message = _LESS) -> None:
    """Refuse a count that is past the limit for its unit."""
    if count > LIMITS[unit]:
        raise NestfoldError(f"{subject} is past the limit of {LIMITS[unit]:,} {unit}.", remedy)


def check_shape(subject: str, rows: int, columns: int) -> None:
    """Refuse a table that is too large, before room is made for it."""
    for unit, count in {"rows": rows, "columns": columns, "cells": rows * columns}.items():
        check_limit(f"{subject}, with {rows:,} rows and {columns:,} columns,", count, unit)
