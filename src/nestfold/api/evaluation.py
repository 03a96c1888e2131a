"""Nested cross-validation from end to end."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from nestfold.analyses.catalogue import Extra, resolve_extras
from nestfold.analyses.checks.findings import with_checks
from nestfold.api.arguments import make_design
from nestfold.api.result import Result, as_result
from nestfold.arrays import Matrix
from nestfold.design.identity import short_digest
from nestfold.design.nesting import Design, NestedSplit, check_fit_count, count_fits, final_run
from nestfold.design.notes import Note
from nestfold.engine.final_model import FinalTask
from nestfold.engine.inner_loop import NoEligibleCandidateError
from nestfold.engine.job import Job, make_job
from nestfold.engine.nested import run_all, select
from nestfold.errors import NestfoldError
from nestfold.execution import make_executor
from nestfold.execution.coordinator import Coordinator
from nestfold.execution.progress import Progress
from nestfold.results.record import Record
from nestfold.runs.provenance import make_manifest
from nestfold.runs.recording import make_record
from nestfold.runs.tables import inner_table
from nestfold.store.archive import to_json
from nestfold.store.directory import MODEL, ended_abruptly, finished_record, open_directory


def evaluate(
    procedure: Any,
    X: Matrix,
    y: Any,
    *,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    outer: Any = None,
    repeats: int = 1,
    also: Any = (),
    extras: Sequence[str] | Mapping[str, Mapping[str, Any]] = (),
    metric: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
    scheduler: Any = None,
    time_limit: float | None = None,
    run_dir: str | PathLike[str] | None = None,
    progress: bool | None = None,
) -> Result:
    """Estimate how well a whole model-selection procedure predicts new data.

    Parameters
    ----------
    procedure : Procedure, GridSearchCV, RandomizedSearchCV or estimator
        An estimator that tunes itself in another way is evaluated as a black box.
    X : array, sparse matrix, pandas or polars frame
    y : array
        Labels, numbers, or scikit-survival's structured array. Rows pair up by position.
    groups, time, sample_weight : array, optional
        Folds keep groups whole and run forward in time, at both levels.
    outer : int, "loo", splitter or list of splits, optional
        5 folds by default, or as many as there are groups if fewer.
    repeats : int
        How often to draw shuffled outer folds afresh.
    also : list of metrics, or dict of them by name
        Scored from the same predictions. They select nothing.
    extras : list of str, or dict of options by name
        Analyses that need the data or more fits.
    metric : optional
        For a bare estimator only. A procedure or a search owns its metric.
    seed : int
        Drives the outer folds.
    n_jobs : int, optional
        Worker processes; -1 for all cores. The procedure's own by default.
    scheduler : str or distributed.Client, optional
        Run on this Dask cluster.
    time_limit : float, optional
        Seconds after which one fit counts as its candidate's failure. This is the one setting
        that can make results depend on the machine.
    run_dir : path, optional
        Keep finished work, the result and the final model here. The same call resumes it.
    progress : bool, optional
        Show a bar on standard error. By default, in a terminal or a notebook.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from nestfold import Procedure, grid
    >>> procedure = Procedure(grid(SVC(), {"C": [0.1, 1, 10]}), metric="accuracy")
    >>> evaluate(procedure, *load_iris(return_X_y=True)).estimate > 0.9
    True
    """
    structure = {"groups": groups, "time": time, "sample_weight": sample_weight}
    design = make_design(
        procedure,
        X,
        y,
        structure,
        outer=outer,
        repeats=repeats,
        also=also,
        seed=seed,
        metric=metric,
    )
    return evaluate_design(
        design,
        extras,
        n_jobs=n_jobs,
        scheduler=scheduler,
        time_limit=time_limit,
        run_dir=run_dir,
        progress=progress,
    )


def evaluate_design(
    design: Design,
    extras: Any,
    *,
    n_jobs: int | None,
    scheduler: Any,
    time_limit: float | None,
    run_dir: Any,
    progress: bool | None = None,
) -> Result:
    wanted = resolve_extras(extras)
    check_fit_count(sum(extra.fits(design) for extra in wanted))
    check_time_limit(time_limit)
    folder = None if run_dir is None else as_folder(run_dir)
    if folder:
        manifest = make_manifest(design, time_limit)
        complete = finished_record(folder, manifest)
        if complete and _holds(complete, wanted) and not _lost_its_model(complete, folder):
            return as_result(complete)
    final = final_run(design.data, design.procedure) if folder else None
    job = make_job(design.data, design.procedure, len(design.runs), time_limit)
    workers = design.settings["n_jobs"] if n_jobs is None else n_jobs
    died = folder is not None and ended_abruptly(folder)
    # The executor comes first, so that a wrong address leaves no folder behind.
    executor = make_executor(job, workers, scheduler, resumable=bool(folder), after_a_death=died)
    coordinator = Coordinator(job, executor, Progress(progress))
    with ExitStack() as lock, closing(coordinator):  # the work stops before the lock is released
        if folder:
            coordinator.directory = lock.enter_context(open_directory(folder, manifest))
        return as_result(_run(design, coordinator, wanted, final))


def check_time_limit(seconds: Any) -> None:
    is_number = isinstance(seconds, Real) and not isinstance(seconds, bool)
    if seconds is not None and not (is_number and 0 < seconds < 1e7):
        raise NestfoldError(f"time_limit={seconds!r} is not a duration.", "Give seconds above 0.")


def as_folder(run_dir: Any) -> Path:
    if not isinstance(run_dir, str | PathLike) or run_dir == "":
        raise NestfoldError(f"run_dir={run_dir!r} is not a path.", "Name a new or empty folder.")
    return Path(run_dir).expanduser()


def _holds(record: Record, extras: Sequence[Extra]) -> bool:
    return all(to_json(record.info.extras.get(e.name)) == to_json(vars(e)) for e in extras)


def _lost_its_model(record: Record, folder: Path) -> bool:
    return "final_selection" in record.table_names and not (folder / MODEL).exists()


def _run(
    design: Design,
    coordinator: Coordinator[Job],
    extras: Sequence[Extra],
    final: NestedSplit | None,
) -> Record:
    fits = sum(count_fits(design.procedure, run) for run in design.runs)
    coordinator.progress.begin("Nested cross-validation", fits)
    finished = run_all(coordinator, design.runs)
    tables: dict[str, pd.DataFrame] = {}
    notes: list[Note] = []
    model = _final_model(design, coordinator, final, tables, notes) if final else None
    for extra in extras:
        coordinator.progress.begin(extra.title, extra.fits(design))
        tables |= extra.run(design, coordinator, finished)
    record = make_record(design, finished, notes, {e.name: vars(e) for e in extras}, tables)
    record = with_checks(design, record)
    if coordinator.directory and (earlier := coordinator.directory.finished()):  # its extras stay
        kept = {name: earlier.table(name) for name in earlier.table_names}
        kept |= {name: record.table(name) for name in record.table_names}
        info = replace(
            record.info, extras=earlier.info.extras | record.info.extras, ledger=earlier.info.ledger
        )
        record = Record(info, record.outer, record.inner, kept)
    return coordinator.directory.finish(record, model) if coordinator.directory else record


def _final_model(
    design: Design,
    coordinator: Coordinator[Job],
    run: NestedSplit,
    tables: dict[str, pd.DataFrame],
    notes: list[Note],
) -> bytes | None:
    """Run the procedure on all rows. If that fails the estimate still stands, so it is a note."""
    coordinator.progress.begin("Final model", count_fits(design.procedure, run))
    try:
        [choice] = select(coordinator, [run])
    except NoEligibleCandidateError as error:
        notes.append(Note("no-final-model", f"There is no final model. {error}", "warning"))
        return None
    task = FinalTask(f"final-model-{short_digest(choice.candidate.label)}", choice.candidate)
    result = dict(coordinator.perform([task]))[task]
    if result.failures:
        notes.append(
            Note("no-final-model", f"There is no final model. {result.failures[0][1]}", "warning")
        )
        return None
    tables["final_selection"] = inner_table([choice])
    return result.arrays["pickle"].tobytes()
