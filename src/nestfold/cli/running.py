"""`nestfold run` and `nestfold plan`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nestfold.api.result import as_result
from nestfold.cli.console import facts_of, show, show_json, tell
from nestfold.cli.flags import StudyFlags, parted
from nestfold.cli.results import present
from nestfold.cli.spelling import in_command_terms
from nestfold.cli.study.assembly import assemble
from nestfold.cli.study.keys import StudyKeys
from nestfold.cli.study.loading import flags_in_force, load_study
from nestfold.cli.training_table import remember_table, write_row_sources
from nestfold.errors import NestfoldError
from nestfold.paths import expanded
from nestfold.report.plan import plan_of
from nestfold.runs.evaluation import carry_out
from nestfold.runs.resources import Resources


def run_study(source: Path, flags: StudyFlags) -> None:
    with _opened(source, flags) as study:
        table, design, extras = assemble(study)
        machine, folder = flags.machine, study.out and expanded(study.out)
        resources = Resources(machine.jobs, machine.scheduler, study.time_limit, folder)
        try:
            result = as_result(carry_out(design, extras, resources))
        except KeyboardInterrupt as interrupt:
            if not folder:  # which would have said for itself what it keeps
                interrupt.add_note("Nothing was kept. With --out FOLDER, a run can be resumed.")
            raise
        if folder:
            remember_table(folder, table, result)
        present(result, folder, as_json=machine.json, jobs=machine.jobs)
    if folder:
        write_row_sources(folder, table)
    else:
        tell("Add --out FOLDER for the report, the tables and the final model.")


def plan_study(source: Path, flags: StudyFlags) -> None:
    with _opened(source, flags) as study:
        table, design, extras = assemble(study)
        machine = flags.machine
        resources = Resources(machine.jobs, machine.scheduler, study.time_limit, study.out)
        planned = plan_of(design, extras, resources, in_command_terms)
    if flags.machine.json:
        facts = facts_of(
            planned, "n_candidates", "n_fits", "seconds", "folds", "shortcuts", "notes"
        )
        show_json({"n_rows": len(table.X), **facts})
    else:
        tell("")
        show(planned)


@contextmanager
def _opened(source: Path, flags: StudyFlags) -> Iterator[StudyKeys]:
    """The study. Errors within name each option in the way that it can be changed."""
    given = flags.as_keys()
    try:
        yield load_study(source, given, parted(flags.machine.allow))
    except NestfoldError as error:
        message = in_command_terms(error.message, flags_in_force(source, given))
        raise NestfoldError(message) from None
