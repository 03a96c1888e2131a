"""The list of checks, and their share of the result, the summary and the report."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from nestfold.analyses.base import Analysis, Findings
from nestfold.analyses.checks import batches, determined, duplicates, fold_sizes, grid_edge, naming
from nestfold.analyses.checks.evidence import Evidence, Finding, unchecked
from nestfold.design import Design, Note
from nestfold.drawing import Place, Section, Standing, SummaryLine
from nestfold.drawing.parts import Verdicts
from nestfold.drawing.phrases import repeated_words
from nestfold.engine import Refitted
from nestfold.results import Record, Schema
from nestfold.wording import counted

CHECKS = Schema("checks", "code status message")
_UNSEEN = "What was done to the table beforehand cannot be seen"
_EARLIER_STEPS = unchecked(
    f"{_UNSEEN}. If predictors were chosen, values filled in or rows resampled with the help of "
    "all rows, the estimate is optimistic, and no fold design undoes that. Make such steps part of "
    "the procedure."
)
_CHECKS: dict[str, Callable[[Evidence], Finding]] = {
    "duplicate-rows": duplicates.check,
    "id-column": naming.check_ids,
    "undeclared-group": naming.check_groups,
    "target-determined": determined.check,
    "fold-sizes": fold_sizes.check,
    "grid-edge": grid_edge.check,
    "earlier-steps": lambda _: _EARLIER_STEPS,
}


def findings(design: Design, refitted: Sequence[Refitted], record: Record) -> Findings:
    evidence = Evidence(design, record)
    further: dict[str, Callable[[Evidence], Finding]] = {}
    if of_batches := [one for one in design.procedure.levels if one.need.all_labels]:
        further["batch-predicts"] = partial(batches.check, batches=of_batches[0])
    found = {code: _run(check, evidence) for code, check in (further | _CHECKS).items()}
    rows = [(code, one.status, one.message) for code, one in found.items()]
    notes = [
        Note(code, one.message, "warning" if one.worrying else "note")
        for code, one in found.items()
        if one.status == "note"
    ]
    return {CHECKS: pd.DataFrame(rows, columns=CHECKS.columns.split())}, notes


def _run(check: Callable[[Evidence], Finding], evidence: Evidence) -> Finding:
    try:
        with np.errstate(all="ignore"):
            return check(evidence)
    except Exception as error:  # X can hold anything, and advice must not cost a run
        return unchecked(f"X is not in a form that this check reads: {error}.")


def lines(result: Record) -> list[SummaryLine]:
    statuses = result.table(CHECKS.name)["status"].tolist()
    passed, noted, unknown = map(statuses.count, ("passed", "note", "could not check"))
    words = f"{passed} passed, {counted(noted, 'note')}, {unknown} could not check. {_UNSEEN}"
    why = "predictors chosen, or values filled in, with the help of all rows would flatter"
    return [SummaryLine(Place.CHECKS, "Checks", f"{words}.", f"{words}: {why} the estimate.")]


def sections(result: Record) -> list[Section]:
    checks, notes = result.table(CHECKS.name), result.notes
    warned = checks["code"].isin(notes["code"][notes["level"] == "warning"])
    checks["style"] = checks["status"].str.replace(" ", "-").mask(warned, "warning")
    notes["message"] = [note["message"] + repeated_words(note) for note in notes.to_dict("records")]
    notes = notes.assign(status=notes["level"], style=notes["level"])
    others = notes[~notes["code"].isin(checks["code"])]
    quiet = "No candidate failed, and no fit raised a warning."
    words = "The checks advise. None of them changed the procedure or its folds."
    verdicts = Verdicts("", checks), Verdicts("Notes and failures from the run", others, quiet)
    return [
        Section("Checks and notes", [words, *verdicts], anchor="checks", standing=Standing.FOLDED)
    ]


ANALYSIS = Analysis(findings=findings, lines=lines, sections=sections)
