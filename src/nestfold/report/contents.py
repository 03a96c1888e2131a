"""What a report holds, in order."""

from collections.abc import Sequence

from nestfold.analyses.final_model import section as final_model
from nestfold.analyses.folds import section as design
from nestfold.analyses.gap import section as gaps
from nestfold.analyses.groups import section as groups
from nestfold.analyses.performance import section as performance
from nestfold.analyses.selection import section as selection
from nestfold.analyses.shortcuts import section as shortcuts
from nestfold.drawing.section import Chart, Section
from nestfold.errors import NestfoldError
from nestfold.report import inference, models
from nestfold.results.record import Record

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
