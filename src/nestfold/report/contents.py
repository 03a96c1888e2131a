"""What a report holds, in order."""

from collections.abc import Sequence

from nestfold.errors import NestfoldError
from nestfold.record import Record
from nestfold.report import inference, models
from nestfold.report.parts import (
    design,
    final_model,
    gaps,
    groups,
    performance,
    selection,
    shortcuts,
)
from nestfold.report.section import Chart, Section

_PARTS = (design, performance, groups, inference, gaps, selection, models, final_model, shortcuts)


def report_sections(result: Record) -> list[Section]:
    if not isinstance(result, Record):
        raise NestfoldError(
            f"A report is made from a result, not from a {type(result).__name__}.",
            "Pass what nestfold.evaluate or nestfold.load returned.",
        )
    return [section for part in _PARTS for section in part.sections(result)]


def charts_of(sections: Sequence[Section]) -> list[Chart]:
    return [chart for section in sections for chart in section.charts]
