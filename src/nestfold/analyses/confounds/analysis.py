"""What the shuffled control showed. The confounds' comparator and test stand with their kind."""

from collections.abc import Sequence

from nestfold.analyses.base import Analysis, Findings
from nestfold.analyses.confounds.control import CONTROL
from nestfold.design import Design, Note
from nestfold.drawing import Place, Section, Standing, SummaryLine
from nestfold.engine import Refitted
from nestfold.results import Record
from nestfold.wording import number

_METHODS = (
    "As a control for leakage through the correction, the evaluation was repeated with the rows of "
    "the predictors shuffled against everything else."
)


def findings(design: Design, refitted: Sequence[Refitted], record: Record) -> Findings:
    if CONTROL.name not in record.table_names:
        return {}, []
    found = record.table(CONTROL.name).iloc[0]
    if not (found["leaks"] or found["failure"]):
        return {}, []
    return {}, [Note("correction-leaks", _words(record), "warning")]


def _words(result: Record) -> str:
    found = result.table(CONTROL.name).iloc[0]
    if found["failure"]:
        return f"The control for leakage through the correction failed. {found['failure']}"
    scored = (
        f"With the predictors' rows shuffled, {result.info.metric.label} was "
        f"{number(found['estimate'])}, against a baseline of {number(found['baseline'])}"
    )
    if not found["leaks"]:
        return (
            f"{scored}. That shows no leak through the correction, and rules out only a large one."
        )
    return (
        f"The correction leaks, so do not trust this estimate. {scored}. Correcting wrote the "
        "confound or batch into discrete or skewed predictors, and a non-linear model read it "
        "back. Use a linear model, or do not correct, and go by the test given the confounds."
    )


def lines(result: Record) -> list[SummaryLine]:
    found = result.table(CONTROL.name).iloc[0]
    warned = found["leaks"] or found["failure"]
    return [] if warned else [SummaryLine(Place.SCORES, "Control", _words(result))]


def sections(result: Record) -> list[Section]:
    return [Section("Shuffled control", methods=_METHODS, standing=Standing.SILENT)]


ANALYSIS = Analysis(findings=findings, needs=CONTROL, lines=lines, sections=sections)
