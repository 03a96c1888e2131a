"""`nestfold run` and `nestfold plan`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nestfold.analyses.several.results import Results
from nestfold.api.result import as_result
from nestfold.cli.console import facts_of, show, show_json, tell
from nestfold.cli.flags import StudyFlags, parted
from nestfold.cli.results import present
from nestfold.cli.spelling import in_command_terms
from nestfold.cli.study.keys import StudyKeys
from nestfold.cli.study.loading import flags_in_force, load_study
from nestfold.cli.study.outcomes import assemble_each
from nestfold.cli.training_table import remember_table, write_row_sources
from nestfold.errors import NestfoldError
from nestfold.paths import expanded
from nestfold.report.plan import plan_of
from nestfold.runs.evaluation import carry_out
from nestfold.runs.resources import Resources
from nestfold.runs.several import carry_out_each
from nestfold.store.outcomes import outcome_folders


def run_study(source: Path, flags: StudyFlags) -> None:
    with _opened(source, flags) as study:
        assembled = assemble_each(study)
        asked = {name: (design, extras) for name, (_, design, extras) in assembled.items()}
        machine, folder = flags.machine, study.out and expanded(study.out)
        resources = Resources(machine.jobs, machine.scheduler, study.time_limit, folder)
        try:
            if several := len(asked) > 1:
                records = carry_out_each(asked, resources)
            else:
                records = {name: carry_out(*own, resources) for name, own in asked.items()}
        except KeyboardInterrupt as interrupt:
            if not folder:  # which would have said for itself what it keeps
                interrupt.add_note("Nothing was kept. With --out FOLDER, a run can be resumed.")
            raise
        results = Results({name: as_result(record) for name, record in records.items()})
        folders = (
            {}
            if not folder
            else outcome_folders(folder)
            if several
            else dict.fromkeys(asked, folder)
        )
        for name, own in folders.items():
            remember_table(own, assembled[name][0], results[name])
        shown = results if several else next(iter(results.values()))
        present(shown, folder, as_json=machine.json, jobs=machine.jobs)
    for name, own in folders.items():
        write_row_sources(own, assembled[name][0])
    if not folder:
        tell("Add --out FOLDER for the report, the tables and the final model.")


def plan_study(source: Path, flags: StudyFlags) -> None:
    with _opened(source, flags) as study:
        assembled, machine = assemble_each(study), flags.machine
        out = study.out if len(assembled) == 1 else study.out and study.out / "outcomes" / "any"
        resources = Resources(machine.jobs, machine.scheduler, study.time_limit, out)
        plans = {
            name: plan_of(design, extras, resources, in_command_terms)
            for name, (_, design, extras) in assembled.items()
        }
    if flags.machine.json:
        names = "n_candidates", "n_fits", "seconds", "folds", "shortcuts", "notes"
        facts = {
            name: {"n_rows": len(assembled[name][0].X), **facts_of(planned, *names)}
            for name, planned in plans.items()
        }
        show_json({"outcomes": facts} if len(facts) > 1 else next(iter(facts.values())))
        return
    for name, planned in plans.items():
        tell("")
        show(f"{name}\n{planned}" if len(plans) > 1 else planned)


@contextmanager
def _opened(source: Path, flags: StudyFlags) -> Iterator[StudyKeys]:
    """The study. Errors within name each option in the way that it can be changed."""
    given = flags.as_keys()
    try:
        yield load_study(source, given, parted(flags.machine.allow))
    except NestfoldError as error:
        message = in_command_terms(error.message, flags_in_force(source, given))
        raise NestfoldError(message) from None
