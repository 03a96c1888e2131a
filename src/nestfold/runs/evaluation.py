"""Carries out a design: the loop, the final model, the extras and the record."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from time import monotonic

from nestfold.analyses.base import Extra
from nestfold.analyses.catalogue import findings
from nestfold.analyses.description.tables import digested
from nestfold.analyses.final_model.apparent import apparent_tables
from nestfold.analyses.final_model.equation import equation_tables
from nestfold.design import Design, NestedSplit, Note, check_fit_count, count_fits
from nestfold.design.notes import notes_table
from nestfold.engine import Job, OuterScores, Runner, in_order, make_job
from nestfold.engine.advice import with_advice
from nestfold.engine.equation import Equation
from nestfold.engine.final_model import EQUATION_ARRAY, ModelTask
from nestfold.engine.inner_scores import NoEligibleCandidateError
from nestfold.engine.loop import Refitted, choose_final, cross_validate
from nestfold.engine.together import Known
from nestfold.execution import make_executor
from nestfold.execution.coordinator import Coordinator
from nestfold.execution.progress import Progress
from nestfold.results import FINAL_SELECTION, METRICS, NOTES, SHORTCUT_USE, Record, Tables, by_name
from nestfold.runs.forecast import SLOW, Forecast, best_change
from nestfold.runs.notes import fit_notes, score_notes
from nestfold.runs.provenance import make_info, make_manifest
from nestfold.runs.resources import Resources
from nestfold.runs.tables import core_tables, inner_table
from nestfold.store.directory import complete_record, ended_abruptly, open_directory
from nestfold.store.model_file import PICKLE


def carry_out(
    design: Design,
    extras: Sequence[Extra],
    resources: Resources,
    known: Known | None = None,
    like: Job | None = None,
) -> Record:
    """`known` holds the results of some of its tasks, and `like` is another outcome's job."""
    check_fit_count(sum(extra.fits(design) for extra in extras))
    if stored := stored_result(design, extras, resources):
        return stored
    all_rows = design.all_rows if resources.folder else None
    with coordinating(design, extras, resources, like) as coordinator:
        coordinator.kept |= known or {}
        start = monotonic()
        record, model = _fit_everything(design, extras, coordinator, all_rows)
        if monotonic() - start > SLOW:
            ran = Forecast.of(design, extras, resources, record.table(SHORTCUT_USE.name))
            change = best_change(ran.with_unreached())
            record = replace(record, info=replace(record.info, speed_up=change))
        return coordinator.directory.finish(record, model) if coordinator.directory else record


def stored_result(design: Design, extras: Sequence[Extra], resources: Resources) -> Record | None:
    if not (folder := resources.folder):
        return None
    manifest = make_manifest(design, resources.time_limit)
    stored = complete_record(folder, manifest, {one.name: one.options for one in extras})
    return stored if stored and stored.info.interval == design.interval else None


@contextmanager
def coordinating(
    design: Design, extras: Sequence[Extra], resources: Resources, like: Job | None = None
) -> Iterator[Coordinator[Job]]:
    others = {key: own for extra in extras for key, own in extra.designs.items()}
    same = like and like.procedure is design.procedure
    job = replace(like, data=design.data) if like and same else job_of(design, resources)
    job = job.joined_by({key: job_of(own, resources) for key, own in others.items()})
    n_jobs = design.settings.n_jobs if resources.n_jobs is None else resources.n_jobs
    died = (folder := resources.folder) is not None and ended_abruptly(folder)
    # The executor comes first, so that a wrong address leaves no folder behind.
    executor = make_executor(
        job, n_jobs, resources.scheduler, resumable=bool(folder), after_a_death=died
    )
    coordinator = Coordinator(job, executor, Progress(resources.progress))
    with ExitStack() as lock, closing(coordinator):  # the work stops before the lock is released
        if folder:
            manifest = make_manifest(design, resources.time_limit)
            coordinator.directory = lock.enter_context(open_directory(folder, manifest))
        yield coordinator


def job_of(design: Design, resources: Resources) -> Job:
    return make_job(design.data, design.procedure, len(design.splits), resources.time_limit)


def _fit_everything(
    design: Design,
    extras: Sequence[Extra],
    coordinator: Coordinator[Job],
    all_rows: NestedSplit | None,
) -> tuple[Record, bytes | None]:
    coordinator.progress.begin("Nested cross-validation", design.n_fits)
    refitted = cross_validate(coordinator, design.splits)
    advised = with_advice(coordinator, design.splits, [one.choice for one in refitted])
    refitted = [replace(one, choice=own) for one, own in zip(refitted, advised, strict=True)]
    tables: Tables = {}
    notes, model = [], None
    if all_rows:
        coordinator.progress.begin("Final model", count_fits(design.procedure, [all_rows]))
        if isinstance(final := _final_model(design, coordinator), str):  # the estimate stands
            notes.append(Note("no-final-model", f"There is no final model. {final}", "warning"))
        else:
            tables, model = final
    found = {}
    for extra in sorted(extras, key=lambda extra: extra.reuses):
        if fits := extra.fits(design):
            coordinator.progress.begin(extra.title, fits)
        found[extra.name] = extra.run(design, coordinator, refitted)
    for extra in extras:
        tables |= found[extra.name]
        if model:
            tables |= extra.beside_final_model(coordinator)
    return _record(design, refitted, extras, tables, notes), model


def _final_model(design: Design, runner: Runner) -> tuple[Tables, bytes] | str:
    """Its tables, with the pickled winner, or why there is none."""
    try:
        choice = choose_final(runner, design.all_rows)
    except NoEligibleCandidateError as error:
        return str(error).replace("\n", " ")
    [result] = in_order(runner, [ModelTask(choice.candidate)])
    if result.failures:
        return result.failures[0][1]
    tables = {FINAL_SELECTION: inner_table([choice])}
    tables |= digested(design.data, design.procedure, choice.candidate)
    tables |= apparent_tables(design, result.arrays)
    if EQUATION_ARRAY in result.arrays:  # which a task of release 0.1.0 lacks
        tables |= equation_tables(Equation.unpacked(result.arrays[EQUATION_ARRAY].tobytes()))
    return tables, result.arrays[PICKLE].tobytes()


def _record(
    design: Design,
    refitted: Sequence[Refitted],
    extras: Sequence[Extra],
    further: Tables,
    notes: Sequence[Note],
) -> Record:
    """`further` and `notes` are from the extras and the final model."""
    scorings = design.procedure.scoring, *design.procedure.also
    scores = [OuterScores.of(design.data, one, refitted) for one in scorings]
    tables = core_tables(design, refitted, scores) | further
    info = make_info(design, {extra.name: extra.options for extra in extras})
    record = Record(info, design.outer, design.splits[0].inner, named := by_name(tables))
    found, advice = findings(design, refitted, record)
    notes = [
        *design.notes,
        *notes,
        *score_notes(scores[0], tables[METRICS]),
        *fit_notes([one.choice for one in refitted], [one.refit for one in refitted]),
        *advice,
    ]
    return replace(record, _tables=named | by_name(found | {NOTES: notes_table(notes)}))
