"""What an analysis offers to an evaluation and to its report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from nestfold.analyses.extra import Extra
from nestfold.design.nesting import Design
from nestfold.design.notes import Note
from nestfold.engine.nested import Refitted
from nestfold.results.record import Record
from nestfold.results.schema import Tables

Findings: TypeAlias = tuple[Tables, list[Note]]


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """Each folder's `ANALYSIS`. It gives only the parts that it has.

    Attributes
    ----------
    extras
        Further fits, which run when the user names them.
    findings
        Tables and notes made from the data at the end of every evaluation. The record that it is
        handed holds the core tables, and none of another analysis.
    """

    extras: Sequence[type[Extra]] = ()
    findings: Callable[[Design, Sequence[Refitted], Record], Findings] = lambda *_: ({}, [])
