"""The parts that a summary and a report are made of. All text is plain: the page escapes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

ROWS_SHOWN = 20

Line: TypeAlias = tuple[str, str]  # a heading, and its text


class Place(Enum):
    """Where a line stands in the summary. Within a place, the analyses keep their order."""

    ESTIMATE = auto()  # right under it
    WARNING = auto()
    SCORES = auto()  # the page's first screen ends with these
    PROCEDURE = auto()
    EXTRAS = auto()  # only what the user asked for: the summary is one screen
    CHECKS = auto()


class SummaryLine(NamedTuple):
    place: Place
    heading: str
    text: str
    on_page: str = ""  # where the report's first screen has other words


@dataclass(frozen=True, eq=False)
class Chart:
    """A figure, and the table behind it.

    `draw` is handed the axes, with the report's style in force, or an array of them where `panels`
    tells `Figure.subplots` to make several. Whatever it gives a label goes into a legend.
    """

    name: str  # of its files
    caption: str
    table: pd.DataFrame
    draw: Callable[[Any], None]
    height: float = 3.4  # inches
    panels: Mapping[str, Any] = field(default_factory=dict)


class Bullets(NamedTuple):
    lead: str
    items: Sequence[str]

    def __str__(self) -> str:
        return "\n".join([self.lead, *(f"- {item}" for item in self.items)])


class Verdicts(NamedTuple):
    title: str
    table: pd.DataFrame  # status, code, message, and the status's style on the page
    if_none: str = ""


Paragraph: TypeAlias = str | Bullets | Verdicts


class Standing(Enum):
    """Where a section stands on the page."""

    QUESTION = auto()  # with its first figure and first table; the rest go to the supplement
    SEQUEL = auto()  # it goes on with the question before it, under that heading
    FOLDED = auto()  # in the supplement
    SILENT = auto()  # it has nothing to say, and its figures are only files


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    paragraphs: Sequence[Paragraph] = ()
    charts: Sequence[Chart] = ()
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # by caption, ready to show
    methods: str = ""  # sentences for the methods paragraph
    anchor: str = ""  # for links to a folded one
    standing: Standing = Standing.QUESTION
    jackknifed: bool = False  # it has intervals by the jackknife, which the methods define once
    items: Sequence[str] = ()  # of the TRIPOD+AI checklist, for which it has material


def headed(table: pd.DataFrame, headings: Mapping[str, str]) -> pd.DataFrame:
    """A table for a section. A column without a heading goes by its own name."""
    return table.rename(
        columns=lambda name: headings.get(name, name.replace("_", " ").capitalize())
    )


def first_rows(
    caption: str, table: pd.DataFrame, headings: Mapping[str, str]
) -> dict[str, pd.DataFrame]:
    """The top of a long table, under a caption that says so."""
    caption += f" (the first {ROWS_SHOWN} of {len(table):,})" * (len(table) > ROWS_SHOWN)
    return {caption: headed(table.head(ROWS_SHOWN), headings)}
