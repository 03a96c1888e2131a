"""The parts that a report is made of. Every figure has a table behind it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, GREY = "#0b6aa8", "#d1600a", "#12805c", "#6b7280"


@dataclass(frozen=True, eq=False)
class Chart:
    name: str  # of its files
    caption: str
    table: pd.DataFrame
    draw: Callable[["Figure"], None]  # onto an empty figure, with the report's style in force
    size: tuple[float, float] = (4.6, 3.4)  # inches


@dataclass(frozen=True, eq=False)
class Section:
    """All text is plain, and is escaped by the page."""

    title: str
    paragraphs: Sequence[str] = ()
    charts: Sequence[Chart] = ()
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # by caption, ready to show
    methods: str = ""  # sentences for the methods paragraph
