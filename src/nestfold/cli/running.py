"""`nestfold run` and `nestfold plan`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nestfold.analyses.catalogue import resolve_extras
from nestfold.api.result import as_result
from nestfold.cli.console import show, show_json, tell
from nestfold.cli.flags import StudyFlags
from nestfold.cli.remedies import reworded
from nestfold.cli.results import present
from nestfold.cli.spelling import in_command_terms
from nestfold.cli.study.assembly import assemble
from nestfold.cli.study.loading import keys_in_force, load_study
from nestfold.cli.training_table import remember_table, write_row_sources
from nestfold.errors import NestfoldError
from nestfold.report.plan import plan_of
from nestfold.runs.evaluation import carry_out
from nestfold.runs.resources import Resources


def run_study(source: Path, flags: StudyFlags) -> None:
    machine = flags.machine
    settings = load_study(source, flags.as_keys(), machine.allow)
    folder = settings.out and settings.out.expanduser()
    with _in_users_terms(source, flags), _resumable(folder):
        table, design = assemble(settings)
        resources = Resources(machine.jobs, machine.scheduler, settings.time_limit, folder)
        result = as_result(carry_out(design, resolve_extras(settings.all_extras), resources))
        if folder:
            remember_table(folder, table, result)
        present(result, folder, as_json=machine.json)
    if folder:
        write_row_sources(folder, table)
    else:
        tell("Add --out FOLDER for the report, the tables and the final model.")


def plan_study(source: Path, flags: StudyFlags) -> None:
    machine = flags.machine
    settings = load_study(source, flags.as_keys(), machine.allow)
    with _in_users_terms(source, flags):
        table, design = assemble(settings)
        resources = Resources(time_limit=settings.time_limit, run_dir=settings.out)
        planned = plan_of(design, resolve_extras(settings.all_extras), resources)
    if machine.json:
        names = ("n_candidates", "n_fits", "folds", "shortcuts", "notes")
        show_json({"n_rows": len(table.X), **{n: getattr(planned, n) for n in names}})
    else:
        tell("")
        show(planned)


@contextmanager
def _in_users_terms(source: Path, flags: StudyFlags) -> Iterator[None]:
    try:
        yield
    except NestfoldError as error:
        keys = keys_in_force(source, flags.as_keys())
        raise NestfoldError(
            reworded(in_command_terms(error.message, keys), study_file=bool(keys))
        ) from None


@contextmanager
def _resumable(folder: Path | None) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as interrupt:
        kept = f"Finished work is kept in {folder}. Repeat the same command to resume."
        lost = "Nothing was kept. With --out FOLDER, a run can be resumed."
        interrupt.__notes__ = [kept if folder else lost]
        raise
