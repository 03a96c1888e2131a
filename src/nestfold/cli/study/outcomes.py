"""A study of several targets, as a study of each in which the others are no predictors."""

from collections.abc import Sequence

from nestfold.analyses.base import Extra
from nestfold.cli.console import telling_once
from nestfold.cli.study.assembly import assemble
from nestfold.cli.study.keys import StudyKeys
from nestfold.design import Design
from nestfold.errors import NestfoldError, Option
from nestfold.runs.several import naming_outcome
from nestfold.tables.lists import listed_columns
from nestfold.tables.loading import load_samples
from nestfold.tables.options import Reading
from nestfold.tables.table import StudyTable


def targets_of(study: StudyKeys) -> Sequence[str]:
    """Only the table can tell whether a comma parts two names."""
    if len(study.target) == 1 and "," not in study.target[0]:
        return study.target
    wanted = [*study.target, *(part.strip() for typed in study.target for part in typed.split(","))]
    raw = load_samples(study.data, Reading(study.read_options, wanted))
    return listed_columns(raw, study.target, Option("target"))


def assemble_each(study: StudyKeys) -> dict[str, tuple[StudyTable, Design, list[Extra]]]:
    targets = targets_of(study)
    if len(targets) == 1:
        return {targets[0]: assemble(study.model_copy(update={"target": [*targets]}))}
    if study.event:
        raise NestfoldError(
            ("There are several targets, but only one ", Option("event"), "."),
            "Run each survival outcome by itself, and drop the others' columns.",
        )
    assembled: dict[str, tuple[StudyTable, Design, list[Extra]]] = {}
    with telling_once():
        for name in targets:
            own = study.model_copy(update={"target": [name]})
            earlier = [table for table, _, _ in assembled.values()]
            with naming_outcome(name):
                assembled[name] = assemble(own, [one for one in targets if one != name], earlier)
    return assembled
