"""The parts of a report, and the marks and phrases that figures and prose share."""

from nestfold.drawing.marks import BLUE, GREY, ORANGE, Axes
from nestfold.drawing.parts import (
    Chart,
    Line,
    Paragraph,
    Place,
    Section,
    Standing,
    SummaryLine,
    first_rows,
    headed,
)

__all__ = [
    "BLUE", "GREY", "ORANGE", "Axes", "Chart", "Line", "Paragraph", "Place", "Section",
    "Standing", "SummaryLine", "first_rows", "headed",
]  # fmt: skip
