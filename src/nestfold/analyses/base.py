"""What an analysis offers to an evaluation and to its report."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from nestfold.analyses.extra import Extra
from nestfold.design.notes import Note
from nestfold.design.whole import Design
from nestfold.drawing import Section, SummaryLine
from nestfold.engine.loop import Refitted
from nestfold.results.record import Record
from nestfold.results.schema import Schema, Tables

Findings: TypeAlias = tuple[Tables, list[Note]]


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """The `ANALYSIS` in a folder's analysis.py. It gives only the parts that it has.

    Attributes
    ----------
    extras
        Further fits, which run when the user names them.
    findings
        Tables and notes made from the data at the end of every evaluation. The record that it is
        handed holds the core tables, and none of another analysis.
    needs
        A table that not every result has. Without it, the analysis has nothing to say.
    lines, sections
        Its share of the summary and of the report. They read the record alone, and need nothing
        of matplotlib until a chart is drawn.
    """

    extras: Sequence[type[Extra]] = ()
    findings: Callable[[Design, Sequence[Refitted], Record], Findings] = lambda *_: ({}, [])
    needs: Schema | None = None
    lines: Callable[[Record], Iterable[SummaryLine]] = lambda _: ()
    sections: Callable[[Record], Iterable[Section]] = lambda _: ()
